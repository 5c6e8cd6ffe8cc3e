"""Light reads for the browser's sidebar: the entries of a folder, all tags, and the sizes of threads."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from pkb.index.catalog.schema import IN_LIST, IS_UNDATED, below
from pkb.state.database import Sqlite

_BELOW = "files.source = ?1 AND path >= ?2 AND path < ?3 AND name NOT NULL"
"""The files in a folder and below it. Its parameters are the source and the range that `below` gives."""
_IS_WANTED = "(?4 OR state != 'ignored' OR EXISTS (SELECT 1 FROM items WHERE file = files.file))"
"""Leaves out junk mail unless the fourth parameter is true."""
_REST = "substr(path, length(?2) + 1)"
"""A path relative to the folder."""


class ListedFile(NamedTuple):
    path: str
    state: str


class Listings:
    """Mail that is skipped as junk is a file without an item, and is listed only `with_junk`."""

    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def children(self, source: str, folder: str, *, with_junk: bool) -> dict[str, int]:
        """Counts the files and contained items below each subfolder and container of `folder`, by its name.

        Those directly in `folder` are counted under "".
        """
        name = f"substr({_REST}, 1, instr({_REST} || iif(container IS NULL, '', '/'), '/') - 1)"
        count = "iif(container IS NULL, 1, (SELECT count(*) FROM items WHERE source = ?1 AND folder = path))"
        sql = f"SELECT {name}, sum({count}) FROM files WHERE {_BELOW} AND {_IS_WANTED} GROUP BY 1"
        return dict(self._run(sql, [source, *below(folder), with_junk]))

    def files(self, source: str, folder: str, *, with_junk: bool) -> list[ListedFile]:
        """Returns the files directly in `folder` that are neither a message nor a container."""
        where = f"{_BELOW} AND NOT instr({_REST}, '/') AND container IS NULL AND {_IS_WANTED}"
        is_message = "EXISTS (SELECT 1 FROM items WHERE file = files.file AND message NOT NULL)"
        sql = f"SELECT path, state FROM files WHERE {where} AND NOT {is_message}"
        return list(map(ListedFile._make, self._run(sql, [source, *below(folder), with_junk])))

    def first_paths(self, source: str, folder: str, limit: int) -> list[str]:
        rows = self._run(f"SELECT path FROM files WHERE {_BELOW} LIMIT ?4", [source, *below(folder), limit])
        return [path for (path,) in rows]

    def messages(self, source: str, folders: Sequence[str]) -> list[tuple[int, int, str]]:
        """Returns the row, number and title of each message or contained item in `folders`, newest first."""
        where = f"source = ? AND folder {IN_LIST} AND (kind = 'message' OR span != '')"
        sql = f"SELECT item, number, title FROM items INDEXED BY items_by_folder WHERE {where}"
        return self._run(f"{sql} ORDER BY {IS_UNDATED}, moment DESC, item", [source, json.dumps(folders)])

    def thread_sizes(self, threads: Sequence[int]) -> dict[int, int]:
        """Copies of a message count once."""
        sql = "SELECT thread, count(DISTINCT number) FROM messages CROSS JOIN items USING (message)"
        return dict(self._run(f"{sql} WHERE thread {IN_LIST} AND +kind = 'message' GROUP BY 1", [json.dumps(threads)]))

    def tags(self) -> list[str]:
        """Returns all tags, the most frequent first."""
        return [tag for (tag,) in self._run("SELECT tag FROM tags GROUP BY tag ORDER BY count(*) DESC")]
