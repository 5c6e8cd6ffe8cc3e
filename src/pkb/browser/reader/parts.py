"""A long text is shown in parts. Each is complete in itself, and only the one that is asked for is rendered."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Text(Protocol):
    @property
    def first_lines(self) -> Sequence[int]:
        """Where each part begins. There is at least one."""

    def html(self, part: int) -> str:
        """Sanitised. Each block has its first line in the whole text as `data-line`."""


def part_with(text: Text, line: int) -> int:
    """A line that fills several parts is in the first of them."""
    first_lines = text.first_lines
    begun = first_lines[max(bisect_right(first_lines, line) - 1, 0)]
    return first_lines.index(begun)


class OnePart(NamedTuple):
    markup: str
    first_lines: Sequence[int] = (1,)

    def html(self, part: int) -> str:
        return self.markup
