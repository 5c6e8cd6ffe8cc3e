"""Search results."""

from typing import Any

from pkb.cursors import cursor_at, position_of
from pkb.index.catalog.catalog import Stored
from pkb.index.index import Index
from pkb.index.search.query import ParsedQuery, parse_query
from pkb.index.search.snippets import Passage, shortened
from pkb.model import Hit, Hits, Item
from pkb.reading.evidence import evidence
from pkb.reading.naming import resolve, url_of

_LONGEST_TITLE = 200
_LONGEST_SECTION = 1000
_HIT_BYTES = 420
"""Of its texts together, so that ten hits stay under 6 KB."""
_LEAST_SNIPPET_BYTES = 110


def search(index: Index, query: str, limit: int, cursor: str | None) -> Hits:
    parsed, start = _parsed(index, query), position_of(cursor, query)
    state = index.state()
    found, more, notice = index.search(parsed, lambda search: search.page(start, limit))
    state["notice"] = " ".join(filter(None, [state["notice"], notice])) or None
    catalog = index.catalog
    hits = [_hit(index, item, evidence(catalog, parsed, item, passage)) for item, passage in found]
    return Hits(results=hits, next_cursor=cursor_at(start + limit, query) if more else None, **state)


def matches(index: Index, query: str) -> list[Item]:
    parsed = _parsed(index, query)
    return index.search(parsed, lambda search: [as_item(item) for item in search.items()])


def as_item(item: Stored) -> Item:
    return Item(**_fields(item))


def _hit(index: Index, item: Stored, passage: Passage) -> Hit:
    sender = item.details["sender"][:_LONGEST_TITLE] if item.message_id else None
    hit = Hit(**_fields(item), url=url_of(index.sources[item.source], item), sender=sender, **passage._asdict())
    hit.section = hit.section and hit.section[:_LONGEST_SECTION]
    room = _HIT_BYTES - len(f"{hit.id}{hit.title}{hit.url}{hit.section or ''}{sender or ''}")
    hit.snippet = shortened(hit.snippet, max(room, _LEAST_SNIPPET_BYTES))
    return hit


def _parsed(index: Index, query: str) -> ParsedQuery:
    """`related:` takes any name that `fetch` does."""
    parsed = parse_query(query, index.config.limits.query_chars)
    parsed.conditions = [
        one._replace(value=resolve(index, None, one.value).id) if one.name == "related" else one
        for one in parsed.conditions
    ]
    return parsed


def _fields(item: Stored) -> dict[str, Any]:
    return {"id": item.id, "title": item.title[:_LONGEST_TITLE], "kind": item.kind, "date": item.date}
