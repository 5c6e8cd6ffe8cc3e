"""Search results."""

from itertools import islice

from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput
from pkb.index.catalog import StoredItem
from pkb.index.index import Index
from pkb.index.search.query import ParsedQuery, parse_query
from pkb.index.search.snippets import Snippet, shortened
from pkb.index.snapshot import Snapshot
from pkb.model import Hit, Hits, Item
from pkb.reading.naming import resolve, url_of

_LONGEST_TITLE = 200
_LONGEST_SECTION = 1000
_HIT_BYTES = 420
"""Of its texts together, so that ten hits stay under 6 KB."""
_LEAST_SNIPPET_BYTES = 110


def search(index: Index, query: str, limit: int, cursor: str | None) -> Hits:
    limit, start = bounded(limit), position_of(cursor, query)
    with index.snapshot(with_text=True) as snapshot:
        found = snapshot.search(_parsed(snapshot, query))
        items = list(islice(found.items(), start, start + limit + 1))
        return Hits(
            results=[_hit(snapshot, item, found.snippet(item)) for item in items[:limit]],
            next_cursor=cursor_at(start + limit, query) if len(items) > limit else None,
            **snapshot.completeness.caveats(snapshot.completeness.unsearched, found.ranking.notice),
        )


def matches(index: Index, query: str) -> list[Item]:
    """A list has no notice, and a script that changes every match must miss none. So no file is excluded."""
    with index.snapshot(with_text=True) as snapshot:
        found = snapshot.search(_parsed(snapshot, query), with_excluded=True)
        return [as_item(item) for item in found.items()]


def as_item(item: StoredItem) -> Item:
    return Item(id=item.id, title=item.title[:_LONGEST_TITLE], kind=item.kind, date=item.date)


def bounded(limit: int) -> int:
    """A program may say sys.maxsize for "all"."""
    if limit < 1:
        raise InvalidInput(f"`limit` is {limit}, and must be at least 1.")
    return min(limit, 2**30)


def _hit(snapshot: Snapshot, item: StoredItem, snippet: Snippet) -> Hit:
    title = item.title[:_LONGEST_TITLE]
    url = url_of(snapshot.sources[item.source], item)
    sender = item.details.sender[:_LONGEST_TITLE] if item.message_id else None
    section = snippet.section and snippet.section[:_LONGEST_SECTION]
    room = _HIT_BYTES - len(f"{item.id}{title}{url}{section or ''}{sender or ''}")
    return Hit(
        id=item.id,
        title=title,
        kind=item.kind,
        date=item.date,
        url=url,
        snippet=shortened(snippet.text, max(room, _LEAST_SNIPPET_BYTES)),
        sender=sender,
        section=section,
        line=snippet.line,
        page=snippet.page,
    )


def _parsed(snapshot: Snapshot, query: str) -> ParsedQuery:
    """`related:` takes any name that `fetch` does."""
    parsed = parse_query(query, snapshot.config.limits.query_chars)
    parsed.conditions = [
        one._replace(value=resolve(snapshot, None, one.value).id) if one.name == "related" else one
        for one in parsed.conditions
    ]
    return parsed
