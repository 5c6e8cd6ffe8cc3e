"""The operations `sql` and `grep`, which give exact answers. A worker computes them, in `pkb.questions`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pkb.errors import InvalidInput, explained
from pkb.index.catalog.statement_check import ColumnsRead
from pkb.index.catalog.statements import ViewSettings
from pkb.index.errors import TooSlow
from pkb.index.index import Index
from pkb.index.search.mail_filters import ME_IS_UNKNOWN_MESSAGE
from pkb.index.search.query import parse_query
from pkb.index.snapshot import Snapshot
from pkb.index.text.analysis import words_of
from pkb.model import MatchingLine, MatchingLines, Table
from pkb.notices import join_notices
from pkb.questions.grep import GrepRequest, PageStart, grep_page
from pkb.questions.sql import SqlPage, sql_page
from pkb.reading.links import citation_rows
from pkb.reading.paging import Paging
from pkb.reading.vault_notices import task_notices, template_folders, templates_notice

_SHARE_OF_TIME_LIMIT = 0.6
"""A page of `grep` ends after this share of the time that would have its worker stopped."""
_VIEWS_OF_NOTES = ("properties", "tags", "links", "tasks")
_FOR_SLOW_STATEMENT = " See that each recursion ends and each join has a condition, or add a LIMIT or `within`."
_FOR_SLOW_PATTERN = " The pattern backtracks too much. Avoid a repetition inside another, as in (a+)+."
_OUT_OF_TIME = "The time for one page ran out before all items had been searched. Go on with `next_cursor`."


class _Within(NamedTuple):
    """The numbers of the items that `within` narrows to, or None for all, and what to say about that."""

    numbers: list[int] | None = None
    notice: str | None = None


def sql(index: Index, statement: str, within: str | None, cursor: str | None, page_chars: int | None) -> Table:
    with index.snapshot(with_text=bool(within)) as snapshot:
        paging = Paging(snapshot, cursor, statement, within or None)
        [start] = paging.place or [0]
        narrowed = _within(snapshot, within)
        statuses = {name: snapshot.task_statuses(name) for name in snapshot.sources.names}
        # Links by URL are resolved only for a statement that may read them.
        cited = citation_rows(snapshot) if "links" in statement.lower() else []
        settings = ViewSettings(snapshot.sources.names, snapshot.my_addresses(), statuses, narrowed.numbers, cited)
        most_chars = page_chars or snapshot.config.limits.page_chars
        with explained(after=_FOR_SLOW_STATEMENT, only=TooSlow):
            answer = snapshot.run_in_worker(sql_page, statement, settings, start, most_chars)
        columns, page, total, checked = answer
        notices = [
            *_view_notices(snapshot, settings, checked.reads),
            *task_notices(snapshot, statement, checked.reads, settings.within),
            None if start else _counted_templates_notice(snapshot, statement, within, settings, answer, most_chars),
        ]
        return Table(
            columns=columns,
            rows=page.rows,
            total=total,
            next_cursor=paging.cursor_at(start + len(page.rows)) if page.has_more else None,
            **snapshot.completeness.caveats(narrowed.notice, paging.notice, checked.notice, *notices),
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
        start = PageStart(*paging.place)
        narrowed = _within(snapshot, within)
        limits = snapshot.config.limits
        request = GrepRequest(pattern, is_regex, ignore_case, narrowed.numbers)
        seconds = _SHARE_OF_TIME_LIMIT * limits.question_seconds
        with explained(after=_FOR_SLOW_PATTERN, only=TooSlow):
            found = snapshot.run_in_worker(grep_page, request, start, page_chars or limits.page_chars, seconds)
        notices = [narrowed.notice, paging.notice, *_text_notices(snapshot, narrowed.numbers)]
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
    return _Within(numbers, join_notices(*notices))


def _view_notices(snapshot: Snapshot, settings: ViewSettings, reads: ColumnsRead) -> Iterator[str]:
    """Says what the views and columns that a statement `reads` may lack."""
    if ("messages", "mine") in reads and not settings.my_addresses and snapshot.items.has_mail():
        yield ME_IS_UNKNOWN_MESSAGE
    if any(view in ("messages", "recipients") for view, _ in reads):
        yield from _container_notices(snapshot)
    is_about_notes = any(view in _VIEWS_OF_NOTES for view, _ in reads)
    if is_about_notes and (count := _count_within(snapshot.texts.notes_with_problems(), settings.within)):
        yield f"Notes that could not be read in full, and may lack rows: {count:,}. `problem` in `items` says why."


def _counted_templates_notice(
    snapshot: Snapshot, statement: str, within: str | None, settings: ViewSettings, answer: SqlPage, most_chars: int
) -> str | None:
    """Returns a notice if the first page would differ without the vaults' templates. A second run finds that out."""
    if not any(view in ("items", *_VIEWS_OF_NOTES) for view, _ in answer.checked.reads):
        return None
    folders = template_folders(snapshot, f"{statement} {within or ''}", settings.within)
    if not folders:
        return None
    without = settings._replace(left_out=[number for folder in folders for number in folder.numbers])
    with suppress(TooSlow, InvalidInput):  # The answer stands, even if it cannot be compared.
        other = snapshot.run_in_worker(sql_page, statement, without, 0, most_chars)
        if (other.page.rows, other.total) == (answer.page.rows, answer.total):
            return None
    return templates_notice(folders, "within")


def _text_notices(snapshot: Snapshot, within: Sequence[int] | None) -> Iterator[str | None]:
    """Says which texts `grep` could not search, or only in part."""
    yield snapshot.completeness.ocr_notice
    yield from _container_notices(snapshot)
    if count := _count_within(snapshot.texts.incomplete(), within):
        yield f"Items that could not be read in full, and may hold further lines: {count:,}. `status` lists them."


def _container_notices(snapshot: Snapshot) -> Iterator[str]:
    if count := snapshot.files.count_failed_containers():
        yield f"Mailboxes or exports of which something was left out: {count:,}. `status` lists them."


def _count_within(numbers: set[int], within: Sequence[int] | None) -> int:
    return len(numbers if within is None else numbers.intersection(within))
