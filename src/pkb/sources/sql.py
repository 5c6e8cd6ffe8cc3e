"""A source whose notes and attachments are rows in PostgreSQL or in one SQLite file, beside their history.

Every write also adds a row to the table `files_log`, from which other processes learn what has changed.
"""

import logging
import random
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import quote

from pkb import secrets
from pkb.config import SourceSettings
from pkb.errors import ConfigError, Conflict, InvalidInput, Unavailable
from pkb.formats.names import fold_name
from pkb.sources.base import File, NoteStore, content_version, version_conflict
from pkb.state.database import Database, Row
from pkb.state.opening import MigratingDatabase, database_at
from pkb.state.postgres import Postgres

POLL_SECONDS = 0.5
LOG_LENGTH = 10_000
"""How many rows `files_log` keeps. A process that falls further behind compares all files."""

_FORMAT = 1
_CHANNEL = "pkb_files"
_MAX_PATH_BYTES = 1024
_MAX_FILE_BYTES = 999_000_000
_PATHS_PER_QUERY = 500
_TABLES = """
    CREATE TABLE files (
        path {path} PRIMARY KEY, folded {path} NOT NULL, version TEXT NOT NULL, size BIGINT NOT NULL,
        modified DOUBLE PRECISION NOT NULL, data {bytes} NOT NULL
    );
    CREATE INDEX files_by_folded ON files (folded);
    CREATE TABLE files_log (number BIGINT PRIMARY KEY, nonce BIGINT NOT NULL, path TEXT NOT NULL)
"""

logger = logging.getLogger(__name__)


