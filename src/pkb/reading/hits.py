"""Builds a page of hits, and spends its bytes where they help: on the first hits, and on long items."""

from collections.abc import Sequence

from pydantic_core import to_json

from pkb.index.catalog import StoredItem
from pkb.index.search.search import Search, SearchResult
from pkb.index.search.snippets.cutting import Snippet, SnippetLimit
from pkb.index.search.snippets.picking import SnippetPicker
from pkb.index.search.term_coverage import also_missing
from pkb.model import Excerpt, Hit
from pkb.reading.naming import url_of
from pkb.sources.ids import Sources

USUAL_HITS = 10
LONGEST_TITLE = 200
_LONGEST_SECTION = 1000
_HIT_BYTES = 740
"""What a hit may take on average. It leaves ten hits room for a notice in 8 KB."""
_FIELD_NAME_BYTES = 70
"""What JSON spends on the names of the fields of a hit, and as much again on those of a passage."""
_LEAST_SNIPPET_BYTES = 150
_SHORT_SNIPPET_BYTES = 240
_FULL_SNIPPET_CHARS = 800
"""Whole sentences fill about 700 of them."""
_HITS_WITH_FULL_SNIPPET = 3
_MORE_CHARS = 300
_MORE_OF_LONG_ITEM = 2
SHARE_WORTH_MORE = 0.4
"""A further passage of a long item is shown if it has this share of the score of its best one."""
_LEAST_MORE_OF_ONLY_ITEM, _MOST_MORE_OF_ONLY_ITEM = 4, 7


class HitPage:
    """Every hit can count on a short snippet. The room beyond that goes to the first hits, and then to their `more`."""

    def __init__(self, sources: Sources, search: Search, results: Sequence[SearchResult]) -> None:
        self._search = search
        self._hits = [(_hit_without_snippet(sources, result), result.item) for result in results]
        reserved = sum(_size_of(hit) + _FIELD_NAME_BYTES + _LEAST_SNIPPET_BYTES for hit, _ in self._hits)
        self._room = _HIT_BYTES * max(len(results), USUAL_HITS) - reserved
        """The bytes that are neither spent nor reserved. It is negative if ids and titles alone are too long."""

    def hits(self, *, is_first_page: bool, is_only_item: bool) -> list[Hit]:
        full_count = _HITS_WITH_FULL_SNIPPET if is_first_page else 0
        full = [(hit, self._read(hit, item)) for hit, item in self._hits[:full_count]]
        for hit, picker in full:
            limit = SnippetLimit(_FULL_SNIPPET_CHARS, _LEAST_SNIPPET_BYTES + max(self._room, 0))
            self._set_snippet(hit, picker.first(limit, with_lead=True))
        for hit, picker in full:
            more = self._more_of_only_item(picker) if is_only_item else self._more_of_long_item(picker)
            hit.more = more or None
        short = self._hits[full_count:]
        for done, (hit, item) in enumerate(short):
            share_of_room = max(self._room, 0) // (len(short) - done)
            most = min(_LEAST_SNIPPET_BYTES + share_of_room, _SHORT_SNIPPET_BYTES)
            self._set_snippet(hit, self._read(hit, item).first(SnippetLimit(most, most), with_lead=False))
        return [hit for hit, _ in self._hits]

    def _read(self, hit: Hit, item: StoredItem) -> SnippetPicker:
        """Reads the item for its snippets. Only its text shows where the index has taken one word for another."""
        picker = self._search.snippets_of(item)
        keywords = self._search.ranking.keywords
        if keywords and (words := picker.words_by_stem_alone()):
            reserved = _size_of(hit)
            hit.missing = also_missing(hit.missing or (), keywords, words) or None
            self._room -= _size_of(hit) - reserved
        return picker

    def _set_snippet(self, hit: Hit, snippet: Snippet) -> None:
        excerpt = self._spend_on(snippet)
        self._room += _FIELD_NAME_BYTES + _LEAST_SNIPPET_BYTES  # That much was reserved for it.
        hit.snippet, hit.section, hit.line, hit.page = excerpt.snippet, excerpt.section, excerpt.line, excerpt.page

    def _more_of_only_item(self, picker: SnippetPicker) -> list[Excerpt]:
        more: list[Excerpt] = []
        while len(more) < _MOST_MORE_OF_ONLY_ITEM:
            owed = _LEAST_MORE_OF_ONLY_ITEM - len(more)
            if owed <= 0 and self._room < _FULL_SNIPPET_CHARS:
                break
            share_of_room = self._room // max(owed, 1) - 2 * _FIELD_NAME_BYTES
            snippet = picker.further(SnippetLimit(_FULL_SNIPPET_CHARS, max(share_of_room, _LEAST_SNIPPET_BYTES)))
            if not snippet:
                break
            more.append(self._spend_on(snippet))
        return more

    def _more_of_long_item(self, picker: SnippetPicker) -> list[Excerpt]:
        more: list[Excerpt] = []
        while picker.is_long and len(more) < _MORE_OF_LONG_ITEM and self._room > _SHORT_SNIPPET_BYTES:
            snippet = picker.further(SnippetLimit(_MORE_CHARS, self._room - _FIELD_NAME_BYTES), SHARE_WORTH_MORE)
            if not snippet:
                break
            more.append(self._spend_on(snippet))
        return more

    def _spend_on(self, snippet: Snippet) -> Excerpt:
        """Takes the snippet's bytes from the room, and returns it as a result shows it."""
        section = snippet.section and snippet.section[:_LONGEST_SECTION]
        self._room -= _FIELD_NAME_BYTES + len(to_json(f"{snippet.text}{section or ''}"))
        return Excerpt(snippet=snippet.text, section=section, line=snippet.line, page=snippet.page)


def _hit_without_snippet(sources: Sources, result: SearchResult) -> Hit:
    item = result.item
    return Hit(
        id=item.id,
        title=item.title[:LONGEST_TITLE],
        kind=item.kind,
        date=item.date,
        undated=item.details.is_undated or None,
        url=url_of(sources[item.source], item),
        snippet="",
        sender=item.details.sender[:LONGEST_TITLE] if item.message_id else None,
        missing=list(result.missing) or None,
    )


def _size_of(hit: Hit) -> int:
    texts = f"{hit.id}{hit.title}{hit.kind}{hit.date}{hit.url}{hit.sender or ''}{hit.missing or ''}"
    return _FIELD_NAME_BYTES + len(texts.encode(errors="replace"))
