"""The few words that a hit shows, and the section, line or page that they are from."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from pkb.formats.note.hidden import without
from pkb.formats.note.markdown import Span
from pkb.formats.note.sections import section_name
from pkb.formats.text import line_number
from pkb.index.catalog import Content

_SNIPPET_BYTES = 220
# Each alternative begins with a plain character, which lets the search skip all the others.
_INSIDE_WORDS = re.compile(r"\]\([^()\s]*\)?|\*\*|\[(?<!\[\[)(?=[^\[\]]*\]\()")
_BETWEEN_WORDS = re.compile(r"</?\w+[^<>]{0,100}>|\n#+ |\n---+|-[-|: ]{5,}|\|[-|: ]{5,}")
_SENTENCE_ENDS = (". ", "\n", "\f", "? ", "! ", "。")


class Snippet(NamedTuple):
    text: str
    section: str | None = None
    line: int | None = None
    page: int | None = None


def snippet_at(content: Content, offset: int, hidden: Sequence[Span] = ()) -> Snippet:
    text = content.text
    words = _words_at(without(text, hidden), len(without(text[:offset], hidden)))
    if content.pages:
        return Snippet(words, page=text.count("\f", 0, offset) + 1)
    headings = content.headings
    above = bisect_right(headings, (offset + 1,)) - 1
    return Snippet(words, section_name(headings, above) if above >= 0 else None, line_number(text, offset))


def _words_at(text: str, offset: int) -> str:
    earliest = max(0, offset - 60)
    before = text[earliest:offset]
    start = max([earliest + before.rfind(end) + len(end) for end in _SENTENCE_ENDS if end in before], default=0)
    cut_before = start < earliest
    if cut_before:
        start = text.find(" ", offset - 40, offset) + 1 or offset - 20
    marked_up = "\n" + text[start : start + 3 * _SNIPPET_BYTES].partition("\f")[0]
    words = " ".join(_BETWEEN_WORDS.sub(" ", _INSIDE_WORDS.sub("", marked_up)).split())
    return ("…" if cut_before else "") + shortened(words, _SNIPPET_BYTES)


def shortened(text: str, most_bytes: int) -> str:
    kept = text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
    if len(kept) == len(text):
        return kept
    return (kept.rpartition(" ")[0] if " " in kept[-30:] else kept) + "…"
