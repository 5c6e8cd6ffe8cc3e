"""The best places in one item: where the query's weightiest words stand together, in a stretch that is about them."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pkb.formats.literals import Markup
from pkb.formats.note.hidden import blanked
from pkb.formats.note.markdown import Span
from pkb.formats.note.note import is_markdown
from pkb.index.catalog import Content, StoredItem
from pkb.index.search import blocks
from pkb.index.search.anchors import Anchors
from pkb.index.search.sliding import sliding_bm25

_SENTENCE_CHARS = 100
"""How far to each side of a place its words count."""
_LEAST_CONTEXT_CHARS, _MOST_CONTEXT_CHARS = 400, 1200
"""And how far what it is about. A longer text dwells longer on each subject."""
_PASSAGE_CHARS = 700
_SATURATION = 1.2
"""BM25's k1."""
_TIE = 1e-6
_HALF_AS_CLOSE_CHARS = 150
_OF_BEST_PLACE = 0.25
_IN_TITLE = 0.5
_IN_QUOTE = 0.8
_IN_TABLE_HEADER = 0.35
"""Any row is shown with it."""
_IN_PROPERTIES = 0.25
_NEAR_IN_MEANING = 0.3
_SAME_STRETCH_CHARS = 1500
_IN_SAME_STRETCH = 0.6
_TITLE = re.compile(r"\s{0,9}# [^\r\n]{0,300}")
_NOT_BLANK = re.compile(r"\S")


class Place(NamedTuple):
    score: float
    offset: int


class Places:
    def __init__(self, item: StoredItem, content: Content, anchors: Anchors, by_meaning: Sequence[Span] = ()) -> None:
        """`by_meaning` are the passages that are nearest to the query in meaning."""
        self.item = item
        self.content = content
        details = item.details
        text = content.text if "\n" in content.text else content.text.replace("\r", "\n")
        self.text = blanked(text, [*details.comments, *details.machine_data])
        """What a hit may show, at the offsets that it has in the content."""
        self.quotes = blocks.quotes(self.text)
        self.table_headers = blocks.table_headers(self.text)
        title = _TITLE.match(self.text, details.body_start)
        self._title = range(details.body_start, title.end() if title else details.body_start)
        self._anchors = anchors
        self.by_meaning = by_meaning
        self._offsets = anchors.offsets_in(self.text)
        matches = sorted([(offset, word) for word, offsets in enumerate(self._offsets) for offset in offsets])
        self._matches = [offset for offset, _ in matches]
        self._scores = self._scored([word for _, word in matches])
        self.best = self.best_in((0, len(self.text)))

    @property
    def opening(self) -> int:
        """The title is shown anyway."""
        first = _NOT_BLANK.search(self.text, self._title.stop)
        return first.start() if first else self._title.start

    @cached_property
    def code_blocks(self) -> list[Span]:
        return list(blocks.code_blocks(self.text)) if self.markup.converted else []

    @cached_property
    def markup(self) -> Markup:
        """Which of the text is Markdown."""
        is_attached_note = self.item.kind == "document" and is_markdown(self.item.title)
        if self.item.format in ("markdown", "canvas") or is_attached_note:
            return Markup([(0, len(self.text))])
        return self.content.markup

    @property
    def gain(self) -> float:
        """What the best place adds to the item's BM25."""
        return self._closeness + (_OF_BEST_PLACE * self.best.score if self.best else 0)

    @cached_property
    def _closeness(self) -> float:
        """The weight of the words at the best place, each the less the further off it is. Length does not count."""
        in_title = self._anchors.offsets_in(f"{self.item.title} {self.item.details.sender}")
        of_title = at_place = 0.0
        for weight, offsets, named in zip(self._anchors.weights, self._offsets, in_title, strict=True):
            near = 1 / (1 + _distance(offsets, self.best.offset) / _HALF_AS_CLOSE_CHARS) if self.best else 0
            at_place += weight * max(near, _IN_TITLE if named else 0)
            of_title += weight if named else 0
        return max(at_place, of_title)

    @property
    def share_at_best(self) -> float:
        return self._closeness / (sum(self._anchors.weights) or 1)

    def best_in(self, span: Span) -> Place | None:
        start, end = self._matches_in(span)
        score = max(self._scores[start:end], default=0)
        return Place(score, self._matches[self._scores.index(score, start)]) if score else None

    def best_first(self) -> Iterator[Place]:
        """A place near one that was given counts less, so that the next one tells something new."""
        scores = self._scores.copy()
        while score := max(scores, default=0):
            best = scores.index(score)
            offset = self._matches[best]
            yield Place(score, offset)
            scores[best] = 0
            self._scale(scores, (offset - _SAME_STRETCH_CHARS + 1, offset + _SAME_STRETCH_CHARS), _IN_SAME_STRETCH)

    def _scored(self, words: Sequence[int]) -> list[float]:
        """Of the place around each match. `words` says which word it is."""
        weights = [
            weight * _telling(len(offsets), len(self.text))
            for weight, offsets in zip(self._anchors.weights, self._offsets, strict=True)
        ]
        context = min(max(len(self.text) // 10, _LEAST_CONTEXT_CHARS), _MOST_CONTEXT_CHARS)
        in_sentence = sliding_bm25(self._spaced_out(), words, weights, _SENTENCE_CHARS, saturation=0)
        in_context = sliding_bm25(self._matches, words, weights, context, _SATURATION)
        # Of matches with the same words around them, the most telling one is the place.
        scores = [
            near + far + _TIE * weights[word] for near, far, word in zip(in_sentence, in_context, words, strict=True)
        ]
        for span, worth in self._worths():
            self._scale(scores, span, worth)
        return scores

    def _spaced_out(self) -> list[int]:
        """The matches, with a sentence's room between sections or pages, since a hit shows and names only one."""
        if self.content.pages:
            borders = blocks.page_breaks(self.text)
        else:
            borders = [heading.start for heading in self.content.headings]
        return [offset + _SENTENCE_CHARS * bisect_right(borders, offset) for offset in self._matches]

    def _worths(self) -> Iterator[tuple[Span, float]]:
        """Where a place counts more or less than usual."""
        yield (0, self._title.start), _IN_PROPERTIES
        yield (self._title.start, self._title.stop), 0
        yield from ((quote, _IN_QUOTE) for quote in self.quotes)
        yield from ((header, _IN_TABLE_HEADER) for header in self.table_headers)
        yield from ((span, 1 + _NEAR_IN_MEANING / rank) for rank, span in enumerate(self.by_meaning, 1))

    def _scale(self, scores: list[float], span: Span, factor: float) -> None:
        start, end = self._matches_in(span)
        scores[start:end] = [score * factor for score in scores[start:end]]

    def _matches_in(self, span: Span) -> tuple[int, int]:
        return bisect_left(self._matches, span[0]), bisect_left(self._matches, span[1])


def _telling(count: int, length: int) -> float:
    """A word that is all over an item says little about where in it to look, however rare it is elsewhere."""
    return math.sqrt(math.log(1.5 + length / _PASSAGE_CHARS / max(count, 1)))


def _distance(offsets: list[int], offset: int) -> float:
    after = bisect_left(offsets, offset)
    return min((abs(near - offset) for near in offsets[max(after - 1, 0) : after + 1]), default=math.inf)
