"""Presents the change log for `history`, leaving out everything about files that the guards hide."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from pkb.changes.diffs import unified_diff
from pkb.changes.draft import version_of
from pkb.cursors import cursor_at, cursor_at_positions, position_of, positions_of
from pkb.errors import Forbidden, NotFound
from pkb.formats.vault_files import is_vault_text
from pkb.model import Change, ChangeDetails, Effect, History
from pkb.sources.base import NoteStore
from pkb.state.change_log import ChangeLog, LogEntry, Step, StepHeader

_CHANGES_PER_PAGE = 20
_HIGHEST_NUMBER = 10**12 - 1
_IDS_PER_LISTED_CHANGE = 20


class _ListedChange(NamedTuple):
    view_index: int
    entry: LogEntry
    change: Change


class HistoryView:
    """The visible part of one store's change log. It caches what is hidden, so make a new one for each request."""

    def __init__(self, store: NoteStore, log: ChangeLog, id_of: Callable[[str], str]) -> None:
        self._store = store
        self.log = log
        self.id_of = id_of

    def changes(self, path: str | None, start: int, outside: bool) -> Iterator[tuple[LogEntry, Change]]:
        """Yields the changes of the store, or of one file, from the number `start` back to the oldest."""
        entries: Iterable[LogEntry | None]
        if path:
            headers = self._visible_history(path, outside)
            numbers = {header.change for header in headers}
            entries = (self.log.get(number) for number in sorted(numbers, reverse=True) if number <= start)
        else:
            headers = []
            entries = self.log.newest_first(start, with_outside=outside)
        for entry in filter(None, entries):
            change = self._summary(entry, _IDS_PER_LISTED_CHANGE, headers)
            if change.ids:
                yield entry, change

    def steps_of(self, path: str) -> Iterator[tuple[LogEntry, Step]]:
        """Yields the steps that touched the file, the newest first."""
        for header in reversed(self._visible_history(path, outside=True)):
            if (entry := self.log.get(header.change)) and (step := self.log.step(header)):
                yield entry, step

    def diff(self, number: int, path: str | None, cursor: str | None, page_chars: int) -> History:
        """Returns one page of the diff of a change, or of its part that concerns `path`."""
        entry = self._entry(number)
        headers = self.log.file_history(path) if path else self.log.headers(entry.number)
        shown = (header for header in headers if header.change == entry.number and self._is_visible(header))
        positions = tuple(header.position for header in shown)
        text = _diff_of(self.log, entry.number, entry.grown or entry.time, positions, self._store.settings.encoding)
        about = "diff", entry.number, positions, len(text)
        start = position_of(cursor, *about)
        end = start + page_chars
        if end < len(text):
            last_line_end = text.rfind("\n", start, end)
            if last_line_end >= 0:
                end = last_line_end + 1
        most_ids = _IDS_PER_LISTED_CHANGE if cursor else None
        return History(
            changes=[self._summary(entry, most_ids, headers if path else [])],
            diff=text[start:end],
            next_cursor=cursor_at(end, *about) if end < len(text) else None,
        )

    def details(self, number: int, *, is_writable: bool) -> ChangeDetails:
        entry = self._entry(number)
        return ChangeDetails(
            effects=_effects_of(filter(self._is_visible, self.log.headers(number)), self.id_of),
            operation=entry.operation,
            undoes=[self.log.name(undone) for undone in entry.undoes],
            undoes_in_part=[self.log.name(int(undone)) for undone in entry.left_alone],
            is_writable=is_writable,
        )

    def undoable(self, number: int) -> LogEntry:
        """Returns the entry of a change for an undo. Refuses one that touched a hidden file."""
        entry = self._entry(number)
        if not all(map(self._is_visible, self.log.headers(entry.number))):
            raise Forbidden(
                f"Change {self.log.name(number)} cannot be undone: it touched a file that matches `exclude`."
            )
        return entry

    def _entry(self, number: int) -> LogEntry:
        entry = self.log.get(number)
        if entry is None or not any(map(self._is_visible, self.log.headers(entry.number))):
            raise no_such_change(self.log.name(number))
        return entry

    def _summary(self, entry: LogEntry, most: int | None, asked: Sequence[StepHeader]) -> Change:
        """Describes a change with `most` ids, or all. `asked` is the history of the file that the caller named."""
        headers = list(filter(self._is_visible, self.log.headers(entry.number)))
        step = self._single_write([header for header in asked or headers if header.change == entry.number])
        ids = {path: self.id_of(path) for header in headers for path in header.paths}
        shown = list(ids.values())[:most]
        return Change(
            change=self.log.name(entry.number),
            time=datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds"),
            operation=entry.operation,
            ids=shown,
            more_ids=len(ids) - len(shown) or None,
            by=entry.principal or None,
            status=_shown_status(entry),
            conflicts=[ids[path] for path in entry.conflicts if path in ids] or None,
            version_before=version_of(step.before) if step else None,
            version_after=version_of(step.after) if step else None,
        )

    def _single_write(self, headers: Sequence[StepHeader]) -> Step | None:
        """Returns the step that wrote a note, if these steps concern that one note and no other file."""
        writes = [header for header in headers if not header.origin]
        is_one_note = len({header.path for header in headers}) == 1 and writes and is_vault_text(writes[0].path)
        return self.log.step(writes[0]) if is_one_note else None

    def _visible_history(self, path: str, outside: bool) -> list[StepHeader]:
        return list(filter(self._is_visible, self.log.file_history(path, with_outside=outside)))

    def _is_visible(self, header: StepHeader) -> bool:
        return not (any(map(self._store.guards.excludes, header.paths)) or header in self._hidden_later)

    @cached_property
    def _hidden_later(self) -> set[StepHeader]:
        """The steps of notes that were later moved to an excluded path, which hides their whole history."""
        moves = self.log.moves() if self._store.guards.exclusions else []
        hidden = {header.path for header in moves if self._store.guards.excludes(header.path)}
        return {header for path in hidden for header in self.log.file_history(path)}


