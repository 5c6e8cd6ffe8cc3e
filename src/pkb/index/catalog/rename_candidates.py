"""Finds the files of a source that a move or a rename has to look at. Results are sorted paths."""

import json
from collections.abc import Callable

from pkb.index.catalog.failures import FailureCode
from pkb.index.catalog.records import unpacked
from pkb.index.catalog.schema import IN_LIST
from pkb.state.database import Sqlite

_NOTES = "SELECT path FROM {} CROSS JOIN files ON files.file = items.file WHERE +kind = 'note' AND items.source = ?"


class RenameCandidates:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def files(self, source: str) -> list[str]:
        return self._paths("SELECT path FROM files WHERE source = ? AND name NOT NULL", source)

    def bases_and_canvases(self, source: str) -> list[str]:
        where = "source = ? AND (name GLOB '*.base' OR name GLOB '*.canvas')"
        return self._paths(f"SELECT path FROM files WHERE {where}", source)

    def unread_canvases(self, source: str) -> list[str]:
        """Returns the canvases that wait to be read, or have failed."""
        where = "source = ? AND name GLOB '*.canvas' AND state != 'read'"
        return self._paths(f"SELECT path FROM files INDEXED BY files_of_obsidian WHERE {where}", source)

    def web_pages(self, source: str) -> list[str]:
        where = "source = ? AND (name GLOB '*.html' OR name GLOB '*.htm')"
        return self._paths(f"SELECT path FROM files INDEXED BY files_of_the_web WHERE {where}", source)

    def is_small_and_local(self, source: str, path: str, most_bytes: float) -> bool:
        """Whether a file has at most `most_bytes`, and need not be downloaded from a cloud drive."""
        sql = "SELECT 1 FROM files WHERE source = ? AND path = ? AND size <= ? AND failure IS NOT ?"
        return bool(self._run(sql, [source, path, most_bytes, FailureCode.IN_CLOUD]))

    def notes_with_queries(self, source: str, language: str = "") -> list[str]:
        """Returns the notes with a query block, and the rare one with a property that looks like one."""
        sql = _NOTES.format("items") + " AND instr(details, '\"```') AND instr(details, ?)"
        return self._paths(sql, source, f'"```{language}')

    def notes_with_problems(self, source: str) -> list[str]:
        """Returns the notes that were read only in part, whose tags and properties may be incomplete."""
        items = "contents INDEXED BY contents_incomplete CROSS JOIN items USING (content)"
        return self._paths(_NOTES.format(items) + " AND contents.failure NOT NULL AND state != 'failed'", source)

    def notes_with_tag(self, source: str, is_wanted: Callable[[str], bool]) -> list[str]:
        tags = [tag for (tag,) in self._run("SELECT DISTINCT tag FROM tags") if is_wanted(tag)]
        sql = _NOTES.format("tags CROSS JOIN items USING (item)")
        return self._paths(f"{sql} AND tag {IN_LIST}", source, json.dumps(tags))

    def notes_with_property(self, source: str, is_wanted: Callable[[str], bool]) -> list[str]:
        keys = [key for (key,) in self._run("SELECT DISTINCT key FROM properties") if is_wanted(key)]
        sql = _NOTES.format("properties CROSS JOIN items USING (number)")
        return self._paths(f"{sql} AND properties.key {IN_LIST}", source, json.dumps(keys))

    def notes_with_values(self, source: str, values: list[str]) -> list[str]:
        """Returns the notes that have one of `values` in a property, as plain text and not as a link."""
        sql = _NOTES.format("properties CROSS JOIN items USING (number)")
        is_no_link = "NOT EXISTS (SELECT 1 FROM links WHERE note = items.file AND instr(target, properties.value))"
        return self._paths(f"{sql} AND properties.value {IN_LIST} AND {is_no_link}", source, json.dumps(values))

    def current_texts(self, source: str, paths: list[str]) -> dict[str, str]:
        """Returns the texts of those `paths` that have been read in full since they last changed."""
        sql = "SELECT path, text FROM files CROSS JOIN items USING (file) CROSS JOIN contents USING (content)"
        is_whole = "state = 'read' AND contents.failure IS NULL"
        is_current = "NOT EXISTS (SELECT 1 FROM jobs WHERE file = files.file)"
        where = f"files.source = ? AND path {IN_LIST} AND {is_whole} AND {is_current}"
        return {path: unpacked(text) for path, text in self._run(f"{sql} WHERE {where}", [source, json.dumps(paths)])}

    def _paths(self, sql: str, *parameters: str) -> list[str]:
        return sorted({path for (path,) in self._run(sql, parameters)})
