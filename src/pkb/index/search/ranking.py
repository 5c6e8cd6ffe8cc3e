"""Orders the matches of one query: in stages by words and meaning, by similarity to an item, or by date."""

from functools import cached_property

from pkb.errors import PkbError
from pkb.index.catalog import StoredItem
from pkb.index.errors import IndexFailure
from pkb.index.search.fusion import Candidate, add_feedback, add_semantic_scores, fused_order, similar_enough
from pkb.index.search.keywords import POOL_SIZE, Keywords
from pkb.index.search.people import person_matches
from pkb.index.search.query import ParsedQuery
from pkb.index.search.related import narrow_to_related
from pkb.index.search.scope import Scope
from pkb.index.search.snippets.match_cache import MatchCache
from pkb.index.search.snippets.term_finder import TermFinder
from pkb.index.vectors.similarity import Similarity
from pkb.index.vectors.vector_index import VectorIndex
from pkb.notices import join_notices

_ITEMS_READ = 12
"""How many of the best candidates are read for their best passage. A first page needs most of them anyway."""


class Ranking:
    """The order of one query's results. Items are named by their numbers. `_pool` lists the stages."""

    def __init__(self, scope: Scope, query: ParsedQuery, vectors: VectorIndex, *, corrects: bool) -> None:
        self._view = view = scope.context.view
        self._scope = scope
        self._query = query
        self._vectors = vectors
        related = [condition for condition in query.conditions if condition.name == "related"]
        self._vector_search = vectors.open_search() if query.words or related else None
        self._related: list[int] | None = None
        """The order that `related:` gives, which holds if the query has no words."""
        self.similar: dict[int, Similarity] = {}
        """The items that are near enough in meaning to be found by that alone."""
        negated_first = sorted(related, key=lambda condition: not condition.negated)
        for condition in negated_first:
            self._related, self.similar = narrow_to_related(scope, self._vector_search, condition)
        self.keywords = None
        if query.words or query.prefixes:
            self.similar = {}
            is_known_word = self._vector_search.is_known_word if self._vector_search else lambda word: None
            self.keywords = Keywords(view, query, scope.required, is_known_word, corrects=corrects)
        finder = TermFinder(query, self.keywords.words if self.keywords else [], view.languages)
        self.match_cache = MatchCache(scope.context.catalog, finder)

    def best(self, limit: int) -> list[int]:
        """Returns at least `limit` items, if there are so many. A longer list begins with the shorter one."""
        if self.keywords and not self._query.sort:
            rest = self.keywords.ranked(limit) if limit > POOL_SIZE else []
            ranked = [*self._pinned, *(one.number for one in self._pool), *(hit.number for hit in rest)]
            return list(dict.fromkeys(ranked))
        if self._related is not None and not self._query.sort:
            return self._related
        field = "modified" if self._query.sort == "modified" else "moment"
        return [hit.number for hit in self._view.newest(self._scope.items, limit + 1, field)]

    def shares_of_best(self, number: int) -> tuple[float, float]:
        """Returns an item's share of the best keyword score, and its share of the best similarity in meaning."""
        scores = {one.number: one.keyword_score for one in self._pool}
        keyword_share = scores.get(number, 0) / (max(scores.values(), default=0) or 1)
        if number not in self.similar:
            return keyword_share, 0
        return keyword_share, self.similar[number].best / max(one.best for one in self.similar.values())

    @property
    def notice(self) -> str | None:
        """Says where the query was not searched as it was written, and what was left out."""
        corrections = self.keywords.corrections if self.keywords else {}
        notices = [f"Nothing has {typed!r}, so it was read as {meant!r}." for typed, meant in corrections.items()]
        if left_out := self._best_left_out():
            notices.append(self._scope.excluded.notice_about(left_out))
        elif self.keywords and self.similar and not any(one.keyword_score for one in self._pool):
            notices.append("Nothing has these words: the results are only near them in meaning.")
        notices += self._property_notices()
        if self.keywords and self._query.sort and not self.best(1):
            notices.append("With sort:, an item must have every word. Without it, some of them will do.")
        if self._query.words and (problem := self._vectors.query_problem):
            notices.append(f"Only keywords were searched. {problem}")
        return join_notices(self._query.notice, *notices, *self._scope.excluded.problems)

    def _property_notices(self) -> list[str]:
        """Gives the filter for a word that found nothing, or was taken for a typo, though a property has that name."""
        if not self.keywords:
            return []
        unknown = [word for word, searched in self.keywords.expansions.items() if not searched]
        is_unanswered = not self.keywords.words and not self.keywords.prefixes
        words = [*self.keywords.corrections, *(unknown if is_unanswered else [])]
        names = [word for word in words if self._view.frequency("facet", f"property:{word}")]
        return [f"The names of properties are not searched. [{name}] finds the notes with that one." for name in names]

    @cached_property
    def _pinned(self) -> list[int]:
        """The items that come first because the query names them: by title, by a person, or by a rare identifier."""
        assert self.keywords
        names = dict.fromkeys([self._query.text, " ".join(self.keywords.typed)])  # As in "Who is Ada Byron?"
        by_person = [hit.number for name in names for hit in person_matches(self._view, name, self._scope.items)]
        by_title = [hit.number for hit in self.keywords.title_matches()]
        with_identifier = self.keywords.identifier_matches()
        by_identifier = [one.number for one in self._pool if one.number in with_identifier]
        return [*by_title, *by_person, *by_identifier]

    @cached_property
    def _pool(self) -> list[Candidate]:
        """The best items by BM25, ranked again by each stage. A stage changes scores, and may add candidates."""
        assert self.keywords
        candidates = [Candidate(number, score) for score, number in self.keywords.ranked(POOL_SIZE)]
        for stage in (self._score_best_windows, self._add_meaning, self._boost_best_passages, self._add_feedback):
            stage(self.keywords, candidates)
            candidates = fused_order(candidates)
        return candidates

    def _score_best_windows(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        """Lets a long item score at least as well as its best window would by itself."""
        least = candidates[-1].keyword_score if len(candidates) == POOL_SIZE else 0
        windows = {number: score for number, score in keywords.best_windows().items() if score > least}
        if new := windows.keys() - {one.number for one in candidates}:
            candidates += [Candidate(number, score) for score, number in keywords.scores(new)]
        for candidate in candidates:
            candidate.keyword_score = max(candidate.keyword_score, windows.get(candidate.number, 0))

    def _add_meaning(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        """Adds the items that are nearest in meaning, and gives every candidate with vectors a semantic score."""
        if not (self._vector_search and self._query.words and keywords.semantic_weight):
            return
        by_keywords = {one.number for one in candidates}
        allowed = self._scope.filter_numbers if self._scope.required else None
        try:
            similarities = self._vector_search.to_text(keywords.corrected_text, by_keywords, allowed)
        except IndexFailure:
            raise
        except PkbError as error:
            self._vectors.query_failed(error)
            return
        self.similar = similar_enough(similarities, self._vector_search.chance)
        new = [number for number in self.similar if number not in by_keywords][:POOL_SIZE]
        scores = {}
        if new and len(by_keywords) >= POOL_SIZE:  # A smaller pool holds every item that has any of the words.
            scores = {number: score for score, number in keywords.scores(new)}
        candidates += [Candidate(number, scores.get(number, 0)) for number in new]
        add_semantic_scores(candidates, similarities, keywords.semantic_weight)

    def _boost_best_passages(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        """Reads the first candidates, and boosts those in which the words stand together.

        The others gain in the same proportion as those did on average.
        """
        matches = self.match_cache.load([one.number for one in candidates[:_ITEMS_READ]], self.similar)
        read = [one for one in candidates if one.number in matches and one.keyword_score]
        boosts = {one.number: matches[one.number].boost for one in read}
        usual_share = sum(boosts.values()) / (sum(one.keyword_score for one in read) or 1)
        for candidate in candidates:
            candidate.keyword_score += boosts.get(candidate.number, usual_share * candidate.keyword_score)

    def _add_feedback(self, keywords: Keywords, candidates: list[Candidate]) -> None:
        if self._vector_search:
            add_feedback(candidates, self._vector_search.similarity_to_group, keywords.semantic_weight)

    def _best_left_out(self) -> StoredItem | None:
        """Returns the best item that the query would have found, if the vault did not exclude it."""
        if not (left_out := self._scope.left_out):
            return None
        hits = self.keywords.best_among(left_out) if self.keywords else self._view.newest(left_out, 1)
        return next(iter(self.match_cache.items([hit.number for hit in hits])), None)
