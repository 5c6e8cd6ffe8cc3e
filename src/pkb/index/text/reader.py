"""Searches the text index at one moment. What is on disk and the overlay of the latest writes count as one."""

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
    """One tantivy index: that on disk, or the overlay. A query is built for each, since each has its own statistics."""

    searcher: Searcher
    schema: Schema
    hidden: Query | None = None
    """Matches the documents that the overlay has replaced."""

    def term(self, field: str, term: str, weight: float) -> Query:
        """Scores a term by BM25, with `weight` in place of the IDF that it has in this shard alone."""
        local_idf = idf(self.searcher.doc_freq(field, term), self.searcher.num_docs)
        return Query.boost_query(Query.term_query(self.schema, field, term, "freq"), weight / local_idf)


class TextView:
    def __init__(
        self,
        disk: Searcher | None,
        windows: Searcher | None,
        overlay: Callable[[], Searcher],
        overlaid: list[int],
        behind: int,
        configured_languages: Sequence[str],
    ) -> None:
        """`overlay` builds a small index in memory of the items `overlaid`, whose changes `disk` lacks."""
        self.changes_behind = behind
        """How many changes are neither on disk nor in the overlay."""
        self.item_count = (disk.num_docs - 1 if disk else 0) + len(overlaid)
        """About how many items can be searched. One document on disk is the writer's sentinel."""
        self._disk = disk
        self._windows = [Shard(windows, window_schema())] if windows else []
        self._overlay = overlay
        self._overlaid = overlaid
        self._configured_languages = configured_languages

    @cached_property
    def _shards(self) -> list[Shard]:
        """The overlay is built by the first search that needs it."""
        hidden = numbers_query(self._overlaid) if self._overlaid else None
        shards = [Shard(self._disk, schema(), hidden)] if self._disk else []
        if self._overlaid:
            shards.append(Shard(self._overlay(), schema()))
        return shards

    @cached_property
    def size(self) -> int:
        """The number of documents, as the IDF counts them."""
        return sum(shard.searcher.num_docs for shard in self._shards)

    @cached_property
    def languages(self) -> list[str]:
        """The languages of Latin script that a query may be in: the most frequent, the configured, the rest."""
        counts = self._language_counts
        present = [language for language in counts if self.frequency("facet", LANGUAGE + language)]
        present.sort(key=counts.__getitem__, reverse=True)
        return list(dict.fromkeys([*present[:1], *self._configured_languages, *present]))

    @cached_property
    def _language_counts(self) -> dict[str, int]:
        return self.facets(LANGUAGE)

    @cached_property
    def _most_outdated(self) -> int:
        """At most so many documents are of deleted items or earlier versions. tantivy counts those until it merges."""
        stored = sum(self._language_counts.values()) + 1  # Each has one language, except for the writer's sentinel.
        return stored - self.size + len(self._overlaid)

    def frequency(self, field: str, term: str) -> int:
        """Returns about how many items have the term. It is 0 exactly if none has it now."""
        count = sum(shard.searcher.doc_freq(field, term) for shard in self._shards)
        if 0 < count <= self._most_outdated and not self.matching(terms_query(field, [term]), 1):
            return 0
        return count

    def idf(self, field: str, terms: Iterable[str]) -> float:
        """Returns the IDF of a word that is indexed under any of these terms, or 0 if no item has it."""
        frequency = sum(self.frequency(field, term) for term in terms)
        return idf(frequency, self.size) if frequency else 0

    def terms(self, field: str, prefix: str) -> dict[str, int]:
        """Returns the terms that begin with `prefix`, with about the number of items that have each.

        They include terms that no item has any more, which `frequency` tells from the others.
        """
        counts: dict[str, int] = {}
        for shard in self._shards:
            for term, count in shard.searcher.terms_with_prefix(field, prefix):
                counts[term] = counts.get(term, 0) + count
        return counts

    def facets(self, prefix: str) -> dict[str, int]:
        """Like `terms` for the field `facet`, but without the prefix."""
        return {term[len(prefix) :]: count for term, count in self.terms("facet", prefix).items()}

    def best(self, build: Callable[[Shard], Query], limit: int) -> list[Scored]:
        """Returns the best items, the best first. `build` makes the query for each shard."""
        return _top(self._shards, build, limit)

    def matching(self, query: Query, limit: int) -> list[Scored]:
        """Like `best`, for a query whose scores do not depend on a shard's statistics."""
        return _top(self._shards, lambda shard: query, limit)

    def best_windows(self, build: Callable[[Shard], Query], limit: int) -> list[Scored]:
        """Returns the best windows, under the numbers of their items. Those may have changed or gone since."""
        return _top(self._windows, build, limit)

    def newest(self, query: Query, limit: int, field: str = "moment") -> list[Scored]:
        """Returns the items with the highest `field`, as their score. Undated mail has None, and comes last."""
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
        # The writer's sentinel has a negative number.
        found += [Scored(score, number) for (score, _), number in zip(hits, numbers, strict=True) if number > 0]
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
    """Matches any of the terms, with a score of 1. A term set builds an automaton first, which only pays for many."""
    terms = list(terms)
    if len(terms) > _FEW_TERMS:
        return Query.term_set_query(schema(), field, terms)
    clauses = [(Occur.Should, Query.term_query(schema(), field, term, "basic")) for term in terms]
    return Query.const_score_query(Query.boolean_query(clauses), 1)


def idf(frequency: int, size: int) -> float:
    """Returns BM25's inverse document frequency. Deleted documents count until a merge, hence the bound."""
    frequency = min(frequency, size)
    return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))
