"""A page of hits, with its bytes spent where they help: on the first hits, and on long items."""

from collections.abc import Sequence

from pydantic_core import to_json

from pkb.index.catalog import StoredItem
from pkb.index.search.quoting import Quoting
from pkb.index.search.search import Found
from pkb.index.search.snippets import Size, Snippet
from pkb.model import Excerpt, Hit
from pkb.reading.naming import url_of
from pkb.sources.ids import Sources

LONGEST_TITLE = 200
_LONGEST_SECTION = 1000
_HIT_BYTES = 740
"""On average, which leaves ten hits room for a notice in 8 KB."""
_FIELD_NAME_BYTES = 70
"""What JSON spends on the names of the fields of a hit, and as much again on those of a passage."""
_LEAST_BYTES = 150
_SHORT_BYTES = 240
_WHOLE_CHARS = 800
"""Whole sentences fill about 700 of them."""
_FIRST_HITS = 3
_MORE_CHARS = 300
_MORE_OF_LONG_ITEM = 2
SHARE_WORTH_MORE = 0.4
_LEAST_MORE_OF_ONLY_ITEM, _MOST_MORE_OF_ONLY_ITEM = 4, 7


class Page:
    """Each hit can count on a short snippet. The room beyond that goes to the first hits, and then to their `more`."""

    def __init__(self, sources: Sources, found: Sequence[Found]) -> None:
        self._hits = [(_hit(sources, one.item, one.missing), one.quoting) for one in found]
        self._room = _HIT_BYTES * max(len(found), 10)
        self._room -= sum(_size_of(hit) + _FIELD_NAME_BYTES + _LEAST_BYTES for hit, _ in self._hits)

    def hits(self, *, is_first: bool, is_only_item: bool) -> list[Hit]:
        first = [(hit, quoting()) for hit, quoting in self._hits[: _FIRST_HITS if is_first else 0]]
        for hit, quoting in first:
            self._show(hit, quoting.first(Size(_WHOLE_CHARS, _LEAST_BYTES + max(self._room, 0)), with_lead=True))
        for hit, quoting in first:
            hit.more = (self._all_of(quoting) if is_only_item else self._best_of(quoting)) or None
        for done, (hit, later) in enumerate(self._hits[len(first) :], len(first)):
            most = min(_LEAST_BYTES + max(self._room, 0) // (len(self._hits) - done), _SHORT_BYTES)
            self._show(hit, later().first(Size(most, most), with_lead=False))
        return [hit for hit, _ in self._hits]

    def _show(self, hit: Hit, snippet: Snippet) -> None:
        excerpt = self._spent_on(snippet)
        self._room += _FIELD_NAME_BYTES + _LEAST_BYTES
        hit.snippet, hit.section, hit.line, hit.page = excerpt.snippet, excerpt.section, excerpt.line, excerpt.page

    def _all_of(self, quoting: Quoting) -> list[Excerpt]:
        more: list[Excerpt] = []
        while len(more) < _MOST_MORE_OF_ONLY_ITEM:
            owed = _LEAST_MORE_OF_ONLY_ITEM - len(more)
            if owed <= 0 and self._room < _WHOLE_CHARS:
                break
            share = self._room // max(owed, 1) - 2 * _FIELD_NAME_BYTES
            if not (snippet := quoting.further(Size(_WHOLE_CHARS, max(share, _LEAST_BYTES)))):
                break
            more.append(self._spent_on(snippet))
        return more

    def _best_of(self, quoting: Quoting) -> list[Excerpt]:
        more: list[Excerpt] = []
        while quoting.is_long and len(more) < _MORE_OF_LONG_ITEM and self._room > _SHORT_BYTES:
            if not (snippet := quoting.further(Size(_MORE_CHARS, self._room - _FIELD_NAME_BYTES), SHARE_WORTH_MORE)):
                break
            more.append(self._spent_on(snippet))
        return more

    def _spent_on(self, snippet: Snippet) -> Excerpt:
        section = snippet.section and snippet.section[:_LONGEST_SECTION]
        self._room -= _FIELD_NAME_BYTES + len(to_json(f"{snippet.text}{section or ''}"))
        return Excerpt(snippet=snippet.text, section=section, line=snippet.line, page=snippet.page)


def _hit(sources: Sources, item: StoredItem, missing: Sequence[str]) -> Hit:
    return Hit(
        id=item.id,
        title=item.title[:LONGEST_TITLE],
        kind=item.kind,
        date=item.date,
        undated=item.details.is_undated or None,
        url=url_of(sources[item.source], item),
        snippet="",
        sender=item.details.sender[:LONGEST_TITLE] if item.message_id else None,
        missing=list(missing) or None,
    )


def _size_of(hit: Hit) -> int:
    texts = f"{hit.id}{hit.title}{hit.kind}{hit.date}{hit.url}{hit.sender or ''}{hit.missing or ''}"
    return _FIELD_NAME_BYTES + len(texts.encode(errors="replace"))
