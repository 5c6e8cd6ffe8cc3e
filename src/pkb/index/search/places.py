"""The best places in one item: where the query's weightiest words stand together, in a stretch that is about them."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pkb.formats.note.hidden import blanked
from pkb.formats.note.markdown import Span
from pkb.index.catalog import Content, StoredItem
from pkb.index.search.anchors import Anchors

_SENTENCE_CHARS = 100
"""How far to each side of a place its words count."""
_LEAST_CONTEXT_CHARS, _MOST_CONTEXT_CHARS = 400, 1200
"""And how far what it is about. A longer text dwells longer on each subject."""
_PASSAGE_CHARS = 700
_SATURATION = 1.2
"""BM25's k1."""
_HALF_AS_CLOSE_CHARS = 150
_IN_TITLE = 0.5
_IN_QUOTE = 0.8
_IN_PROPERTIES = 0.25
_NEAR_IN_MEANING = 0.3
_SAME_STRETCH_CHARS = 1500
_IN_SAME_STRETCH = 0.6
_MOST_PLACES = 200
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
        self.text = blanked(content.text, [*details.comments, *details.machine_data])
        """What a hit may show, at the offsets that it has in the content."""
        title = _TITLE.match(self.text, details.body_start)
        self._title = range(details.body_start, title.end() if title else details.body_start)
        self._anchors = anchors
        self.by_meaning = by_meaning
        self._offsets = anchors.offsets_in(self.text)

    @property
    def opening(self) -> int:
        """The title is shown anyway."""
        first = _NOT_BLANK.search(self.text, self._title.stop)
        return first.start() if first else self._title.start

    @cached_property
    def closeness(self) -> float:
        """The weight of the words at the best place, each the less the further off it is. Length does not count."""
        in_title = self._anchors.offsets_in(f"{self.item.title} {self.item.details.sender}")
        of_title = at_place = 0.0
        for weight, offsets, named in zip(self._anchors.weights, self._offsets, in_title, strict=True):
            near = 1 / (1 + _distance(offsets, self._places[0].offset) / _HALF_AS_CLOSE_CHARS) if self._places else 0
            at_place += weight * max(near, _IN_TITLE if named else 0)
            of_title += weight if named else 0
        return max(at_place, of_title)

    @property
    def share_at_best(self) -> float:
        return self.closeness / (sum(self._anchors.weights) or 1)

    @property
    def best(self) -> Place | None:
        return self._places[0] if self._places else None

    def best_in(self, span: Span) -> Place | None:
        return next((place for place in self._places if span[0] <= place.offset < span[1]), None)

    def best_first(self) -> Iterator[Place]:
        """A place near one that was given counts less, so that the next one tells something new."""
        places = self._places
        while places:
            best, *rest = places
            yield best
            places = sorted((_after(best, place) for place in rest), key=_order)

    @cached_property
    def _places(self) -> list[Place]:
        matches = sorted([(offset, word) for word, offsets in enumerate(self._offsets) for offset in offsets])
        weights = [
            weight * _telling(len(offsets), len(self.text))
            for weight, offsets in zip(self._anchors.weights, self._offsets, strict=True)
        ]
        in_sentence = _window_scores(matches, weights, _SENTENCE_CHARS, saturation=0)
        context = min(max(len(self.text) // 10, _LEAST_CONTEXT_CHARS), _MOST_CONTEXT_CHARS)
        in_context = _window_scores(matches, weights, context, _SATURATION)
        places = [
            Place((sentence + context) * self._worth(offset), offset)
            for (offset, _), sentence, context in zip(matches, in_sentence, in_context, strict=True)
            if offset not in self._title
        ]
        return sorted(places, key=_order)[:_MOST_PLACES]

    def _worth(self, offset: int) -> float:
        if offset < self._title.start:
            return _IN_PROPERTIES
        line_start = self.text.rfind("\n", max(0, offset - 300), offset) + 1
        worth = _IN_QUOTE if self.text.startswith(">", line_start) else 1
        return worth * (1 + _NEAR_IN_MEANING * any(start <= offset < end for start, end in self.by_meaning))


def _window_scores(matches: list[tuple[int, int]], weights: list[float], reach: int, saturation: float) -> list[float]:
    """BM25 of the text within `reach` of each match. The window slides, so each match enters and leaves once."""
    counts = [0] * len(weights)
    scores, score, entered, left = [], 0.0, 0, 0
    for centre, _ in matches:
        while entered < len(matches) and matches[entered][0] <= centre + reach:
            word = matches[entered][1]
            score += weights[word] * _gain(counts[word], saturation)
            counts[word] += 1
            entered += 1
        while matches[left][0] < centre - reach:
            word = matches[left][1]
            counts[word] -= 1
            score -= weights[word] * _gain(counts[word], saturation)
            left += 1
        scores.append(round(score, 6))
    return scores


def _gain(count: int, saturation: float) -> float:
    """What a word adds that is there `count` times already."""
    return (count + 1) / (count + 1 + saturation) - (count / (count + saturation) if count else 0)


def _telling(count: int, length: int) -> float:
    """A word that is all over an item says little about where in it to look, however rare it is elsewhere."""
    return math.sqrt(math.log(1.5 + length / _PASSAGE_CHARS / max(count, 1)))


def _distance(offsets: list[int], offset: int) -> float:
    after = bisect_left(offsets, offset)
    return min((abs(near - offset) for near in offsets[max(after - 1, 0) : after + 1]), default=math.inf)


def _after(given: Place, place: Place) -> Place:
    is_near = abs(place.offset - given.offset) < _SAME_STRETCH_CHARS
    return Place(place.score * _IN_SAME_STRETCH, place.offset) if is_near else place


def _order(place: Place) -> tuple[float, int]:
    return -place.score, place.offset
