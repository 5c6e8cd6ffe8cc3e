"""What ranking knows of an item, and the one order that comes of two opinions: by words, and by meaning."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, linear_regression


@dataclass(slots=True)
class Candidate:
    number: int
    words: float
    """On the scale of BM25."""
    meaning: float | None = None
    """On the scale where the best by words has 1. None if the item has no vectors."""
    doubt: float = 0
    """The share of that which is left to what its words let one expect, since only a part of the item is known."""


def ordered(candidates: Iterable[Candidate]) -> list[Candidate]:
    """An item without vectors keeps the place that its words gave it, and the others share the places that remain.

    So vectors that are half computed, or a model that reads half of the base, push nothing down.
    """
    by_words = sorted(candidates, key=lambda one: -one.words)
    scores = combined(by_words)
    by_both = iter(sorted((one for one in by_words if one.number in scores), key=lambda one: -scores[one.number]))
    return [next(by_both) if one.number in scores else one for one in by_words]


def combined(candidates: list[Candidate]) -> dict[int, float]:
    """Of those that have vectors."""
    top = max((one.words for one in candidates), default=0) or 1
    known = [(one, one.meaning) for one in candidates if one.meaning is not None]
    scores = {one.number: one.words / top + meaning for one, meaning in known}
    if doubted := [(one, meaning) for one, meaning in known if one.doubt]:
        slope, intercept = _trend([(one.words, meaning) for one, meaning in known if one.words])
        for one, meaning in doubted:
            scores[one.number] += one.doubt * (slope * one.words + intercept - meaning)
    return scores


def _trend(points: list[tuple[float, float]]) -> tuple[float, float]:
    """The line that fits them best, and does not fall."""
    if not points:
        return 0, 0
    xs, ys = zip(*points, strict=True)
    slope = max(linear_regression(xs, ys).slope, 0) if len(set(xs)) > 1 else 0
    return slope, fmean(ys) - slope * fmean(xs)
