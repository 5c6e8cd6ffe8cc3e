"""Stores vectors in SQLite, and never any text.

One file serves all bases and outlives their indexes. `vectors` is keyed by model and passage. An *owner* is one build
of one index with one model, and its `items` say which vectors each of its items has.
"""

import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from pkb.config import Embeddings, cache_folder
from pkb.errors import Unavailable
from pkb.index.catalog import Catalog
from pkb.index.catalog.schema import IN_LIST
from pkb.index.vectors.profile import Profile, load_profile
from pkb.state.database import Sqlite

GRACE_SECONDS = 30 * 86_400
"""How long the vectors of a lost index, or of another model, wait to be used again."""
_FORMAT = 1
_SCHEMA = """
CREATE TABLE models (settings TEXT PRIMARY KEY, profile TEXT, problem TEXT);
CREATE TABLE vectors (row INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB UNIQUE, vector BLOB);
CREATE TABLE owners (
    owner INTEGER PRIMARY KEY AUTOINCREMENT, catalog TEXT, model TEXT, seen INTEGER, waiting INTEGER, used REAL,
    swept REAL, UNIQUE (catalog, model)
);
CREATE TABLE items (
    stamp INTEGER PRIMARY KEY AUTOINCREMENT, owner INTEGER, number INTEGER, seq INTEGER, is_foreign INTEGER,
    rows BLOB, spans BLOB, signs BLOB, whole BLOB
);
CREATE UNIQUE INDEX items_by_number ON items (owner, number);
CREATE INDEX items_by_stamp ON items (owner, stamp);
CREATE INDEX items_foreign ON items (owner) WHERE is_foreign;
PRAGMA user_version = 1
"""


class Owner(NamedTuple):
    id: int
    seen: int
    """The seq of the last change in the catalog that the embedder has looked at."""
    waiting: int
    """How many of the changes up to `seen` still lack their vectors."""
    swept: float
    """When unused vectors were last dropped, in Unix seconds."""


class Extent(IntEnum):
    """What an item has vectors for. Its column is `is_foreign`, since earlier releases share the file."""

    PASSAGES = 0
    FOREIGN = 1
    """Nothing, since the model cannot read it."""
    SKETCH = 2
    """Only its opening, which stands for the whole item until the passages follow."""


class Embedded(NamedTuple):
    """The vectors of an item as of its change `seq`. One that is gone has no passages."""

    number: int
    seq: int
    extent: Extent = Extent.PASSAGES
    rows: bytes = b""
    """For each passage its row in `vectors`, in 32 bits."""
    spans: bytes = b""
    """For each passage its start and end, in 32 bits each."""
    signs: bytes = b""
    """For each passage one bit a dimension."""
    whole: bytes = b""
    """The mean of its vectors."""


_EMBEDDED = "number, seq, is_foreign, rows, spans, signs, whole"


def store_path() -> Path:
    return cache_folder("vectors") / f"{_FORMAT}.db"


