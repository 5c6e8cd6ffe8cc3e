"""Where a long text is cut into parts. Any place will do, since a part is rendered with the blocks around it."""

import re

from pkb.browser.markdown.source import Source

_PART_BYTES = 60_000
_PART_WEIGHT = 190_000
# From the best place to the worst: before a heading, a block, a list's item, a line, a word.
_PLACES = [
    re.compile(place, re.DOTALL) for place in (rb".*\n(?=#+ )", rb".*\n\r?\n(?=\S)", rb".*\n(?=\S)", rb".*\n", rb".* ")
]


def part_starts(source: Source) -> list[int]:
    starts = [0]
    while (end := part_end(source, starts[-1], len(source.data))) < len(source.data):
        starts.append(end)
    return starts


def part_end(source: Source, start: int, limit: int, share: float = 1) -> int:
    """Of a part that takes `share` of the usual room, and goes no further than `limit`."""
    end = min(limit, start + int(_PART_BYTES * share))
    while source.weight(start, end) > _PART_WEIGHT * share:
        end -= (end - start) // 4
    if end == limit:
        return end
    for place in _PLACES:
        if found := place.match(source.data, (start + end) // 2, end):
            return found.end()
    return source.boundary_from(end)
