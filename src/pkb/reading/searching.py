"""The operations `search` and `matches`."""

from itertools import islice

from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, explained
from pkb.index.catalog import StoredItem
from pkb.index.index import Index
from pkb.index.search.query import ParsedQuery, parse_query
from pkb.index.search.search import SearchResult
from pkb.index.snapshot import Snapshot
from pkb.model import Hits, Item, Match
from pkb.reading.dated_entries import date_filter_notice
from pkb.reading.hits import LONGEST_TITLE, USUAL_HITS, HitPage
from pkb.reading.naming import resolve
from pkb.reading.vault_notices import listed_templates_notice

_LEAST_HITS = 3


def search(index: Index, query: str, limit: int, cursor: str | None) -> Hits:
    limit, start = checked_limit(limit), position_of(cursor, query)
    with index.snapshot(with_text=True) as snapshot:
        search = snapshot.search(parse_and_resolve(snapshot, query, may_be_prose=True))
        items = list(islice(search.items(), start, start + limit + 1))
        found = search.results_for(items[:limit])
        if not start and limit <= USUAL_HITS:
            found = _without_weak_tail(found)
        page = HitPage(snapshot.sources, search, found)
        of_dates = None if start else date_filter_notice(snapshot, search.query, found)
        notices = [search.ranking.notice, of_dates, listed_templates_notice(snapshot, search.query, found)]
        return Hits(
            results=page.hits(is_first_page=not start, is_only_item=len(items) == 1),
            next_cursor=cursor_at(start + len(found), query) if len(items) > len(found) else None,
            **snapshot.completeness.caveats(snapshot.completeness.ocr_notice, *notices),
        )


def matches(index: Index, query: str) -> list[Match]:
    """Returns every item that meets the query as it is written, including those that a vault excludes.

    A list has no notice to say what was left out, and a script that changes every match must miss none.
    """
    with index.snapshot(with_text=True) as snapshot:
        found = snapshot.search(parse_and_resolve(snapshot, query), is_exact=True)
        return [_as_match(item) for item in found.items()]


def as_item(item: StoredItem) -> Item:
    undated = item.details.is_undated or None
    return Item(id=item.id, title=item.title[:LONGEST_TITLE], kind=item.kind, date=item.date, undated=undated)


def checked_limit(limit: int) -> int:
    """Refuses a limit below 1, and caps it, since a program may say `sys.maxsize` for "all"."""
    if limit < 1:
        raise InvalidInput(f"`limit` is {limit}, and must be at least 1.")
    return min(limit, 2**30)


def _as_match(item: StoredItem) -> Match:
    properties = dict(item.details.properties) if item.kind == "note" else None
    return Match(**dict(as_item(item)), sender=item.details.sender or None, properties=properties)


def _without_weak_tail(found: list[SearchResult]) -> list[SearchResult]:
    """Leaves the weak results at the end of the first page to the next. Mail from a good result's thread stays."""
    threads = {one.item.thread for one in found if one.item.thread and not one.is_weak}
    good = [rank for rank, one in enumerate(found, 1) if not one.is_weak or one.item.thread in threads]
    return found[: max([_LEAST_HITS, *good])]


def parse_and_resolve(snapshot: Snapshot, query: str, *, may_be_prose: bool = False) -> ParsedQuery:
    """Parses a query, and turns the value of each `related:` into an id. That takes any name that `fetch` does."""
    parsed = parse_query(query, snapshot.config.limits.query_chars, may_be_prose=may_be_prose)
    conditions = [
        one._replace(value=_related_id(snapshot, one.value, parsed)) if one.name == "related" else one
        for one in parsed.conditions
    ]
    return parsed._replace(conditions=conditions)


def _related_id(snapshot: Snapshot, name: str, query: ParsedQuery) -> str:
    hint = ' Put a name that has spaces in quotes, as in related:"Roof plan".' if query.words else ""
    with explained(after=hint):
        return resolve(snapshot, None, name).id
