"""Combines two scores of each candidate into one order: its keyword score, and its similarity in meaning."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean, linear_regression

from pkb.index.vectors.similarity import Similarity

_SEMANTIC_WEIGHT = 1.25
_FEEDBACK_WEIGHT = 2
_FEEDBACK_DECAY = 0.05
"""A candidate whose score is this far behind the best has 1/e of the best one's weight in the feedback."""
_FEEDBACK_REACH = 4 * _FEEDBACK_DECAY
_SKETCHED_CHARS = 1000
"""How long an item can be, and still be about what its opening is about."""
_SIGNIFICANT = 0.15
"""This far above chance, a similarity is no accident."""
_MOST_INSIGNIFICANT = 3
_SHARE_OF_BEST = 0.6

SimilarityToGroup = Callable[[Collection[int], Mapping[int, float]], dict[int, float]]
"""Returns how similar each of some items is to a group of items, each of which has a weight."""


@dataclass(slots=True)
class Candidate:
    number: int
    keyword_score: float
    """BM25, with its boosts."""
    semantic_score: float | None = None
    """On a scale where the best keyword score counts as 1. None if the item has no vectors."""
    unembedded_share: float = 0
    """The share of the item that its vectors leave out. For that share, the keyword score predicts the semantic one."""


def fused_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sorts the candidates by both scores, the best first.

    An item without vectors keeps the rank that its keyword score gives it, and the others share the ranks that remain.
    So vectors that are half computed, or a model that reads half of the base, push nothing down.
    """
    by_keywords = sorted(candidates, key=lambda candidate: -candidate.keyword_score)
    scores = _fused_scores(by_keywords)
    with_vectors = [candidate for candidate in by_keywords if candidate.number in scores]
    by_both = iter(sorted(with_vectors, key=lambda candidate: -scores[candidate.number]))
    return [next(by_both) if candidate.number in scores else candidate for candidate in by_keywords]


def similar_enough(similarities: Mapping[int, Similarity], chance: float) -> dict[int, Similarity]:
    """Returns the items that meaning alone may find, the nearest first. Being the nearest does not make one near."""
    ranked = sorted(similarities, key=lambda number: -similarities[number].best)
    best = similarities[ranked[0]].best if ranked else 0
    near = [number for number in ranked if similarities[number].best >= max(chance, _SHARE_OF_BEST * best)]
    if best < chance + _SIGNIFICANT:
        near = near[:_MOST_INSIGNIFICANT]
    return {number: similarities[number] for number in near}


def add_semantic_scores(candidates: list[Candidate], similarities: Mapping[int, Similarity], weight: float = 1) -> None:
    """Scores each candidate by its best passage and as a whole.

    The mean of many passages is vague, so the longer an item is, the more its best passage counts.
    """
    for candidate in candidates:
        if similarity := similarities.get(candidate.number):
            share_of_whole = 1 / math.sqrt(similarity.passages)
            blend = (1 - share_of_whole) * similarity.best + share_of_whole * similarity.whole
            candidate.semantic_score = weight * _SEMANTIC_WEIGHT * blend
            if similarity.is_sketch:
                [(_, item_chars)] = similarity.spans
                candidate.unembedded_share = 1 - _SKETCHED_CHARS / max(item_chars, _SKETCHED_CHARS)


def add_feedback(candidates: list[Candidate], similarity_to_group: SimilarityToGroup, weight: float = 1) -> None:
    """Pseudo-relevance feedback: boosts what resembles the best hits, which say more about the subject than a query."""
    scores = _fused_scores(candidates)
    if not scores:
        return
    best = max(scores.values())
    leaders = {
        number: math.exp((score - best) / _FEEDBACK_DECAY)
        for number, score in scores.items()
        if score > best - _FEEDBACK_REACH
    }
    similarities = similarity_to_group(scores, leaders)
    for candidate in candidates:
        if candidate.semantic_score is not None:
            candidate.semantic_score += weight * _FEEDBACK_WEIGHT * similarities.get(candidate.number, 0)


def _fused_scores(candidates: list[Candidate]) -> dict[int, float]:
    """Returns the combined score of each candidate that has vectors, by its number."""
    top = max((one.keyword_score for one in candidates), default=0) or 1
    with_vectors = [(one, one.semantic_score) for one in candidates if one.semantic_score is not None]
    scores = {one.number: one.keyword_score / top + semantic for one, semantic in with_vectors}
    if sketched := [(one, semantic) for one, semantic in with_vectors if one.unembedded_share]:
        both_scores = [(one.keyword_score, semantic) for one, semantic in with_vectors if one.keyword_score]
        slope, intercept = _trend(both_scores)
        for one, semantic in sketched:
            predicted = slope * one.keyword_score + intercept
            scores[one.number] += one.unembedded_share * (predicted - semantic)
    return scores


def _trend(points: list[tuple[float, float]]) -> tuple[float, float]:
    """Returns the slope and intercept of the line that fits the points best, among those that do not fall."""
    if not points:
        return 0, 0
    xs, ys = zip(*points, strict=True)
    slope = max(linear_regression(xs, ys).slope, 0) if len(set(xs)) > 1 else 0
    return slope, fmean(ys) - slope * fmean(xs)
