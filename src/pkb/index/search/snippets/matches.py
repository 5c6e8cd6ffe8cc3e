"""Scores each match of a query's terms in one item.

A match scores well where the query's rarer terms stand in its sentence, and the text around is about them.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from pkb.formats.literals import Markup
from pkb.formats.note.hidden import blank_spans
from pkb.formats.note.markdown import Span
from pkb.formats.note.note import is_markdown
from pkb.index.catalog import Content, StoredItem
from pkb.index.search.snippets import blocks
from pkb.index.search.snippets.term_finder import MOST_MATCHES, TermFinder

_SENTENCE_CHARS = 100
"""How far to each side of a match its sentence is taken to reach."""
_LEAST_CONTEXT_CHARS, _MOST_CONTEXT_CHARS = 400, 1200
"""How far its context reaches. That grows with the text, since a longer text dwells longer on each subject."""
_PASSAGE_CHARS = 700
_SATURATION = 1.2
"""BM25's k1."""
_PRECISION = 2**16
"""Sums of multiples of its inverse are exact, so that windows with the same terms have the same score."""
_TIE_BREAKER = 1e-6

# What the score of a match is multiplied by, according to where it stands.
_IN_PROPERTIES = 0.25
_IN_QUOTE = 0.8
_IN_TABLE_HEADER = 0.35
"""The header is shown with any row anyway."""
_SIMILAR_PASSAGE_BOOST = 0.3
_NEAR_EARLIER_MATCH = 0.6
_NEAR_CHARS = 1500

# What the best match adds to the item's score.
_BEST_MATCH_WEIGHT = 0.25
_HALF_PROXIMITY_CHARS = 150
"""A term at this distance from the best match counts half."""
_TITLE_PROXIMITY = 0.5
"""A term in the title counts at least as if it were so close."""

_TITLE = re.compile(r"\s{0,9}# [^\r\n]{0,300}")
_NOT_BLANK = re.compile(r"\S")


class ScoredMatch(NamedTuple):
    score: float
    offset: int


