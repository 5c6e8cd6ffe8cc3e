"""A long text is shown in parts. Each is complete in itself, and only the one that is asked for is rendered."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Protocol

from pkb.browser.marks.marking import Marker, matched_words


class Text(Protocol):
    @property
    def first_lines(self) -> Sequence[int]:
        """Where each part begins. There is at least one."""

    def html(self, part: int) -> str:
        """Sanitised. Each block has its first line in the whole text as `data-line`."""

    def line_in(self, part: int, line: int) -> str:
        """As much of that line as the part holds, as it is written."""


def part_with(text: Text, line: int, matches: Marker) -> int:
    """A long line is in several. Of those, it is the first with the most of the words that were searched for."""
    first_lines = text.first_lines
    last = max(bisect_right(first_lines, line) - 1, 0)
    first = bisect_left(first_lines, first_lines[last])
    # The line may also begin at the end of the part before.
    holders = [part for part in range(max(first - 1, 0), last + 1) if text.line_in(part, line)]
    if len(holders) < 2:
        return first
    return max(holders, key=lambda part: len(matched_words(text.line_in(part, line), matches)))