def list_changes(views: Sequence[HistoryView], path: str | None, cursor: str | None, outside: bool) -> History:
    """Returns one page of the changes of several sources, the newest first.

    The cursor holds a change number for each source, so newer changes do not shift the pages.
    """
    about = "history", path, len(views), outside
    starts = positions_of(cursor, *about) or [_HIGHEST_NUMBER] * len(views)

    def changes_in(view_index: int, start: int) -> Iterator[_ListedChange]:
        for entry, change in views[view_index].changes(path, start, outside):
            yield _ListedChange(view_index, entry, change)

    of_each_view = [changes_in(view_index, starts[view_index]) for view_index in range(len(views))]
    newest_first = heapq.merge(*of_each_view, key=lambda listed: listed.entry.time, reverse=True)
    page = []
    for listed in islice(newest_first, _CHANGES_PER_PAGE):
        page.append(listed.change)
        starts[listed.view_index] = listed.entry.number - 1
    has_more = next(newest_first, None) is not None
    return History(changes=page, next_cursor=cursor_at_positions(starts, *about) if has_more else None)


def no_such_change(change: str) -> NotFound:
    return NotFound(
        f"There is no change {change[:80]!r}; it may have been purged, or be older than `history_days` or "
        "`outside_history_days`. `history` lists the changes."
    )


def _shown_status(entry: LogEntry) -> Literal["undone", "pending", "conflicted"] | None:
    if entry.undone:
        return "undone"
    return None if entry.status == "applied" else entry.status


def _effects_of(headers: Iterable[StepHeader], id_of: Callable[[str], str]) -> list[Effect]:
    """Returns one effect for each file. A file that was both moved and rewritten counts as moved."""
    effects: dict[str, Effect] = {}
    for header in headers:
        id = id_of(header.path)
        if header.origin:
            effects[id] = Effect(kind="moved", id=id, origin=id_of(header.origin))
        elif id in effects:
            continue
        elif header.creates:
            effects[id] = Effect(kind="created", id=id)
        elif header.deletes:
            effects[id] = Effect(kind="deleted", id=id)
        else:
            effects[id] = Effect(kind="edited", id=id)
    return list(effects.values())


@lru_cache(maxsize=1)
def _diff_of(log: ChangeLog, number: int, time: float, positions: tuple[int, ...], encoding: str | None) -> str:
    """Returns the diff of some steps, and caches it for the next page.

    `time` is only part of the cache's key. It differs once the change has grown, or the state has been restored.
    """
    steps = log.steps(number)
    shown = (steps[position] for position in positions)
    return unified_diff(shown, encoding, id_of=lambda path: log.prefix + path)