class ItemMatches:
    """The text of one item, with the scored matches of one query."""

    def __init__(
        self, item: StoredItem, content: Content, finder: TermFinder, similar_passages: Sequence[Span]
    ) -> None:
        self.item = item
        self.content = content
        self.similar_passages = similar_passages
        """The passages that are nearest to the query in meaning, the nearest first."""
        details = item.details
        text = content.text if "\n" in content.text else content.text.replace("\r", "\n")
        self.text = blank_spans(text, [*details.comments, *details.machine_data])
        """The text that a hit may show. What is hidden is blanked, so the offsets are those of the content."""
        self.quotes = blocks.quotes(self.text)
        self.table_headers = blocks.table_headers(self.text)
        title = _TITLE.match(self.text, details.body_start)
        self._title = range(details.body_start, title.end() if title else details.body_start)
        self._finder = finder
        self._offsets_by_term = finder.offsets_in(self.text)
        matches = sorted([(offset, term) for term, offsets in enumerate(self._offsets_by_term) for offset in offsets])
        self._offsets = [offset for offset, _ in matches]
        self._scores = self._score_matches([term for _, term in matches])
        self.best = self.best_in((0, len(self.text)))

    @property
    def opening(self) -> int:
        """The offset of the first text below the title, which a hit shows anyway."""
        first = _NOT_BLANK.search(self.text, self._title.stop)
        return first.start() if first else self._title.start

    @cached_property
    def code_blocks(self) -> list[Span]:
        return list(blocks.code_blocks(self.text)) if self.markup.converted else []

    @cached_property
    def markup(self) -> Markup:
        """Which spans of the text are Markdown."""
        is_attached_note = self.item.kind == "document" and is_markdown(self.item.title)
        if self.item.format in ("markdown", "canvas") or is_attached_note:
            return Markup([(0, len(self.text))])
        return self.content.markup

    @property
    def boost(self) -> float:
        """What the best match adds to the item's BM25 score."""
        return self._proximity + (_BEST_MATCH_WEIGHT * self.best.score if self.best else 0)

    @property
    def share_at_best(self) -> float:
        """The share of the query's weight that stands close to the best match, from 0 to 1."""
        return self._proximity / (sum(self._finder.weights) or 1)

    def words_by_stem_alone(self) -> set[str]:
        """Returns the folded words of the query that the item seems to have only because others share their stems."""
        in_text = self._finder.words_held(self.text, self._offsets_by_term)
        if all(in_text.values()):
            return set()
        item, details = self.item, self.item.details
        names = "\n".join([item.path, item.title, details.sender, *details.recipients, *details.attachments])
        in_names = self._finder.words_held(names, self._finder.offsets_in(names))
        return {word for word, is_held in in_text.items() if not (is_held or in_names.get(word))}

    def best_in(self, span: Span) -> ScoredMatch | None:
        inside = self._slice_of(span)
        score = max(self._scores[inside], default=0)
        return ScoredMatch(score, self._offsets[self._scores.index(score, inside.start)]) if score else None

    def best_first(self) -> Iterator[ScoredMatch]:
        """Yields the matches by score. Those near an earlier one count less, so that the next tells something new."""
        scores = self._scores.copy()
        while score := max(scores, default=0):
            best = scores.index(score)
            offset = self._offsets[best]
            yield ScoredMatch(score, offset)
            scores[best] = 0
            self._scale(scores, (offset - _NEAR_CHARS + 1, offset + _NEAR_CHARS), _NEAR_EARLIER_MATCH)

    @cached_property
    def _proximity(self) -> float:
        """The sum of the terms' weights, each reduced by its distance from the best match. Length does not count."""
        title_offsets = self._finder.offsets_in(f"{self.item.title} {self.item.details.sender}")
        of_title = of_best_match = 0.0
        for weight, offsets, in_title in zip(self._finder.weights, self._offsets_by_term, title_offsets, strict=True):
            closeness = 1 / (1 + _distance(offsets, self.best.offset) / _HALF_PROXIMITY_CHARS) if self.best else 0
            if in_title:
                of_title += weight
                closeness = max(closeness, _TITLE_PROXIMITY)
            of_best_match += weight * closeness
        return max(of_best_match, of_title)

    def _score_matches(self, terms: Sequence[int]) -> list[float]:
        """Returns the score of each match. `terms` says which of the query's terms each one is."""
        weights = [
            weight * _local_idf(len(offsets), len(self.text))
            for weight, offsets in zip(self._finder.weights, self._offsets_by_term, strict=True)
        ]
        context_chars = min(max(len(self.text) // 10, _LEAST_CONTEXT_CHARS), _MOST_CONTEXT_CHARS)
        in_sentence = _window_scores(self._offsets_with_gaps(), terms, weights, _SENTENCE_CHARS, saturation=0)
        in_context = _window_scores(self._offsets, terms, weights, context_chars, _SATURATION)
        # Of matches with the same terms around them, that of the weightiest term wins.
        scores = [
            sentence + context + _TIE_BREAKER * weights[term]
            for sentence, context, term in zip(in_sentence, in_context, terms, strict=True)
        ]
        self._scale(scores, (0, self._title.start), _IN_PROPERTIES)
        self._scale(scores, (self._title.start, self._title.stop), 0)
        for quote in self.quotes:
            self._scale(scores, quote, _IN_QUOTE)
        for header in self.table_headers:
            self._scale(scores, header, _IN_TABLE_HEADER)
        for rank, passage in enumerate(self.similar_passages, 1):
            self._scale(scores, passage, 1 + _SIMILAR_PASSAGE_BOOST / rank)
        return scores

    def _offsets_with_gaps(self) -> list[int]:
        """Puts a sentence's length between sections or pages, since a snippet shows and names only one."""
        if self.content.pages:
            borders = blocks.page_breaks(self.text)
        else:
            borders = [heading.start for heading in self.content.headings]
        return [offset + _SENTENCE_CHARS * bisect_right(borders, offset) for offset in self._offsets]

    def _scale(self, scores: list[float], span: Span, factor: float) -> None:
        inside = self._slice_of(span)
        scores[inside] = [score * factor for score in scores[inside]]

    def _slice_of(self, span: Span) -> slice:
        """Returns which of the matches lie in `span`."""
        start, end = span
        return slice(bisect_left(self._offsets, start), bisect_left(self._offsets, end))


def _local_idf(count: int, length: int) -> float:
    """A term that is all over an item says little about where in it to look, however rare it is elsewhere."""
    return math.sqrt(math.log(1.5 + length / _PASSAGE_CHARS / max(count, 1)))


def _distance(offsets: list[int], offset: int) -> float:
    """Returns the distance from `offset` to the nearest of the sorted `offsets`."""
    after = bisect_left(offsets, offset)
    return min((abs(near - offset) for near in offsets[max(after - 1, 0) : after + 1]), default=math.inf)


def _window_scores(
    offsets: list[int], terms: Sequence[int], weights: Sequence[float], reach: int, saturation: float
) -> list[float]:
    """Returns, for each of the sorted `offsets`, the BM25 score of the `terms` within `reach` of it.

    This is the innermost loop of a search. The window slides, so each match enters it once and leaves it once.
    """
    weights = [_rounded(weight) for weight in weights]
    gains = _gains(saturation)
    ahead = [*offsets, math.inf]
    counts = [0] * len(weights)
    scores = []
    score = 0.0
    entered = left = 0
    for centre in offsets:
        while ahead[entered] <= centre + reach:
            term = terms[entered]
            score += weights[term] * gains[counts[term]]
            counts[term] += 1
            entered += 1
        while offsets[left] < centre - reach:
            term = terms[left]
            counts[term] -= 1
            score -= weights[term] * gains[counts[term]]
            left += 1
        scores.append(score)
    return scores


@cache
def _gains(saturation: float) -> list[float]:
    """Returns what one more match of a term adds to a window's score, by how many the window has already."""
    totals = [0, *(count / (count + saturation) for count in range(1, MOST_MATCHES + 1))]
    return [_rounded(after - before) for before, after in pairwise(totals)]


def _rounded(number: float) -> float:
    return round(number * _PRECISION) / _PRECISION
