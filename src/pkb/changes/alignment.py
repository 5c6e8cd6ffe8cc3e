"""Which lines two versions of a text have in common."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rapidfuzz.distance import MatchingBlock

_MOST_WORK = 10**10
"""Lines times differing lines. To compare so many takes about two seconds."""


class Gap(NamedTuple):
    """The lines `start:end` of the old version stand where the new one has `new_start:new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def gaps(old: Sequence[str], new: Sequence[str]) -> Iterator[Gap]:
    """Where the two differ, in order."""
    from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

    numbers: dict[str, int] = {}
    ours, theirs = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (old, new))
    most = _MOST_WORK // max(len(old), len(new), 1)
    if Levenshtein.distance(ours, theirs, score_cutoff=most, score_hint=1) > most:
        head = Prefix.similarity(ours, theirs)
        tail = Postfix.similarity(ours[head:], theirs[head:])
        yield Gap(head, len(old) - tail, head, len(new) - tail)
        return
    # Counting a changed line as one edit keeps it opposite its old self, even among blank or repeated lines.
    for gap in _between(Levenshtein.editops(ours, theirs, score_hint=1).as_matching_blocks(), 0, 0):
        # That may pass over a few common lines between a deletion and an insertion.
        within = Indel.editops(ours[gap.start : gap.end], theirs[gap.new_start : gap.new_end])
        yield from _between(within.as_matching_blocks(), gap.start, gap.new_start)


def _between(blocks: "Sequence[MatchingBlock]", offset: int, new_offset: int) -> Iterator[Gap]:
    """The last block is empty, and marks the end of both texts."""
    start = new_start = 0
    for block in blocks:
        if start < block.a or new_start < block.b:
            yield Gap(offset + start, offset + block.a, new_offset + new_start, new_offset + block.b)
        start, new_start = block.a + block.size, block.b + block.size
