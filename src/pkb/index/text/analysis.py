"""Turns text into terms, in the same way for items and for queries.

Text is cut into chunks at white space and at punctuation that joins nothing. A chunk such as `INV-204` gives
*stems* (`inv 204`), which keep their order for phrases, and *exact* terms (`inv-204`), which keep what stemming
and splitting lose. Most chunks have been seen before, so indexing is mostly a dictionary look-up.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from pkb.formats.writing_systems import KOREAN, UNSPACED
from pkb.index.text.languages import latin_language, stem

_SEPARATORS = bytes(range(32)) + b'!"$%()*,/:;<=>?[\\]^`{|}~\x7f'
_LOWER_AND_SEPARATE = bytes(ord(" ") if byte in _SEPARATORS else byte for byte in bytes(range(256)).lower())
_JOINERS = b".-_"
_SPACE_FOR_JOINER = bytes.maketrans(_JOINERS, b" " * len(_JOINERS))
# Accents of Latin, Greek and Cyrillic letters, Hebrew points, Arabic vowel signs, and what is invisible.
OPTIONAL_MARKS = (
    "\u00ad\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\u2060\ufe00-\ufe0f\ufeff"
)
# The breve of the Russian й is no accent, and stays.
_OPTIONAL_MARK = re.compile(f"(?<!и)\u0306|(?!\u0306)[{OPTIONAL_MARKS}]")
_PLAIN_FORMS = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th"} | dict(zip("øłđðıħ’‘ʼ‐‑ىیکة", "olddih'''--ييكه", strict=True))
)
# Scripts without spaces between words, and Korean, whose words carry particles.
_UNSPACED = UNSPACED + KOREAN
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_FIRST_KANA = "\u3040"
"""Thai and its neighbours, whose characters are only letters, come before it."""
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_POSSESSIVE = re.compile(r"(?<=\w)'s\b")
_IDENTIFIER = re.compile(r"[a-z0-9]++(?:(?:[-_.@'&+]++[a-z0-9]++)++(?:\+\+|#(?!\w))?|\+\+|#(?!\w))")
LONGEST_TERM = 64
_MOST_CACHED_BYTES = 4_000_000
_SAMPLE_CHARS = 1200


class Analysed(NamedTuple):
    """The terms of a text for the fields `body` and `exact`, each joined by spaces."""

    stems: str
    exact: str


def fold(text: str) -> str:
    """Removes case, accents and typographic variants."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_FORMS)


def words_of(text: str) -> list[str]:
    """Returns the words, folded but not stemmed. A run of a script without spaces gives each pair of neighbours."""
    text = fold(text)
    if "'s" in text:
        text = _POSSESSIVE.sub("", text)
    if text.isascii():
        return [word[:LONGEST_TERM] for word in _ASCII_WORD.findall(text)]
    words: list[str] = []
    for run in word_pattern().findall(text):
        if _IS_UNSPACED(run) and len(run) > 1:
            words += map(str.__add__, run, run[1:])
        else:
            words.append(run[:LONGEST_TERM])
    return words


def identifiers_of(text: str) -> list[str]:
    """Returns the words that punctuation holds together: `max_size`, `v1.2.3`, `c++`, `cook's`."""
    found = _IDENTIFIER.findall(fold(text))
    owners = [name.removesuffix("'s") for name in found if name.endswith("'s")]
    found += [owner for owner in owners if not owner.isalnum()]  # `v1.2's` has `v1.2` too.
    return [name[:LONGEST_TERM] for name in found]


def characters_of(text: str) -> list[str]:
    """Returns the Chinese, Japanese and Korean characters, each of which can be a word."""
    if text.isascii():
        return []
    return [char for char in fold(text) if char >= _FIRST_KANA and _IS_UNSPACED(char)]


def is_unspaced(word: str) -> bool:
    """Tells whether `word` begins in a script that is indexed as pairs of characters."""
    return bool(_IS_UNSPACED(word))


class Analyser:
    """Analyses the items of one run of indexing. Its cache of stems ends with it."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._languages = languages
        self._caches: dict[str, _ChunkCache] = {}

    def language_of(self, text: str) -> str:
        """Returns the language by which words in Latin script are stemmed, judged by the middle of the text."""
        middle = max(0, (len(text) - _SAMPLE_CHARS) // 2)
        return latin_language(text[middle : middle + _SAMPLE_CHARS].lower().split(), self._languages)

    def analyse(self, text: str, language: str) -> Analysed:
        known = self._caches.get(language)
        if known is None or known.size > _MOST_CACHED_BYTES:
            known = self._caches[language] = _ChunkCache(language)
        # This is the innermost loop of indexing, so it stays inside `bytes`, `map` and `dict`.
        chunks = text.encode(errors="replace").translate(_LOWER_AND_SEPARATE).split()
        stems = " ".join(map(known.__getitem__, chunks))
        return Analysed(stems, " ".join(map(known.exact.__getitem__, set(chunks))))


class _ChunkCache(dict[bytes, str]):
    """Maps each chunk to its stems in one language. Looking one up also puts its exact terms in `exact`."""

    def __init__(self, language: str) -> None:
        self.exact: dict[bytes, str] = {}
        self.size = 0
        self._language = language
        self._stem = cache(partial(stem, latin=language))

    def __missing__(self, chunk: bytes) -> str:
        bare = chunk.strip(b".-_'")
        if chunk.isalnum():
            word = chunk[:LONGEST_TERM].decode()
            stems = stem(word, self._language)
            exact = "" if stems == word else word
        elif bare.isalnum():
            stems, exact = self[bare], self.exact[bare]
        elif chunk.translate(None, _JOINERS).isalnum():
            # Most new chunks are names such as `max_size.h`, made of words that are known.
            parts = chunk.translate(_SPACE_FOR_JOINER).split()
            stems = " ".join(map(self.__getitem__, parts))
            exact = " ".join([*map(self.exact.__getitem__, parts), bare[:LONGEST_TERM].decode()])
        else:
            text = chunk.decode()
            words = words_of(text)
            stems = " ".join(map(self._stem, words))
            inflected = [word for word in words if self._stem(word) != word]
            exact = " ".join([*inflected, *identifiers_of(text), *characters_of(text)])
        self[chunk], self.exact[chunk] = stems, exact
        self.size += len(chunk)
        return stems


@cache
def word_pattern() -> re.Pattern[str]:
    """Matches a word, with the vowel signs of Indic scripts that `\\w` leaves out. An emoji is a word by itself."""
    marks = "".join(char for char in map(chr, range(0x0900, 0x2000)) if unicodedata.category(char)[0] == "M")
    letters = f"(?:[^\\W_{_UNSPACED}]|(?![{_UNSPACED}])[{marks}])+"
    return re.compile(f"[{_UNSPACED}]+|{letters}|[\u2600-\u27bf\U0001f300-\U0001faff]")
