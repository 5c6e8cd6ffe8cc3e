"""Opens the database at an address, and creates or migrates its tables on first use."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from pkb import secrets
from pkb.config import state_folder
from pkb.errors import ConfigError, Unavailable
from pkb.state.database import Database, Row, Sqlite
from pkb.state.postgres import Postgres
from pkb.state.schema import migrate


def open_database(url: str | None) -> Database:
    """Returns the state database. It does not connect yet, so a server can start while its database is away."""
    return MigratingDatabase(Sqlite(state_folder() / "state.db") if url is None else database_at(url, "state"))


def database_at(url: str, setting: str, password: str | None = None, user: str | None = None) -> Sqlite | Postgres:
    """Returns the database at `url`, which may be a reference to a secret. Errors name the `setting`."""
    if secrets.is_reference(url):
        url = secrets.reveal(url, setting)
    scheme, _, rest = url.partition("://")
    if scheme in ("postgresql", "postgres"):
        return Postgres(url, password, user)
    if scheme == "sqlite" and rest:
        return Sqlite(Path(rest).expanduser().resolve())
    raise ConfigError(f"`{setting}` must be postgresql://USER@HOST/DATABASE or sqlite://PATH. Mend it.")


class MigratingDatabase(Database):
    """Wraps a database, and migrates it before the first call. If that fails, the next call tries again."""

    def __init__(self, database: Database, further_tables: Callable[[Database], None] | None = None) -> None:
        self.column_types = database.column_types
        self._database = database
        self._further_tables = further_tables
        self._migrated = False
        self._files: dict[Path, int] = {}
        """The inodes of an SQLite database and its log."""

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._ready().run(sql, parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._ready().run_many(sql, rows)

    def transaction(self) -> AbstractContextManager[None]:
        return self._ready().transaction()

    def lock(self, name: str) -> AbstractContextManager[None]:
        return self._ready().lock(name)

    def erase_deleted(self) -> None:
        self._ready().erase_deleted()

    def close(self) -> None:
        self._files = {}
        self._database.close()

    def _ready(self) -> Database:
        """Returns the migrated database. Threads may race here, as replicas do, since a migration takes a lock."""
        if not self._migrated:
            if isinstance(self._database, Sqlite):
                _create_private(self._database)
            migrate(self._database)
            if self._further_tables:
                self._further_tables(self._database)
            if isinstance(self._database, Sqlite):
                self._files = {path: inode for path in self._database.files if (inode := _inode(path))}
            self._migrated = True
        self._check_files()
        return self._database

    def _check_files(self) -> None:
        """Raises if a file has been deleted or replaced. SQLite would go on writing to it, and lose all of that."""
        for path, inode in self._files.items():
            if _inode(path) != inode:
                raise Unavailable(
                    f"{path} has been deleted or replaced while pkb was using it, so no change could be kept or "
                    "undone. Restart pkb."
                )


def _create_private(database: Sqlite) -> None:
    """Creates the file for its owner alone, since SQLite would let everyone read it.

    A missing folder is not created, because it may be on an unmounted disk.
    """
    path, *companions = database.files
    try:
        path.parent.stat()
        with database.lock("migrate"):
            if not path.exists():
                # Those of a deleted database may still be in use, by a process that has not been restarted.
                for companion in companions:
                    companion.unlink(missing_ok=True)
                path.touch(0o600)
    except Unavailable:
        raise
    except OSError as error:
        raise Unavailable(f"Cannot create {path}: {error.strerror}. Check its folder.") from error


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
