"""Reads the state of the sources, and of each of their files."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from pkb.formats.note.note import MARKDOWN_SUFFIXES
from pkb.index.catalog.failures import TEMPORARY_FAILURES, FailureCode, stored_failure
from pkb.index.catalog.records import FileState, ReadSettings, Span, StoredFile, StoredSource
from pkb.index.catalog.schema import IN_LIST, LAST_CHARACTER, OTHER_FILES, at_or_below, below, folder_range
from pkb.state.database import Sqlite

_NOT_READ = "files INDEXED BY files_not_read WHERE state != 'read'"
_WITH_FAILURE = "files INDEXED BY files_with_failures WHERE failure NOT NULL"


class Versions(NamedTuple):
    """What a scan compares a listing with."""

    by_path: dict[str, str]
    unsettled: set[str]
    """The paths whose version was as recent as the clock's tick when they were listed."""
    flags: dict[str, str]
    """The flags that a mail server keeps, by path."""


class IgnoredFile(NamedTuple):
    source: str
    path: str
    is_found_by_name: bool


class Files:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def source(self, name: str) -> StoredSource:
        rows = self._run("SELECT synced, outage, watch_problem, backlog FROM sources WHERE source = ?", [name])
        return StoredSource(*rows[0]) if rows else StoredSource()

    def read_settings(self, source: str) -> ReadSettings:
        rows = self._run("SELECT encoding, pictures, daily_format FROM read_settings WHERE source = ?", [source])
        return ReadSettings(*rows[0]) if rows else ReadSettings()

    def outage(self, source: str) -> str | None:
        return self.source(source).outage

    def get(self, source: str, path: str) -> StoredFile | None:
        return next(iter(self._select("files WHERE source = ? AND path = ?", [source, path])), None)

    def versions(self, source: str, under: str) -> Versions:
        within, parameters = f"source = ?1 AND {at_or_below('path')}", [source, *folder_range(under)]
        by_path: dict[str, str] = dict(self._run(f"SELECT path, version FROM files WHERE {within}", parameters))
        sql = f"SELECT path, is_settled, flags FROM files WHERE {within} AND (NOT is_settled OR flags NOT NULL)"
        special = self._run(sql, parameters)
        unsettled = {path for path, is_settled, _ in special if not is_settled}
        return Versions(by_path, unsettled, {path: flags for path, _, flags in special if flags is not None})

    def named(self, source: str, key: str) -> dict[str, int]:
        """Maps the path of each file with this `name_key` to the file's number."""
        sql = "SELECT path, file FROM files INDEXED BY files_by_name WHERE name = ? AND source = ?"
        return dict(self._run(sql, [key, source]))

    def named_with_suffix(self, source: str, key: str) -> list[str]:
        """Returns the paths of the files whose `name_key` is `key`, a dot, and anything more."""
        sql = "SELECT path FROM files INDEXED BY files_by_name WHERE name > ? AND name < ? AND source = ?"
        return [path for (path,) in self._run(sql, [f"{key}.", f"{key}.{LAST_CHARACTER}", source])]

    def named_by_date(self, source: str) -> list[str]:
        """Returns the paths of the notes with a name like `2026-03-02.md`."""
        pattern = "*/[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9].md"
        sql = "SELECT path FROM files INDEXED BY files_by_name WHERE name > '1' AND name < '3' AND source = ?"
        return [path for (path,) in self._run(f"{sql} AND '/' || path GLOB ?", [source, pattern])]

    def is_file(self, source: str, path: str) -> bool:
        return bool(self._run("SELECT 1 FROM files WHERE source = ? AND path = ? AND name NOT NULL", [source, path]))

    def is_folder(self, source: str, path: str) -> bool:
        sql = "SELECT 1 FROM files WHERE source = ? AND path >= ? AND path < ? AND name NOT NULL LIMIT 1"
        return bool(self._run(sql, [source, *below(path)]))

    def names_like(self, key: str) -> list[str]:
        """Returns candidates for a misspelt name: those of about its length that share its start or hold its end."""
        shortest, longest = len(key) // 2, 2 * len(key) + 8
        start, end = key[:2], key[-4:]
        alike = "length(name) BETWEEN ? AND ? AND (name >= ? AND name < ? OR instr(name, ?))"
        parameters = [shortest, longest, start, start + LAST_CHARACTER, end]
        rows = self._run(f"SELECT DISTINCT name FROM files WHERE {alike} LIMIT 5000", parameters)
        return [name for (name,) in rows]

    def without_items(self, source: str, folder: str) -> list[StoredFile]:
        """Returns the files in and below `folder` that have no item, sorted by path."""
        where = "source = ? AND path >= ? AND path < ? AND NOT EXISTS (SELECT 1 FROM items WHERE file = files.file)"
        states = "state IN ('waiting', 'failed', 'ignored')"
        return self._select(f"{_NOT_READ} AND {states} AND {where} ORDER BY path", [source, *below(folder)])

    def pictures_and_unread(self, source: str, folder: str) -> list[str]:
        """Returns the paths, in and below `folder`, of pictures and of files that are known by their names alone."""
        sql = f"SELECT path FROM files WHERE file IN (SELECT file FROM {OTHER_FILES})"
        rows = self._run(f"{sql} AND +source = ? AND path >= ? AND path < ?", [source, *below(folder)])
        return [path for (path,) in rows]

    def ignored(self) -> list[IgnoredFile]:
        has_item = "EXISTS (SELECT 1 FROM items WHERE file = files.file)"
        rows = self._run(f"SELECT source, path, {has_item} FROM {_NOT_READ} AND state = 'ignored'")
        return list(map(IgnoredFile._make, rows))

    def failed(self, *, with_placeholders: bool) -> list[StoredFile]:
        where = "state = 'failed' AND (? OR failure != ?) ORDER BY source, path"
        return self._select(f"{_WITH_FAILURE} AND {where}", [with_placeholders, FailureCode.IN_CLOUD])

    def has_more_than(self, source: str, count: int) -> bool:
        return bool(self._run("SELECT 1 FROM files WHERE source = ? LIMIT 1 OFFSET ?", [source, count]))

    def has_unread_notes(self) -> bool:
        """Whether a Markdown note of any source waits to be read, or could not be read for now."""
        for_now = json.dumps([*TEMPORARY_FAILURES, FailureCode.IN_CLOUD])
        is_unread = f"state IN ('waiting', 'failed') AND (state = 'waiting' OR failure {IN_LIST})"
        is_note = " OR ".join(f"path LIKE '%{suffix}'" for suffix in MARKDOWN_SUFFIXES)
        return bool(self._run(f"SELECT 1 FROM {_NOT_READ} AND {is_unread} AND ({is_note}) LIMIT 1", [for_now]))

    def count_failures(self) -> dict[FailureCode, int]:
        rows = self._run(f"SELECT failure, count(*) FROM {_WITH_FAILURE} AND state = 'failed' GROUP BY failure")
        return {FailureCode(code): count for code, count in rows}

    def count_failed_containers(self) -> int:
        return int(self._run(f"SELECT count(*) FROM {_WITH_FAILURE} AND state = 'failed' AND container NOT NULL")[0][0])

    def count_placeholders(self) -> int:
        return int(self._run(f"SELECT count(*) FROM {_WITH_FAILURE} AND failure = ?", [FailureCode.IN_CLOUD])[0][0])

    def count_by_state(self) -> Counter[FileState]:
        rows = self._run(f"SELECT state, count(*) FROM {_NOT_READ} GROUP BY state")
        counts = Counter({FileState(state): count for state, count in rows})
        [(total,)] = self._run("SELECT count(*) FROM files")
        counts[FileState.READ] = total - counts.total()
        return counts

    def spans(self, file: int) -> dict[str, Span]:
        rows = self._run("SELECT span, start, length FROM spans WHERE file = ?", [file])
        return {span.checksum: span for span in map(Span._make, rows)}

    def span(self, source: str, path: str, checksum: str) -> tuple[str, Span] | None:
        """Returns the name of a container's format, and where the item with this checksum lies in it."""
        sql = "SELECT container, start, length FROM files JOIN spans USING (file)"
        rows = self._run(f"{sql} WHERE source = ? AND path = ? AND span = ?", [source, path, checksum])
        if not rows:
            return None
        container, start, length = rows[0]
        return container, Span(checksum, start, length)

    def with_names(self, keys: Sequence[str], limit: int) -> list[StoredFile]:
        """Returns the files with these `name_key`s, in the order of `keys`."""
        return self._select("json_each(?) JOIN files ON name = value ORDER BY key LIMIT ?", [json.dumps(keys), limit])

    def _select(self, rest: str, parameters: Sequence[Any]) -> list[StoredFile]:
        columns = "file, source, files.path, size, modified, state, failure, reason"
        rows = self._run(f"SELECT {columns} FROM {rest}", parameters)
        return [
            StoredFile(number, source, path, size, modified, FileState(state), stored_failure(code, reason))
            for number, source, path, size, modified, state, code, reason in rows
        ]
