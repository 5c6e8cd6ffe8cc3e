"""Stores a copy of each note of a store as pkb last saw it, from which outside changes are detected."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pkb.state.clock import RetentionClock
from pkb.state.database import Database, Row

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_COMPRESSOR = zstd.ZstdCompressor(level=1)
_OF_STORE = "store = (SELECT number FROM copied_stores WHERE location = ?)"
_NEWEST_CHANGE = "(SELECT coalesce(max(number), 0) FROM changes)"
_PATHS_PER_STATEMENT = 500


class Copy(NamedTuple):
    path: str
    version: str
    """The digest of the content."""
    packed: bytes
    """The content, compressed by `pack`."""
    stamp: str = ""
    """The version in the store's listing. It is "" if that cannot be trusted to change whenever the content does."""
    attributes: dict[str, Any] | None = None

    @property
    def data(self) -> bytes:
        return zstd.decompress(self.packed)


class CopyVersions(NamedTuple):
    """The `stamp`, `version` and `attributes` of a `Copy`, without its content."""

    stamp: str
    version: str
    attributes: dict[str, Any] | None


class Upkeep(NamedTuple):
    """When expired and excluded copies were last erased."""

    time: float
    exclusions: str
    """The `exclude` patterns that were applied then, as JSON."""


def pack(data: bytes) -> bytes:
    return _COMPRESSOR.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


class Copies:
    def __init__(self, database: Database, store: str) -> None:
        self._database = database
        self._store = store

    def last_upkeep(self) -> Upkeep | None:
        """Returns None if the store has no copies."""
        rows = self._database.run("SELECT upkeep, exclusions FROM copied_stores WHERE location = ?", [self._store])
        return Upkeep(*rows[0]) if rows else None

    def record_upkeep(self, exclusions: str) -> None:
        """Records an upkeep. The first call registers the store, which `put` and `begin_revision` need."""
        self._database.run(
            "INSERT INTO copied_stores (location, revision, upkeep, exclusions, last_change)"
            f" VALUES (?, 0, ?, ?, {_NEWEST_CHANGE})"
            " ON CONFLICT (location) DO UPDATE SET upkeep = excluded.upkeep, exclusions = excluded.exclusions",
            [self._store, RetentionClock(self._database).event_time(), exclusions],
        )

    def revision(self) -> int | None:
        rows = self._database.run("SELECT revision FROM copied_stores WHERE location = ?", [self._store])
        return rows[0][0] if rows else None

    def begin_revision(self, after: int | None = None) -> bool:
        """Raises the store's revision. Call it first in each transaction that changes copies, so that those take turns.

        Returns False if the store is not registered, or if `after` is given and is not the current revision.
        """
        sql = "UPDATE copied_stores SET revision = revision + 1 WHERE location = ?"
        if after is None:
            return bool(self._database.run(f"{sql} RETURNING revision", [self._store]))
        return bool(self._database.run(f"{sql} AND revision = ? RETURNING revision", [self._store, after]))

    def last_change(self) -> int:
        """Returns the number up to which the copies reflect pkb's own changes. The store must be registered."""
        [(number,)] = self._database.run("SELECT last_change FROM copied_stores WHERE location = ?", [self._store])
        return int(number)

    def advance_to(self, change: int) -> None:
        sql = "UPDATE copied_stores SET last_change = ? WHERE location = ? AND last_change < ?"
        self._database.run(sql, [change, self._store, change])

    def advance_to_newest(self) -> None:
        self._database.run(f"UPDATE copied_stores SET last_change = {_NEWEST_CHANGE} WHERE location = ?", [self._store])

    def stamps(self, under: str) -> dict[str, str]:
        """Maps each path at or below `under` to its stamp."""
        sql = f"SELECT path, stamp FROM copies WHERE {_OF_STORE}"
        if not under:
            return dict(self._database.run(sql, [self._store]))
        # "0" is the character after "/", so all paths below `under` are in this range, which an index can serve.
        within = "path >= ? AND path < ? AND (path = ? OR path >= ?)"
        return dict(self._database.run(f"{sql} AND {within}", [self._store, under, f"{under}0", under, f"{under}/"]))

    def versions(self, paths: Sequence[str]) -> dict[str, CopyVersions]:
        rows = self._select("path, stamp, version, attributes", paths)
        return {path: CopyVersions(stamp, version, json.loads(attributes)) for path, stamp, version, attributes in rows}

    def get(self, paths: Sequence[str]) -> dict[str, Copy]:
        rows = self._select("path, version, data, stamp, attributes", paths)
        return {
            path: Copy(path, version, bytes(packed), stamp, json.loads(attributes))
            for path, version, packed, stamp, attributes in rows
        }

    def put(self, copies: Iterable[Copy]) -> None:
        """Inserts or replaces copies. A copy without attributes keeps those that were stored for its path."""
        [(store,)] = self._database.run("SELECT number FROM copied_stores WHERE location = ?", [self._store])
        self._database.run_many(
            "INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (store, path) DO UPDATE SET"
            " stamp = excluded.stamp, version = excluded.version, data = excluded.data,"
            " attributes = coalesce(nullif(excluded.attributes, 'null'), copies.attributes)",
            [(store, copy.path, copy.stamp, copy.version, json.dumps(copy.attributes), copy.packed) for copy in copies],
        )

    def rename(self, path: str, to: str) -> None:
        self.remove([to])
        self._database.run(f"UPDATE copies SET path = ? WHERE {_OF_STORE} AND path = ?", [to, self._store, path])

    def remove(self, paths: Iterable[str]) -> None:
        rows = [(self._store, path) for path in paths]
        self._database.run_many(f"DELETE FROM copies WHERE {_OF_STORE} AND path = ?", rows)

    def remove_all(self) -> None:
        with self._database.transaction():
            self.begin_revision()
            self._database.run(f"DELETE FROM copies WHERE {_OF_STORE}", [self._store])
            self._database.run("DELETE FROM copied_stores WHERE location = ?", [self._store])

    def _select(self, columns: str, paths: Sequence[str]) -> Iterator[Row]:
        for start in range(0, len(paths), _PATHS_PER_STATEMENT):
            some = paths[start : start + _PATHS_PER_STATEMENT]
            sql = f"SELECT {columns} FROM copies WHERE {_OF_STORE} AND path IN ({','.join('?' * len(some))})"
            yield from self._database.run(sql, [self._store, *some])


def copied_stores(database: Database) -> dict[str, float]:
    """Maps the location of each store that has copies to the time of its last upkeep."""
    return dict(database.run("SELECT location, upkeep FROM copied_stores"))
