"""From a query to a page of items, each with its best passage."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tantivy import Query

from pkb.index.analyser import fold, identifiers_of
from pkb.index.catalog import Catalog, Stored
from pkb.index.conditions import Conditions
from pkb.index.keywords import POOL, Keywords
from pkb.index.query import ParsedQuery
from pkb.index.snippets import Passage, anchor_for, best_offset, passage_at
from pkb.index.text_view import Scored, TextView

_FROM_ONE_THREAD = 2
"""Further messages of a thread come after everything else that was found with them."""
_ROWS_AT_ONCE = 12


class Found(NamedTuple):
    item: Stored
    passage: Passage


class Search:
    """One query, at one moment."""

    def __init__(self, catalog: Catalog, view: TextView, sources: list[str], query: ParsedQuery) -> None:
        self._catalog = catalog
        self._view = view
        self._query = query
        self._conditions = Conditions(view, sources)
        self._keywords = Keywords(view, query, self._conditions) if query.words or query.prefixes else None

    def page(self, start: int, limit: int) -> tuple[list[Found], bool]:
        """And whether there is more."""
        items = list(islice(self.items(), start, start + limit + 1))
        anchors = self._anchors()
        return [Found(item, self._passage(item, anchors)) for item in items[:limit]], len(items) > limit

    def items(self) -> Iterator[Stored]:
        """Every match, the best first."""
        seen: set[int] = set()
        held_back: list[Stored] = []
        from_thread = Counter[str]()
        most = POOL
        while True:
            ranked = self._ranked(most)
            fresh = [hit.number for hit in ranked if hit.number not in seen]
            seen.update(fresh)
            for item in self._stored(fresh):
                if self._keywords and item.kind == "message" and item.message_id:
                    thread = self._catalog.thread_of(item.message_id)
                    from_thread[thread] += 1
                    if from_thread[thread] > _FROM_ONE_THREAD:
                        held_back.append(item)
                        continue
                yield item
            if len(ranked) < most or most > 10 * POOL:
                yield from held_back
                held_back.clear()
            if len(ranked) < most:
                return
            most *= 20

    def _ranked(self, limit: int) -> list[Scored]:
        if self._keywords:
            return self._keywords.ranked(limit)
        return self._view.newest(self._conditions.all_of(self._query.conditions) or Query.all_query(), limit + 1)

    def _stored(self, numbers: list[int]) -> Iterator[Stored]:
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            some = numbers[start : start + _ROWS_AT_ONCE]
            copies = self._catalog.numbered(some)
            yield from (copies[number][0] for number in some if number in copies)

    def _anchors(self) -> dict[str, float]:
        words = self._keywords.words if self._keywords else []
        anchors = {anchor_for(word.spelled, word.stems[0]): word.rarity for word in words}
        wholes = [*identifiers_of(self._query.text), *map(fold, self._query.prefixes)]
        wholes += [fold(c.value) for c in self._query.conditions if c.name == "phrase" and not c.negated]
        if len(self._query.words) > 1 or not anchors:
            wholes.append(fold(self._query.text))
        return anchors | dict.fromkeys(filter(None, wholes), max(anchors.values(), default=1))

    def _passage(self, item: Stored, anchors: dict[str, float]) -> Passage:
        content = self._catalog.content(item.digest)
        body_start = item.details.get("body_start", 0) if item.kind == "note" else 0
        offset = best_offset(content.text, anchors, body_start)
        if offset is None:
            opening = content.text[body_start : body_start + 200]
            offset = body_start + len(opening) - len(opening.lstrip())
        return passage_at(content, offset)
