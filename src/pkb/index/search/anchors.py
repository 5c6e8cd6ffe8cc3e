"""Where a text has the words of a query.

This runs for every hit on texts of any length, so it only uses substring searches, but for a quoted phrase.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate
from os.path import commonprefix
from typing import NamedTuple

from pkb.index.search.keywords import Word
from pkb.index.text.analysis import fold, is_unspaced
from pkb.index.text.languages import stem

MOST_MATCHES = 5000
"""In one text. Beyond that, its most frequent words are not looked for."""
_LONG_TEXT_CHARS = 100_000
_FOREIGN_LETTER = re.compile(r"[^\0-\xa9\u2000-\u200b\u2010-\u205f]")
# Punctuation becomes a space, so that a word's start is a substring too. `+` stays for `C++`.
_WORDS_ONLY = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == 43 else 32 for byte in bytes(range(256)).lower()
)


class Anchor(NamedTuple):
    start: str
    """What every form of a word begins with, or a whole phrase. It is folded."""
    weight: float
    is_form: Callable[[str], bool] | None = None
    """Tells the word's forms from others that begin so, where that can be told."""
    is_quoted: bool = False
    """Then any markup or punctuation may stand between its words, as in the index."""


def anchor_for(word: Word, languages: Sequence[str]) -> Anchor:
    first_stem = (word.stems or word.relatives)[0]
    start = commonprefix([word.spelled, first_stem])  # noqa: RUF071 - these are words, not paths
    if len(start) < min(3, len(first_stem)):
        start = first_stem
    if word.relatives or not word.spelled.isascii():
        return Anchor(start, word.rarity)
    return Anchor(start, word.rarity, cache(lambda form: any(stem(form, one) in word.stems for one in languages)))


class Anchors:
    def __init__(self, anchors: Iterable[Anchor]) -> None:
        by_needle = {_needle(anchor.start): anchor for anchor in anchors}
        self._needles = {needle: anchor for needle, anchor in by_needle.items() if needle.strip()}
        self.weights = [anchor.weight for anchor in self._needles.values()]
        self._words = [needle for needle in self._needles if " " not in needle.strip()]
        self._is_ascii = "".join(self._needles).isascii()

    def offsets_in(self, text: str) -> list[list[int]]:
        """For each of the `weights`, in order."""
        searched = f" {text.encode('ascii', 'replace').translate(_WORDS_ONLY).decode()} "
        has_all = text.isascii() or all(word in searched for word in self._words)
        if has_all or (self._is_ascii and not _FOREIGN_LETTER.search(text)):
            return _offsets(searched, self._needles.items())
        folded = _Folded(text)
        needles = list(self._needles.items())
        if folded.is_unspaced:
            needles = [(needle.lstrip(), anchor._replace(is_form=None)) for needle, anchor in needles]
        return [list(map(folded.original, offsets)) for offsets in _offsets(folded.text, needles)]


def _offsets(text: str, needles: Collection[tuple[str, Anchor]]) -> list[list[int]]:
    """`text` has a space added at each end, which the offsets do not count."""
    too_frequent = _too_frequent(text, [needle for needle, _ in needles]) if len(text) > _LONG_TEXT_CHARS else ()
    found = []
    for needle, (_, _, is_form, is_quoted) in needles:
        find = partial(_find_phrase, text) if is_quoted else text.find
        offsets: list[int] = []
        letters = needle.lstrip()  # With a space in it, a search cannot skip, and takes twice as long.
        at = -1 if needle in too_frequent else find(letters)
        while at >= 0 and len(offsets) < MOST_MATCHES:
            if (text[at - 1] == " " or letters == needle) and (not is_form or is_form(text[at : text.find(" ", at)])):
                offsets.append(at - 1)
            at = find(letters, at + 1)
        found.append(offsets)
    return found


def _find_phrase(text: str, phrase: str, start: int = 0) -> int:
    found = _with_any_gaps(phrase).search(text, start)
    return found.start() if found else -1


@lru_cache
def _with_any_gaps(phrase: str) -> re.Pattern[str]:
    return re.compile(" ++".join(map(re.escape, re.split(" +", phrase))))


def _too_frequent(text: str, needles: list[str]) -> list[str]:
    counts = {needle: count for needle in needles if (count := text.count(needle))}
    rarest_first = sorted(counts, key=counts.__getitem__)
    totals = list(accumulate(counts[needle] for needle in rarest_first))
    return rarest_first[max(bisect_right(totals, MOST_MATCHES), 1) :]


def _needle(anchor: str) -> str:
    """It must begin a word, unless the script has no spaces or has prefixes. A very short one must end it too."""
    words = _spaced(anchor)
    if is_unspaced(anchor) or "\u0590" <= anchor[:1] <= "\u06ff":
        return words
    return f" {words} " if len(anchor) < 3 and anchor.isascii() else f" {words}"


def _spaced(text: str) -> str:
    return text.encode(errors="replace").translate(_WORDS_ONLY).decode()


class _Folded:
    """What `fold` gives, but faster on a long text, and with the way back to the text's own offsets."""

    def __init__(self, text: str) -> None:
        text = text.replace("İ", "i").lower()
        characters = {char for char in set(text) if char > "\x7f"}
        changed = {char: form for char in characters if (form := _form(char)) != char}
        self.is_unspaced = any(map(is_unspaced, characters))
        self._shifts = [(0, 0)]
        if resized := "".join(char for char, form in changed.items() if len(form) != 1):
            for match in re.finditer(f"[{resized}]", text):
                shift = self._shifts[-1][1] + 1 - len(changed[match[0]])
                self._shifts.append((match.end() - shift, shift))
        for char, form in changed.items():
            text = text.replace(char, form)
        self.text = f" {_spaced(text)} "

    def original(self, offset: int) -> int:
        return offset + self._shifts[bisect_right(self._shifts, (offset + 1,)) - 1][1]


@cache
def _form(char: str) -> str:
    return " " if unicodedata.category(char)[0] in "PZ" else fold(char)
