"""The small interface that pkb needs from a SQL database, and its SQLite implementation."""

import os
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pkb.errors import Unavailable, using_own_files

LOCK_SECONDS = 50
_DURABLE = "PRAGMA synchronous = FULL"
# Bulk writes touch the same index pages again and again, so the WAL may grow large before a checkpoint copies them.
_DISPOSABLE = (
    "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -4000; PRAGMA wal_autocheckpoint = 16000;"
    " PRAGMA journal_size_limit = 4000000"
)
_WAL_ATTEMPTS = 200
_WAL_RETRY_SECONDS = 0.01
Row = tuple[Any, ...]


class Database(ABC):
    """A SQL database that may be used from several threads.

    Statements take `?` placeholders, and keep to the SQL that SQLite and PostgreSQL share. A failure of the database
    itself raises `Unavailable`.
    """

    column_types: dict[str, str]
    """How this database spells `{serial}`, `{bytes}` and `{path}` in a table definition.

    Paths sort by their bytes, since only then is a folder a range of them.
    """

    @abstractmethod
    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Commits all that this thread runs inside durably, or none of it. A nested transaction joins the outer one."""

    @abstractmethod
    def lock(self, name: str) -> AbstractContextManager[None]:
        """Takes a named lock among all threads and processes. It is released if its holder dies."""

    @abstractmethod
    def erase_deleted(self) -> None:
        """Removes every trace of deleted rows from the database's files."""

    @abstractmethod
    def close(self) -> None: ...


class Sqlite(Database):
    """A SQLite file in WAL mode, with a pool of connections. A thread holds one for a statement or a transaction."""

    column_types = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB", "path": "TEXT"}  # noqa: RUF012

    def __init__(self, path: Path, *, durable: bool = True, create: bool = True) -> None:
        """`durable=False` is for data that can be rebuilt: writes are faster, and a power cut may lose the last."""
        self.path = path
        self._mode = "rwc" if create else "rw"
        self._pragmas = f"PRAGMA secure_delete = ON; {_DURABLE if durable else _DISPOSABLE}"
        self._idle: list[sqlite3.Connection] = []
        self._held = threading.local()
        self._closed = False
        # SQLite waits for its write lock with ever longer sleeps, so this process's threads queue here instead.
        self._writing = threading.Lock()

    @property
    def files(self) -> list[Path]:
        """The database, and the two files that are beside it while any connection is open."""
        return [Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm")]

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        if held := getattr(self._held, "connection", None):  # The enclosing `_connection` translates errors.
            rows: list[Row] = held.execute(sql, parameters).fetchall()
            return rows
        with self._connection() as connection:
            return connection.execute(sql, parameters).fetchall()

    def insert(self, sql: str, parameters: Sequence[Any]) -> int | None:
        """Runs an INSERT inside a transaction. Returns the new row's number, or None if no row was added.

        This is far faster than `RETURNING`.
        """
        cursor: sqlite3.Cursor = self._held.connection.execute(sql, parameters)
        return cursor.lastrowid if cursor.rowcount else None

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if held := getattr(self._held, "connection", None):
            held.executemany(sql, rows)
            return
        with self._connection() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection() as connection:
            if connection.in_transaction:
                yield
                return
            with self._writing, connection:
                connection.execute("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Lets all reads inside see the database as of one moment."""
        with self._connection() as connection:
            if connection.in_transaction:
                yield
                return
            with connection:
                connection.execute("BEGIN")
                yield

    def lock(self, name: str) -> AbstractContextManager[None]:
        return file_lock(Path(f"{self.path}.{name}.lock"))

    def erase_deleted(self) -> None:
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def translate_error(self, error: sqlite3.DatabaseError) -> Exception:
        """Returns the exception to raise for an error of SQLite's. A subclass can tell further kinds apart."""
        return Unavailable(self.describe_error(error))

    def describe_error(self, error: sqlite3.DatabaseError) -> str:
        """Adds the likely cause where SQLite's own words do not tell it."""
        name = getattr(error, "sqlite_errorname", "")
        message = f"Cannot use {self.path}: {error}."
        if name.startswith("SQLITE_IOERR"):
            return f"{message} Its disk may be full."
        if name.startswith("SQLITE_BUSY"):
            return f"{message} Another pkb process is writing to it. If that one is suspended, resume or end it."
        return message

    def is_corruption(self, error: sqlite3.DatabaseError) -> bool:
        """Whether the error means that the file is corrupt, emptied or gone.

        An error without a name comes from text that is not UTF-8, and counts as corruption.
        """
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or not self.path.exists():
            return True
        if name != "SQLITE_ERROR":
            return False
        with suppress(sqlite3.Error), closing(self.connect()) as connection:
            return not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        return False

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Yields the connection that this thread holds, or lends it one from the pool and translates its errors."""
        if held := getattr(self._held, "connection", None):
            yield held
            return
        connection = None
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self.connect()
            self._held.connection = connection
            yield connection
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.DatabaseError as error:
            raise self.translate_error(error) from error
        finally:
            self._held.connection = None
            if connection and self._closed:
                connection.close()
            elif connection:
                self._idle.append(connection)

    def connect(self) -> sqlite3.Connection:
        """Opens a new connection, outside the pool."""
        address = f"file:{quote(os.fsencode(self.path))}?mode={self._mode}"
        connection = sqlite3.connect(
            address, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        # Turning WAL on does not wait for a process that is doing the same.
        for attempts_left in reversed(range(_WAL_ATTEMPTS)):
            try:
                connection.executescript(f"PRAGMA journal_mode = WAL; {self._pragmas}")
                break
            except sqlite3.OperationalError as error:
                if not (attempts_left and error.sqlite_errorname.startswith("SQLITE_BUSY")):
                    raise
                time.sleep(_WAL_RETRY_SECONDS)
        return connection


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Holds a lock among processes. Raises `Unavailable` after waiting `LOCK_SECONDS` for it."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        with using_own_files():
            lock.acquire(timeout=LOCK_SECONDS, poll_interval=0.002)
    except Timeout:
        raise Unavailable(f"Another pkb process has been writing for {LOCK_SECONDS} s. Try again.") from None
    try:
        yield
    finally:
        lock.release()
