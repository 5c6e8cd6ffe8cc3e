"""Search results."""

from typing import Any

from pkb.index.catalog import Stored
from pkb.index.index import Index
from pkb.index.query import parse_query
from pkb.model import Hit, Hits, Item
from pkb.reading.cursors import cursor_at, position_of
from pkb.reading.naming import url_of

_LONGEST_TITLE = 200


def search(index: Index, query: str, limit: int, cursor: str | None) -> Hits:
    parsed, start = parse_query(query, index.config.limits.query_chars), position_of(cursor, query)
    state = index.state()
    found, more = index.search(parsed, lambda search: search.page(start, limit))
    hits = [
        Hit(**_fields(item), url=url_of(index.sources[item.source], item), **passage._asdict())
        for item, passage in found
    ]
    return Hits(results=hits, next_cursor=cursor_at(start + limit, query) if more else None, **state)


def matches(index: Index, query: str) -> list[Item]:
    parsed = parse_query(query, index.config.limits.query_chars)
    return index.search(parsed, lambda search: [as_item(item) for item in search.items()])


def as_item(item: Stored) -> Item:
    return Item(**_fields(item))


def _fields(item: Stored) -> dict[str, Any]:
    return {"id": item.id, "title": item.title[:_LONGEST_TITLE], "kind": item.kind, "date": item.date}
