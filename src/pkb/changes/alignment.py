"""Finds the lines in which two versions of a text differ, with a patience diff."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rapidfuzz.distance import MatchingBlock

_MOST_WORK = 10**10
"""The limit on the number of lines times the number of differing lines. A comparison that large takes about 2 s."""


class Gap(NamedTuple):
    """A difference: the old version has the lines `start:end` where the new one has `new_start:new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def gaps(old: Sequence[str], new: Sequence[str]) -> Iterator[Gap]:
    """Yields the differences between two lists of lines, in order."""
    # Each distinct line gets a number, since numbers are faster to compare.
    numbers: dict[str, int] = {}
    ours = [numbers.setdefault(line, len(numbers)) for line in old]
    theirs = [numbers.setdefault(line, len(numbers)) for line in new]
    start = new_start = 0
    for end, new_end in [*_patience_anchors(ours, theirs), (len(ours), len(theirs))]:
        if start < end or new_start < new_end:
            yield from _fewest_edits(ours[start:end], theirs[new_start:new_end], start, new_start)
        start, new_start = end + 1, new_end + 1


def _patience_anchors(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """Returns the old and new positions of the longest common sequence of lines that each text has only once."""
    in_old, in_new = Counter(old), Counter(new)
    new_places = {line: place for place, line in enumerate(new) if in_new[line] == in_old[line] == 1}
    old_places = {new_places[line]: place for place, line in enumerate(old) if line in new_places}
    return [(old_places[new_place], new_place) for new_place in _longest_increasing(old_places)]


def _longest_increasing(numbers: Iterable[int]) -> list[int]:
    """Returns a longest increasing subsequence of distinct numbers, by patience sorting."""
    pile_tops: list[int] = []
    predecessors: dict[int, int | None] = {}
    for number in numbers:
        pile = bisect_left(pile_tops, number)
        if pile == len(pile_tops):
            pile_tops.append(number)
        else:
            pile_tops[pile] = number
        predecessors[number] = pile_tops[pile - 1] if pile else None
    backwards = []
    last = pile_tops[-1] if pile_tops else None
    while last is not None:
        backwards.append(last)
        last = predecessors[last]
    return backwards[::-1]


def _fewest_edits(old: list[int], new: list[int], offset: int, new_offset: int) -> Iterator[Gap]:
    """Yields the gaps of a shortest edit script, or one gap for everything if finding that would take too long.

    A changed line counts as one edit, which keeps it opposite its old version even among blank or repeated lines.
    """
    from rapidfuzz.distance import Levenshtein

    most = _MOST_WORK // max(len(old), len(new))
    if Levenshtein.distance(old, new, score_cutoff=most, score_hint=1) > most:
        yield Gap(offset, offset + len(old), new_offset, new_offset + len(new))
    else:
        yield from _gaps_between(Levenshtein.editops(old, new, score_hint=1).as_matching_blocks(), offset, new_offset)


def _gaps_between(blocks: "Sequence[MatchingBlock]", offset: int, new_offset: int) -> Iterator[Gap]:
    """Yields the gaps between matching blocks. RapidFuzz ends the list with an empty block at the end of both texts."""
    start = new_start = 0
    for block in blocks:
        if start < block.a or new_start < block.b:
            yield Gap(offset + start, offset + block.a, new_offset + new_start, new_offset + block.b)
        start, new_start = block.a + block.size, block.b + block.size
