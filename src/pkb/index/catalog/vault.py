"""Reads what Obsidian's Bases ask about the files of one source. Files are known by their numbers."""

import json
from typing import NamedTuple

from pkb.formats.format import Details
from pkb.formats.note.links import Style
from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.links import link_offsets
from pkb.index.catalog.records import unpacked

_LINKS = "links WHERE style != 'html'"
"""Obsidian does not count an HTML link as a link."""


class FileStat(NamedTuple):
    size: int
    modified: float


class OutgoingLink(NamedTuple):
    offset: int
    target: str
    style: Style
    leads_to: int | None
    may_be_embed: bool
    """Among a note's links to one target, the catalog knows only how many are embeds."""


class VaultFiles:
    def __init__(self, catalog: Catalog, source: str) -> None:
        self._run = catalog.database.run
        self._source = source

    def listing(self) -> str:
        """Returns each file's path in one JSON object, which is several times quicker to fetch than as many rows."""
        sql = "SELECT json_group_object(file, path) FROM files WHERE +source = ? AND name NOT NULL"
        return str(self._run(sql, [self._source])[0][0])

    def frontmatter_column(self, key: str) -> dict[int, str] | None:
        """Maps each note of any source to its value of `key`, as JSON.

        The key's ASCII letter case does not count. Returns None if a note has the key in two spellings.
        """
        plain = "iif(typeof(value) = 'real', quote(value), json_quote(value) || '')"
        columns = f"json_group_array(file), json_group_array(iif(frontmatter = '', {plain}, frontmatter))"
        [row] = self._run(f"SELECT {columns} FROM properties WHERE key = ? AND frontmatter NOT NULL", [key])
        files, values = map(json.loads, row)
        column = dict(zip(files, values, strict=True))
        return column if len(column) == len(files) else None

    def stats(self, file: int | None) -> dict[int, FileStat]:
        """Returns the size and time of one file, or of all if `file` is None."""
        where, parameter = ("+source = ?", self._source) if file is None else ("file = ?", file)
        rows = self._run(f"SELECT file, size, modified FROM files WHERE {where}", [parameter])
        return {file: FileStat(size, modified) for file, size, modified in rows}

    def labels(self) -> dict[int, str]:
        """Maps each note to an opaque string. Notes with equal strings have the same tags."""
        return dict(self._run("SELECT file, labels FROM items WHERE kind = 'note' AND source = ?", [self._source]))

    def details(self, file: int) -> Details:
        """Returns a note's details. Those of any other file are empty."""
        rows = self._run("SELECT details FROM items WHERE file = ? AND +kind = 'note'", [file])
        return Details(*json.loads(rows[0][0])) if rows else Details()

    def text(self, file: int) -> str:
        rows = self._run("SELECT text FROM items JOIN contents USING (content) WHERE file = ? LIMIT 1", [file])
        return unpacked(rows[0][0]) if rows else ""

    def links(self, file: int) -> list[OutgoingLink]:
        """Returns a note's links in the order in which they are written."""
        sql = f"SELECT first, later, target, style, leads_to, embeds FROM {_LINKS} AND note = ?"
        return sorted(
            OutgoingLink(offset, target, style, leads_to, embeds > 0)
            for first, later, target, style, leads_to, embeds in self._run(sql, [file])
            for offset in link_offsets(first, later)
        )

    def backlinks(self, file: int | None) -> dict[int, set[int]]:
        """Returns the notes that link to one file, or to each if `file` is None. Either way it visits all links."""
        where, parameters = ("leads_to NOT NULL", []) if file is None else ("leads_to = ?", [file])
        rows = self._run(f"SELECT leads_to, group_concat(note) FROM {_LINKS} AND {where} GROUP BY 1", parameters)
        return {target: set(map(int, notes.split(","))) for target, notes in rows}

    def broken_links(self) -> dict[str, set[int]]:
        """Maps the target of each broken link to the notes, of any source, that have it."""
        rows = self._run(f"SELECT target, group_concat(note) FROM {_LINKS} AND leads_to IS NULL GROUP BY target")
        return {target: set(map(int, notes.split(","))) for target, notes in rows}
