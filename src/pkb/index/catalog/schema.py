"""The catalog's tables, and the pieces of SQL that the queries share. docs/architecture.md has an overview."""

import json
from collections.abc import Iterable
from zlib import crc32

from pkb.formats.format import Details

FORMAT = 14
"""Raise it when the catalog, the analyser or the extracted text changes."""

SCHEMA = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE sources (
    source TEXT PRIMARY KEY, synced REAL, outage TEXT, attempts INTEGER DEFAULT 0, watch_problem TEXT,
    backlog TEXT, checkpoint TEXT
);
CREATE TABLE read_settings (source TEXT PRIMARY KEY, encoding TEXT, pictures INTEGER, daily_format TEXT);
-- `name` is the path's `name_key`, and null for an entry that could not be listed. An empty `version` makes the next
-- scan read the file again. `container` is the format of a file with many items.
CREATE TABLE files (
    file INTEGER PRIMARY KEY, source TEXT, path TEXT, name TEXT, version TEXT, is_settled INTEGER DEFAULT 1,
    size INTEGER DEFAULT 0, modified REAL DEFAULT 0, flags TEXT, container TEXT, state TEXT, failure TEXT, reason TEXT,
    identity TEXT, label TEXT, UNIQUE (source, path)
);
CREATE INDEX files_by_name ON files (name, source);
CREATE INDEX files_by_identity ON files (identity) WHERE identity NOT NULL;
CREATE INDEX files_by_arrival ON files (modified, size) WHERE flags NOT NULL;
CREATE INDEX files_not_read ON files (state, source) WHERE state != 'read';
CREATE INDEX files_with_failures ON files (state, failure) WHERE failure NOT NULL;
CREATE INDEX files_of_obsidian ON files (source) WHERE name GLOB '*.base' OR name GLOB '*.canvas';
CREATE INDEX files_of_the_web ON files (source) WHERE name GLOB '*.html' OR name GLOB '*.htm';
-- AUTOINCREMENT never reuses a number, so the outcome of an outdated job cannot be taken for that of a new one.
CREATE TABLE jobs (
    job INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT, source TEXT, file INTEGER UNIQUE,
    attempts INTEGER DEFAULT 0, due REAL DEFAULT 0
);
CREATE INDEX jobs_by_task ON jobs (task, source);
CREATE TABLE spans (file INTEGER, span TEXT, start INTEGER, length INTEGER, PRIMARY KEY (file, span)) WITHOUT ROWID;
-- The change log. A row outlives its items, so that the text index and the vectors learn of the deletion.
CREATE TABLE ids (number INTEGER PRIMARY KEY, id TEXT UNIQUE, seq INTEGER UNIQUE, chars INTEGER, is_urgent INTEGER);
CREATE INDEX ids_urgent ON ids (seq) WHERE is_urgent;
-- `number` refers to `ids`, and is shared by the copies of a message. `span` is empty outside a container. `part` is
-- `NewItem.key`, and `details` is a JSON array of the fields of `Details`.
CREATE TABLE items (
    item INTEGER PRIMARY KEY, number INTEGER, file INTEGER, span TEXT, content INTEGER, message INTEGER,
    fingerprint TEXT, source TEXT, folder TEXT, kind TEXT, title TEXT, date TEXT, moment REAL, size INTEGER,
    modified REAL, format TEXT, part TEXT, labels TEXT, details TEXT
);
CREATE INDEX items_by_number ON items (number);
CREATE INDEX items_by_file ON items (file, span);
CREATE INDEX items_by_content ON items (content);
CREATE INDEX items_by_kind ON items (kind, number);
CREATE INDEX items_by_folder ON items (source, folder, labels) WHERE folder NOT NULL;
CREATE INDEX items_in_no_folder ON items (format, file) WHERE folder IS NULL AND message IS NULL;
CREATE INDEX items_unread ON items (number, message, title) WHERE format IS NULL;
CREATE INDEX items_by_message ON items (message) WHERE message NOT NULL;
CREATE INDEX items_with_queries ON items (source) WHERE instr(details, '"```');
-- `scanned` and `recognised` are JSON arrays of pages: those that wait for OCR, and those in which it found text.
CREATE TABLE contents (
    content INTEGER PRIMARY KEY, digest TEXT UNIQUE, chars INTEGER, pages INTEGER, scanned TEXT, recognised TEXT,
    failure TEXT, reason TEXT, encoding TEXT, date TEXT, has_pictures INTEGER, markup BLOB, outline TEXT, text BLOB
);
CREATE INDEX contents_incomplete ON contents (content) WHERE failure NOT NULL OR scanned NOT NULL;
CREATE TABLE signatures (content INTEGER PRIMARY KEY, signature BLOB);
CREATE TRIGGER signature_goes AFTER DELETE ON contents BEGIN DELETE FROM signatures WHERE content = old.content; END;
-- The contents of deleted items. `maintenance.clean` drops those that no item has taken up again.
CREATE TABLE maybe_unused (content INTEGER PRIMARY KEY);
CREATE TABLE names (item INTEGER, key TEXT, PRIMARY KEY (item, key)) WITHOUT ROWID;
CREATE INDEX names_by_key ON names (key);
-- One row is a `NewLink`. `note` and `leads_to` refer to `files`.
CREATE TABLE links (
    note INTEGER, first INTEGER, later TEXT, lines, embeds INTEGER, target TEXT, style TEXT, key INTEGER,
    leads_to INTEGER, fragments TEXT, PRIMARY KEY (note, first)
) WITHOUT ROWID;
CREATE INDEX links_by_key ON links (key);
CREATE TABLE missing_anchors (note INTEGER, fragment TEXT, PRIMARY KEY (note, fragment)) WITHOUT ROWID;
CREATE TABLE citations (
    note INTEGER, offset INTEGER, line INTEGER, url TEXT, key INTEGER, PRIMARY KEY (note, offset)
) WITHOUT ROWID;
CREATE INDEX citations_by_key ON citations (key);
CREATE TABLE web_hosts (note INTEGER, host INTEGER, PRIMARY KEY (note, host)) WITHOUT ROWID;
CREATE TABLE properties (
    number INTEGER, file INTEGER, position INTEGER, key TEXT COLLATE NOCASE, value, frontmatter TEXT,
    PRIMARY KEY (key, number, position)
) WITHOUT ROWID;
CREATE TABLE tasks (
    number INTEGER, line INTEGER, section TEXT, text TEXT, mark TEXT, due TEXT, scheduled TEXT, start TEXT, done TEXT,
    priority TEXT, recurrence TEXT, source TEXT
);
CREATE INDEX tasks_by_number ON tasks (number);
CREATE TABLE tags (
    number INTEGER, item INTEGER, tag TEXT COLLATE NOCASE, PRIMARY KEY (number, tag, item)
) WITHOUT ROWID;
CREATE INDEX tags_by_tag ON tags (tag);
-- Position 0 is the sender.
CREATE TABLE people (
    item INTEGER, position INTEGER, name TEXT, address TEXT COLLATE NOCASE, is_me INTEGER, PRIMARY KEY (item, position)
) WITHOUT ROWID;
CREATE INDEX people_by_address ON people (address);
CREATE INDEX people_who_are_me ON people (address) WHERE is_me;
CREATE TABLE messages (message INTEGER PRIMARY KEY, message_id TEXT UNIQUE, thread INTEGER);
CREATE INDEX messages_by_thread ON messages (thread);
-- The planner would expect ten rows for a key or a tag, and join a caller's statement row by row. Knowing that keys are
-- few, it also finds one note's properties by skipping from key to key.
ANALYZE sqlite_master;
INSERT INTO sqlite_stat1 VALUES
    ('properties', 'properties', '1000000 50000 2 1'),
    ('tags', 'tags', '1000000 3 1 1'), ('tags', 'tags_by_tag', '1000000 10000');
