"""Where in an item a hit points: the place where the query's weightiest words stand close together.

This runs for every hit on texts of any length, so it only uses substring searches, and few of them.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from os.path import commonprefix

from pkb.index.text.analysis import fold, is_unspaced

_REACH_CHARS = 90
_PLACES_OF_EACH = (30, 10, 5)
"""How many occurrences of the weightiest word are looked at, of the second, and of the third."""
_TITLE = re.compile(r"\s{0,9}# [^\r\n]{0,300}")
_FOREIGN_LETTER = re.compile(r"[^\0-\xa9\u2000-\u200b\u2010-\u205f]")
_IN_TITLE = 0.4
_IN_QUOTE = 0.8
_IN_PROPERTIES = 0.25
# Punctuation becomes a space, so that a word's start is a substring too. `+` stays for `C++`.
_WORDS_ONLY = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == 43 else 32 for byte in bytes(range(256)).lower()
)


def anchor_for(spelled: str, stem: str) -> str:
    """What every form of a word begins with."""
    shared = commonprefix([spelled, stem])  # noqa: RUF071 - these are words, not paths
    return shared if len(shared) >= min(3, len(stem)) else stem


class Anchors:
    def __init__(self, weights: Mapping[str, float]) -> None:
        """`weights` has folded beginnings of words, and whole phrases."""
        needles = {_needle(anchor): weight for anchor, weight in weights.items()}
        ordered = sorted(needles.items(), key=lambda pair: (-pair[1], -len(pair[0])))
        self._needles = {needle: weight for needle, weight in ordered if needle.strip()}
        self._words = [needle for needle in self._needles if " " not in needle.strip()]

    def best_offset(self, text: str, body_start: int = 0) -> int | None:
        """None if no word is there, or only in the title."""
        searched = f" {text.encode('ascii', 'replace').translate(_WORDS_ONLY).decode()} "
        needles, folded = self._needles, None
        has_all = text.isascii() or all(word in searched for word in self._words)
        if not has_all and (_FOREIGN_LETTER.search(text) or not "".join(needles).isascii()):
            searched = (folded := _Folded(text)).text
            needles = {needle.lstrip() if folded.is_unspaced else needle: w for needle, w in needles.items()}
        title_end = end_of_title(text, body_start)

        def original(place: int) -> int:
            return folded.original(place) if folded else place

        def worth(place: int) -> float:
            if (place := original(place)) < title_end:
                return _IN_PROPERTIES if place < body_start else _IN_TITLE
            return _IN_QUOTE if text.startswith(">", text.rfind("\n", max(0, place - 300), place) + 1) else 1

        offset = self._best(searched, needles, worth, title_end, body_start)
        return None if offset is None or body_start <= original(offset) < title_end else original(offset)

    def _best(
        self, text: str, needles: dict[str, float], worth: Callable[[int], float], title_end: int, body_start: int
    ) -> int | None:
        """`text` has a space added at each end."""
        present = {needle: weight for needle, weight in needles.items() if needle in text}
        perfect, best, best_score = sum(present.values()), None, 0.0
        for place, needle in _places(text, list(present), body_start):
            start = max(place - _REACH_CHARS, title_end if place >= title_end else 0)
            around = text[start : place + len(needle) + _REACH_CHARS]
            score = sum([weight for other, weight in present.items() if other in around])
            if score > best_score and (score := score * worth(place)) > best_score:
                best, best_score = (start, place, place + len(needle) + _REACH_CHARS), score
                if score >= perfect:
                    break
        if best is None:
            return None
        start, place, end = best
        # It begins earlier only for a word that does not come again.
        before = [text.rfind(needle, start, end) for needle in present if text.find(needle, place, end) < 0]
        first = min([place, *(at for at in before if at >= 0)])
        return first - (text[first] != " ")


def _places(text: str, needles: list[str], body_start: int) -> Iterator[tuple[int, str]]:
    for needle, most in zip(needles, _PLACES_OF_EACH, strict=False):
        place = text.find(needle, body_start)
        if place < 0:
            yield text.find(needle), needle
        while place >= 0 and most:
            yield place, needle
            place, most = text.find(needle, place + _REACH_CHARS // 2), most - 1


def _needle(anchor: str) -> str:
    """It must begin a word, unless the script has no spaces or has prefixes. A very short one must end it too."""
    words = _spaced(anchor)
    if is_unspaced(anchor) or "\u0590" <= anchor[:1] <= "\u06ff":
        return words
    return f" {words} " if len(anchor) < 3 and anchor.isascii() else f" {words}"


def _spaced(text: str) -> str:
    return text.encode(errors="replace").translate(_WORDS_ONLY).decode()


def end_of_title(text: str, body_start: int) -> int:
    """The title is shown anyway."""
    title = _TITLE.match(text, body_start)
    return title.end() if title else body_start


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
