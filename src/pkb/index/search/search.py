"""From a query to its items, each with its best passage."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from pkb.formats.note.hidden import blanked
from pkb.index.catalog import Catalog, StoredItem
from pkb.index.search.anchors import Anchors, anchor_for, end_of_title
from pkb.index.search.evidence import evidence
from pkb.index.search.keywords import POOL
from pkb.index.search.query import ParsedQuery
from pkb.index.search.ranking import Ranking
from pkb.index.search.snippets import Snippet, snippet_at
from pkb.index.text.analysis import fold, identifiers_of

_FROM_ONE_THREAD = 2
"""Further messages of a thread come after everything else that was found with them."""
_ROWS_AT_ONCE = 12
_NOT_BLANK = re.compile(r"\S")


class Search:
    """One query, at one moment."""

    def __init__(self, catalog: Catalog, ranking: Ranking, query: ParsedQuery) -> None:
        self.ranking = ranking
        self._catalog = catalog
        self._query = query
        self._keywords = ranking.keywords

    def items(self) -> Iterator[StoredItem]:
        """Every match, the best first."""
        seen: set[int] = set()
        held_back: list[StoredItem] = []
        from_thread = Counter[int]()
        most = POOL
        while True:
            ranked = self.ranking.best(most)
            fresh = [hit.number for hit in ranked if hit.number not in seen]
            seen.update(fresh)
            for item in self._stored(fresh):
                if self._keywords and item.kind == "message" and item.thread:
                    from_thread[item.thread] += 1
                    if from_thread[item.thread] > _FROM_ONE_THREAD:
                        held_back.append(item)
                        continue
                yield item
            if len(ranked) < most or most > 10 * POOL:
                yield from held_back
                held_back.clear()
            if len(ranked) < most:
                return
            most *= 20

    def snippet(self, item: StoredItem) -> Snippet:
        """Of one of the `items`."""
        content = self._catalog.items.content(item.digest)
        hidden = [*item.details.comments, *item.details.machine_data]
        shown = blanked(content.text, hidden)
        best = snippet_at(content, self._offset(item, shown), hidden)
        offset = evidence(self._query, item, shown, has_text=bool(best.text))
        return best if offset is None else snippet_at(content, offset, hidden)

    def _stored(self, numbers: list[int]) -> Iterator[StoredItem]:
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            some = numbers[start : start + _ROWS_AT_ONCE]
            copies = self._catalog.items.numbered(some)
            yield from (copies[number][0] for number in some if number in copies)

    @cached_property
    def _anchors(self) -> Anchors:
        words = self._keywords.words if self._keywords else []
        anchors = {anchor_for(word.spelled, (word.stems or word.relatives)[0]): word.rarity for word in words}
        wholes = [*identifiers_of(self._query.text), *map(fold, self._query.prefixes)]
        wholes += [fold(c.value) for c in self._query.conditions if c.name == "phrase" and not c.negated]
        if len(self._query.words) > 1 or not anchors:
            wholes.append(fold(self._query.text))
        return Anchors(anchors | dict.fromkeys(filter(None, wholes), max(anchors.values(), default=1)))

    def _offset(self, item: StoredItem, text: str) -> int:
        if span := self.ranking.passage_by_meaning(item.number):
            start, end = span
            return start + (self._anchors.best_offset(text[start:end]) or 0)
        body_start = item.details.body_start
        if (offset := self._anchors.best_offset(text, body_start)) is not None:
            return offset
        opening = _NOT_BLANK.search(text, end_of_title(text, body_start))
        return opening.start() if opening else body_start