class VectorStore(Sqlite):
    def __init__(self) -> None:
        super().__init__(store_path(), durable=False)
        self._inode: int | None = None
        if self._is_empty():
            with self.transaction():
                if self._is_empty():  # Another process may have been quicker.
                    for statement in _SCHEMA.split(";"):
                        self.run(statement)
        self._inode = self.path.stat().st_ino

    def _is_empty(self) -> bool:
        return self.run("PRAGMA user_version") == [(0,)]

    @property
    def is_current(self) -> bool:
        """Whether the open file is still the one at `path`. A damaged one is deleted, and a new one takes its place."""
        with suppress(OSError):
            return self._inode in (None, self.path.stat().st_ino)
        return False

    def translate_error(self, error: sqlite3.DatabaseError) -> Exception:
        """Turns an error of SQLite into ours, and deletes the file if it is damaged."""
        if not self.is_corruption(error):
            return super().translate_error(error)
        if self.is_current:
            for ending in ("-wal", "-shm", ""):
                with suppress(OSError):
                    os.unlink(f"{self.path}{ending}")
        return Unavailable(f"The vectors in {self.path} were damaged ({error}), and are computed again.")

    def profile(self, settings: Embeddings) -> Profile | None:
        rows = self.run("SELECT profile FROM models WHERE settings = ? AND profile NOT NULL", [_settings_key(settings)])
        if not rows:
            return None
        profile = load_profile(rows[0][0])
        return profile if profile.is_current else None

    def set_profile(self, settings: Embeddings, profile: Profile | None) -> None:
        self.run("REPLACE INTO models VALUES (?, ?, NULL)", [_settings_key(settings), profile and json.dumps(profile)])

    def check_dimensions(self, settings: Embeddings, profile: Profile, dimensions: int) -> None:
        """Forgets the profile and raises if a new vector has another length than the stored ones."""
        if dimensions != len(profile.centre):
            self.set_profile(settings, None)
            raise Unavailable("The endpoint's model has changed, so all vectors are computed again.")

    def problem(self, settings: Embeddings) -> str | None:
        """Returns why the last attempt to compute vectors failed, in whichever process."""
        rows = self.run("SELECT problem FROM models WHERE settings = ?", [_settings_key(settings)])
        return rows[0][0] if rows else None

    def set_problem(self, settings: Embeddings, problem: str | None) -> None:
        sql = "INSERT INTO models VALUES (?, NULL, ?2) ON CONFLICT DO UPDATE SET problem = ?2"
        self.run(sql, [_settings_key(settings), problem])

    def owner(self, catalog: Catalog, profile: Profile) -> Owner | None:
        sql = "SELECT owner, seen, waiting, swept FROM owners WHERE catalog = ? AND model = ?"
        return next(map(Owner._make, self.run(sql, _owner_key(catalog, profile))), None)

    def claim(self, catalog: Catalog, profile: Profile) -> Owner:
        """Returns the owner for this index and model, which is created if need be, and marks it as used."""
        sql = (
            "INSERT INTO owners VALUES (NULL, ?, ?, 0, 0, ?3, 0) ON CONFLICT DO UPDATE SET used = ?3"
            " RETURNING owner, seen, waiting, swept"
        )
        return Owner._make(self.run(sql, [*_owner_key(catalog, profile), time.time()])[0])

    def record(self, owner: int, items: Iterable[Embedded], seen: int, waiting: int) -> None:
        with self.transaction():
            self.run_many("REPLACE INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", [(owner, *one) for one in items])
            self.run("UPDATE owners SET seen = ?, waiting = ? WHERE owner = ?", [seen, waiting, owner])

    def extents(self, owner: int) -> dict[tuple[int, int], Extent]:
        """Returns what each item has vectors for, by its number and seq."""
        rows = self.run("SELECT number, seq, is_foreign FROM items WHERE owner = ?", [owner])
        return {(number, seq): Extent(extent) for number, seq, extent in rows}

    def items_after(self, owner: int, stamp: int, limit: int) -> dict[int, Embedded]:
        """Returns the items that were recorded after `stamp`, by their stamps. Those count up with each record."""
        sql = f"SELECT stamp, {_EMBEDDED} FROM items WHERE owner = ? AND stamp > ? ORDER BY stamp LIMIT ?"
        return {stamp: Embedded(*fields) for stamp, *fields in self.run(sql, [owner, stamp, limit])}

    def has_vectors(self, owner: int) -> bool:
        return bool(self.run("SELECT 1 FROM items WHERE owner = ? AND rows > x'' LIMIT 1", [owner]))

    def count_without_passages(self, owner: int) -> Counter[Extent]:
        sql = "SELECT is_foreign, count(*) FROM items WHERE owner = ? AND is_foreign GROUP BY 1"
        return Counter({Extent(extent): count for extent, count in self.run(sql, [owner])})

    def copy_owners(self, catalog: Path, copy: Path) -> None:
        """Gives a copy of a catalog, which has the same numbers, the vectors of the original."""
        with self.transaction():
            for (owner,) in self.run("SELECT owner FROM owners WHERE catalog = ?", [str(catalog)]):
                sql = "INSERT INTO owners SELECT NULL, ?, model, seen, waiting, used, swept FROM owners WHERE owner = ?"
                [(new,)] = self.run(f"{sql} RETURNING owner", [str(copy), owner])
                self.run(f"INSERT INTO items SELECT NULL, ?, {_EMBEDDED} FROM items WHERE owner = ?", [new, owner])

    def drop_owners(self, catalog: Path) -> None:
        """Forgets a catalog. Its vectors stay until the next sweep, which is due when a backlog is next done."""
        with self.transaction():
            self.run("DELETE FROM items WHERE owner IN (SELECT owner FROM owners WHERE catalog = ?)", [str(catalog)])
            self.run("DELETE FROM owners WHERE catalog = ?", [str(catalog)])
            self.run("UPDATE owners SET swept = 0")

    def add_vectors(self, by_key: Mapping[bytes, bytes]) -> None:
        with self.transaction():
            self.run_many("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?)", by_key.items())

    def vectors_by_key(self, keys: Collection[bytes]) -> dict[bytes, tuple[int, bytes]]:
        """Returns the row and the vector for each of the keys that is stored."""
        sql = "SELECT row, vector FROM vectors WHERE key = ?"
        with self.snapshot():
            return {key: (row, vector) for key in keys for row, vector in self.run(sql, [key])}

    def vectors_by_row(self, rows: list[int], dimensions: int) -> bytes:
        """Returns these vectors one after the other. A row that has just been swept gives zeros."""
        sql = "SELECT coalesce(vector, zeroblob(?)) FROM json_each(?) AS wanted LEFT JOIN vectors ON row = wanted.value"
        return b"".join([vector for (vector,) in self.run(sql, [dimensions, json.dumps(rows)])])

    def forget_changed(self, catalog: Catalog) -> None:
        """Lets go of the vectors of every text that `catalog` does not have any more."""
        current = {(change.number, change.seq) for change in catalog.changes.after(0)}
        sql = "SELECT owner, number, seq FROM items JOIN owners USING (owner) WHERE catalog = ?"
        with self.transaction():
            rows = self.run(sql, [str(catalog.path)])
            changed = [(owner, number) for owner, number, seq in rows if (number, seq) not in current]
            self.run_many("DELETE FROM items WHERE owner = ? AND number = ?", changed)

    def sweep(self, grace_seconds: float) -> list[bytes]:
        """Drops the owners whose index or model is out of use, then the vectors that no item has.

        Returns their keys.
        """
        with self.transaction():
            unused = self.run("SELECT owner, catalog FROM owners WHERE used < ?", [time.time() - grace_seconds])
            for owner, catalog in unused:
                newer = "SELECT 1 FROM owners WHERE catalog = ? AND used > (SELECT used FROM owners WHERE owner = ?)"
                if not Path(catalog).exists() or self.run(newer, [catalog, owner]):
                    self.run("DELETE FROM owners WHERE owner = ?", [owner])
                    self.run("DELETE FROM items WHERE owner = ?", [owner])
            self.run("UPDATE owners SET swept = ?", [time.time()])
            packed_rows = b"".join([rows for (rows,) in self.run("SELECT rows FROM items")])
            used = memoryview(packed_rows).cast("I")
            sql = f"DELETE FROM vectors WHERE row NOT {IN_LIST} RETURNING key"
            return [key for (key,) in self.run(sql, [json.dumps(used.tolist())])]


def _settings_key(settings: Embeddings) -> str:
    return settings.model_dump_json(exclude={"api_key"})


def _owner_key(catalog: Catalog, profile: Profile) -> list[str]:
    return [str(catalog.path), f"{profile.fingerprint} {profile.multilingual}"]
