"""The change log of one note store, with the bytes before and after each change.

A pending entry is the write-ahead record of a change in flight. The finished entries are the history.
"""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pkb.principal import current_principal
from pkb.state.clock import RetentionClock
from pkb.state.database import Database, Row

Status = Literal["pending", "applied", "conflicted"]
Renamable = Literal["heading", "tag", "property"]
OUTSIDE = "outside"
"""The operation of a change that another program has made."""
_IS_KEPT = f"time >= CASE operation WHEN '{OUTSIDE}' THEN CAST(? AS FLOAT) ELSE CAST(? AS FLOAT) END"
_IS_CERTAIN = f"(operation <> '{OUTSIDE}' OR undone = 1)"
_SELECT_STEPS = "SELECT position, path, origin, before, after, attributes FROM steps WHERE change = ?"
_SELECT_ENTRIES = "SELECT number, time, operation, principal, status, undone, details, extra_details FROM changes"
_SELECT_HEADERS = (
    f"SELECT change, position, path, origin, before IS NULL, after IS NULL, operation = '{OUTSIDE}'"
    " FROM steps JOIN changes ON number = change WHERE store = ?"
)
_NEWEST = 2**62
"""A number above that of every change."""
_NEVER = 1e18
"""A time after that of every change."""
_PAGE_SIZE = 100
_EXTRA_DETAILS = {"left_alone", "renames", "grown", "is_bulk", "is_closed"}
"""These go in `extra_details`. A server of 0.1.0 may still be running, and fails on a new key in `details`."""


class Step(NamedTuple):
    """One file's part in a change.

    With an `origin`, it is the rename of that file to `path`. Otherwise it has the bytes of `path` before and after,
    where None means that there is no file.
    """

    path: str
    origin: str | None = None
    before: bytes | None = None
    after: bytes | None = None
    attributes: dict[str, Any] | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, self.origin) if self.origin else (self.path,)

    def reversed(self) -> "Step":
        if self.origin:
            return Step(self.origin, self.path)
        return self._replace(before=self.after, after=self.before)


class StepHeader(NamedTuple):
    """A step without its bytes, and with its place in the log. For a rename, `creates` and `deletes` are both true."""

    change: int
    position: int
    path: str
    origin: str | None
    creates: bool
    deletes: bool
    is_outside: bool

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, self.origin) if self.origin else (self.path,)


class Rename(NamedTuple):
    """The rename of a heading, tag or property. It is stored as a JSON list, so do not reorder the fields."""

    what: Renamable
    old: str
    new: str
    path: str | None
    """Its note, by the path which that has at the end of the change. None for a rename in the whole source."""


class LogEntry(NamedTuple):
    """One change. The fields from `created` on are stored as JSON under these very names, so do not rename them."""

    number: int
    time: float
    operation: str
    principal: str
    status: Status
    undone: bool
    created: Sequence[str] = ()
    """The folders that the change had to create."""
    vacated: Sequence[str] = ()
    """Folders to remove if the change leaves them empty."""
    undoes: Sequence[int] = ()
    """The numbers of the changes that this one undoes in full."""
    left_alone: Mapping[str, Sequence[str]] = {}
    """For each outside change that this one undoes only in part, by number: the paths that it did not restore."""
    renames: Sequence[Rename] = ()
    """The headings, tags and properties that the change renamed, in order."""
    conflicts: Sequence[str] = ()
    """The paths that recovery left as they were, because something was in the way."""
    purged: bool = False
    """Whether a purge has erased one of the change's moves."""
    reverting: int | None = None
    """For a pending change that has failed: how many of its steps were begun, and are being rolled back."""
    grown: float | None = None
    """When an outside change was last extended."""
    is_bulk: bool = False
    """Whether an outside change can be extended by further files, and not only by further saves of its own files."""
    is_closed: bool = False
    """Whether an outside change must not be extended any more."""

    @property
    def is_outside(self) -> bool:
        return self.operation == OUTSIDE


