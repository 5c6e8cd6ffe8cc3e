"""Hands out the results of one query: the items in their order, each with its snippets and the words that it lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.index.catalog import StoredItem
from pkb.index.search.conditions import SearchContext
from pkb.index.search.keywords import POOL_SIZE
from pkb.index.search.query import ParsedQuery
from pkb.index.search.ranking import Ranking
from pkb.index.search.snippets.picking import SnippetPicker
from pkb.index.search.term_coverage import TermCoverage, term_coverage

_MOST_FROM_ONE_THREAD = 2
"""A thread's further messages are moved behind the other results of their round of ranking."""
_GROWTH = 20
"""Each round of ranking asks for this many times as many items as the one before."""
_ROWS_AT_ONCE = 12

# A result is weak unless it passes one of these.
_MOST_WORDS_OF_WEAK_RESULT = 2
_GOOD_COVERAGE = 0.5
_FAIR_COVERAGE_AND_SCORE = 0.3
_GOOD_SIMILARITY = 0.75


class SearchResult(NamedTuple):
    item: StoredItem
    missing: Sequence[str]
    """The words of the query that the item lacks."""
    is_weak: bool
    """It has a word or two of the query by chance, and is not near it in meaning either."""


class Search:
    """One query, on one snapshot of the index."""

    def __init__(self, context: SearchContext, ranking: Ranking, query: ParsedQuery) -> None:
        self.ranking = ranking
        self.query = query
        self._search_context = context

    def items(self) -> Iterator[StoredItem]:
        """Yields every item that matches, the best first. More are ranked only when the caller asks for them."""
        spreads_threads = self.ranking.keywords and not self.query.sort
        seen: set[int] = set()
        held_back: list[StoredItem] = []
        from_thread = Counter[int]()
        limit = POOL_SIZE
        while True:
            ranked = self.ranking.best(limit)
            new = [number for number in ranked if number not in seen]
            seen.update(new)
            for item in self._load(new):
                if spreads_threads and item.kind == "message" and item.thread:
                    from_thread[item.thread] += 1
                    if from_thread[item.thread] > _MOST_FROM_ONE_THREAD:
                        held_back.append(item)
                        continue
                yield item
            is_last_round = len(ranked) < limit
            if is_last_round or limit > POOL_SIZE:  # Those of the first round wait for the end of the second.
                yield from held_back
                held_back.clear()
            if is_last_round:
                return
            limit *= _GROWTH

    def results_for(self, items: Sequence[StoredItem]) -> list[SearchResult]:
        """Says of some of the `items` how well each covers the query."""
        if not self.ranking.keywords:
            return [SearchResult(item, missing=(), is_weak=False) for item in items]
        coverages = term_coverage(self._search_context.view, self.ranking.keywords, items)
        return [
            SearchResult(item, coverage.missing, self._is_weak(item, coverage))
            for item, coverage in zip(items, coverages, strict=True)
        ]

    def snippets_of(self, item: StoredItem) -> SnippetPicker:
        """The picker holds the item's whole text, so ask for one only when it is needed."""
        matches = self.ranking.match_cache.matches_in(item, self.ranking.similar)
        return SnippetPicker(matches, self.query, self._search_context)

    def _is_weak(self, item: StoredItem, coverage: TermCoverage) -> bool:
        is_exact_query = self.query.phrases or self.query.prefixes or self.query.sort
        if is_exact_query or coverage.matched > _MOST_WORDS_OF_WEAK_RESULT or coverage.share >= _GOOD_COVERAGE:
            return False
        keyword_share, semantic_share = self.ranking.shares_of_best(item.number)
        return min(coverage.share, keyword_share) < _FAIR_COVERAGE_AND_SCORE and semantic_share < _GOOD_SIMILARITY

    def _load(self, numbers: list[int]) -> Iterator[StoredItem]:
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            yield from self.ranking.match_cache.items(numbers[start : start + _ROWS_AT_ONCE])
