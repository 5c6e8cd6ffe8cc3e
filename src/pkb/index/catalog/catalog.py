"""Opens the catalog's database, and groups its reads by subject."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Self, TypeVar

from pkb.index.catalog.changes import Changes
from pkb.index.catalog.files import Files
from pkb.index.catalog.items import Items
from pkb.index.catalog.jobs import Jobs
from pkb.index.catalog.links import NoteLinks
from pkb.index.catalog.listings import Listings
from pkb.index.catalog.mail import StoredMail
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.index.catalog.schema import SCHEMA
from pkb.index.catalog.texts import Texts
from pkb.index.errors import CatalogDamaged, IndexUnavailable
from pkb.state.database import Sqlite

T = TypeVar("T")
_LONG_LOG_BYTES = 8_000_000


class Catalog:
    """Each attribute has the reads on one subject. `Recorder` and `maintenance` make the changes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = _CatalogFile(path, durable=False, create=False)
        self.files = Files(self.database)
        self.jobs = Jobs(self.database)
        self.items = Items(self.database)
        self.listings = Listings(self.database)
        self.mail = StoredMail(self.database)
        self.links = NoteLinks(self.database)
        self.rename_candidates = RenameCandidates(self.database)
        self.texts = Texts(self.database)
        self.changes = Changes(self.database)

    @classmethod
    def create(cls, path: Path) -> Self:
        path.touch()
        catalog = cls(path)
        with catalog.database.transaction():
            for statement in SCHEMA.split(";\n"):
                catalog.database.run(statement)
            catalog.changes.reset_text_index()
        return catalog

    def copy_to(self, path: Path) -> None:
        """Writes a consistent copy, even while others write."""
        try:
            with closing(sqlite3.connect(self.path)) as origin, closing(sqlite3.connect(path)) as copy:
                origin.backup(copy)
        except sqlite3.DatabaseError as error:
            raise self.database.translate_error(error) from error

    def snapshot(self) -> AbstractContextManager[None]:
        """Opens a read transaction, in which this thread sees no later write."""
        return self.database.snapshot()

    def checkpoint_log(self) -> None:
        """Checkpoints a long write-ahead log. That takes half a second, which the next write would otherwise pay."""
        _, log, _ = self.database.files
        if log.exists() and log.stat().st_size > _LONG_LOG_BYTES:
            self.database.run("PRAGMA wal_checkpoint(PASSIVE)")

    def shrink(self) -> None:
        self.database.run("VACUUM")

    def close(self) -> None:
        self.database.close()


def call_on_catalog(path: Path, function: Callable[..., T], arguments: Sequence[Any], named: Mapping[str, Any]) -> T:
    """Runs in a worker: opens the catalog, and calls `function` on a snapshot of it."""
    with closing(Catalog(path)) as catalog, catalog.snapshot():
        return function(catalog, *arguments, **named)


class _CatalogFile(Sqlite):
    def translate_error(self, error: sqlite3.DatabaseError) -> Exception:
        if self.is_corruption(error):
            return CatalogDamaged(f"The index is damaged ({error}), and is being built again. Try again.")
        return IndexUnavailable(self.describe_error(error))