class SqlStore(NoteStore):
    remote = False
    database: Database

    def __init__(self, name: str, settings: SourceSettings) -> None:
        super().__init__(name, settings)
        if settings.password and not secrets.is_reference(settings.password):
            secrets.reveal(settings.password, f"sources.{name}.password")  # It refuses, and says what to do.
        self._engine = database_at(settings.url, f"sources.{name}.url", settings.password, settings.user)
        self.database = MigratingDatabase(self._engine, _create_tables)
        self._log_reader = _LogReader(self.database)
        self._away_until, self._away_because = 0.0, ""

    @property
    def location(self) -> str:
        if isinstance(self._engine, Postgres):
            return self._engine.location
        return f"sqlite://{self._engine.path.as_posix()}"

    def url(self, path: str) -> str:
        """Returns a `pkb://` address, since no other program can open a row."""
        return f"pkb://{'notes' if path.lower().endswith('.md') else 'documents'}/{quote(path)}"

    def path_at(self, url: str) -> str | None:
        return super().path_at(url.replace("pkb://notes/", "pkb://documents/", 1))

    def listing(self, under: str = "") -> Iterator[File]:
        sql, parameters = "SELECT path, version, size, modified FROM files", []
        if under := under.strip("/"):
            if not _is_storable(under):
                return
            sql, parameters = f"{sql} WHERE path = ? OR (path > ? AND path < ?)", [under, *_below(under)]
        for path, version, size, modified in self.database.run(sql, parameters):
            if not self.guards.why_hidden(path):
                yield File(path, version, size, modified)

    def stat(self, path: str) -> File | None:
        if self.guards.why_hidden(path) or not _is_storable(path):
            return None
        rows = self.database.run("SELECT path, version, size, modified FROM files WHERE path = ?", [path])
        return File(*rows[0]) if rows else None

    def chunks(self, path: str) -> Iterator[bytes]:
        data = self.read_many([path]).get(path)
        if data is None:
            raise self.not_found(path)
        yield data

    def read_many(self, paths: Sequence[str]) -> dict[str, bytes]:
        for path in paths:
            self.guards.check_readable(path)
        paths = [path for path in paths if _is_storable(path)]
        found: list[Row] = []
        for start in range(0, len(paths), _PATHS_PER_QUERY):
            batch = paths[start : start + _PATHS_PER_QUERY]
            marks = ",".join("?" * len(batch))
            found += self.database.run(f"SELECT path, data FROM files WHERE path IN ({marks})", batch)
        return dict(found)

    def spelling(self, path: str) -> str:
        parts = path.split("/") if _is_storable(path) else []
        for depth in range(len(parts), 0, -1):
            start = "/".join(parts[:depth])
            if found := self._first_at("path", start) or self._first_at("folded", fold_name(start)):
                return "/".join([*found.split("/")[:depth], *parts[depth:]])
        return path

    def attributes(self, path: str) -> dict[str, Any]:
        return {"modified": file.modified} if (file := self.stat(path)) else {}

    def check_writable(self, path: str) -> None:
        super().check_writable(path)
        if not _is_storable(path):
            raise InvalidInput(f"{path[:80]!r} is over {_MAX_PATH_BYTES} bytes, or not Unicode. Choose another name.")

    def write(self, path: str, data: bytes, expected: str | None, attributes: dict[str, Any] | None = None) -> None:
        if len(data) > _MAX_FILE_BYTES:
            raise InvalidInput(f"{path!r} is over {_MAX_FILE_BYTES // 10**6} MB. Keep it in a folder or in S3.")
        content = [content_version(data), len(data), data]
        with self._changing(path):
            if expected is None:
                self._check_free(path)
                self.database.run(
                    "INSERT INTO files (version, size, data, modified, path, folded) VALUES (?, ?, ?, ?, ?, ?)",
                    [*content, (attributes or {}).get("modified", time.time()), path, fold_name(path)],
                )
            else:
                updated = self.database.run(
                    "UPDATE files SET version = ?, size = ?, data = ?, modified = ?"
                    " WHERE path = ? AND version = ? RETURNING path",
                    [*content, time.time(), path, expected],
                )
                if not updated:
                    raise version_conflict(path)

    def delete(self, path: str, expected: str) -> None:
        with self._changing(path):
            deleted = self.database.run(
                "DELETE FROM files WHERE path = ? AND version = ? RETURNING path", [path, expected]
            )
            if not deleted:
                raise version_conflict(path)

    def rename(self, path: str, to: str) -> None:
        with self._changing(path, to):
            self._check_free(to)
            renamed = self.database.run(
                "UPDATE files SET path = ?, folded = ? WHERE path = ? RETURNING path", [to, fold_name(to), path]
            )
            if not renamed:
                raise self.not_found(path)

    def transaction(self, rewrites: Mapping[str, bytes] | None = None) -> AbstractContextManager[object]:
        return self.database.transaction()

    def erase_names(self, paths: Iterable[str]) -> None:
        """Puts "" in their rows of the log, which makes a process that has not read those rows compare all files."""
        sql = "UPDATE files_log SET path = '' WHERE path = ? AND NOT EXISTS (SELECT 1 FROM files WHERE path = ?)"
        self.database.run_many(sql, [(path, path) for path in paths])

    def unreported_changes(self) -> set[str]:
        """Returns the paths written since the previous call, or "" at first and after a restore from backup."""
        started = time.monotonic()
        if started < self._away_until:
            raise Unavailable(self._away_because)
        try:
            return self._log_reader.catch_up()
        except Unavailable as error:
            # Readers queue up here. After one has waited for a silent server, the others answer without it.
            now = time.monotonic()
            waited = now - started
            self._away_until, self._away_because = now + waited, str(error)
            raise

    def watch(self, stop: Event) -> Iterator[set[str]]:
        """Follows the log. It outlasts an outage of the database, after which it reports the whole source again."""
        away = False
        while not stop.is_set():
            log_reader = _LogReader(self.database)
            try:
                wakeups = self._engine.listen(_CHANNEL, stop) if isinstance(self._engine, Postgres) else _ticks(stop)
                for _ in wakeups:
                    paths = log_reader.catch_up()
                    away = False
                    if paths:
                        yield paths
            except (Unavailable, ConfigError) as error:
                if not away:
                    logger.warning("Cannot follow the source %s: %s", self.name, error)
                away = True
            stop.wait(POLL_SECONDS)

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def _changing(self, *paths: str) -> Iterator[None]:
        """Makes the block a transaction that logs `paths` as changed."""
        for path in paths:
            self.check_writable(path)
        with self.transaction():
            if isinstance(self._engine, Postgres):
                # Writers take turns until they commit, as in SQLite. With a sequence instead, a lower number could
                # commit after a reader has passed it. The notification goes out with the commit.
                self.database.run("SELECT pg_notify(?, '') FROM files_format FOR UPDATE", [_CHANNEL])
            yield
            for path in paths:
                _append_to_log(self.database, path)

    def _check_free(self, path: str) -> None:
        """Raises `Conflict` if `path` exists, or if a new file there would make one name both a file and a folder.

        The store must always fit on a disk, where that is impossible.
        """
        parts = path.split("/")
        names = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
        files = self.database.run(f"SELECT path FROM files WHERE path IN ({','.join('?' * len(names))})", names)
        if files or self._first_at("path", path):
            raise Conflict(f"{files[0][0] if files else path!r} exists already. Choose another name.")

    def _first_at(self, column: str, name: str) -> str | None:
        """Returns the path of one file whose `column` is `name` or lies below it."""
        rows = self.database.run(
            f"SELECT coalesce((SELECT path FROM files WHERE {column} = ? LIMIT 1),"
            f" (SELECT path FROM files WHERE {column} > ? AND {column} < ? ORDER BY {column} LIMIT 1))",
            [name, *_below(name)],
        )
        found: str | None = rows[0][0]
        return found


