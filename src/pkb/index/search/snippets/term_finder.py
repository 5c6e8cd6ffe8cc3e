"""Finds the offsets of a query's terms in a text.

This runs for every hit, on texts of any length. So it does not tokenize: it turns punctuation into spaces and searches
for substrings. Only a quoted phrase needs a regular expression.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import NamedTuple

from pkb.index.search.keywords import QueryWord
from pkb.index.search.query import ParsedQuery
from pkb.index.search.snippets.word_forms import is_inflection_at
from pkb.index.search.spelling import common_prefix
from pkb.index.text.analysis import fold, identifiers_of, is_unspaced
from pkb.index.text.languages import stem

MOST_MATCHES = 5000
"""In a text with more matches than this, the most frequent terms are not looked for."""
_LONG_TEXT_CHARS = 100_000
_MOST_TERMS = 24
"""Of a pasted paragraph only the rarest words are looked for."""
_SHORTEST_PREFIX = 3
_NON_ASCII_LETTER = re.compile(r"[^\0-\xa9\u2000-\u200b\u2010-\u205f]")
# Lowers ASCII letters and makes punctuation a space, so that a word's start is a substring too. `+` stays for `C++`.
_WORDS_ONLY = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "+" else ord(" ") for byte in bytes(range(256)).lower()
)


class _Term(NamedTuple):
    prefix: str
    """What every form of a word begins with, or a whole phrase. It is folded."""
    weight: float
    is_form: Callable[[str], bool] | None = None
    """Tells the word's forms from other words with the same prefix. None where a stemmer cannot tell them apart."""
    is_quoted: bool = False
    """Any markup or punctuation may stand between the words of a quoted phrase, as it may in the index."""
    spelled: str = ""
    """The word of the query, if `is_form` goes by its stem."""


class TermFinder:
    """Finds the words of one query, and also its identifiers, prefixes and phrases, in any number of texts."""

    def __init__(self, query: ParsedQuery, words: Iterable[QueryWord], languages: Sequence[str]) -> None:
        by_needle = {_needle(term.prefix): term for term in _terms_of(query, words, languages)}
        self._terms = [(needle, term) for needle, term in by_needle.items() if needle.strip()]
        self._languages = languages
        self.weights = [term.weight for _, term in self._terms]
        self._single_words = [needle for needle, _ in self._terms if " " not in needle.strip()]
        self._is_ascii = all(needle.isascii() for needle, _ in self._terms)

    def offsets_in(self, text: str) -> list[list[int]]:
        """Returns the offsets of each term, in the order of `weights`."""
        # Folding is slow, so the text's ASCII characters alone are searched where that finds all words.
        as_ascii = f" {text.encode('ascii', 'replace').translate(_WORDS_ONLY).decode()} "
        has_all_words = text.isascii() or all(word in as_ascii for word in self._single_words)
        if has_all_words or (self._is_ascii and not _NON_ASCII_LETTER.search(text)):
            return _offsets(as_ascii, self._terms)
        folded = _FoldedText(text)
        terms = self._terms
        if folded.is_unspaced:  # There a word may begin anywhere.
            terms = [(needle.lstrip(), term._replace(is_form=None)) for needle, term in terms]
        return [list(map(folded.original_offset, offsets)) for offsets in _offsets(folded.text, terms)]

    def words_held(self, text: str, offsets_by_term: Sequence[Sequence[int]]) -> dict[str, bool]:
        """Says of each word whose stem is in `text` whether that has the word, and not just another with its stem."""
        return {
            term.spelled: any(is_inflection_at(text, offset, term.spelled, self._languages) for offset in offsets)
            for (_, term), offsets in zip(self._terms, offsets_by_term, strict=True)
            if term.spelled and 0 < len(offsets) < MOST_MATCHES
        }


def _terms_of(query: ParsedQuery, words: Iterable[QueryWord], languages: Sequence[str]) -> list[_Term]:
    rarest = sorted(words, key=lambda word: -word.weight)[:_MOST_TERMS]
    terms = [_word_term(word, languages) for word in rarest]
    quoted = [phrase.value for phrase in query.phrases]
    literals = [*identifiers_of(query.text), *query.prefixes, *quoted]
    if len(query.words) > 1 or not terms:
        literals.insert(0, query.text)
    weight = max((word.weight for word in rarest), default=1)
    return terms + [_Term(fold(text), weight, is_quoted=text in quoted) for text in literals[:_MOST_TERMS] if text]


