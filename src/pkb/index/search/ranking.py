"""The order of one query's matches: by words and meaning, by likeness to an item, or by date."""

from functools import cached_property, partial

from tantivy import Occur, Query

from pkb.errors import NotFound, PkbError
from pkb.index.catalog.catalog import Catalog, Corrupt
from pkb.index.search.filters import Conditions, all_of
from pkb.index.search.fusion import Likeness, akin, fused
from pkb.index.search.keywords import POOL, Keywords
from pkb.index.search.query import ParsedQuery
from pkb.index.search.related import all_but, sharing_words
from pkb.index.text.reader import Scored, TextView, numbers_query
from pkb.index.vectors.vector_index import Meaning

_WEAK_MATCH = 0.5
"""An item with less than this share of the query's weight is there for its meaning."""


class Ranking:
    def __init__(
        self, catalog: Catalog, view: TextView, sources: list[str], query: ParsedQuery, meaning: Meaning
    ) -> None:
        self._catalog = catalog
        self._view = view
        self._query = query
        self._meaning = meaning
        conditions = Conditions(view, sources)
        related = [condition for condition in query.conditions if condition.name == "related"]
        self._similarity = meaning.similarity() if query.words or related else None
        self._required = conditions.all_of(query.conditions)
        self._relatives: list[Scored] | None = None
        self._akin: dict[int, Likeness] = {}
        self._by_words: dict[int, float] = {}
        for condition in sorted(related, key=lambda condition: not condition.negated):
            self._narrow_to_related(condition.value, condition.negated)
        self.keywords = None
        if query.words or query.prefixes:
            self._akin = {}
            is_word = self._similarity.knows if self._similarity else lambda word: None
            self.keywords = Keywords(view, query, conditions, self._required, is_word)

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
        alike = self._akin.get(number)
        return (alike.start, alike.end) if alike and self._by_words.get(number, 0) <= _WEAK_MATCH * weight else None

    @property
    def notice(self) -> str | None:
        corrections = self.keywords.corrections if self.keywords else {}
        said = [f"Nothing has {typed!r}, so it was read as {meant!r}." for typed, meant in corrections.items()]
        if self.keywords and self._akin and not self._by_words:
            said.append("Nothing has these words: the results are only near them in meaning.")
        if self._query.words and (problem := self._meaning.query_problem):
            said.append(f"Only keywords were searched. {problem}")
        return " ".join(said) or None

    @cached_property
    def _pool(self) -> list[Scored]:
        assert self.keywords
        by_words, literalness = self.keywords.ranked(POOL), self.keywords.literalness
        if not (self._similarity and self._query.words) or literalness == 1:
            return by_words
        self._by_words = {number: score for score, number in by_words}
        allowed = partial(self._meeting, self._required) if self._required else None
        try:
            likeness = self._similarity.to_text(self.keywords.corrected_text, self._by_words, allowed)
        except Corrupt:
            raise
        except PkbError as error:
            self._meaning.query_failed(error)
            return by_words
        self._akin = {number: likeness[number] for number in akin(likeness, self._similarity.chance)}
        further = [number for number in self._akin if number not in self._by_words][:POOL]
        if further and len(by_words) == POOL:
            self._by_words |= {number: score for score, number in self.keywords.scores(further)}
        by_meaning = [Scored(self._by_words.get(number, 0), number) for number in further]
        return fused(by_words, by_meaning, likeness, self._similarity.resemblance, literalness)

    def _narrow_to_related(self, id: str, negated: bool) -> None:
        if not self._catalog.item(id):
            raise NotFound(f"related:{id} is not in the index. `status` with that id says why.")
        [(number,)] = self._catalog.run("SELECT number FROM ids WHERE id = ?", [id])
        required = all_but(number, self._required)
        hits = sharing_words(self._catalog, self._view, number, required, POOL)
        if self._similarity:
            found = {hit.number for hit in hits}
            likeness = self._similarity.to_item(number, found, partial(self._meeting, required))
            self._akin = {} if negated else {one: likeness[one] for one in akin(likeness, self._similarity.chance)}
            further = [Scored(0, one) for one in akin(likeness, self._similarity.chance) if one not in found]
            hits = fused(hits, further[:POOL], likeness, self._similarity.resemblance)
        self._relatives = None if negated else hits
        among = (Occur.MustNot if negated else Occur.Must, numbers_query(hit.number for hit in hits))
        self._required = Query.const_score_query(Query.boolean_query([(Occur.Must, required), among]), 0)

    def _meeting(self, required: Query, numbers: list[int] | None) -> list[int]:
        query = required if numbers is None else all_of([required, numbers_query(numbers)])
        return [hit.number for hit in self._view.best(lambda part: query, len(numbers or ()) or self._view.size)]