class _LogEntry(NamedTuple):
    number: int
    nonce: int
    """A random value, which tells this entry from one that gets the same number after a restore from backup."""
    path: str


class _LogReader:
    """Reads `files_log` from where it last stopped. Threads that race here may see a change twice, but miss none."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_seen: _LogEntry | None = None

    def catch_up(self) -> set[str]:
        """Returns the paths that were logged since the last call, or "" if the log does not reach back that far."""
        if last_seen := self._last_seen:
            entries = self._select("WHERE number >= ? ORDER BY number", last_seen.number)
            if entries and entries[0] == last_seen:
                self._last_seen = entries[-1]
                return {entry.path for entry in entries[1:]}
        entries = self._select("ORDER BY number DESC LIMIT 1")
        if not entries:
            raise Unavailable("The table files_log is empty. Wait for the database's restore to finish.")
        self._last_seen = entries[0]
        return {""}

    def _select(self, clauses: str, *parameters: int) -> list[_LogEntry]:
        rows = self._database.run(f"SELECT number, nonce, path FROM files_log {clauses}", parameters)
        return [_LogEntry(*row) for row in rows]


def _create_tables(database: Database) -> None:
    with database.lock("migrate"), database.transaction():
        database.run("CREATE TABLE IF NOT EXISTS files_format (version INTEGER NOT NULL)")
        if rows := database.run("SELECT version FROM files_format"):
            (format,) = rows[0]
            if format > _FORMAT:
                raise ConfigError(f"The notes have format {format}, from a newer pkb. Upgrade pkb to open them.")
            return
        for statement in _TABLES.format(**database.column_types).split(";"):
            database.run(statement)
        database.run("INSERT INTO files_format VALUES (?)", [_FORMAT])
        _append_to_log(database, "")


def _append_to_log(database: Database, path: str) -> None:
    [(number,)] = database.run(
        "INSERT INTO files_log SELECT coalesce(max(number), 0) + 1, ?, ? FROM files_log RETURNING number",
        [random.SystemRandom().getrandbits(63), path],
    )
    if number % (LOG_LENGTH // 10) == 0:  # Old rows are deleted in batches, and not at every write.
        database.run("DELETE FROM files_log WHERE number <= ?", [number - LOG_LENGTH])


def _ticks(stop: Event) -> Iterator[None]:
    yield
    while not stop.wait(POLL_SECONDS):
        yield


def _below(folder: str) -> tuple[str, str]:
    """Returns the bounds between which the paths in `folder` sort. "0" is the character after "/"."""
    return f"{folder}/", f"{folder}0"


def _is_storable(path: str) -> bool:
    try:
        return len(path.encode()) <= _MAX_PATH_BYTES
    except UnicodeEncodeError:
        return False