def _word_term(word: QueryWord, languages: Sequence[str]) -> _Term:
    first_stem = (word.stems or word.variants)[0]
    prefix = common_prefix(word.spelled, first_stem)
    if len(prefix) < min(_SHORTEST_PREFIX, len(first_stem)):
        prefix = first_stem
    if word.variants or not word.spelled.isascii():
        return _Term(prefix, word.weight)

    @cache
    def is_form(found: str) -> bool:
        return any(stem(found, language) in word.stems for language in languages)

    return _Term(prefix, word.weight, is_form, spelled=word.spelled)


def _needle(prefix: str) -> str:
    """Returns the substring to search for, with a space where a word must begin or end.

    A match must begin a word, unless its script has no spaces or puts particles in front. A very short one must end the
    word too.
    """
    needle = _words_only(prefix)
    is_hebrew_or_arabic = "\u0590" <= prefix[:1] <= "\u06ff"
    if is_unspaced(prefix) or is_hebrew_or_arabic:
        return needle
    return f" {needle} " if len(prefix) < _SHORTEST_PREFIX and prefix.isascii() else f" {needle}"


def _offsets(text: str, terms: Sequence[tuple[str, _Term]]) -> list[list[int]]:
    """Searches for the needle of each term. `text` has a space added at each end, which the offsets do not count."""
    skipped = _too_frequent(text, [needle for needle, _ in terms]) if len(text) > _LONG_TEXT_CHARS else ()
    return [[] if needle in skipped else _offsets_of(text, needle, term) for needle, term in terms]


def _offsets_of(text: str, needle: str, term: _Term) -> list[int]:
    find = partial(_find_phrase, text) if term.is_quoted else text.find
    letters = needle.lstrip()  # With a space in front, a search cannot skip, and takes twice as long.
    may_begin_anywhere = letters == needle
    is_form = term.is_form
    offsets: list[int] = []
    at = find(letters)
    while at >= 0 and len(offsets) < MOST_MATCHES:
        begins_word = may_begin_anywhere or text[at - 1] == " "
        if begins_word and (not is_form or is_form(text[at : text.find(" ", at)])):
            offsets.append(at - 1)
        at = find(letters, at + 1)
    return offsets


def _find_phrase(text: str, phrase: str, start: int = 0) -> int:
    found = _with_any_gaps(phrase).search(text, start)
    return found.start() if found else -1


@lru_cache
def _with_any_gaps(phrase: str) -> re.Pattern[str]:
    return re.compile(" ++".join(map(re.escape, re.split(" +", phrase))))


def _too_frequent(text: str, needles: list[str]) -> list[str]:
    """Returns the needles to skip so that at most `MOST_MATCHES` remain. The rarest is never skipped."""
    counts = {needle: text.count(needle) for needle in needles}
    rarest_first = sorted((needle for needle in counts if counts[needle]), key=counts.__getitem__)
    totals = list(accumulate(counts[needle] for needle in rarest_first))
    kept = max(bisect_right(totals, MOST_MATCHES), 1)
    return rarest_first[kept:]


def _words_only(text: str) -> str:
    return text.encode(errors="replace").translate(_WORDS_ONLY).decode()


class _FoldedText:
    """A text as `fold` would give it, but made faster, and with a map back to the original's offsets."""

    def __init__(self, text: str) -> None:
        text = text.replace("İ", "i").lower()  # `lower` would make two characters of İ.
        non_ascii = {char for char in set(text) if char > "\x7f"}
        replacements = {char: _folded_char(char) for char in non_ascii if _folded_char(char) != char}
        self.is_unspaced = any(map(is_unspaced, non_ascii))
        self._shifts = [(0, 0)]
        """Pairs of an offset in the folded text, and what to add from there on to get the original's offset."""
        if resized := "".join(char for char, folded in replacements.items() if len(folded) != 1):
            shift = 0
            for match in re.finditer(f"[{resized}]", text):
                shift += 1 - len(replacements[match[0]])
                self._shifts.append((match.end() - shift, shift))
        for char, folded in replacements.items():
            text = text.replace(char, folded)
        self.text = f" {_words_only(text)} "

    def original_offset(self, offset: int) -> int:
        _, shift = self._shifts[bisect_right(self._shifts, (offset + 1,)) - 1]
        return offset + shift


@cache
def _folded_char(char: str) -> str:
    is_punctuation_or_space = unicodedata.category(char)[0] in "PZ"
    return " " if is_punctuation_or_space else fold(char)
