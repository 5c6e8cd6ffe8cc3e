"""The order of one query's matches: by words and meaning, by similarity to an item, or by date."""

from functools import cached_property, partial

from tantivy import Query

from pkb.errors import NotFound, PkbError
from pkb.index.catalog import Catalog, StoredItem
from pkb.index.errors import IndexFailure
from pkb.index.search.conditions import required_by
from pkb.index.search.excluded import ExcludedFiles
from pkb.index.search.fusion import fused, similar_enough
from pkb.index.search.keywords import POOL, Keywords
from pkb.index.search.query import ParsedQuery
from pkb.index.search.related import sharing_words
from pkb.index.text.reader import Scored, TextView, all_of, numbers_query, unscored, without
from pkb.index.vectors.similarity import Similarity
from pkb.index.vectors.vector_index import VectorIndex

_WEAK_MATCH = 0.5
"""An item with less than this share of the query's weight is there for its meaning."""


class Ranking:
    def __init__(
        self,
        catalog: Catalog,
        view: TextView,
        sources: list[str],
        query: ParsedQuery,
        vectors: VectorIndex,
        excluded: ExcludedFiles,
    ) -> None:
        self._catalog = catalog
        self._view = view
        self._query = query
        self._vectors = vectors
        related = [condition for condition in query.conditions if condition.name == "related"]
        self._by_vector = vectors.search() if query.words or related else None
        self._required = required_by(view, sources, query.conditions)
        self._excluded = excluded
        self._left_out: Query | None = None
        if unwanted := excluded.query(view, sources, query.conditions):
            self._left_out = unscored(all_of([self._required, unwanted]))
            self._required = unscored(without(self._required or Query.all_query(), unwanted))
        self._relatives: list[Scored] | None = None
        self._similar: dict[int, Similarity] = {}
        self._by_words: dict[int, float] = {}
        for condition in sorted(related, key=lambda condition: not condition.negated):
            self._narrow_to_related(condition.value, condition.negated)
        self.keywords = None
        if query.words or query.prefixes:
            self._similar = {}
            is_word = self._by_vector.knows if self._by_vector else lambda word: None
            self.keywords = Keywords(view, query, self._required, is_word)

    def best(self, limit: int) -> list[Scored]:
        """At least `limit`, if there are so many. A longer list begins with the shorter one."""
        if not self.keywords:
            if self._relatives is not None:
                return self._relatives
            return self._view.newest(self._required or Query.all_query(), limit + 1)
        holders = self.keywords.holders()
        pool = sorted(self._pool, key=lambda hit: hit.number not in holders)
        hits = [*self.keywords.named, *pool, *(self.keywords.ranked(limit) if limit > POOL else ())]
        return list({hit.number: hit for hit in hits}.values())

    def passage_by_meaning(self, number: int) -> tuple[int, int] | None:
        """Where an item should point if its meaning, and not its words, found it."""
        weight = sum(word.rarity for word in self.keywords.words) if self.keywords else 0
        similar = self._similar.get(number)
        is_weak = self._by_words.get(number, 0) <= _WEAK_MATCH * weight
        return (similar.start, similar.end) if similar and is_weak else None

    @property
    def notice(self) -> str | None:
        corrections = self.keywords.corrections if self.keywords else {}
        said = [f"Nothing has {typed!r}, so it was read as {meant!r}." for typed, meant in corrections.items()]
        if left_out := self._best_left_out():
            said.append(self._excluded.notice_about(left_out))
        elif self.keywords and self._similar and not self._by_words:
            said.append("Nothing has these words: the results are only near them in meaning.")
        if self._query.words and (problem := self._vectors.query_problem):
            said.append(f"Only keywords were searched. {problem}")
        return " ".join([*said, *self._excluded.problems]) or None

    def _best_left_out(self) -> StoredItem | None:
        """Of the excluded files that meet the conditions, and have one of the words if there are any."""
        if not self._left_out:
            return None
        hits = self.keywords.best_among(self._left_out) if self.keywords else self._view.newest(self._left_out, 1)
        found = self._catalog.items.numbered([hit.number for hit in hits])
        return next((copies[0] for copies in found.values()), None)

    @cached_property
    def _pool(self) -> list[Scored]:
        assert self.keywords
        by_words, literalness = self.keywords.ranked(POOL), self.keywords.literalness
        if not (self._by_vector and self._query.words) or literalness == 1:
            return by_words
        self._by_words = {number: score for score, number in by_words}
        allowed = partial(self._meeting, self._required) if self._required else None
        try:
            similarities = self._by_vector.to_text(self.keywords.corrected_text, self._by_words, allowed)
        except IndexFailure:
            raise
        except PkbError as error:
            self._vectors.query_failed(error)
            return by_words
        self._similar = {
            number: similarities[number] for number in similar_enough(similarities, self._by_vector.chance)
        }
        further = [number for number in self._similar if number not in self._by_words][:POOL]
        if further and len(by_words) == POOL:
            self._by_words |= {number: score for score, number in self.keywords.scores(further)}
        by_meaning = [Scored(self._by_words.get(number, 0), number) for number in further]
        return fused(by_words, by_meaning, similarities, self._by_vector.similarity_to_group, literalness)

    def _narrow_to_related(self, id: str, negated: bool) -> None:
        if not (item := self._catalog.items.get(id)):
            raise NotFound(f"related:{id} is not in the index. `status` with that id says why.")
        number = item.number
        required = unscored(without(self._required or Query.all_query(), numbers_query([number])))
        hits = sharing_words(self._catalog, self._view, number, required, POOL)
        if self._by_vector:
            found = {hit.number for hit in hits}
            similarities = self._by_vector.to_item(number, found, partial(self._meeting, required))
            similar = similar_enough(similarities, self._by_vector.chance)
            self._similar = {} if negated else {one: similarities[one] for one in similar}
            further = [Scored(0, one) for one in similar if one not in found]
            hits = fused(hits, further[:POOL], similarities, self._by_vector.similarity_to_group)
        self._relatives = None if negated else hits
        among = numbers_query(hit.number for hit in hits)
        self._required = unscored(without(required, among) if negated else all_of([required, among]))

    def _meeting(self, required: Query, numbers: list[int] | None) -> list[int]:
        query = required if numbers is None else all_of([required, numbers_query(numbers)])
        return [hit.number for hit in self._view.best(lambda shard: query, len(numbers or ()) or self._view.size)]
