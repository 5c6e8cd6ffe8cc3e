"""Exact answers: the rows of a statement, and the lines that match a pattern."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.changes.notices import joined
from pkb.errors import InvalidInput, explained
from pkb.index.catalog.statement_check import Reads
from pkb.index.catalog.statements import ViewSettings
from pkb.index.errors import TooSlow
from pkb.index.index import Index
from pkb.index.search.mail_filters import WHO_IS_ME
from pkb.index.search.query import parse_query
from pkb.index.snapshot import Snapshot
from pkb.index.text.analysis import words_of
from pkb.model import MatchingLine, MatchingLines, Table
from pkb.questions import grep as grepping
from pkb.questions import sql as statements
from pkb.reading.links import citation_rows
from pkb.reading.paging import Paging

_SHARE_OF_TIME_LIMIT = 0.6
_VIEWS_OF_NOTES = ("properties", "tags", "links", "tasks")
_FOR_SLOW_STATEMENT = " See that each recursion ends and each join has a condition, or add a LIMIT or `within`."
_FOR_SLOW_PATTERN = " The pattern backtracks too much. Avoid a repetition inside another, as in (a+)+."
_OUT_OF_TIME = "The time for one page ran out before all items had been searched. Go on with `next_cursor`."


class _Within(NamedTuple):
    numbers: list[int] | None = None
    notice: str | None = None


def sql(index: Index, statement: str, within: str | None, cursor: str | None, page_chars: int | None) -> Table:
    with index.snapshot(with_text=bool(within)) as snapshot:
        paging = Paging(snapshot, cursor, statement, within or None)
        [start] = paging.place or [0]
        narrowed = _within(snapshot, within)
        statuses = {name: snapshot.task_statuses(name) for name in snapshot.sources.names}
        cited = citation_rows(snapshot) if "links" in statement.lower() else []
        settings = ViewSettings(snapshot.sources.names, snapshot.my_addresses(), statuses, narrowed.numbers, cited)
        most_chars = page_chars or snapshot.config.limits.page_chars
        with explained(after=_FOR_SLOW_STATEMENT, only=TooSlow):
            columns, page, total, checked = snapshot.ask(statements.answer, statement, settings, start, most_chars)
        gaps = _gaps_in_views(snapshot, settings, checked.reads)
        return Table(
            columns=columns,
            rows=page.rows,
            total=total,
            next_cursor=paging.cursor_at(start + len(page.rows)) if page.has_more else None,
            **snapshot.completeness.caveats(narrowed.notice, paging.notice, checked.notice, *gaps),
        )


def grep(
    index: Index,
    pattern: str,
    is_regex: bool,
    ignore_case: bool,
    within: str | None,
    cursor: str | None,
    page_chars: int | None,
) -> MatchingLines:
    with index.snapshot(with_text=bool(within)) as snapshot:
        paging = Paging(snapshot, cursor, pattern, is_regex, ignore_case, within or None)
        start = grepping.Place(*paging.place)
        narrowed = _within(snapshot, within)
        limits = snapshot.config.limits
        wanted = grepping.Wanted(pattern, is_regex, ignore_case, narrowed.numbers)
        seconds = _SHARE_OF_TIME_LIMIT * limits.question_seconds
        with explained(after=_FOR_SLOW_PATTERN, only=TooSlow):
            found = snapshot.ask(grepping.answer, wanted, start, page_chars or limits.page_chars, seconds)
        notices = [narrowed.notice, paging.notice, *_gaps_in_texts(snapshot, narrowed.numbers)]
        return MatchingLines(
            matches=[MatchingLine(**line._asdict()) for line in found.lines],
            next_cursor=paging.cursor_at(*found.next) if found.next else None,
            **snapshot.completeness.caveats(*notices, _OUT_OF_TIME if found.is_out_of_time else None),
        )


def _within(snapshot: Snapshot, written: str | None) -> _Within:
    if not (written and written.strip()):
        return _Within()
    query = parse_query(written, snapshot.config.limits.query_chars, needs_words=True)
    if any(one.name == "related" for one in query.conditions):
        raise InvalidInput("`within` is exact, and related: is not. Use it in `search`.")
    numbers = snapshot.numbers_within(query)
    notices = [query.notice]
    if wordless := [word for word in query.words if not words_of(word)]:
        notices.append(f"{' '.join(wordless)[:100]} has no word, so it does not narrow `within`. `grep` finds it.")
    if query.sort:
        notices.append("sort: does nothing in `within`.")
    if not numbers:
        notices.append("No item meets `within`, which needs all of its filters and words.")
    return _Within(numbers, joined(*notices))


def _gaps_in_views(snapshot: Snapshot, settings: ViewSettings, reads: Reads) -> Iterator[str]:
    if ("messages", "mine") in reads and not settings.my_addresses and snapshot.items.has_mail():
        yield WHO_IS_ME
    if any(view in ("messages", "recipients") for view, _ in reads):
        yield from _gaps_in_containers(snapshot)
    is_about_notes = any(view in _VIEWS_OF_NOTES for view, _ in reads)
    if is_about_notes and (count := _count_within(snapshot.texts.notes_with_problems(), settings.within)):
        yield f"Notes that could not be read in full, and may lack rows: {count:,}. `problem` in `items` says why."


def _gaps_in_texts(snapshot: Snapshot, within: Sequence[int] | None) -> Iterator[str | None]:
    yield snapshot.completeness.unsearched
    yield from _gaps_in_containers(snapshot)
    if count := _count_within(snapshot.texts.incomplete(), within):
        yield f"Items that could not be read in full, and may hold further lines: {count:,}. `status` lists them."


def _gaps_in_containers(snapshot: Snapshot) -> Iterator[str]:
    if count := snapshot.files.count_failed_containers():
        yield f"Mailboxes or exports of which something was left out: {count:,}. `status` lists them."


def _count_within(numbers: set[int], within: Sequence[int] | None) -> int:
    return len(numbers if within is None else numbers.intersection(within))
