"""Finds the matches of a search in a text, using the stems, corrections and phrases that the search used."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pkb.browser.marks.words import Words
from pkb.formats.note.markdown import Span
from pkb.index.search.keywords import Keywords
from pkb.index.search.query import ParsedQuery
from pkb.index.text.analysis import is_unspaced, words_of
from pkb.index.text.languages import count_function_words, stem

_SYMBOLS = re.compile(r"\w(\+\+|#)\W*$")
_FIRST_SYLLABIC = "\u3000"
"""The scripts without spaces from this code point on are Chinese, Japanese and Korean."""
_PAIRS_OF_LETTERS = 3
"""How many pairs in a row must match in Thai and similar scripts, where one pair often matches by chance."""
_stem = lru_cache(1 << 15)(stem)


class _Phrase(NamedTuple):
    """Consecutive words that must match in exactly this spelling."""

    spellings: tuple[str, ...]
    symbols: str = ""
    """The symbols that follow the last word, as in `C++`."""
    is_prefix: bool = False

    def spans_in(self, words: Words) -> Iterator[Span]:
        *before, last = self.spellings
        if not before and len(last) == 1 and is_unspaced(last):
            yield from (found.span() for found in re.finditer(last, words.folded))
            return
        endings = [one for one in words.positions if one.startswith(last)] if self.is_prefix else [last]
        for position in (position for ending in endings for position in words.positions.get(ending, ())):
            first, end = position - len(before), words.spans[position][1]
            if first >= 0 and words.spellings[first:position] == before and words.folded.startswith(self.symbols, end):
                yield words.spans[first][0], end + len(self.symbols)


class Matcher:
    """The `Marker` of one search. It holds no reference to the snapshot, so it can be used after that is closed."""

    def __init__(self, query: ParsedQuery, keywords: Keywords, languages: Sequence[str]) -> None:
        self._languages = languages
        self._expansions = keywords.expansions
        quoted = query.values_of("phrase")
        unquoted = Counter(query.words) - Counter(" ".join(quoted).split())
        only_quoted = set(query.words) - set(unquoted)
        typed = [word for word in keywords.typed if word not in only_quoted]
        self._identifiers = [word for word in typed if word in keywords.identifiers]
        self._words = [word for word in typed if word not in keywords.identifiers]
        self._phrases = {
            *(phrase for text in quoted for phrase in _phrase_of(text)),
            *(phrase for text in query.prefixes for phrase in _phrase_of(text, is_prefix=True)),
            *(phrase for word in self._words for phrase in _punctuated_phrase(word)),
            *(phrase for word in typed for phrase in _unspaced_phrases(word)),
        }

    def __call__(self, text: str) -> list[Span]:
        """Returns the spans of the matches, sorted and without overlaps."""
        words = Words(text)
        spans = [span for phrase in self._phrases for span in phrase.spans_in(words)]
        loose = list(self._words)
        for identifier in self._identifiers:
            # An identifier's parts are marked only if the whole is missing, or `v1.2.3` would mark every 2.
            wholes = [span for phrase in _punctuated_phrase(identifier) for span in phrase.spans_in(words)]
            spans += wholes
            if not wholes:
                loose.append(identifier)
        spans += self._forms_in(words, loose, self._languages_of(text))
        return _merged(map(words.as_written, spans))

    def _forms_in(self, words: Words, typed: list[str], languages: list[str]) -> Iterator[Span]:
        """Yields the span of each word that is a form of a typed word: the same, corrected or with the same stem."""
        spellings = [one for one in words_of(" ".join(typed)) if not is_unspaced(one)]
        meant = [word for spelled in spellings for word in self._expansions.get(spelled, ())]
        if not meant:
            return
        spelled = {word.spelled for word in meant}
        stems = {term for word in meant for term in (*word.stems, *word.variants)}
        for spelling, positions in words.positions.items():
            if spelling in spelled or any(_stem(spelling, language) in stems for language in languages):
                yield from (words.spans[position] for position in positions)

    def _languages_of(self, text: str) -> list[str]:
        """Returns the languages whose stemmers apply to a text, or all if it is too short to tell.

        The wrong stemmer gives wrong marks: German rules would find `corn` in `corner`.
        """
        votes = count_function_words(text.lower().split() if len(self._languages) > 1 else ())
        most = max(votes[language] for language in self._languages)
        return [language for language in self._languages if votes[language] >= most - 1]


def _phrase_of(text: str, *, is_prefix: bool = False) -> list[_Phrase]:
    """Returns a list with the text's phrase, or an empty list if the text has no word."""
    spellings, symbols = tuple(words_of(text)), _SYMBOLS.search(text)
    return [_Phrase(spellings, symbols[1] if symbols else "", is_prefix)] if spellings else []


def _punctuated_phrase(word: str) -> list[_Phrase]:
    """Returns a phrase for a word that contains punctuation, such as `v1.2` or `C++`, and none for other words."""
    return [phrase for phrase in _phrase_of(word) if len(phrase.spellings) > 1 or phrase.symbols]


def _unspaced_phrases(word: str) -> Iterator[_Phrase]:
    """Yields the pieces of a word that are worth marking, in a script that has no spaces."""
    pairs = [pair for pair in words_of(word) if is_unspaced(pair)]
    for start, pair in enumerate(pairs):
        length = 1 if pair >= _FIRST_SYLLABIC else min(_PAIRS_OF_LETTERS, len(pairs))
        if start + length <= len(pairs):
            yield _Phrase(tuple(pairs[start : start + length]))


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
