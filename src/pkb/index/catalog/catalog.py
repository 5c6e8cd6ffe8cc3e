"""The catalog: every file of every source, the items in those files, and their text."""

import json
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from pkb.errors import Unavailable
from pkb.formats.note.links import Style
from pkb.formats.note.markdown import Heading
from pkb.index.catalog.entries import Content, fold_name, name_key
from pkb.state.database import Sqlite

__all__ = ["Catalog", "Corrupt", "Stored", "StoredLink", "below", "name_key"]

# An item is one occurrence: a message in two folders is two items of one id.
# `ids` gives each id a number for life and a `seq` for its latest change, from which other indexes catch up.
_SCHEMA = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE scans (source TEXT PRIMARY KEY, synced REAL, problem TEXT);
CREATE TABLE files (
    source TEXT, path TEXT, name TEXT, version TEXT, size INTEGER, modified REAL, queue TEXT, problem TEXT,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;
CREATE INDEX files_by_name ON files (name, source);
CREATE INDEX files_waiting ON files (queue, source, path) WHERE queue IS NOT NULL;
CREATE INDEX files_with_problems ON files (problem) WHERE problem IS NOT NULL;
CREATE TABLE spans (
    source TEXT, path TEXT, span TEXT, start INTEGER, length INTEGER, PRIMARY KEY (source, path, span)
) WITHOUT ROWID;
CREATE TABLE items (
    item INTEGER PRIMARY KEY, id TEXT, source TEXT, path TEXT, span TEXT, kind TEXT, title TEXT, date TEXT,
    moment REAL, size INTEGER, digest TEXT, message_id TEXT, tags TEXT, keys TEXT, details TEXT
);
CREATE INDEX items_by_id ON items (id);
CREATE INDEX items_by_path ON items (source, path, span);
CREATE INDEX items_by_digest ON items (digest);
CREATE INDEX items_by_kind ON items (kind, moment, id);
CREATE INDEX items_by_message ON items (message_id) WHERE message_id IS NOT NULL;
CREATE TABLE contents (
    digest TEXT UNIQUE, pages INTEGER, scanned TEXT, problem TEXT, outline TEXT, links TEXT, text TEXT
);
CREATE INDEX contents_with_problems ON contents (digest) WHERE problem IS NOT NULL;
CREATE INDEX contents_scanned ON contents (digest) WHERE scanned IS NOT NULL;
CREATE TABLE released (digest TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE names (item INTEGER, key TEXT, PRIMARY KEY (item, key)) WITHOUT ROWID;
CREATE INDEX names_by_key ON names (key);
CREATE TABLE links (item INTEGER, key TEXT, PRIMARY KEY (item, key)) WITHOUT ROWID;
CREATE INDEX links_by_key ON links (key);
CREATE TABLE threads (message_id TEXT PRIMARY KEY, thread TEXT) WITHOUT ROWID;
CREATE INDEX threads_by_thread ON threads (thread);
CREATE TABLE ids (number INTEGER PRIMARY KEY, id TEXT UNIQUE, seq INTEGER UNIQUE, urgent INTEGER);
CREATE INDEX ids_urgent ON ids (seq) WHERE urgent
"""
_ITEM = "id, source, path, span, kind, title, date, moment, size, digest, message_id, tags, details"
_LONG_LOG_BYTES = 8_000_000
IN_LIST = "IN (SELECT value FROM json_each(?))"


class Corrupt(Unavailable):
    """The catalog is damaged or gone, so the index is built again."""


class StoredLink(NamedTuple):
    target: str
    style: Style
    offset: int


class Stored(NamedTuple):
    id: str
    source: str
    path: str
    span: str
    """Which message of an mbox holds it."""
    kind: str
    title: str
    date: str
    moment: float
    size: int
    digest: str
    message_id: str | None
    tags_json: str
    details_json: str

    @property
    def tags(self) -> list[str]:
        return list(json.loads(self.tags_json))

    @property
    def details(self) -> dict[str, Any]:
        return dict(json.loads(self.details_json))


class Catalog(Sqlite):
    def __init__(self, path: Path) -> None:
        super().__init__(path, durable=False)

    def create(self) -> None:
        with self.transaction():
            for statement in _SCHEMA.split(";"):
                self.run(statement)
            self.start_text_again()

    def failure(self, error: sqlite3.DatabaseError) -> Exception:
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such table" in str(error):
            return Corrupt(f"The index is damaged ({error}), and is being built again. Try again.")
        return super().failure(error)

    def position(self) -> tuple[str, int]:
        """The name of the text index that follows this catalog, and the number of the latest change."""
        [(name, seq)] = self.run(
            "SELECT value, (SELECT coalesce(max(seq), 0) FROM ids) FROM settings WHERE key = 'text'"
        )
        return name, seq

    def outage(self, source: str) -> str | None:
        """Why the source could not be listed, the last time that was tried."""
        return next((problem for (problem,) in self.run("SELECT problem FROM scans WHERE source = ?", [source])), None)

    def shorten_log(self) -> None:
        """After much writing. It takes half a second, which would otherwise fall to the next write of a note."""
        _, log, _ = self.files
        if log.exists() and log.stat().st_size > _LONG_LOG_BYTES:
            self.run("PRAGMA wal_checkpoint(PASSIVE)")

    def has_queue(self) -> bool:
        return bool(self.run("SELECT 1 FROM files WHERE queue IS NOT NULL LIMIT 1"))

    def written(self, source: str) -> set[str]:
        """The notes that pkb has written, and has yet to read."""
        return {path for (path,) in self.run("SELECT path FROM files WHERE queue = 'written' AND source = ?", [source])}

    def start_text_again(self) -> None:
        with self.transaction():
            self.run("REPLACE INTO settings VALUES ('text', ?)", [f"text-{token_hex(4)}"])
            self.run("UPDATE ids SET urgent = 0 WHERE urgent")

    def items(self, where: str, *parameters: Any) -> list[Stored]:
        return [Stored(*row) for row in self.run(f"SELECT {_ITEM} FROM items WHERE {where}", parameters)]

    def item(self, id: str) -> Stored | None:
        return next(iter(self.items("id = ? ORDER BY item LIMIT 1", id)), None)

    def numbered(self, numbers: Iterable[int]) -> dict[int, list[Stored]]:
        """Every occurrence of each id that has one of these numbers and still exists."""
        found: dict[int, list[Stored]] = {}
        sql = f"SELECT number, {_ITEM} FROM ids JOIN items USING (id) WHERE number {IN_LIST}"
        for number, *row in self.run(sql, [json.dumps(list(numbers))]):
            found.setdefault(number, []).append(Stored(*row))
        return found

    def content(self, digest: str) -> Content:
        rows = self.run("SELECT text, outline, links, pages, scanned, problem FROM contents WHERE digest = ?", [digest])
        return Content(*rows[0]) if rows else Content("")

    def problem(self, digest: str) -> str | None:
        return next((why for (why,) in self.run("SELECT problem FROM contents WHERE digest = ?", [digest])), None)

    def text_of(self, source: str, path: str) -> str:
        return next(
            (self.content(item.digest).text for item in self.items("source = ? AND path = ?", source, path)), ""
        )

    def digest(self, source: str, path: str) -> str:
        """For a note, it begins with the `content_version` that was last read. Empty if the file gave no item."""
        rows = self.run("SELECT digest FROM items WHERE source = ? AND path = ?", [source, path])
        return rows[0][0] if rows else ""

    def ids_named(self, name: str) -> list[str]:
        """The items that have `name` as a title or an alias."""
        sql = "SELECT DISTINCT id FROM names JOIN items USING (item) WHERE key = ? ORDER BY id LIMIT 50"
        return [id for (id,) in self.run(sql, [fold_name(name)])]

    def files_named(self, source: str, key: str) -> list[str]:
        sql = "SELECT path FROM files INDEXED BY files_by_name WHERE name = ? AND source = ?"
        return [path for (path,) in self.run(sql, [key, source])]

    def paths_under(self, source: str, folder: str) -> list[str]:
        sql = "SELECT path FROM files WHERE source = ? AND path >= ? AND path < ? AND name IS NOT NULL"
        return [path for (path,) in self.run(sql, [source, *below(folder)])]

    def notes_linking(self, source: str, keys: Collection[str]) -> dict[str, list[StoredLink]]:
        """All links of each note that has a link with one of these keys."""
        linking = f"item IN (SELECT item FROM links WHERE key {IN_LIST}) AND +source = ?"
        return self._links(linking, json.dumps(list(keys)), source)

    def all_links(self, source: str) -> dict[str, list[StoredLink]]:
        return self._links("kind = 'note' AND source = ?", source)

    def thread_of(self, message_id: str) -> str:
        rows = self.run("SELECT thread FROM threads WHERE message_id = ?", [message_id])
        return str(rows[0][0]) if rows else message_id

    def _links(self, where: str, *parameters: Any) -> dict[str, list[StoredLink]]:
        rows = self.run(f"SELECT path, links FROM items JOIN contents USING (digest) WHERE {where}", parameters)
        return {path: [StoredLink(*link) for link in json.loads(links)] for path, links in rows}


def below(folder: str) -> tuple[str, str]:
    """The range of the paths inside `folder`: "0" is the character after "/"."""
    folder = folder.strip("/")
    return (f"{folder}/", f"{folder}0") if folder else ("", "\U0010ffff")


def headings_of(content: Content) -> list[Heading]:
    return list(map(Heading._make, json.loads(content.outline)))
