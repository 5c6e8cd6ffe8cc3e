"""Ranking by words: BM25 over all items, and then a closer look at the best of them."""

from itertools import pairwise
from typing import NamedTuple

from tantivy import Occur, Query

from pkb.index.analyser import characters_of, identifiers_of, is_unspaced, words_of
from pkb.index.conditions import Conditions, all_of, any_of
from pkb.index.languages import LATIN, count_function_words, function_word_in, stem
from pkb.index.query import ParsedQuery
from pkb.index.text_documents import Facet, name_term, schema
from pkb.index.text_view import Part, Scored, TextView, numbers_query

POOL = 50
"""How many of the best get the closer look. It does not depend on the page, so that pages agree."""
_TITLE = 0.35
_IDENTIFIER = 1.5
_CHARACTER = 0.3
_ADJACENT = 0.15
_NEAR = 0.1
_NEAR_WORDS = 6
_MOST_PAIRS = 12


class Word(NamedTuple):
    spelled: str
    stems: list[str]
    """One for each language in which the base has it."""
    rarity: float


class Keywords:
    def __init__(self, view: TextView, query: ParsedQuery, conditions: Conditions) -> None:
        self._view = view
        self._text = query.text
        self._prefixes = [conditions.prefix(prefix) for prefix in query.prefixes]
        self._required = conditions.all_of(query.conditions)
        meaningful = words_of(" ".join(_without_function_words(query.words, view.languages)))
        self.words = [word for word in map(self._word, meaningful) if word.stems]
        if not self.words:
            self.words = [word for word in map(self._word, words_of(self._text)) if word.stems]
        self._terms = self._weighted_terms()

    def ranked(self, limit: int) -> list[Scored]:
        """Best first. An item whose title or alias is the whole query leads."""
        found = self._view.best(self._any_word, max(limit, POOL))
        pool, rest = found[:POOL], found[POOL:]
        bonus = self._closeness([hit.number for hit in pool])
        pool = sorted(
            (Scored(score + bonus.get(number, 0), number) for score, number in pool), key=lambda hit: -hit.score
        )
        named = [Scored(pool[0].score + hit.score, hit.number) for hit in self._named()] if pool else []
        leaders = {hit.number for hit in named}
        return [*named, *(hit for hit in (*pool, *rest) if hit.number not in leaders)][:limit]

    def _word(self, spelled: str) -> Word:
        stems = dict.fromkeys(stem(spelled, language) for language in self._view.languages)
        present = [term for term in stems if self._view.frequency("body", term)]
        return Word(spelled, present, self._view.rarity("body", present))

    def _weighted_terms(self) -> dict[tuple[str, str], float]:
        terms: dict[tuple[str, str], float] = {}

        def add(field: str, term: str, weight: float) -> None:
            if weight and self._view.frequency(field, term):
                terms[field, term] = terms.get((field, term), 0) + weight

        for word in self.words:
            for term in word.stems:
                add("body", term, word.rarity)
                add("title", term, _TITLE * word.rarity)
        for name in identifiers_of(self._text):
            add("exact", name, _IDENTIFIER * self._view.rarity("exact", [name]))
        alone = {word for word in words_of(self._text) if len(word) == 1 and is_unspaced(word)}
        for char in set(characters_of(self._text)):
            add("exact", char, (1 if char in alone else _CHARACTER) * self._view.rarity("exact", [char]))
        return terms

    def _any_word(self, part: Part, also: Query | None = None) -> Query:
        terms = [part.term(field, term, weight) for (field, term), weight in self._terms.items()]
        prefixes = [Query.const_score_query(prefix, 3) for prefix in self._prefixes]
        words = any_of([*terms, *prefixes])
        return all_of([words, self._required, also]) if self._required or also else words

    def _named(self) -> list[Scored]:
        name = Facet.NAME + name_term(self._text)
        if not self._view.frequency("facet", name):
            return []
        named = Query.const_score_query(Query.term_query(schema(), "facet", name, "basic"), 0)
        return self._view.best(lambda part: self._any_word(part, named), POOL)

    def _closeness(self, numbers: list[int]) -> dict[int, float]:
        """A bonus for each pair of the query's words that stand together in an item."""
        pairs = sorted(pairwise(self.words), key=lambda pair: -min(pair[0].rarity, pair[1].rarity))[:_MOST_PAIRS]
        if not pairs or len(numbers) < 2:
            return {}
        phrases = []
        for first, second in pairs:
            stems: list[str | tuple[int, str]] = [first.stems[0], second.stems[0]]
            for weight, slop in ((_ADJACENT, 0), (_NEAR, _NEAR_WORDS)):
                phrase = Query.phrase_query(schema(), "body", stems, slop)
                phrases.append((Occur.Should, Query.const_score_query(phrase, weight * (first.rarity + second.rarity))))
        query = Query.boolean_query([(Occur.Must, Query.const_score_query(numbers_query(numbers), 0)), *phrases])
        return {number: score for score, number in self._view.best(lambda part: query, len(numbers))}


def _without_function_words(typed: list[str], languages: list[str]) -> list[str]:
    """Those of the language that the query seems to be in. In capitals, as in `IT` or `WHO`, they stay."""
    bare = [word.strip("¿?؟!.,;:()").lower().removesuffix("'s") for word in typed]
    votes = count_function_words(bare)
    latin = max(languages, key=lambda language: votes[language] - (language != languages[0]))
    return [
        word
        for word, plain in zip(typed, bare, strict=True)
        if (len(word) > 1 and word.isupper())
        or not any(language == latin or language not in LATIN for language in function_word_in(plain))
    ]
