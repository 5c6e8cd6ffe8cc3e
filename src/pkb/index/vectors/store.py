"""Vectors on disk, as bytes, and never any text.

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
    """The last change of the catalog that it knows of."""
    waiting: int
    """How many of those changes it does not hold yet."""
    swept: float


class Extent(IntEnum):
    """What an item has vectors for. Its column is `is_foreign`, since earlier releases share the file."""

    PASSAGES = 0
    FOREIGN = 1
    """Nothing, since the model cannot read it."""
    SKETCH = 2
    """Only its opening, which stands for the whole item until the passages follow."""


class Embedded(NamedTuple):
    """An item as of its change `seq`. One that is gone has no passages."""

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


class Store(Sqlite):
    def __init__(self) -> None:
        super().__init__(store_path(), durable=False)
        self._file: int | None = None
        if self.run("PRAGMA user_version") == [(0,)]:
            with self.transaction():
                for statement in _SCHEMA.split(";") if self.run("PRAGMA user_version") == [(0,)] else ():
                    self.run(statement)
        self._file = self.path.stat().st_ino

    @property
    def is_current(self) -> bool:
        with suppress(OSError):
            return self._file in (None, self.path.stat().st_ino)
        return False

    def failure(self, error: sqlite3.DatabaseError) -> Exception:
        if not self.is_damage(error):
            return super().failure(error)
        for ending in ("-wal", "-shm", "") if self.is_current else ():
            with suppress(OSError):
                os.unlink(f"{self.path}{ending}")
        return Unavailable(f"The vectors in {self.path} were damaged ({error}), and are computed again.")

    def profile(self, settings: Embeddings) -> Profile | None:
        rows = self.run("SELECT profile FROM models WHERE settings = ? AND profile NOT NULL", [_key(settings)])
        return profile if rows and (profile := load_profile(rows[0][0])).is_current else None

    def set_profile(self, settings: Embeddings, profile: Profile | None) -> None:
        self.run("REPLACE INTO models VALUES (?, ?, NULL)", [_key(settings), profile and json.dumps(profile)])

    def check_dimensions(self, settings: Embeddings, profile: Profile, dimensions: int) -> None:
        if dimensions != len(profile.centre):
            self.set_profile(settings, None)
            raise Unavailable("The endpoint's model has changed, so all vectors are computed again.")

    def problem(self, settings: Embeddings) -> str | None:
        rows = self.run("SELECT problem FROM models WHERE settings = ?", [_key(settings)])
        return rows[0][0] if rows else None

    def set_problem(self, settings: Embeddings, problem: str | None) -> None:
        sql = "INSERT INTO models VALUES (?, NULL, ?2) ON CONFLICT DO UPDATE SET problem = ?2"
        self.run(sql, [_key(settings), problem])

    def owner(self, catalog: Catalog, profile: Profile) -> Owner | None:
        sql = "SELECT owner, seen, waiting, swept FROM owners WHERE catalog = ? AND model = ?"
        return next(map(Owner._make, self.run(sql, _owner_key(catalog, profile))), None)

    def claim(self, catalog: Catalog, profile: Profile) -> Owner:
        sql = (
            "INSERT INTO owners VALUES (NULL, ?, ?, 0, 0, ?3, 0) ON CONFLICT DO UPDATE SET used = ?3"
            " RETURNING owner, seen, waiting, swept"
        )
        return Owner._make(self.run(sql, [*_owner_key(catalog, profile), time.time()])[0])

    def record(self, owner: int, items: Iterable[Embedded], seen: int, waiting: int) -> None:
        with self.transaction():
            self.run_many("REPLACE INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", [(owner, *one) for one in items])
            self.run("UPDATE owners SET seen = ?, waiting = ? WHERE owner = ?", [seen, waiting, owner])

    def held_by(self, owner: int) -> dict[tuple[int, int], Extent]:
        """By the number of each item, and that of its change."""
        rows = self.run("SELECT number, seq, is_foreign FROM items WHERE owner = ?", [owner])
        return {(number, seq): Extent(extent) for number, seq, extent in rows}

    def items_after(self, owner: int, stamp: int, limit: int) -> dict[int, Embedded]:
        """By their stamps, in the order in which they were recorded."""
        sql = f"SELECT stamp, {_EMBEDDED} FROM items WHERE owner = ? AND stamp > ? ORDER BY stamp LIMIT ?"
        return {stamp: Embedded(*fields) for stamp, *fields in self.run(sql, [owner, stamp, limit])}

    def has_vectors(self, owner: int) -> bool:
        return bool(self.run("SELECT 1 FROM items WHERE owner = ? AND rows > x'' LIMIT 1", [owner]))

    def count_without_passages(self, owner: int) -> Counter[Extent]:
        sql = "SELECT is_foreign, count(*) FROM items WHERE owner = ? AND is_foreign GROUP BY 1"
        return Counter({Extent(extent): count for extent, count in self.run(sql, [owner])})

    def copy_owners(self, catalog: Path, copy: Path) -> None:
        """For a copy of a catalog, which has the same numbers."""
        with self.transaction():
            for (owner,) in self.run("SELECT owner FROM owners WHERE catalog = ?", [str(catalog)]):
                sql = "INSERT INTO owners SELECT NULL, ?, model, seen, waiting, used, swept FROM owners WHERE owner = ?"
                [(new,)] = self.run(f"{sql} RETURNING owner", [str(copy), owner])
                self.run(f"INSERT INTO items SELECT NULL, ?, {_EMBEDDED} FROM items WHERE owner = ?", [new, owner])

    def drop_owners(self, catalog: Path) -> None:
        """Their vectors stay until the next sweep, which is due when a backlog is next done."""
        with self.transaction():
            self.run("DELETE FROM items WHERE owner IN (SELECT owner FROM owners WHERE catalog = ?)", [str(catalog)])
            self.run("DELETE FROM owners WHERE catalog = ?", [str(catalog)])
            self.run("UPDATE owners SET swept = 0")

    def add_vectors(self, by_key: Mapping[bytes, bytes]) -> None:
        with self.transaction():
            self.run_many("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?)", by_key.items())

    def by_key(self, keys: Collection[bytes]) -> dict[bytes, tuple[int, bytes]]:
        """The row and the vector of those that it has."""
        sql = "SELECT row, vector FROM vectors WHERE key = ?"
        with self.snapshot():
            return {key: (row, vector) for key in keys for row, vector in self.run(sql, [key])}

    def by_row(self, rows: list[int], dimensions: int) -> bytes:
        """One after the other. A row that has just been swept gives zeros."""
        sql = "SELECT coalesce(vector, zeroblob(?)) FROM json_each(?) AS wanted LEFT JOIN vectors ON row = wanted.value"
        return b"".join([vector for (vector,) in self.run(sql, [dimensions, json.dumps(rows)])])

    def forget_changed(self, catalog: Catalog) -> None:
        """Let go of the vectors of every text that `catalog` no longer has."""
        current = {(change.number, change.seq) for change in catalog.changes.after(0)}
        sql = "SELECT owner, number, seq FROM items JOIN owners USING (owner) WHERE catalog = ?"
        with self.transaction():
            changed = [item[:2] for item in self.run(sql, [str(catalog.path)]) if item[1:] not in current]
            self.run_many("DELETE FROM items WHERE owner = ? AND number = ?", changed)

    def sweep(self, grace_seconds: float) -> list[bytes]:
        """Drop the owners whose index is gone, and then the vectors that no item has. Gives their keys."""
        with self.transaction():
            for owner, catalog in self.run(
                "SELECT owner, catalog FROM owners WHERE used < ?", [time.time() - grace_seconds]
            ):
                newer = "SELECT 1 FROM owners WHERE catalog = ? AND used > (SELECT used FROM owners WHERE owner = ?)"
                if not Path(catalog).exists() or self.run(newer, [catalog, owner]):
                    self.run("DELETE FROM owners WHERE owner = ?", [owner])
                    self.run("DELETE FROM items WHERE owner = ?", [owner])
            self.run("UPDATE owners SET swept = ?", [time.time()])
            used = memoryview(b"".join([rows for (rows,) in self.run("SELECT rows FROM items")])).cast("I")
            sql = f"DELETE FROM vectors WHERE row NOT {IN_LIST} RETURNING key"
            return [key for (key,) in self.run(sql, [json.dumps(used.tolist())])]


def _key(settings: Embeddings) -> str:
    return settings.model_dump_json(exclude={"api_key"})


def _owner_key(catalog: Catalog, profile: Profile) -> list[str]:
    return [str(catalog.path), f"{profile.fingerprint} {profile.multilingual}"]
