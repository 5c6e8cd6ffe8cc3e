"""From a query to a page of items, each with its best passage."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from pkb.index.catalog.catalog import Catalog, Stored
from pkb.index.search.anchors import Anchors, anchor_for, end_of_title
from pkb.index.search.keywords import POOL
from pkb.index.search.query import ParsedQuery
from pkb.index.search.ranking import Ranking
from pkb.index.search.snippets import Passage, passage_at
from pkb.index.text.analysis import fold, identifiers_of

_FROM_ONE_THREAD = 2
"""Further messages of a thread come after everything else that was found with them."""
_ROWS_AT_ONCE = 12


class Found(NamedTuple):
    item: Stored
    passage: Passage


class Page(NamedTuple):
    found: list[Found]
    has_more: bool
    notice: str | None


class Search:
    """One query, at one moment."""

    def __init__(self, catalog: Catalog, ranking: Ranking, query: ParsedQuery) -> None:
        self._catalog = catalog
        self._ranking = ranking
        self._query = query
        self._keywords = ranking.keywords

    def page(self, start: int, limit: int) -> Page:
        items = list(islice(self._numbered_items(), start, start + limit + 1))
        anchors = Anchors(self._anchors())
        found = [Found(item, self._passage(number, item, anchors)) for number, item in items[:limit]]
        return Page(found, len(items) > limit, self._ranking.notice)

    def items(self) -> Iterator[Stored]:
        """Every match, the best first."""
        return (item for _, item in self._numbered_items())

    def _numbered_items(self) -> Iterator[tuple[int, Stored]]:
        seen: set[int] = set()
        held_back: list[tuple[int, Stored]] = []
        from_thread = Counter[str]()
        most = POOL
        while True:
            ranked = self._ranking.best(most)
            fresh = [hit.number for hit in ranked if hit.number not in seen]
            seen.update(fresh)
            for number, item in self._stored(fresh):
                if self._keywords and item.kind == "message" and item.message_id:
                    thread = self._catalog.thread_of(item.message_id)
                    from_thread[thread] += 1
                    if from_thread[thread] > _FROM_ONE_THREAD:
                        held_back.append((number, item))
                        continue
                yield number, item
            if len(ranked) < most or most > 10 * POOL:
                yield from held_back
                held_back.clear()
            if len(ranked) < most:
                return
            most *= 20

    def _stored(self, numbers: list[int]) -> Iterator[tuple[int, Stored]]:
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            some = numbers[start : start + _ROWS_AT_ONCE]
            copies = self._catalog.numbered(some)
            yield from ((number, copies[number][0]) for number in some if number in copies)

    def _anchors(self) -> dict[str, float]:
        words = self._keywords.words if self._keywords else []
        anchors = {anchor_for(word.spelled, (word.stems or word.relatives)[0]): word.rarity for word in words}
        wholes = [*identifiers_of(self._query.text), *map(fold, self._query.prefixes)]
        wholes += [fold(c.value) for c in self._query.conditions if c.name == "phrase" and not c.negated]
        if len(self._query.words) > 1 or not anchors:
            wholes.append(fold(self._query.text))
        return anchors | dict.fromkeys(filter(None, wholes), max(anchors.values(), default=1))

    def _passage(self, number: int, item: Stored, anchors: Anchors) -> Passage:
        content = self._catalog.content(item.digest)
        if span := self._ranking.passage_by_meaning(number):
            start, end = span
            return passage_at(content, start + (anchors.best_offset(content.text[start:end]) or 0))
        body_start = item.details.get("body_start", 0) if item.kind == "note" else 0
        offset = anchors.best_offset(content.text, body_start)
        if offset is None:
            start = end_of_title(content.text, body_start)
            opening = content.text[start : start + 200]
            offset = start + len(opening) - len(opening.lstrip()) if opening.strip() else body_start
        return passage_at(content, offset)
