"""What `history` shows of the change log: nothing about a file that the guards hide."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import islice, repeat

from pkb.changes.diffs import show_steps
from pkb.cursors import cursor_at, cursor_at_all, position_of, positions_of
from pkb.errors import Forbidden, NotFound
from pkb.model import Change, History
from pkb.sources.base import NoteStore
from pkb.state.history import ChangeLog, LogEntry, Trace

_CHANGES_A_PAGE = 20
_ANY_NUMBER = 10**12 - 1
_IDS_A_CHANGE = 20
_IDS_OF_ONE_CHANGE = 1_000


class Past:
    """For one request."""

    def __init__(self, store: NoteStore, log: ChangeLog, id_of: Callable[[str], str]) -> None:
        self._store = store
        self._log = log
        self._id_of = id_of

    def changes(self, path: str | None, start: int) -> Iterator[tuple[LogEntry, Change]]:
        """From that number back."""
        entries: Iterable[LogEntry | None] = self._log.newest_first(start)
        if path:
            numbers = {trace.change for trace in self._log.past_of(path) if self._is_visible(trace)}
            entries = (self._log.get(number) for number in sorted(numbers, reverse=True) if number <= start)
        for entry in filter(None, entries):
            change = self._summary(entry, _IDS_A_CHANGE)
            if change.ids:
                yield entry, change

    def diff(self, number: int, path: str | None, cursor: str | None, page_chars: int) -> History:
        entry = self._entry(number)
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

    def undoable(self, number: int) -> LogEntry:
        entry = self._entry(number)
        if not all(map(self._is_visible, self._log.traces(entry.number))):
            raise Forbidden(
                f"Change {self._log.name(number)} cannot be undone: it touched a file that matches `exclude`."
            )
        return entry

    def _entry(self, number: int) -> LogEntry:
        entry = self._log.get(number)
        if entry is None or not any(map(self._is_visible, self._log.traces(entry.number))):
            raise no_such_change(self._log.name(number))
        return entry

    def _summary(self, entry: LogEntry, most: int) -> Change:
        traces = filter(self._is_visible, self._log.traces(entry.number))
        ids = {path: self._id_of(path) for trace in traces for path in (trace.path, trace.origin) if path}
        return Change(
            change=self._log.name(entry.number),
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


def list_changes(pasts: Sequence[Past], path: str | None, cursor: str | None) -> History:
    """A cursor holds the number of a change for each source, so newer changes do not shift it."""
    about = "history", path, len(pasts)
    starts = positions_of(cursor, *about) or [_ANY_NUMBER] * len(pasts)
    of_each = [zip(past.changes(path, starts[place]), repeat(place)) for place, past in enumerate(pasts)]
    newest_first = heapq.merge(*of_each, key=lambda row: row[0][0].time, reverse=True)
    page = []
    for (entry, change), place in islice(newest_first, _CHANGES_A_PAGE):
        page.append(change)
        starts[place] = entry.number - 1
    return History(changes=page, next_cursor=cursor_at_all(starts, *about) if any(newest_first) else None)


def no_such_change(change: str) -> NotFound:
    return NotFound(
        f"There is no change {change[:80]!r}; it may have been purged, or be older than `history_days`. "
        "`history` lists the changes."
    )


@lru_cache(maxsize=1)
def _diff_of(log: ChangeLog, number: int, time: float, positions: tuple[int, ...], encoding: str | None) -> str:
    """Kept for its next page. `time` tells it from a change that got the same number after a restore."""
    steps = log.steps(number)
    return show_steps((steps[position] for position in positions), encoding)
