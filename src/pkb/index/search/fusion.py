"""One order from two opinions: how well an item's words match, and how like the query it is in meaning."""

from collections.abc import Callable, Collection, Mapping, Sequence

from pkb.index.text.reader import Scored
from pkb.index.vectors.similarity import Similarity

_BEST_PASSAGE = 1.5
_WHOLE = 0.5
_FEEDBACK = 0.75
_LEADERS = 3
_SURE = 0.15
"""This far above chance, a similarity is no accident."""
_MOST_GUESSES = 3
_SHARE_OF_BEST = 0.6

ToGroup = Callable[[Collection[int], Collection[int]], dict[int, float]]
"""How similar each of some items is to a group of items."""


def similar_enough(similarities: Mapping[int, Similarity], chance: float) -> list[int]:
    """The items that meaning alone can answer for. Something is always nearest, which does not make it near."""
    ranked = sorted(similarities, key=lambda number: -similarities[number].best)
    best = similarities[ranked[0]].best if ranked else 0
    near = [number for number in ranked if similarities[number].best >= max(chance, _SHARE_OF_BEST * best)]
    return near if best >= chance + _SURE else near[:_MOST_GUESSES]


def fused(
    by_words: Sequence[Scored],
    by_meaning: Sequence[Scored],
    similarities: Mapping[int, Similarity],
    to_group: ToGroup,
    literalness: float = 0,
) -> list[Scored]:
    """`by_meaning` are further items, with the scores of their words.

    An item without vectors keeps the place that its words gave it, and the others share the places that remain.
    So vectors that are half computed, or a model that reads half of the base, push nothing down.
    """
    top = max((hit.score for hit in by_words), default=0) or 1
    trust = (1 - literalness) ** 2
    scores = {
        number: score / top + trust * (_BEST_PASSAGE * similarity.best + _WHOLE * similarity.whole)
        for score, number in (*by_words, *by_meaning)
        if (similarity := similarities.get(number))
    }
    # The best few say more about the subject than the query does, so what resembles them gains.
    if len(scores) > _LEADERS:
        leaders = sorted(scores, key=scores.__getitem__)[-_LEADERS:]
        for number, to_leaders in to_group(scores, leaders).items():
            scores[number] += trust * _FEEDBACK * to_leaders
    order = (Scored(scores[number], number) for number in sorted(scores, key=lambda number: -scores[number]))
    return [*(next(order) if hit.number in similarities else hit for hit in by_words), *order]
