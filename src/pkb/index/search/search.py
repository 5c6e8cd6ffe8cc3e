"""From a query to its items, each with its passages and the words that it lacks."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from pkb.index.catalog import StoredItem
from pkb.index.search.coverage import Coverage, coverage_of
from pkb.index.search.keywords import POOL
from pkb.index.search.query import ParsedQuery
from pkb.index.search.quoting import Quoting
from pkb.index.search.ranking import Ranking
from pkb.index.search.values import Searched

_FROM_ONE_THREAD = 2
"""Further messages of a thread come after everything else that was found with them."""
_ROWS_AT_ONCE = 12
_WORDS_BY_CHANCE = 2
_LITTLE = 0.3
_AS_NEAR = 0.75


class Found(NamedTuple):
    item: StoredItem
    missing: Sequence[str]
    is_stranger: bool
    """It has a word or two of the query by chance, and its meaning does not speak for it either."""
    quoting: Callable[[], Quoting]
    """It holds the item's text, so it is made when it is needed."""


class Search:
    """One query, at one moment."""

    def __init__(self, searched: Searched, ranking: Ranking, query: ParsedQuery) -> None:
        self.ranking = ranking
        self._searched = searched
        self._view = searched.view
        self.query = query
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
                if self._keywords and not self.query.sort and item.kind == "message" and item.thread:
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

    def described(self, items: Sequence[StoredItem]) -> list[Found]:
        """Of some of the `items`."""
        numbers = [item.number for item in items]
        coverages = coverage_of(self._view, self._keywords, numbers) if self._keywords else [Coverage()] * len(items)
        return [
            Found(item, coverage.missing, self._is_stranger(item, coverage), partial(self._quoting, item))
            for item, coverage in zip(items, coverages, strict=True)
        ]

    def _quoting(self, item: StoredItem) -> Quoting:
        return Quoting(self.ranking.readings.places_in(item, self.ranking.similar), self.query, self._searched)

    def _is_stranger(self, item: StoredItem, coverage: Coverage) -> bool:
        is_asked_for = self.query.phrases or self.query.prefixes or self.query.sort
        if is_asked_for or coverage.held > _WORDS_BY_CHANCE or coverage.share >= 0.5:
            return False
        by_words, by_meaning = self.ranking.shares_of_best(item.number)
        return min(coverage.share, by_words) < _LITTLE and by_meaning < _AS_NEAR

    def _stored(self, numbers: list[int]) -> Iterator[StoredItem]:
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            yield from self.ranking.readings.items(numbers[start : start + _ROWS_AT_ONCE])
