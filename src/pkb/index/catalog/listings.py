"""All that one folder holds, and all tags, without the details of any item."""

from typing import NamedTuple

from pkb.index.catalog.schema import below
from pkb.state.database import Sqlite

_BELOW = "files.source = ?1 AND path >= ?2 AND path < ?3 AND name NOT NULL"
_IS_WANTED = "(?4 OR state != 'ignored' OR EXISTS (SELECT 1 FROM items WHERE file = files.file))"
_REST = "substr(path, length(?2) + 1)"


class ListedFile(NamedTuple):
    path: str
    state: str


class Listings:
    """Mail that is skipped as junk is a file without an item, and is listed only `with_junk`."""

    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def children(self, source: str, folder: str, *, with_junk: bool) -> dict[str, int]:
        """How many files and contained items lie below each folder and container in it, and under "" in itself."""
        name = f"substr({_REST}, 1, instr({_REST} || iif(container IS NULL, '', '/'), '/') - 1)"
        count = "iif(container IS NULL, 1, (SELECT count(*) FROM items WHERE source = ?1 AND folder = path))"
        sql = f"SELECT {name}, sum({count}) FROM files WHERE {_BELOW} AND {_IS_WANTED} GROUP BY 1"
        return dict(self._run(sql, [source, *below(folder), with_junk]))

    def files(self, source: str, folder: str, *, with_junk: bool) -> list[ListedFile]:
        """Those directly in it that are neither a message nor a container."""
        where = f"{_BELOW} AND NOT instr({_REST}, '/') AND container IS NULL AND {_IS_WANTED}"
        is_message = "EXISTS (SELECT 1 FROM items WHERE file = files.file AND message NOT NULL)"
        sql = f"SELECT path, state FROM files WHERE {where} AND NOT {is_message}"
        return list(map(ListedFile._make, self._run(sql, [source, *below(folder), with_junk])))

    def messages(self, source: str, folder: str) -> list[tuple[int, int, str]]:
        """The row, number and title of each message in it, or each item of a container, newest first."""
        where = "source = ? AND folder = ? AND (kind = 'message' OR span != '')"
        sql = f"SELECT item, number, title FROM items INDEXED BY items_by_folder WHERE {where}"
        return self._run(f"{sql} ORDER BY moment DESC, item", [source, folder])

    def tags(self) -> list[str]:
        """The most frequent first."""
        return [tag for (tag,) in self._run("SELECT tag FROM tags GROUP BY tag ORDER BY count(*) DESC")]
