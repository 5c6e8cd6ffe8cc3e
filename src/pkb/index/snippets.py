"""Where in an item a hit points, and the few words that it shows from there."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache
from os.path import commonprefix
from typing import NamedTuple

from pkb.formats.sections import section_name
from pkb.formats.text import line_number
from pkb.index.analyser import fold, is_unspaced
from pkb.index.catalog import headings_of
from pkb.index.entries import Content

_SNIPPET_BYTES = 190
_WINDOW_CHARS = 150
_MOST_OCCURRENCES = 40
_TOO_LONG_AN_ENDING = [re.compile(f"[a-z]{{{length}}}").match for length in (0, 2, 5, 8)]
"""By the length of a short anchor: `run` stands for `running`, but not for `runaways`."""
_CLUTTER = re.compile(r"\]\([^()\s]*\)?|\*\*|</?\w+[^<>]{0,100}>|^#+ |[-|: ]{6,}|(?<!\[)\[(?=[^\[\]]*\]\()", re.M)
_SENTENCE_ENDS = (". ", "\n", "\f", "? ", "! ", "。")


class Passage(NamedTuple):
    snippet: str
    section: str | None = None
    line: int | None = None
    page: int | None = None


def anchor_for(spelled: str, stem: str) -> str:
    """What every form of a word begins with."""
    shared = commonprefix([spelled, stem])
    return shared if len(shared) >= min(3, len(stem)) else stem


def best_offset(text: str, anchors: Mapping[str, float], body_start: int = 0) -> int | None:
    """Where the words with most weight stand close together. In the body if they are as good there."""
    folding = _Folded(text)
    folded = folding.text
    found = sorted((at, anchor) for anchor in anchors for at in _occurrences(folded, anchor))
    if len(found) >= _MOST_OCCURRENCES:
        # Frequent words were not followed to the end, so they are looked for around the rarest.
        rarest = max({anchor for _, anchor in found}, key=lambda anchor: (anchors[anchor], len(anchor)))
        around = [at for at, anchor in found if anchor == rarest]
        nearby = {(folded.find(anchor, at, at + _WINDOW_CHARS), anchor) for at in around for anchor in anchors}
        nearby |= {
            (folded.rfind(anchor, max(0, at - _WINDOW_CHARS), at), anchor) for at in around for anchor in anchors
        }
        found = sorted({*found, *(hit for hit in nearby if hit[0] >= 0)})
    best, best_score, end = None, 0.0, 0
    for index, (start, _) in enumerate(found):
        end = bisect_right(found, (start + _WINDOW_CHARS,), end)
        first_at = {anchor: at for at, anchor in reversed(found[index:end])}
        score = sum(map(anchors.__getitem__, first_at))
        if score <= best_score:
            continue
        score *= 1 - (max(first_at.values()) - start) / _WINDOW_CHARS / 20  # The closer together, the better.
        if body_start and folding.original(start) < body_start:
            score /= 4
        elif folded.startswith("# ", folded.rfind("\n", max(0, start - 200), start) + 1):
            score *= 0.7  # The title is shown anyway.
        if score > best_score * 1.001:
            best, best_score = start, score
    return None if best is None else folding.original(best)


def passage_at(content: Content, offset: int) -> Passage:
    text = content.text
    earliest = max(0, offset - 60)
    start = max(
        text.rfind(end, earliest, offset) + len(end) if end in text[earliest:offset] else 0 for end in _SENTENCE_ENDS
    )
    cut_before = start < earliest
    if cut_before:
        start = text.find(" ", offset - 40, offset) + 1 or offset - 20
    words = " ".join(_CLUTTER.sub(_tidied, text[start : start + 3 * _SNIPPET_BYTES].partition("\f")[0]).split())
    snippet = words.encode(errors="replace")[:_SNIPPET_BYTES].decode(errors="ignore")
    if len(snippet) < len(words):
        snippet = (snippet.rpartition(" ")[0] if " " in snippet[-30:] else snippet) + "…"
    snippet = "…" * cut_before + snippet
    if content.pages:
        return Passage(snippet, page=text.count("\f", 0, offset) + 1)
    headings = headings_of(content)
    above = bisect_right(headings, (offset + 1,)) - 1
    return Passage(snippet, section_name(headings, above) if above >= 0 else None, line_number(text, offset))


def _tidied(clutter: re.Match[str]) -> str:
    return "" if clutter[0][0] in "[]*#" else " "


def _occurrences(folded: str, anchor: str) -> Iterator[int]:
    """At the start of a word, where the script has spaces and no prefixes."""
    at, left = -1, _MOST_OCCURRENCES
    anywhere = not anchor.isascii() and (is_unspaced(anchor) or "\u0590" <= anchor[0] <= "\u06ff")
    while left and (at := folded.find(anchor, at + 1)) >= 0:
        in_mid_word = at and folded[at - 1].isalnum() and not is_unspaced(folded[at - 1])
        if anywhere or not (in_mid_word or (len(anchor) < 4 and _TOO_LONG_AN_ENDING[len(anchor)](folded, at))):
            left -= 1
            yield at


class _Folded:
    """What `fold` gives, but faster on a long text, and with the way back to the text's own offsets."""

    def __init__(self, text: str) -> None:
        self.text = text.replace("İ", "i").lower()
        self._shifts = [(0, 0)]
        changed = {} if text.isascii() else {char: form for char in set(self.text) if (form := _fold(char)) != char}
        if resized := "".join(char for char, form in changed.items() if len(form) != 1):
            for match in re.finditer(f"[{resized}]", self.text):
                shift = self._shifts[-1][1] + 1 - len(changed[match[0]])
                self._shifts.append((match.end() - shift, shift))
        for char, form in changed.items():
            self.text = self.text.replace(char, form)

    def original(self, offset: int) -> int:
        return offset + self._shifts[bisect_right(self._shifts, (offset + 1,)) - 1][1]


_fold = cache(fold)
