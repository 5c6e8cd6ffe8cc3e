"""The change sets of one note store, with the bytes before and after each."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from pkb.principal import current_principal
from pkb.state.clock import Clock
from pkb.state.database import Database, Row

Status = Literal["pending", "applied", "conflicted"]
_ENTRY = "SELECT number, time, operation, principal, status, undone, details FROM changes"
_TRACE = (
    "SELECT change, position, path, origin, before IS NULL, after IS NULL"
    " FROM steps JOIN changes ON number = change WHERE store = ?"
)
_NEWEST = 2**62
_PAGE = 100


class Step(NamedTuple):
    """Either the rename of `origin` to `path`, or the bytes of `path` before and after; None is no file."""

    path: str
    origin: str | None = None
    before: bytes | None = None
    after: bytes | None = None
    attributes: dict[str, Any] | None = None

    def reversed(self) -> "Step":
        if self.origin:
            return Step(self.origin, self.path)
        return self._replace(before=self.after, after=self.before)


class Trace(NamedTuple):
    """A step without its bytes."""

    change: int
    position: int
    path: str
    origin: str | None
    creates: bool
    deletes: bool


class LogEntry(NamedTuple):
    number: int
    time: float
    operation: str
    principal: str
    status: Status
    undone: bool
    created: Sequence[str] = ()
    """Folders that were not there before."""
    vacated: Sequence[str] = ()
    """Folders to remove if the change leaves them empty."""
    undoes: Sequence[int] = ()
    conflicts: Sequence[str] = ()
    purged: bool = False
    """Whether a rename has been erased from it."""
    reverting: int | None = None
    """Of a pending change that has failed: how many of its steps were begun, and are being taken back."""


class ChangeLog:
    def __init__(self, database: Database, store: str, days: float, prefix: str = "") -> None:
        self._database = database
        self._store = store
        self._days = days
        self._prefix = prefix
        self._clock = Clock(database)

    def name(self, number: int) -> str:
        """What callers know a change by."""
        return f"{self._prefix}{number}"

    def add(self, operation: str, steps: Sequence[Step], **details: Any) -> LogEntry:
        """Record a pending change durably. `details` are further fields of its entry."""
        row = (self._clock.stamp(), operation, current_principal.get().name, "pending", 0, json.dumps(details))
        with self._database.transaction():
            self.expire()
            [(number,)] = self._database.run(
                "INSERT INTO changes (store, time, operation, principal, status, undone, details)"
                " VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING number",
                [self._store, *row],
            )
            self._database.run_many(
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (number, position, path, origin, json.dumps(attributes), _pack(before), _pack(after))
                    for position, (path, origin, before, after, attributes) in enumerate(steps)
                ),
            )
        return _entry((number, *row))

    def finish(self, entry: LogEntry, conflicts: Sequence[str] = ()) -> None:
        with self._database.transaction():
            self._database.run(
                "UPDATE changes SET status = ? WHERE number = ?",
                ["conflicted" if conflicts else "applied", entry.number],
            )
            if conflicts:
                self._amend(entry.number, conflicts=conflicts)
            else:
                self._mark(entry.undoes)

    def set_reverting(self, number: int, steps: int | None) -> None:
        """Which way a pending change is to be finished: back through its first `steps`, or with None forward."""
        with self._database.transaction():
            self._amend(number, reverting=steps)

    def check_lock(self) -> None:
        """Raises `Unavailable` where the write lock has gone with its connection to the database."""
        self._database.run("SELECT 1")

    def discard(self, number: int) -> None:
        with self._database.transaction():
            self._database.run("DELETE FROM steps WHERE change = ?", [number])
            self._database.run("DELETE FROM changes WHERE number = ?", [number])

    def expire(self) -> None:
        self._clock.tick()
        for (number,) in self._database.run(
            "SELECT number FROM changes WHERE store = ? AND time < ? AND status <> 'pending'",
            [self._store, self._oldest()],
        ):
            self.discard(number)

    def stores(self) -> dict[str, int]:
        """The number of changes that the same database holds for each store, latest first."""
        sql = "SELECT store, count(*) FROM changes WHERE time >= ? GROUP BY store ORDER BY max(number) DESC"
        return dict(self._database.run(sql, [self._oldest()]))

    def take_over(self, store: str) -> None:
        self._database.run("UPDATE changes SET store = ? WHERE store = ?", [self._store, store])

    def erase_store(self, store: str) -> None:
        with self._database.transaction():
            for (number,) in self._database.run("SELECT number FROM changes WHERE store = ?", [store]):
                self.discard(number)
        self._database.erase_deleted()

    def erase(self, traces: Sequence[Trace]) -> None:
        with self._database.transaction():
            self._database.run_many("DELETE FROM steps WHERE change = ? AND position = ?", [t[:2] for t in traces])
            for trace in traces:
                if not self._database.run("SELECT 1 FROM steps WHERE change = ? LIMIT 1", [trace.change]):
                    self.discard(trace.change)
                elif trace.origin:
                    self._amend(trace.change, purged=True)
        self._database.erase_deleted()

    def get(self, number: int) -> LogEntry | None:
        return next(iter(self._entries("number = ? AND time >= ?", number, self._oldest())), None)

    def pending(self) -> list[LogEntry]:
        return sorted(self._entries("status = 'pending'"))

    def newest_first(self, start: int | None = None) -> Iterator[LogEntry]:
        start = _NEWEST if start is None else start
        oldest = self._oldest()
        while page := self._entries(f"number <= ? ORDER BY number DESC LIMIT {_PAGE}", start):
            yield from (entry for entry in page if entry.time >= oldest)
            start = page[-1].number - 1

    def steps(self, number: int) -> dict[int, Step]:
        """By position. A purge leaves gaps."""
        rows = self._database.run(
            "SELECT position, path, origin, before, after, attributes FROM steps WHERE change = ? ORDER BY position",
            [number],
        )
        return {
            position: Step(path, origin, _unpack(before), _unpack(after), json.loads(attributes))
            for position, path, origin, before, after, attributes in rows
        }

    def traces(self, number: int) -> list[Trace]:
        return self._traces("change = ?", number)

    def path_changes(self, after: int = 0) -> list[Trace]:
        """The renames, creations and deletions since a change."""
        return self._traces("change > ? AND (before IS NULL OR after IS NULL)", after)

    def past_of(self, path: str) -> list[Trace]:
        """Every step that touched the file, also under its earlier names."""
        found: set[Trace] = set()
        names = [(path, _NEWEST)]
        while names:
            name, until = names.pop()
            for trace in reversed(self._traces("(path = ? OR origin = ?) AND change <= ?", name, name, until)):
                if trace in found:
                    continue
                if trace.origin == name and found:
                    break  # Until then, the name was another file's.
                found.add(trace)
                if trace.origin and trace.origin != name:
                    names.append((trace.origin, trace.change))
        return sorted(found)

    def _oldest(self) -> float:
        return self._clock.ago(self._days) if self._days else 0.0

    def _entries(self, condition: str, *values: object) -> list[LogEntry]:
        rows = self._database.run(f"{_ENTRY} WHERE store = ? AND {condition}", [self._store, *values])
        return [_entry(row) for row in rows]

    def _traces(self, condition: str, *values: object) -> list[Trace]:
        rows = self._database.run(f"{_TRACE} AND {condition}", [self._store, *values])
        return sorted(Trace(*row) for row in rows)

    def _mark(self, numbers: Sequence[int]) -> None:
        """To undo an undo is to restore what that had undone, and so on."""
        undone = 1
        while entries := [entry for number in numbers if (entry := self.get(number))]:
            self._database.run_many(
                "UPDATE changes SET undone = ? WHERE number = ?", [(undone, entry.number) for entry in entries]
            )
            numbers, undone = [number for entry in entries for number in entry.undoes], 1 - undone

    def _amend(self, number: int, **details: Any) -> None:
        [(stored,)] = self._database.run("SELECT details FROM changes WHERE number = ?", [number])
        amended = {key: value for key, value in (json.loads(stored) | details).items() if value is not None}
        self._database.run("UPDATE changes SET details = ? WHERE number = ?", [json.dumps(amended), number])


def _entry(row: Row) -> LogEntry:
    number, time, operation, principal, status, undone, details = row
    return LogEntry(number, time, operation, principal, status, undone, **json.loads(details))


def _pack(data: bytes | None) -> bytes | None:
    return None if data is None else zlib.compress(data, 1)


def _unpack(data: bytes | None) -> bytes | None:
    return None if data is None else zlib.decompress(data)
