"""Ranks by words: expands each word of a query into weighted terms, and scores items and windows by BM25."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

from tantivy import Query

from pkb.index.search import spelling
from pkb.index.search.people import sender_boosts
from pkb.index.search.phrases import prefix_query, spelled_query
from pkb.index.search.query import ParsedQuery
from pkb.index.text.analysis import characters_of, identifiers_of, is_unspaced, words_of
from pkb.index.text.fields import NAME, name_term, schema
from pkb.index.text.languages import content_words, stem
from pkb.index.text.reader import Scored, Shard, TextView, all_of, any_of, numbers_query, unscored

POOL_SIZE = 50
"""How many of the best by BM25 are ranked again. It does not depend on the page, so that pages agree."""

# What the IDF of a term is multiplied by.
_TITLE_BOOST = 0.45
_IDENTIFIER_BOOST = 1.5
_HYPHENATED_BOOST = 0.5
_CHARACTER_BOOST = 0.5
_INEXACT_BOOST = 0.7
"""For a term that was not typed: a correction, half of a compound, or a variant."""

_PREFIX_SCORE = 3
_MOST_WINDOWS, _MOST_WINDOWS_WITH_CONDITIONS = 40, 200
_MOST_CORRECTIONS = 3
_IDENTIFIER = re.compile(r"[a-zA-Z][-./]?\d|\d{5}|\d[-.]\d+[-.]\d|\w[_@]\w|\w(?:\+\+|#)|[a-z][A-Z][a-z]")
_SHORT_QUERY_WORDS = 2
"""In a query of so few words, every word that punctuation holds together is boosted as an identifier."""
_LEAST_IDENTIFIER_SHARE = 0.3
_MOST_ITEMS_WITH_IDENTIFIER = 10


class QueryWord(NamedTuple):
    """A word that is searched for, with the terms under which the index has it."""

    spelled: str
    stems: list[str]
    """Its stems that occur in the index. It may have another one in each language."""
    weight: float
    """Its IDF, lowered if it is not the word that was typed."""
    variants: tuple[str, ...] = ()
    """Terms that differ from its stem in a short ending. They are looked for only in languages other than English."""


class Keywords:
    """The words of one query, as they are searched in one view of the text index."""

    def __init__(
        self,
        view: TextView,
        query: ParsedQuery,
        required: Query | None,
        is_known_word: Callable[[str], bool | None],
        *,
        corrects: bool,
    ) -> None:
        """Every result must match `required`. What `is_known_word` accepts is taken for no typo and no identifier."""
        self._view = view
        self._text = query.text
        self._required = required
        self._is_known_word = is_known_word
        self._corrections_left = _MOST_CORRECTIONS if corrects else 0
        self._required_words = words_of(" ".join(query.values_of("phrase", "word", "prefix")))
        self.prefixes = {f"{prefix}*": prefix_query(view, prefix) for prefix in query.prefixes}
        self.typed = content_words(query.words, view.languages) or query.words
        """The words as they were typed, without the function words unless there are no others."""
        self.identifiers = [word for word in self.typed if self._is_identifier(word)]
        """Those of `typed` that look like `INV-204` or `max_size`."""
        self.corrections: dict[str, str] = {}
        """From each word that was taken for a typo to the word that is searched instead."""
        spellings = words_of(" ".join(self.typed))
        self.expansions = {spelled: self._expand(spelled) for spelled in dict.fromkeys(spellings)}
        """From each folded word to what is searched for it: nothing, one word, or the two halves of a compound."""
        self.words = [word for spelled in spellings for word in self.expansions[spelled]]
        self._term_weights = self._weigh_terms()
        self._sender_boosts = list(sender_boosts(view, [(word.spelled, word.weight) for word in self.words]))

    def ranked(self, limit: int) -> list[Scored]:
        """Returns the best items by BM25, the best first."""
        return self._view.best(self._item_query, limit)

    def best_windows(self) -> dict[int, float]:
        """Returns some long items with the score of their best window. They need not meet the conditions."""
        limit = _MOST_WINDOWS_WITH_CONDITIONS if self._required else _MOST_WINDOWS
        windows = self._view.best_windows(self._window_query, limit)
        return {number: score for score, number in reversed(windows)}

    def scores(self, numbers: Collection[int]) -> list[Scored]:
        """Returns the BM25 scores of those of these items that match."""
        among = unscored(numbers_query(numbers))
        return self._view.best(lambda shard: self._item_query(shard, among), len(numbers))

    def best_among(self, items: Query) -> list[Scored]:
        """Returns the best one of `items` that has any of the words, whether or not it meets the conditions."""
        return self._view.best(lambda shard: all_of([self._words_query(shard), items]), 1)

    def title_matches(self) -> list[Scored]:
        """Returns the items whose title, file name or alias is the whole query."""
        name = name_term(self._text)
        corrected = " ".join(self.corrections.get(word, word) for word in name.split())
        terms = [NAME + form for form in (name, corrected, name.rstrip("?.!"), f"{name}?")]
        term = next((term for term in terms if self._view.frequency("facet", term)), None)
        if not term:
            return []
        has_name = unscored(Query.term_query(schema(), "facet", term, "basic"))

        def query_for(shard: Shard) -> Query:
            scoring = any_of([has_name, self._item_query(shard)])  # The words only order them.
            return all_of([scoring, has_name, self._required])

        return self._view.best(query_for, POOL_SIZE)

    def identifier_matches(self) -> set[int]:
        """Returns the items that have all identifiers of a query that is about those, if only a few items do."""
        if self.identifier_share < _LEAST_IDENTIFIER_SHARE:
            return set()
        terms = [(identifiers_of(typed) or words_of(typed))[0] for typed in self.identifiers]
        has_all = all_of(map(spelled_query, terms))
        found = self._view.matching(has_all, _MOST_ITEMS_WITH_IDENTIFIER + 1)
        return {hit.number for hit in found} if len(found) <= _MOST_ITEMS_WITH_IDENTIFIER else set()

    @property
    def corrected_text(self) -> str:
        return re.sub(r"\w+", lambda word: self.corrections.get(word[0].lower(), word[0]), self._text)

    @property
    def identifier_share(self) -> float:
        return len(self.identifiers) / len(self.typed) if self.identifiers else 0

    @property
    def semantic_weight(self) -> float:
        """How much meaning should count, from 0 to 1. The neighbours in meaning of an identifier are of no use."""
        return (1 - self.identifier_share) ** 2

    def _is_identifier(self, typed: str) -> bool:
        return bool(_IDENTIFIER.search(typed) and words_of(typed)) and not self._is_known_word(typed.strip("?!.,"))

    def _expand(self, spelled: str) -> list[QueryWord]:
        """Returns the word with its variants. If the index has neither: the word that was meant, or its two halves."""
        word = self._look_up(spelled)
        is_literal = is_unspaced(spelled) or spelled in self._required_words
        if not is_literal and (not spelled.isascii() or self._is_unlike_english):
            own_stem = word.stems[0] if word.stems else stem(spelled, self._view.languages[0])
            if variants := tuple(spelling.variants(self._view, own_stem)):
                return [word._replace(variants=variants, weight=word.weight or self._view.idf("body", variants))]
        if word.stems:
            return [word]
        if is_literal or not self._corrections_left or self._is_known_word(spelled):
            return []
        self._corrections_left -= 1
        return self._correct(spelled) or self._split_compound(spelled)

    def _correct(self, spelled: str) -> list[QueryWord]:
        if meant := spelling.correction(self._view, spelled):
            word = self._look_up(meant, _INEXACT_BOOST)
            if word.stems:
                self.corrections[spelled] = meant
                return [word]
        return []

    def _split_compound(self, spelled: str) -> list[QueryWord]:
        if self._view.languages == ["en"] and not self._is_unlike_english:
            return []  # English writes a compound as two words, unless it means something else.
        for halves in spelling.compound_splits(spelled):
            words = [self._look_up(half, _INEXACT_BOOST) for half in halves]
            if all(word.stems for word in words):
                return words
        return []

    @cached_property
    def _is_unlike_english(self) -> bool:
        """Whether the base is mostly in another language. pkb cannot name them all, so a rare `the` also tells."""
        view = self._view
        return view.languages[0] != "en" or (view.size > POOL_SIZE and view.frequency("body", "the") < view.size / 10)

    def _look_up(self, spelled: str, boost: float = 1) -> QueryWord:
        stems = dict.fromkeys(stem(spelled, language) for language in self._view.languages)
        present = [term for term in stems if self._view.frequency("body", term)]
        return QueryWord(spelled, present, boost * self._view.idf("body", present))

    def _weigh_terms(self) -> dict[tuple[str, str], float]:
        """Returns the weight of each field and term. A word with variants is in `body` through `_any_form` instead."""
        weights: dict[tuple[str, str], float] = {}

        def add(field: str, term: str, weight: float) -> None:
            if weight and self._view.frequency(field, term):
                weights[field, term] = weights.get((field, term), 0) + weight

        for word in self.words:
            for term in word.stems:
                if not word.variants:
                    add("body", term, word.weight)
                add("title", term, _TITLE_BOOST * word.weight)
        is_short = len(self.typed) <= _SHORT_QUERY_WORDS
        identifiers = identifiers_of(" ".join(self.typed if is_short else self.identifiers))
        for term in identifiers_of(self._text):
            boost = _IDENTIFIER_BOOST if term in identifiers else _HYPHENATED_BOOST
            add("exact", term, boost * self._view.idf("exact", [term]))
        standing_alone = {word for word in words_of(self._text) if len(word) == 1 and is_unspaced(word)}
        for char in set(characters_of(" ".join(self.typed))):
            boost = 1 if char in standing_alone else _CHARACTER_BOOST
            add("exact", char, boost * self._view.idf("exact", [char]))
        return weights

    def _item_query(self, shard: Shard, among: Query | None = None) -> Query:
        """Matches the items that meet the conditions and have any of the words."""
        words = self._words_query(shard)
        if self._required_words:
            # An item that has a phrase of the query, or meets an alternative to it, needs none of its other words.
            words = any_of([words, unscored(Query.all_query())])
        return all_of([words, self._required, among]) if self._required or among else words

    def _words_query(self, shard: Shard) -> Query:
        terms = [shard.term(field, term, weight) for (field, term), weight in self._term_weights.items()]
        prefixes = [Query.const_score_query(prefix, _PREFIX_SCORE) for prefix in self.prefixes.values()]
        return any_of([*terms, *self._variant_queries(shard), *prefixes, *self._sender_boosts])

    def _window_query(self, shard: Shard) -> Query:
        """A window has no field but `body`."""
        weights = self._term_weights.items()
        terms = [shard.term(field, term, weight) for (field, term), weight in weights if field == "body"]
        return any_of([*terms, *self._variant_queries(shard)])

    def _variant_queries(self, shard: Shard) -> list[Query]:
        return [self._any_form(shard, word) for word in self.words if word.variants]

    def _any_form(self, shard: Shard, word: QueryWord) -> Query:
        """Only the best form in an item counts, and a variant has the IDF of all the forms together."""
        variant_weight = _INEXACT_BOOST * self._view.idf("body", [*word.stems, *word.variants])
        stems = [shard.term("body", term, word.weight) for term in word.stems]
        variants = [shard.term("body", term, variant_weight) for term in word.variants]
        return Query.disjunction_max_query([*stems, *variants])