ANALYZE sqlite_master;
"""

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes a list as one JSON parameter, so that its length is not limited."""
INCOMPLETE = "(contents.failure NOT NULL OR scanned NOT NULL)"
"""Whether a content lacks some of its text."""
OTHER_FILES = "items INDEXED BY items_in_no_folder WHERE folder IS NULL AND message IS NULL"
"""The items of pictures, and of files that are known by their names alone."""
LAST_CHARACTER = "\U0010ffff"
"""Appended to a prefix, it gives the upper bound of the strings that begin with that prefix."""


def placeholders(count: int) -> str:
    return ", ".join("?" * count)


def checksum(key: str) -> int:
    """Stands for a name in a table, where an index of checksums is a third as large as one of names."""
    return crc32(key.encode(errors="replace"))


def checksums(keys: Iterable[str]) -> str:
    """Returns the checksums as a parameter for `IN_LIST`."""
    return json.dumps(list(map(checksum, keys)))


def detail(name: str) -> str:
    """Returns the arguments with which a JSON function reaches one field of an item's `Details`."""
    return f"details, '$[{Details._fields.index(name)}]'"


IS_UNDATED = f"json_extract({detail('is_undated')})"


def below(folder: str) -> tuple[str, str]:
    """Returns the bounds of the paths inside `folder`. "0" is the character after "/"."""
    folder = folder.strip("/")
    return (f"{folder}/", f"{folder}0") if folder else ("", LAST_CHARACTER)


def at_or_below(column: str) -> str:
    """Returns a condition that takes `?2` to `?4` from `folder_range`. Its outer range lets an index narrow it."""
    return f"{column} >= ?2 AND {column} < ?4 AND ({column} = ?2 OR {column} >= ?3)"


def folder_range(folder: str) -> tuple[str, str, str]:
    return folder.strip("/"), *below(folder)
