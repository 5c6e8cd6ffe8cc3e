"""Marks the matches of a search, in sanitised HTML and in plain text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from html import escape, unescape
from itertools import pairwise

from pkb.browser.marks.matching import Matcher
from pkb.browser.results import Pieces
from pkb.browser.snapshots import with_snapshot
from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.markdown import Span
from pkb.index.search.search import Search
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase
from pkb.reading.searching import parse_and_resolve

Marker = Callable[[str], Sequence[Span]]
"""Takes a text and returns the spans of its matches, sorted and without overlaps."""

_TAG = r"""<(?:[^>"']|"[^"]*+"|'[^']*+')*+>"""
# A mark cannot stand inside a formula or a drawing, and a caption is not the user's text.
_MARKUP = re.compile(rf'(<math\b.*?</math>|<svg\b.*?</svg>|<\w+ class="caption"[^>]*+>[^<]*+|{_TAG})', re.DOTALL)
_MOST_MARKS = 4000
"""The limit for one piece of HTML. That many marks add about 100 KB."""


def marker(kb: KnowledgeBase, query: str | None) -> Marker:
    """Returns the marker for a query. An invalid query marks nothing, so that the item still opens."""

    def of_query(snapshot: Snapshot) -> Marker:
        return marker_of(snapshot, snapshot.search(parse_and_resolve(snapshot, query or "", may_be_prose=True)))

    try:
        return with_snapshot(kb, of_query, with_text=True) if query else _no_matches
    except (InvalidInput, NotFound):
        return _no_matches


def marker_of(snapshot: Snapshot, search: Search) -> Marker:
    keywords = search.ranking.keywords
    return Matcher(search.query, keywords, snapshot.text.languages) if keywords else _no_matches


def matched_words(text: str, marker: Marker) -> set[str]:
    return {text[start:end].lower() for start, end in marker(text)}


def marked_text(text: str, marker: Marker) -> Pieces:
    return _cut(text, marker(text))


def marked_html(html: str, marker: Marker) -> str:
    """Wraps the matches in sanitised HTML in `<mark>`.

    A tag ends a word, as markup does in the index, but a phrase continues across it.
    """
    if marker is _no_matches:
        return html
    parts = _MARKUP.split(html)
    texts = [unescape(text) for text in parts[::2]]
    spans = marker("\n".join(texts))[:_MOST_MARKS]
    for number, (text, inside) in enumerate(zip(texts, _spans_in_each(texts, spans), strict=True)):
        # White space may stand where no element can, as between a table's rows.
        if inside and text.strip():
            parts[2 * number] = _with_marks(_cut(text, inside))
    return "".join(parts)


def _no_matches(text: str) -> list[Span]:
    return []


def _spans_in_each(texts: Sequence[str], spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Yields the spans inside each text, given `spans` whose offsets are in the texts joined by newlines."""
    starts = [start for start, _ in spans]
    ends = [end for _, end in spans]
    offset = 0
    for text in texts:
        inside = []
        at = bisect_right(ends, offset)
        while at < len(spans) and starts[at] < offset + len(text):
            inside.append((max(starts[at] - offset, 0), min(ends[at] - offset, len(text))))
            at += 1
        yield inside
        offset += len(text) + 1


def _cut(text: str, spans: Sequence[Span]) -> Pieces:
    borders = [0, *(border for span in spans for border in span), len(text)]
    return [text[start:end] for start, end in pairwise(borders)]


def _with_marks(pieces: Pieces) -> str:
    escaped = [escape(piece, quote=False) for piece in pieces]
    escaped[1::2] = [f'<mark class="match">{match}</mark>' for match in escaped[1::2]]
    return "".join(escaped)
