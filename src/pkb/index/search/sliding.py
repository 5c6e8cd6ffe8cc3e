"""BM25 of a window that slides over one text. It is the innermost loop of a search."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from pkb.index.search.anchors import MOST_MATCHES

_PRECISION = 2**16
"""Sums of multiples of its inverse are exact, so that windows with the same words have the same score."""


def sliding_bm25(
    offsets: list[int], words: Sequence[int], weights: Sequence[float], reach: int, saturation: float
) -> list[float]:
    """For each of the sorted `offsets`, of the `words` within `reach`. Each enters the window once, and leaves it."""
    weights = [_rounded(weight) for weight in weights]
    gains = _gains(saturation)
    ahead = [*offsets, math.inf]
    counts = [0] * len(weights)
    scores, score, entered, left = [], 0.0, 0, 0
    for centre in offsets:
        while ahead[entered] <= centre + reach:
            word = words[entered]
            score += weights[word] * gains[counts[word]]
            counts[word] += 1
            entered += 1
        while offsets[left] < centre - reach:
            word = words[left]
            counts[word] -= 1
            score -= weights[word] * gains[counts[word]]
            left += 1
        scores.append(score)
    return scores


@cache
def _gains(saturation: float) -> list[float]:
    """What a word adds, by how often it is there already."""
    totals = [0, *(count / (count + saturation) for count in range(1, MOST_MATCHES + 1))]
    return [_rounded(after - before) for before, after in pairwise(totals)]


def _rounded(number: float) -> float:
    return round(number * _PRECISION) / _PRECISION
