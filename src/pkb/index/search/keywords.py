"""Ranking by words: BM25 over all items, and over the windows of the long ones."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

from tantivy import Query

from pkb.index.search import spelling
from pkb.index.search.people import senders_among
from pkb.index.search.phrases import prefix_query, spelled_query
from pkb.index.search.query import ParsedQuery
from pkb.index.text.analysis import characters_of, identifiers_of, is_unspaced, words_of
from pkb.index.text.fields import NAME, name_term, schema
from pkb.index.text.languages import meaningful, stem
from pkb.index.text.reader import Scored, Shard, TextView, all_of, any_of, numbers_query, unscored

POOL = 50
"""How many of the best get the closer look. It does not depend on the page, so that pages agree."""
_TITLE = 0.45
_IDENTIFIER = 1.5
_HYPHENATED = 0.5
_CHARACTER = 0.5
_MOST_WINDOWS = 40
_GUESS = 0.7
_MOST_GUESSES = 3
_IS_CODE = re.compile(r"[a-zA-Z][-./]?\d|\d{5}|\d[-.]\d+[-.]\d|\w[_@]\w|\w(?:\+\+|#)|[a-z][A-Z][a-z]").search
_LITERAL = 0.3
_MOST_HOLDERS = 10


class Word(NamedTuple):
    spelled: str
    stems: list[str]
    """One for each language in which the base has it."""
    rarity: float
    relatives: tuple[str, ...] = ()


class Keywords:
    def __init__(
        self,
        view: TextView,
        query: ParsedQuery,
        required: Query | None,
        is_word: Callable[[str], bool | None] = lambda word: None,
        *,
        corrects: bool,
    ) -> None:
        """What `is_word` vouches for is not taken for a typo."""
        self._view = view
        self._text = query.text
        self.prefixes = {f"{prefix}*": prefix_query(view, prefix) for prefix in query.prefixes}
        self._required = required
        self._is_word = is_word
        self._guesses_left = _MOST_GUESSES if corrects else 0
        self._quoted = words_of(" ".join(one.value for one in query.asked if one.name in ("phrase", "word", "prefix")))
        self.corrections: dict[str, str] = {}
        self.typed = meaningful(query.words, view.languages) or query.words
        codes = [typed for typed in self.typed if _IS_CODE(typed) and words_of(typed)]
        self.codes = [code for code in codes if not is_word(code.strip("?!.,"))]
        spellings = words_of(" ".join(self.typed))
        self.read_as = {spelled: self._words_for(spelled) for spelled in dict.fromkeys(spellings)}
        self.words = [word for spelled in spellings for word in self.read_as[spelled]]
        self._terms = self._weighted_terms()
        self._senders = list(senders_among(view, [(word.spelled, word.rarity) for word in self.words]))

    def ranked(self, limit: int) -> list[Scored]:
        """Best first."""
        return self._view.best(self._any_word, limit)

    def best_windows(self) -> dict[int, float]:
        """The score of the best window of some long items, which need not meet the conditions."""
        windows = self._view.best_windows(self._in_window, _MOST_WINDOWS * (5 if self._required else 1))
        return {number: score for score, number in reversed(windows)}

    def scores(self, numbers: Collection[int]) -> list[Scored]:
        among = unscored(numbers_query(numbers))
        return self._view.best(lambda shard: self._any_word(shard, among), len(numbers))

    def best_among(self, items: Query) -> list[Scored]:
        """The best one, whatever else is required."""
        return self._view.best(lambda shard: all_of([self._words(shard), items]), 1)

    def named(self) -> list[Scored]:
        """The items whose title or alias is the whole query."""
        name = name_term(self._text)
        corrected = " ".join(self.corrections.get(word, word) for word in name.split())
        names = [NAME + one for one in dict.fromkeys((name, corrected, name.rstrip("?.!"), f"{name}?"))]
        if not (known := next((one for one in names if self._view.frequency("facet", one)), None)):
            return []
        named = unscored(Query.term_query(schema(), "facet", known, "basic"))
        return self._view.best(
            lambda shard: all_of([any_of([named, self._any_word(shard)]), named, self._required]), POOL
        )

    @property
    def corrected_text(self) -> str:
        return re.sub(r"\w+", lambda word: self.corrections.get(word[0].lower(), word[0]), self._text)

    @property
    def literalness(self) -> float:
        """How much of the query is identifiers such as `INV-204`, whose neighbours in meaning are of no use."""
        return len(self.codes) / len(self.typed) if self.codes else 0

    @property
    def trust_in_meaning(self) -> float:
        return (1 - self.literalness) ** 2

    def holders(self) -> set[int]:
        """The few items that have the identifiers of a query that is about those."""
        if self.literalness < _LITERAL:
            return set()
        terms = [(identifiers_of(code) or words_of(code))[0] for code in self.codes]
        holding = all_of(map(spelled_query, terms))
        found = self._view.best(lambda shard: holding, _MOST_HOLDERS + 1)
        return {hit.number for hit in found} if len(found) <= _MOST_HOLDERS else set()

    def _words_for(self, spelled: str) -> list[Word]:
        """The word with its relatives. If the base has none of them: the word that was meant, or its two halves."""
        word = self._word(spelled)
        is_literal = is_unspaced(spelled) or spelled in self._quoted
        if not is_literal and (not spelled.isascii() or self._is_unlike_english):
            own = word.stems[0] if word.stems else stem(spelled, self._view.languages[0])
            if relatives := tuple(spelling.relatives(self._view, own)):
                return [word._replace(relatives=relatives, rarity=word.rarity or self._view.rarity("body", relatives))]
        if word.stems:
            return [word]
        if is_literal or not self._guesses_left or self._is_word(spelled):
            return []
        self._guesses_left -= 1
        if (meant := spelling.corrected(self._view, spelled)) and (word := self._word(meant, _GUESS)).stems:
            self.corrections[spelled] = meant
            return [word]
        if self._view.languages == ["en"] and not self._is_unlike_english:
            return []  # English writes a compound as two words, unless it means something else.
        splits = ([self._word(half, _GUESS) for half in halves] for halves in spelling.halves(spelled))
        return next((words for words in splits if all(word.stems for word in words)), [])

    @cached_property
    def _is_unlike_english(self) -> bool:
        """Told by the absence of `the`, since pkb cannot name every language."""
        view = self._view
        return view.languages[0] != "en" or (view.size > POOL and view.frequency("body", "the") < view.size / 10)

    def _word(self, spelled: str, weight: float = 1) -> Word:
        stems = dict.fromkeys(stem(spelled, language) for language in self._view.languages)
        present = [term for term in stems if self._view.frequency("body", term)]
        return Word(spelled, present, weight * self._view.rarity("body", present))

    def _weighted_terms(self) -> dict[tuple[str, str], float]:
        terms: dict[tuple[str, str], float] = {}

        def add(field: str, term: str, weight: float) -> None:
            if weight and self._view.frequency(field, term):
                terms[field, term] = terms.get((field, term), 0) + weight

        for word in self.words:
            for term in word.stems:
                if not word.relatives:
                    add("body", term, word.rarity)
                add("title", term, _TITLE * word.rarity)
        codes = identifiers_of(" ".join(self.codes if len(self.typed) > 2 else self.typed))
        for name in identifiers_of(self._text):
            add("exact", name, (_IDENTIFIER if name in codes else _HYPHENATED) * self._view.rarity("exact", [name]))
        alone = {word for word in words_of(self._text) if len(word) == 1 and is_unspaced(word)}
        for char in set(characters_of(" ".join(self.typed))):
            add("exact", char, (1 if char in alone else _CHARACTER) * self._view.rarity("exact", [char]))
        return terms

    def _any_word(self, shard: Shard, also: Query | None = None) -> Query:
        """An item that has a phrase of the query, or meets an alternative to it, needs none of its other words."""
        words = self._words(shard)
        if self._quoted:
            words = any_of([words, unscored(Query.all_query())])
        return all_of([words, self._required, also]) if self._required or also else words

    def _in_window(self, shard: Shard) -> Query:
        terms = [shard.term(field, term, weight) for (field, term), weight in self._terms.items() if field == "body"]
        return any_of([*terms, *(self._any_form(shard, word) for word in self.words if word.relatives)])

    def _words(self, shard: Shard) -> Query:
        terms = [shard.term(field, term, weight) for (field, term), weight in self._terms.items()]
        families = [self._any_form(shard, word) for word in self.words if word.relatives]
        prefixes = [Query.const_score_query(prefix, 3) for prefix in self.prefixes.values()]
        return any_of([*terms, *families, *prefixes, *self._senders])

    def _any_form(self, shard: Shard, word: Word) -> Query:
        """Only the best form in an item counts, and a relative counts as rare as the whole family is."""
        weight = _GUESS * self._view.rarity("body", [*word.stems, *word.relatives])
        forms = [shard.term("body", term, word.rarity) for term in word.stems]
        return Query.disjunction_max_query([*forms, *(shard.term("body", term, weight) for term in word.relatives)])
