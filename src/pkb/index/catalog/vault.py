"""The files of one source, as Obsidian's Bases ask about them. Each is known by its number."""

import json
from typing import NamedTuple

from pkb.formats.format import Details
from pkb.formats.note.links import Style
from pkb.index.catalog.records import unpacked
from pkb.state.database import Sqlite

_LINKS = "links WHERE style != 'html'"
"""Obsidian takes no HTML for a link."""


class FileStat(NamedTuple):
    size: int
    modified: float


class OutgoingLink(NamedTuple):
    offset: int
    target: str
    style: Style
    leads_to: int | None
    may_be_embed: bool
    """Of the links in a note that are written alike, it is only known how many are embeds."""


class VaultFiles:
    def __init__(self, database: Sqlite, source: str) -> None:
        self._run = database.run
        self._source = source

    def listing(self) -> str:
        """A JSON object of each file's path, which is several times quicker to fetch than as many rows."""
        sql = "SELECT json_group_object(file, path) FROM files WHERE +source = ? AND name NOT NULL"
        return str(self._run(sql, [self._source])[0][0])

    def frontmatter_column(self, key: str) -> dict[int, str] | None:
        """By note of any source, its value of `key` in any ASCII letter case, as JSON. None if a note has two."""
        plain = "iif(typeof(value) = 'real', quote(value), json_quote(value) || '')"
        columns = f"json_group_array(file), json_group_array(iif(frontmatter = '', {plain}, frontmatter))"
        [row] = self._run(f"SELECT {columns} FROM properties WHERE key = ? AND frontmatter NOT NULL", [key])
        files, values = map(json.loads, row)
        column = dict(zip(files, values, strict=True))
        return column if len(column) == len(files) else None

    def stats(self, file: int | None) -> dict[int, FileStat]:
        """Of one file, or of all."""
        where, parameter = ("+source = ?", self._source) if file is None else ("file = ?", file)
        rows = self._run(f"SELECT file, size, modified FROM files WHERE {where}", [parameter])
        return {file: FileStat(size, modified) for file, size, modified in rows}

    def labels(self) -> dict[int, str]:
        """Notes with equal labels have the same tags."""
        return dict(self._run("SELECT file, labels FROM items WHERE kind = 'note' AND source = ?", [self._source]))

    def details(self, file: int) -> Details:
        """Only a note has any."""
        rows = self._run("SELECT details FROM items WHERE file = ? AND +kind = 'note'", [file])
        return Details(*json.loads(rows[0][0])) if rows else Details()

    def text(self, file: int) -> str:
        rows = self._run("SELECT text FROM items JOIN contents USING (content) WHERE file = ? LIMIT 1", [file])
        return unpacked(rows[0][0]) if rows else ""

    def links(self, file: int) -> list[OutgoingLink]:
        """In the order in which they are written."""
        sql = f"SELECT first, later, target, style, leads_to, embeds FROM {_LINKS} AND note = ?"
        return sorted(
            OutgoingLink(offset, target, style, leads_to, embeds > 0)
            for first, later, target, style, leads_to, embeds in self._run(sql, [file])
            for offset in (first, *map(int, later.split()))
        )

    def backlinks(self, file: int | None) -> dict[int, set[int]]:
        """The notes that link to one file, or to each. Either takes a pass over all links."""
        where, parameters = ("leads_to NOT NULL", []) if file is None else ("leads_to = ?", [file])
        rows = self._run(f"SELECT leads_to, group_concat(note) FROM {_LINKS} AND {where} GROUP BY 1", parameters)
        return {target: set(map(int, notes.split(","))) for target, notes in rows}

    def broken_links(self) -> dict[str, set[int]]:
        """By its target, the notes of any source that have such a link."""
        rows = self._run(f"SELECT target, group_concat(note) FROM {_LINKS} AND leads_to IS NULL GROUP BY target")
        return {target: set(map(int, notes.split(","))) for target, notes in rows}