class ChangeLog:
    def __init__(
        self, database: Database, store: str, days: float = 0, outside_days: float = 0, prefix: str = ""
    ) -> None:
        """`store` is the key of the store's rows, and `prefix` starts the names of its changes.

        pkb's own changes are kept for `days`, where 0 means for ever. Outside changes are kept for `outside_days`,
        where 0 means not at all.
        """
        self._database = database
        self._store = store
        self._days = days
        self._outside_days = outside_days
        self.prefix = prefix
        self._clock = RetentionClock(database)

    def name(self, number: int) -> str:
        """Returns the name by which callers know a change, such as `12` or `work:12`."""
        return f"{self.prefix}{number}"

    def now(self) -> float:
        return self._clock.event_time()

    def add(self, operation: str, steps: Sequence[Step], **details: Any) -> LogEntry:
        """Records a pending change durably. `details` are further fields of its `LogEntry`."""
        with self._database.transaction():
            self.expire()
            return self._insert(operation, current_principal.get().name, "pending", steps, details)

    def finish(self, entry: LogEntry, conflicts: Sequence[str] = ()) -> None:
        """Marks a pending change as applied, and what it undoes as undone. With `conflicts`, marks it as conflicted."""
        with self._database.transaction():
            self._database.run(
                "UPDATE changes SET status = ? WHERE number = ?",
                ["conflicted" if conflicts else "applied", entry.number],
            )
            if conflicts:
                self._update_details(entry.number, conflicts=conflicts)
            else:
                self._toggle_undone(entry.undoes)

    def set_reverting(self, number: int, steps: int | None) -> None:
        """Records how recovery must finish a pending change: by reverting its first `steps`, or with None, forward."""
        with self._database.transaction():
            self._update_details(number, reverting=steps)

    def check_lock(self) -> None:
        """Raises `Unavailable` if the connection to the database, and with it the write lock, has been lost."""
        self._database.run("SELECT 1")

    def discard(self, number: int) -> None:
        """Deletes a whole change."""
        with self._database.transaction():
            self._database.run("DELETE FROM steps WHERE change = ?", [number])
            self._database.run("DELETE FROM changes WHERE number = ?", [number])

    def expire(self) -> None:
        self._clock.tick()
        self._discard_where(f"time < ? AND status <> 'pending' AND operation <> '{OUTSIDE}'", self._oldest())

    def stores(self) -> dict[str, int]:
        """Maps every store in this database to its number of changes. The store that changed last comes first."""
        sql = f"SELECT store, count(*) FROM changes WHERE {_IS_KEPT} GROUP BY store ORDER BY max(number) DESC"
        return dict(self._database.run(sql, self._oldest_of_both()))

    def take_over(self, store: str) -> None:
        """Moves the changes of another store into this log."""
        self._database.run("UPDATE changes SET store = ? WHERE store = ?", [self._store, store])

    def erase_store(self, store: str) -> None:
        with self._database.transaction():
            for (number,) in self._database.run("SELECT number FROM changes WHERE store = ?", [store]):
                self.discard(number)
        self._database.erase_deleted()

    def erase(self, headers: Sequence[StepHeader]) -> None:
        """Deletes steps as `drop` does, and also removes their traces from the database's files."""
        self.drop(headers)
        self._database.erase_deleted()

    def drop(self, headers: Sequence[StepHeader]) -> None:
        """Deletes steps, and any change that is left without steps."""
        with self._database.transaction():
            keys = [(header.change, header.position) for header in headers]
            self._database.run_many("DELETE FROM steps WHERE change = ? AND position = ?", keys)
            for header in headers:
                if not self._database.run("SELECT 1 FROM steps WHERE change = ? LIMIT 1", [header.change]):
                    self.discard(header.change)
                else:
                    self._drop_from_details(header)

    def drop_left_alone(self, path: str, headers: Sequence[StepHeader]) -> None:
        """Removes a file from what partial undos have left alone. `headers` are its steps, under any of its names."""
        steps = {(str(header.change), header.path) for header in headers}
        with self._database.transaction():
            for entry in self._entries("operation IN ('undo', 'script')"):
                kept = {
                    change: [other for other in paths if other != path and (change, other) not in steps]
                    for change, paths in entry.left_alone.items()
                }
                if kept != entry.left_alone:
                    self._update_details(entry.number, left_alone=kept)

    def get(self, number: int) -> LogEntry | None:
        entries = self._entries(f"number = ? AND {_IS_KEPT}", number, *self._oldest_of_both())
        return entries[0] if entries else None

    def pending(self) -> list[LogEntry]:
        return sorted(self._entries("status = 'pending'"))

    def newest_first(self, start: int = _NEWEST, *, with_outside: bool = False) -> Iterator[LogEntry]:
        wanted = _IS_KEPT if with_outside else f"{_IS_KEPT} AND operation <> '{OUTSIDE}'"
        oldest = self._oldest_of_both()
        condition = f"number <= ? AND {wanted} ORDER BY number DESC LIMIT {_PAGE_SIZE}"
        while page := self._entries(condition, start, *oldest):
            yield from page
            start = page[-1].number - 1

    def steps(self, number: int) -> dict[int, Step]:
        """Returns the steps of a change by position. A purge leaves gaps in the positions."""
        rows = self._database.run(f"{_SELECT_STEPS} ORDER BY position", [number])
        return {position: _step(*step) for position, *step in rows}

    def step(self, header: StepHeader) -> Step | None:
        rows = self._database.run(f"{_SELECT_STEPS} AND position = ?", [header.change, header.position])
        return next((_step(*step) for _, *step in rows), None)

    def headers(self, number: int) -> list[StepHeader]:
        return self._headers("change = ?", number)

    def path_changes(self, after: int = 0) -> list[StepHeader]:
        """Returns the moves, creations and deletions after the change `after`.

        pkb only infers those of other programs, and does not see their new files. So such a step counts only once it
        has been undone, since the steps of that undo make no sense without it.
        """
        return self._headers(f"change > ? AND (before IS NULL OR after IS NULL) AND {_IS_CERTAIN}", after)

    def moves(self) -> list[StepHeader]:
        """Returns the moves among `path_changes`."""
        # The subquery finds them by the index of origins. Without it, SQLite reads every step of the store.
        has_move = "number IN (SELECT change FROM steps WHERE origin > '')"
        return self._headers(f"{has_move} AND origin IS NOT NULL AND {_IS_CERTAIN}")

    def known_paths(self) -> set[str]:
        """Returns the paths in the steps of every store. Narrowing them to one would read each step, not an index."""
        paths = self._database.run("SELECT DISTINCT path FROM steps")
        origins = self._database.run("SELECT DISTINCT origin FROM steps WHERE origin IS NOT NULL")
        return {path for (path,) in (*paths, *origins)}

    def departures(self, path: str) -> list[StepHeader]:
        """Returns the steps that moved a file away from this path, or deleted it and have not been undone."""
        is_deletion = "path = ? AND origin IS NULL AND after IS NULL AND undone = 0"
        return self._headers(f"(origin = ? OR ({is_deletion}))", path, path)

    def file_history(self, path: str, *, with_outside: bool = True) -> list[StepHeader]:
        """Returns every step that touched the file, also under its earlier names, the oldest first."""
        found: set[StepHeader] = set()
        names = [(path, _NEWEST)]
        while names:
            name, until = names.pop()
            for header in reversed(self._headers("(path = ? OR origin = ?) AND change <= ?", name, name, until)):
                if header in found or (header.is_outside and not with_outside):
                    continue
                if header.origin == name and found and not header.is_outside:
                    break  # Up to this move, the name belonged to another file.
                found.add(header)
                if header.origin and header.origin != name:
                    names.append((header.origin, header.change))
        return sorted(found)

    def _oldest(self) -> float:
        return self._clock.ago(self._days) if self._days else 0.0

    def _oldest_outside(self) -> float:
        return self._clock.ago(self._outside_days) if self._outside_days else _NEVER

    def _oldest_of_both(self) -> list[float]:
        """Returns the two parameters of `_IS_KEPT`."""
        return [self._oldest_outside(), self._oldest()]

    def _insert(
        self, operation: str, principal: str, status: Status, steps: Sequence[Step], details: dict[str, Any]
    ) -> LogEntry:
        row = (self.now(), operation, principal, status, 0, *_dump_details(details))
        [(number,)] = self._database.run(
            "INSERT INTO changes (store, time, operation, principal, status, undone, details, extra_details)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
            [self._store, *row],
        )
        self._insert_steps(number, steps, start=0)
        return _entry((number, *row))

    def _insert_steps(self, number: int, steps: Sequence[Step], start: int) -> None:
        self._database.run_many(
            "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (number, position, path, origin, json.dumps(attributes), _pack(before), _pack(after))
                for position, (path, origin, before, after, attributes) in enumerate(steps, start)
            ),
        )

    def _discard_where(self, condition: str, *values: object) -> None:
        for entry in self._entries(condition, *values):
            self.discard(entry.number)

    def _entries(self, condition: str, *values: object) -> list[LogEntry]:
        rows = self._database.run(f"{_SELECT_ENTRIES} WHERE store = ? AND {condition}", [self._store, *values])
        return [_entry(row) for row in rows]

    def _headers(self, condition: str, *values: object) -> list[StepHeader]:
        rows = self._database.run(f"{_SELECT_HEADERS} AND {condition}", [self._store, *values])
        return sorted(StepHeader(*row) for row in rows)

    def _toggle_undone(self, numbers: Sequence[int]) -> None:
        """Marks changes as undone. If one is itself an undo, what it undid is in effect again, and so on down."""
        is_undone = True
        while entries := list(filter(None, map(self.get, numbers))):
            rows = [(int(is_undone), entry.number) for entry in entries]
            self._database.run_many("UPDATE changes SET undone = ? WHERE number = ?", rows)
            numbers = [number for entry in entries for number in entry.undoes]
            is_undone = not is_undone

    def _drop_from_details(self, header: StepHeader) -> None:
        """Removes what the details of a change say about the file of a dropped step."""
        if header.origin:
            self._update_details(header.change, purged=True)
        for entry in self._entries("number = ?", header.change):
            # Every file of a `rename` holds the names itself. In other changes, the dropped file may be the only one.
            renames = entry.renames if entry.operation == "rename" else ()
            self._update_details(
                entry.number,
                renames=[rename for rename in renames if rename.path != header.path],
                conflicts=[path for path in entry.conflicts if path != header.path],
            )

    def _update_details(self, number: int, **details: Any) -> None:
        [stored] = self._database.run("SELECT details, extra_details FROM changes WHERE number = ?", [number])
        amended = {key: value for key, value in (_load_details(*stored) | details).items() if value is not None}
        self._database.run(
            "UPDATE changes SET details = ?, extra_details = ? WHERE number = ?", [*_dump_details(amended), number]
        )


def _entry(row: Row) -> LogEntry:
    number, time, operation, principal, status, undone, *columns = row
    details = _load_details(*columns)
    details["renames"] = [Rename(*fields) for fields in details.get("renames", ())]
    return LogEntry(number, time, operation, principal, status, undone, **details)


def _dump_details(details: dict[str, Any]) -> tuple[str, str]:
    """Returns the values of the columns `details` and `extra_details`."""
    general = {key: value for key, value in details.items() if key not in _EXTRA_DETAILS}
    extra = {key: value for key, value in details.items() if key in _EXTRA_DETAILS}
    return json.dumps(general), json.dumps(extra)


def _load_details(general: str, extra: str) -> dict[str, Any]:
    return {**json.loads(general), **json.loads(extra)}


def _step(path: str, origin: str | None, before: bytes | None, after: bytes | None, attributes: str) -> Step:
    return Step(path, origin, _unpack(before), _unpack(after), json.loads(attributes))


def _pack(data: bytes | None) -> bytes | None:
    return None if data is None else zlib.compress(data, 1)


def _unpack(data: bytes | None) -> bytes | None:
    return None if data is None else zlib.decompress(data)
