"""What meaning adds to a ranking: how like the query an item is, and how like the best hits."""

import math
from collections.abc import Callable, Collection, Mapping

from pkb.index.search.candidates import Candidate, combined
from pkb.index.vectors.similarity import Similarity

_MEANING = 1.25
_FEEDBACK = 2
_LEAD = 0.05
"""A hit that is this far behind the best has 1/e of its say in the feedback."""
_SKETCHED_CHARS = 1000
"""How long an item can be, and still be about what its opening is about."""
_SURE = 0.15
"""This far above chance, a similarity is no accident."""
_MOST_GUESSES = 3
_SHARE_OF_BEST = 0.6

ToGroup = Callable[[Collection[int], Mapping[int, float]], dict[int, float]]
"""How similar each of some items is to a group of items, each of which has a weight."""


def similar_enough(similarities: Mapping[int, Similarity], chance: float) -> list[int]:
    """The items that meaning alone can answer for. Something is always nearest, which does not make it near."""
    ranked = sorted(similarities, key=lambda number: -similarities[number].best)
    best = similarities[ranked[0]].best if ranked else 0
    near = [number for number in ranked if similarities[number].best >= max(chance, _SHARE_OF_BEST * best)]
    return near if best >= chance + _SURE else near[:_MOST_GUESSES]


def add_meaning(candidates: list[Candidate], similarities: Mapping[int, Similarity], trust: float = 1) -> None:
    """The mean of many passages is vague, so the longer an item is, the more it goes by its best one."""
    for candidate in candidates:
        if similarity := similarities.get(candidate.number):
            of_whole = 1 / math.sqrt(similarity.passages)
            candidate.meaning = trust * _MEANING * ((1 - of_whole) * similarity.best + of_whole * similarity.whole)
            if similarity.is_sketch:
                [(_, chars)] = similarity.spans
                candidate.doubt = 1 - _SKETCHED_CHARS / max(chars, _SKETCHED_CHARS)


def add_feedback(candidates: list[Candidate], to_group: ToGroup, trust: float = 1) -> None:
    """The best hit says more about the subject than the query does, so what resembles it gains."""
    if not (scores := combined(candidates)):
        return
    best = max(scores.values())
    leaders = {number: math.exp((score - best) / _LEAD) for number, score in scores.items() if score > best - 4 * _LEAD}
    to_leaders = to_group(scores, leaders)
    for candidate in candidates:
        if candidate.meaning is not None:
            candidate.meaning += trust * _FEEDBACK * to_leaders.get(candidate.number, 0)
