"""From a query to its items, each with its passages and the words that it lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pkb.index.catalog import StoredItem
from pkb.index.search.coverage import Coverage, coverage_of
from pkb.index.search.keywords import POOL
from pkb.index.search.query import ParsedQuery
from pkb.index.search.quoting import Quoting
from pkb.index.search.ranking import Ranking
from pkb.index.text.reader import TextView

_FROM_ONE_THREAD = 2
"""Further messages of a thread come after everything else that was found with them."""
_ROWS_AT_ONCE = 12


class Search:
    """One query, at one moment."""

    def __init__(self, view: TextView, ranking: Ranking, query: ParsedQuery) -> None:
        self.ranking = ranking
        self._view = view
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
            fresh = [number for number in ranked if number not in seen]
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

    def coverage(self, items: Sequence[StoredItem]) -> list[Coverage]:
        if not self._keywords:
            return [Coverage() for _ in items]
        return coverage_of(self._view, self._keywords, [item.number for item in items])

    def quoting(self, item: StoredItem) -> Quoting:
        """Of one of the `items`."""
        return Quoting(self.ranking.readings.places_in(item, self.ranking.similar), self._query)

    def is_stranger(self, item: StoredItem, coverage: Coverage) -> bool:
        return False

    def _stored(self, numbers: list[int]) -> Iterator[StoredItem]:
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            yield from self.ranking.readings.items(numbers[start : start + _ROWS_AT_ONCE])
