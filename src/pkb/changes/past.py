"""What `history` shows of the change log: nothing about a file that the guards hide."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import islice

from pkb.changes.diffs import show_steps
from pkb.cursors import cursor_at, position_of
from pkb.errors import Forbidden, NotFound
from pkb.model import Change, History
from pkb.sources.base import NoteStore
from pkb.state.history import ChangeLog, LogEntry, Trace

_CHANGES_A_PAGE = 20
_IDS_A_CHANGE = 20
_IDS_OF_ONE_CHANGE = 1_000


class Past:
    """For one request."""

    def __init__(self, store: NoteStore, log: ChangeLog, id_of: Callable[[str], str]) -> None:
        self._store = store
        self._log = log
        self._id_of = id_of

    def changes(self, path: str | None, cursor: str | None) -> History:
        """The position in a cursor is the number of a change, so newer changes do not shift it."""
        about = "history", path
        start = position_of(cursor, *about) if cursor else None
        entries: Iterable[LogEntry | None] = self._log.newest_first(start)
        if path:
            numbers = {trace.change for trace in self._log.past_of(path) if self._is_visible(trace)}
            entries = (self._log.get(n) for n in sorted(numbers, reverse=True) if start is None or n <= start)
        shown = (self._summary(entry, _IDS_A_CHANGE) for entry in entries if entry)
        page = list(islice((change for change in shown if change.ids), _CHANGES_A_PAGE + 1))
        next_cursor = None
        if len(page) > _CHANGES_A_PAGE:
            following = page.pop()
            next_cursor = cursor_at(int(following.change), *about)
        return History(changes=page, next_cursor=next_cursor)

    def diff(self, change: str, path: str | None, cursor: str | None, page_chars: int) -> History:
        entry = self._entry(change)
        traces = self._log.past_of(path) if path else self._log.traces(entry.number)
        shown = (trace for trace in traces if trace.change == entry.number and self._is_visible(trace))
        positions = tuple(trace.position for trace in shown)
        text = _diff_of(self._log, entry.number, entry.time, positions, self._store.settings.encoding)
        about = "diff", entry.number, positions
        start = position_of(cursor, *about)
        end = start + page_chars
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or end
        return History(
            changes=[self._summary(entry, _IDS_A_CHANGE if cursor else _IDS_OF_ONE_CHANGE)],
            diff=text[start:end],
            next_cursor=cursor_at(end, *about) if end < len(text) else None,
        )

    def undoable(self, change: str) -> LogEntry:
        entry = self._entry(change)
        if not all(map(self._is_visible, self._log.traces(entry.number))):
            raise Forbidden(f"Change {change} cannot be undone: it touched a file that matches `exclude`.")
        return entry

    def _entry(self, change: str) -> LogEntry:
        entry = self._log.get(int(change)) if _is_number(change.strip()) else None
        if entry is None or not any(map(self._is_visible, self._log.traces(entry.number))):
            raise NotFound(
                f"There is no change {change[:40]!r}; it may have been purged, or be older than `history_days`. "
                "`history` lists the changes."
            )
        return entry

    def _summary(self, entry: LogEntry, most: int) -> Change:
        traces = filter(self._is_visible, self._log.traces(entry.number))
        ids = {path: self._id_of(path) for trace in traces for path in (trace.path, trace.origin) if path}
        return Change(
            change=str(entry.number),
            time=datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds"),
            operation=entry.operation,
            ids=list(ids.values())[:most],
            more_ids=max(0, len(ids) - most) or None,
            by=entry.principal or None,
            status="undone" if entry.undone else None if entry.status == "applied" else entry.status,
            conflicts=[ids[path] for path in entry.conflicts if path in ids] or None,
        )

    def _is_visible(self, trace: Trace) -> bool:
        excludes = self._store.guards.excludes
        return not (excludes(trace.path) or excludes(trace.origin or trace.path) or trace in self._hidden_later)

    @cached_property
    def _hidden_later(self) -> set[Trace]:
        """A note that was moved to where it is now excluded takes its past with it."""
        traces = self._log.path_changes() if self._store.guards.exclusions else []
        hidden = {trace.path for trace in traces if trace.origin and self._store.guards.excludes(trace.path)}
        return {trace for path in hidden for trace in self._log.past_of(path)}


@lru_cache(maxsize=1)
def _diff_of(log: ChangeLog, number: int, time: float, positions: tuple[int, ...], encoding: str | None) -> str:
    """Kept for its next page. `time` tells it from a change that got the same number after a restore."""
    steps = log.steps(number)
    return show_steps((steps[position] for position in positions), encoding)


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 18
