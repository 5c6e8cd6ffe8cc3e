"""A page of hits, with its bytes spent where they help: on the first hits, and on long items."""

from collections.abc import Sequence

from pkb.index.catalog import StoredItem
from pkb.index.search.coverage import Coverage
from pkb.index.search.quoting import Quoting
from pkb.index.search.search import Search
from pkb.index.search.snippets import Snippet, shortened
from pkb.index.snapshot import Snapshot
from pkb.model import Excerpt, Hit
from pkb.reading.naming import url_of

LONGEST_TITLE = 200
_LONGEST_SECTION = 1000
_PAGE_BYTES = 7500
"""Of up to ten hits, which leaves room for a notice in 8 KB."""
_HIT_BYTES = 480
"""What each hit can count on."""
_LEAST_SNIPPET_BYTES = 110
_KEY_BYTES = 130
"""What JSON spends on the names of a hit's fields, and on its numbers."""
_WHOLE_CHARS = 800
"""Whole sentences fill about 700 of them."""
_SHORT_CHARS = 220
_FIRST_HITS = 3
_MORE_OF_LONG_ITEM = 2
_MORE_OF_ONLY_ITEM = 7
_SHARE_WORTH_MORE = 0.4


def hits_of(
    snapshot: Snapshot, found: Search, page: Sequence[tuple[StoredItem, Coverage]], start: int, is_only: bool
) -> list[Hit]:
    """`start` is the rank of the first one."""
    hits, quotings = [], []
    spare = _PAGE_BYTES - _HIT_BYTES * min(len(page), 10)
    for rank, (item, coverage) in enumerate(page, start):
        quoting = found.quoting(item)
        is_first = rank < _FIRST_HITS
        snippet = quoting.first(_WHOLE_CHARS if is_first else _SHORT_CHARS, with_lead=is_first)
        hits.append(hit := _hit(snapshot, item, coverage, snippet))
        room = max(_HIT_BYTES + (spare if is_first else 0) - _size_besides_snippet(hit), _LEAST_SNIPPET_BYTES)
        hit.snippet = shortened(hit.snippet, room)
        spare -= _size_besides_snippet(hit) + len(hit.snippet.encode()) - _HIT_BYTES
        quotings += [quoting] if is_first else []
    for hit, quoting in zip(hits, quotings, strict=False):
        if is_only or quoting.is_long:
            hit.more = _more(quoting, spare, is_only) or None
            spare -= sum(len(one.snippet.encode()) + len(one.section or "") + 50 for one in hit.more or ())
    return hits


def _more(quoting: Quoting, room: int, is_only: bool) -> list[Excerpt]:
    most, size, share = (
        (_MORE_OF_ONLY_ITEM, _WHOLE_CHARS, 0) if is_only else (_MORE_OF_LONG_ITEM, 300, _SHARE_WORTH_MORE)
    )
    more: list[Excerpt] = []
    while len(more) < most and (snippet := quoting.further(size, share)):
        room -= len(snippet.text.encode()) + len(snippet.section or "") + 50
        if room < 0:
            break
        more.append(Excerpt(snippet=snippet.text, section=snippet.section, line=snippet.line, page=snippet.page))
    return more


def _hit(snapshot: Snapshot, item: StoredItem, coverage: Coverage, snippet: Snippet) -> Hit:
    return Hit(
        id=item.id,
        title=item.title[:LONGEST_TITLE],
        kind=item.kind,
        date=item.date,
        url=url_of(snapshot.sources[item.source], item),
        snippet=snippet.text,
        sender=item.details.sender[:LONGEST_TITLE] if item.message_id else None,
        section=snippet.section and snippet.section[:_LONGEST_SECTION],
        line=snippet.line,
        page=snippet.page,
        missing=list(coverage.missing) or None,
    )


def _size_besides_snippet(hit: Hit) -> int:
    return _KEY_BYTES + len(f"{hit.id}{hit.title}{hit.date}{hit.url}{hit.sender}{hit.section}{hit.missing}".encode())
