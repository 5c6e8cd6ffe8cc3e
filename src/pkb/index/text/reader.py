"""The text index at one moment: what is on disk and the latest writes, searched and counted as one."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, cast

from tantivy import Occur, Query, Schema, Searcher

from pkb.index.text.fields import LANGUAGE, schema
from pkb.index.text.windows import window_schema

_FEW_TERMS = 150


class Scored(NamedTuple):
    score: float
    number: int


class Shard(NamedTuple):
    """One tantivy index. A query is built for each, since each has statistics of its own."""

    searcher: Searcher
    schema: Schema
    hidden: Query | None = None

    def term(self, field: str, term: str, weight: float) -> Query:
        """Scores `weight` where plain BM25 would use the term's rarity in this shard alone."""
        own = rarity(self.searcher.doc_freq(field, term), self.searcher.num_docs)
        return Query.boost_query(Query.term_query(self.schema, field, term, "freq"), weight / own)


class TextView:
    def __init__(
        self,
        disk: Searcher | None,
        windows: Searcher | None,
        overlay: Callable[[], Searcher],
        overlaid: list[int],
        behind: int,
        configured: Sequence[str],
    ) -> None:
        self.behind = behind
        """How many changes neither shard holds."""
        self.held = (disk.num_docs - 1 if disk else 0) + len(overlaid)
        """About how many items it holds."""
        self._disk = disk
        self._windows = [Shard(windows, window_schema())] if windows else []
        self._overlay = overlay
        self._overlaid = overlaid
        self._configured = configured

    @cached_property
    def _shards(self) -> list[Shard]:
        """The overlay is built by the first search that needs it."""
        hidden = numbers_query(self._overlaid) if self._overlaid else None
        shards = [Shard(self._disk, schema(), hidden)] if self._disk else []
        return [*shards, Shard(self._overlay(), schema())] if self._overlaid else shards

    @cached_property
    def size(self) -> int:
        return sum(shard.searcher.num_docs for shard in self._shards)

    @cached_property
    def languages(self) -> list[str]:
        """Those of Latin script that a query may be in: the most frequent, then the configured, then the rest."""
        counts = self.facets(LANGUAGE)
        present = sorted(counts, key=counts.__getitem__, reverse=True)
        return list(dict.fromkeys([*present[:1], *self._configured, *present]))

    def frequency(self, field: str, term: str) -> int:
        return sum(shard.searcher.doc_freq(field, term) for shard in self._shards)

    def rarity(self, field: str, terms: Iterable[str]) -> float:
        """Of a word that has any of these spellings. 0 if no item has it."""
        frequency = sum(self.frequency(field, term) for term in terms)
        return rarity(frequency, self.size) if frequency else 0

    def terms(self, field: str, prefix: str) -> dict[str, int]:
        """With the number of items that have each."""
        counts: dict[str, int] = {}
        for shard in self._shards:
            for term, count in shard.searcher.terms_with_prefix(field, prefix):
                counts[term] = counts.get(term, 0) + count
        return counts

    def facets(self, prefix: str) -> dict[str, int]:
        return {term[len(prefix) :]: count for term, count in self.terms("facet", prefix).items()}

    def best(self, build: Callable[[Shard], Query], limit: int) -> list[Scored]:
        return _top(self._shards, build, limit)

    def best_windows(self, build: Callable[[Shard], Query], limit: int) -> list[Scored]:
        """With the numbers of their items, which may have changed or gone since."""
        return _top(self._windows, build, limit)

    def newest(self, query: Query, limit: int, field: str = "moment") -> list[Scored]:
        """Undated mail has no moment, and so no score. It comes last."""
        return _top(self._shards, lambda shard: query, limit, field)


def _top(
    shards: Sequence[Shard], build: Callable[[Shard], Query], limit: int, order: str | None = None
) -> list[Scored]:
    found: list[Scored] = []
    for shard in shards:
        query = build(shard)
        if shard.hidden:
            query = without(query, shard.hidden)
        most = max(1, min(limit, shard.searcher.num_docs))
        hits = shard.searcher.search(query, most, count=False, order_by_field=order).hits
        numbers = cast(list[int], shard.searcher.fast_field_values("number", [address for _, address in hits]))
        found += [Scored(hit[0], number) for hit, number in zip(hits, numbers, strict=True) if number > 0]
    # Stable, so that ties keep tantivy's order, and a longer list begins with the shorter one.
    return sorted(found, key=lambda hit: math.inf if hit.score is None else -hit.score)[:limit]


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def all_of(queries: Iterable[Query | None]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries if query])


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)


def without(query: Query, unwanted: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query), (Occur.MustNot, unwanted)])


def numbers_query(numbers: Iterable[int]) -> Query:
    return terms_query("number", numbers)


def terms_query(field: str, terms: Iterable[str | int]) -> Query:
    """Any of them, with one score. A term set builds an automaton first, which only pays for many."""
    if len(terms := list(terms)) > _FEW_TERMS:
        return Query.term_set_query(schema(), field, terms)
    clauses = [(Occur.Should, Query.term_query(schema(), field, term, "basic")) for term in terms]
    return Query.const_score_query(Query.boolean_query(clauses), 1)


def rarity(frequency: int, size: int) -> float:
    """BM25's inverse document frequency. Deleted documents count until a merge, hence the bound."""
    frequency = min(frequency, size)
    return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))
