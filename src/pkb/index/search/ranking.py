"""The order of one query's matches: in stages by words and meaning, by similarity to an item, or by date."""

from functools import cached_property

from pkb.errors import PkbError
from pkb.index.catalog import Catalog, StoredItem
from pkb.index.errors import IndexFailure
from pkb.index.search.candidates import Candidate, ordered
from pkb.index.search.fusion import add_feedback, add_meaning, similar_enough
from pkb.index.search.keywords import POOL, Keywords
from pkb.index.search.people import of_person
from pkb.index.search.query import ParsedQuery
from pkb.index.search.readings import Readings
from pkb.index.search.related import narrow_to_related
from pkb.index.search.scope import Scope
from pkb.index.text.reader import TextView
from pkb.index.vectors.similarity import Similarity
from pkb.index.vectors.vector_index import VectorIndex

_READ = 12
"""How many of the best are read for their best passage. A first page needs most of them anyway."""


class Ranking:
    def __init__(
        self,
        catalog: Catalog,
        view: TextView,
        scope: Scope,
        query: ParsedQuery,
        vectors: VectorIndex,
        *,
        corrects: bool,
    ) -> None:
        self._catalog = catalog
        self._view = view
        self._scope = scope
        self._query = query
        self._vectors = vectors
        related = [condition for condition in query.conditions if condition.name == "related"]
        self._by_vector = vectors.search() if query.words or related else None
        self._relatives: list[int] | None = None
        self.similar: dict[int, Similarity] = {}
        """The items that are near enough in meaning to be found by that alone."""
        for condition in sorted(related, key=lambda condition: not condition.negated):
            self._relatives, self.similar = narrow_to_related(catalog, view, self._by_vector, scope, condition)
        self.keywords = None
        if query.words or query.prefixes:
            self.similar = {}
            is_word = self._by_vector.knows if self._by_vector else lambda word: None
            self.keywords = Keywords(view, query, scope.required, is_word, corrects=corrects)
        self.readings = Readings(catalog, view, query, self.keywords)

    def best(self, limit: int) -> list[int]:
        """At least `limit`, if there are so many. A longer list begins with the shorter one."""
        if self._query.sort:
            field = "moment" if self._query.sort == "date" else "modified"
            return [hit.number for hit in self._view.newest(self._scope.items, limit + 1, field)]
        if self.keywords:
            rest = self.keywords.ranked(limit) if limit > POOL else []
            ranked = [*self.asked_for, *(one.number for one in self._pool), *(hit.number for hit in rest)]
            return list(dict.fromkeys(ranked))
        if self._relatives is not None:
            return self._relatives
        return [hit.number for hit in self._view.newest(self._scope.items, limit + 1)]

    @cached_property
    def asked_for(self) -> list[int]:
        """The items that the query names: by their title, by a person, or by an identifier that few have."""
        assert self.keywords
        names = dict.fromkeys([self._query.text, " ".join(self.keywords.typed)])  # As in "Who is Ada Byron?"
        people = [hit for name in names for hit in of_person(self._view, name, self._scope.items)]
        named = [*self.keywords.named(), *people]
        holders = self.keywords.holders()
        return [*(hit.number for hit in named), *(one.number for one in self._pool if one.number in holders)]

    def shares_of_best(self, number: int) -> tuple[float, float]:
        """How an item compares with the best by words, and with the nearest in meaning."""
        words = {one.number: one.words for one in self._pool}
        by_words = words.get(number, 0) / (max(words.values(), default=0) or 1)
        if number not in self.similar:
            return by_words, 0
        return by_words, self.similar[number].best / max(one.best for one in self.similar.values())

    @property
    def notice(self) -> str | None:
        corrections = self.keywords.corrections if self.keywords else {}
        said = [self._query.notice] if self._query.notice else []
        said += [f"Nothing has {typed!r}, so it was read as {meant!r}." for typed, meant in corrections.items()]
        if left_out := self._best_left_out():
            said.append(self._scope.excluded.notice_about(left_out))
        elif self.keywords and self.similar and not any(one.words for one in self._pool):
            said.append("Nothing has these words: the results are only near them in meaning.")
        if self.keywords and self._query.sort and not self.best(1):
            said.append("With sort:, an item must have every word. Without it, some of them will do.")
        if self._query.words and (problem := self._vectors.query_problem):
            said.append(f"Only keywords were searched. {problem}")
        return " ".join([*said, *self._scope.excluded.problems]) or None

    @cached_property
    def _pool(self) -> list[Candidate]:
        assert self.keywords
        candidates = [Candidate(number, score) for score, number in self.keywords.ranked(POOL)]
        for stage in (self._add_long_items, self._add_meaning, self._read_best_passages, self._add_feedback):
            stage(self.keywords, candidates)
            candidates = ordered(candidates)
        return candidates

    def _add_long_items(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        """A long item scores at least as its best window would by itself."""
        least = candidates[-1].words if len(candidates) == POOL else 0
        windows = {number: score for number, score in keywords.best_windows().items() if score > least}
        if further := windows.keys() - {one.number for one in candidates}:
            candidates += [Candidate(number, score) for score, number in keywords.scores(further)]
        for candidate in candidates:
            candidate.words = max(candidate.words, windows.get(candidate.number, 0))

    def _add_meaning(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        if not (self._by_vector and self._query.words) or keywords.literalness == 1:
            return
        by_words = {one.number for one in candidates}
        allowed = self._scope.among if self._scope.required else None
        try:
            similarities = self._by_vector.to_text(keywords.corrected_text, by_words, allowed)
        except IndexFailure:
            raise
        except PkbError as error:
            self._vectors.query_failed(error)
            return
        self.similar = {one: similarities[one] for one in similar_enough(similarities, self._by_vector.chance)}
        further = [number for number in self.similar if number not in by_words][:POOL]
        scores = keywords.scores(further) if further and len(by_words) >= POOL else []
        words = {number: score for score, number in scores}
        candidates += [Candidate(number, words.get(number, 0)) for number in further]
        add_meaning(candidates, similarities, keywords.trust_in_meaning)

    def _read_best_passages(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        """Words that stand together count again. Those that are not read gain as the others did on average."""
        read = self.readings.places([one.number for one in candidates[:_READ]], self.similar)
        gains = {one.number: read[one.number].gain for one in candidates if one.number in read and one.words}
        usual = sum(gains.values()) / (sum(one.words for one in candidates if one.number in gains) or 1)
        for candidate in candidates:
            candidate.words += gains.get(candidate.number, usual * candidate.words)

    def _add_feedback(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        if self._by_vector:
            add_feedback(candidates, self._by_vector.similarity_to_group, keywords.trust_in_meaning)

    def _best_left_out(self) -> StoredItem | None:
        """Of the excluded files that meet the conditions, and have one of the words if there are any."""
        if not (left_out := self._scope.left_out):
            return None
        hits = self.keywords.best_among(left_out) if self.keywords else self._view.newest(left_out, 1)
        found = self._catalog.items.numbered([hit.number for hit in hits])
        return next((copies[0] for copies in found.values()), None)
