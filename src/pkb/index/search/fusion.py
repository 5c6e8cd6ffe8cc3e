"""One order from two opinions: how well an item's words match, and how like the query it is in meaning."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from pkb.index.text.reader import Scored

_BEST_PASSAGE = 1.5
_WHOLE = 0.5
_FEEDBACK = 0.75
_LEADERS = 3
_SURE = 0.15
"""This far above chance, a likeness is no accident."""
_MOST_GUESSES = 3
_SHARE_OF_BEST = 0.6

Resemblance = Callable[[Collection[int], Collection[int]], dict[int, float]]
"""How like a group of items each of some items is."""


class Likeness(NamedTuple):
    """On a scale where unrelated texts have about 0, and equal ones 1."""

    best: float
    """That of the item's best passage."""
    whole: float
    start: int
    """Of that passage."""
    end: int
    seq: int
    """The change of the item that the vectors are of."""


def akin(likeness: Mapping[int, Likeness], chance: float) -> list[int]:
    """The items that meaning alone can answer for. Something is always nearest, which does not make it near."""
    ranked = sorted(likeness, key=lambda number: -likeness[number].best)
    best = likeness[ranked[0]].best if ranked else 0
    near = [number for number in ranked if likeness[number].best >= max(chance, _SHARE_OF_BEST * best)]
    return near if best >= chance + _SURE else near[:_MOST_GUESSES]


def fused(
    by_words: Sequence[Scored],
    by_meaning: Sequence[Scored],
    likeness: Mapping[int, Likeness],
    resemblance: Resemblance,
    literalness: float = 0,
) -> list[Scored]:
    """`by_meaning` are further items, with the scores of their words.

    An item without vectors keeps the place that its words gave it, and the others share the places that remain.
    So vectors that are half computed, or a model that reads half of the base, push nothing down.
    """
    top = max((hit.score for hit in by_words), default=0) or 1
    trust = (1 - literalness) ** 2
    scores = {
        number: score / top + trust * (_BEST_PASSAGE * alike.best + _WHOLE * alike.whole)
        for score, number in (*by_words, *by_meaning)
        if (alike := likeness.get(number))
    }
    # The best few say more about the subject than the query does, so what resembles them gains.
    if len(scores) > _LEADERS:
        leaders = sorted(scores, key=scores.__getitem__)[-_LEADERS:]
        for number, alike_them in resemblance(scores, leaders).items():
            scores[number] += trust * _FEEDBACK * alike_them
    order = (Scored(scores[number], number) for number in sorted(scores, key=lambda number: -scores[number]))
    return [*(next(order) if hit.number in likeness else hit for hit in by_words), *order]
