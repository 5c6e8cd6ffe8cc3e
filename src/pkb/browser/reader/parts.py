"""The protocol for a text that is shown in parts. Each part is complete HTML, and is rendered only on request."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Protocol

from pkb.browser.marks.marking import Marker, matched_words


class TextInParts(Protocol):
    @property
    def first_lines(self) -> Sequence[int]:
        """The line on which each part begins. There is at least one part."""

    def html(self, part: int) -> str:
        """Returns a part's sanitised HTML. Each block has `data-line`, its first line in the whole text."""

    def line_in(self, part: int, line: int) -> str:
        """Returns as much of a line as the part holds, as it is written."""


def part_with_line(text: TextInParts, line: int, matches: Marker) -> int:
    """Returns the part that holds a line. If the line spans several, it is the first with the most matched words."""
    first_lines = text.first_lines
    last = max(bisect_right(first_lines, line) - 1, 0)
    first = bisect_left(first_lines, first_lines[last])
    # The line may also begin at the end of the part before.
    holders = [part for part in range(max(first - 1, 0), last + 1) if text.line_in(part, line)]
    if len(holders) < 2:
        return first
    return max(holders, key=lambda part: len(matched_words(text.line_in(part, line), matches)))
