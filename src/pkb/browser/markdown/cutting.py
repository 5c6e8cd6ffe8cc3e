"""Chooses where a long text is cut into parts.

Any offset is valid, since a part is rendered inside the blocks that enclose it.
"""

import re

from pkb.browser.markdown.source import MarkdownSource

_PART_BYTES = 60_000
_PART_WEIGHT = 190_000
# From the best place to the worst: before a heading, a block, a list's item, a line, a word.
_CUT_PATTERNS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (rb".*\n(?=#+ )", rb".*\n\r?\n(?=\S)", rb".*\n(?=\S)", rb".*\n", rb".* ")
]


def part_starts(source: MarkdownSource) -> list[int]:
    starts = [0]
    while (end := part_end(source, starts[-1], len(source.data))) < len(source.data):
        starts.append(end)
    return starts


def part_end(source: MarkdownSource, start: int, limit: int, share: float = 1) -> int:
    """Returns the end of the part that begins at `start`: at most `limit`, and `share` of the usual size."""
    end = min(limit, start + int(_PART_BYTES * share))
    while source.weight(start, end) > _PART_WEIGHT * share:
        end -= (end - start) // 4
    if end == limit:
        return end
    for pattern in _CUT_PATTERNS:
        if found := pattern.match(source.data, (start + end) // 2, end):
            return found.end()
    return source.boundary_from(end)
