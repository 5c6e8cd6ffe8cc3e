"""All that one folder holds, and all tags, without the details of any item."""

from typing import NamedTuple

from pkb.index.catalog.schema import below
from pkb.state.database import Sqlite

_BELOW = "files.source = ?1 AND path >= ?2 AND path < ?3 AND name NOT NULL"
_IS_WANTED = "(?4 OR state != 'ignored' OR EXISTS (SELECT 1 FROM items WHERE file = files.file))"
_REST = "substr(path, length(?2) + 1)"


class Listed(NamedTuple):
    """A file with its item, if it has one; or an item of a container."""

    path: str
    span: str | None
    state: str
    id: str | None
    kind: str | None
    title: str | None


class Listings:
    """Mail that is skipped as junk is a file without an item, and is listed only `with_junk`."""

    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def folders(self, source: str, folder: str, *, with_junk: bool) -> dict[str, int]:
        """The name of each folder and container in it, and how many files and contained items lie below that."""
        name = f"substr({_REST}, 1, instr({_REST} || '/', '/') - 1)"
        count = "iif(container IS NULL, 1, (SELECT count(*) FROM items WHERE source = ?1 AND folder = path))"
        where = f"{_BELOW} AND (instr({_REST}, '/') OR container NOT NULL) AND {_IS_WANTED}"
        sql = f"SELECT {name}, sum({count}) FROM files WHERE {where} GROUP BY 1"
        return dict(self._run(sql, [source, *below(folder), with_junk]))

    def files(self, source: str, folder: str, *, with_junk: bool) -> list[Listed]:
        """Those directly in it, or the items of a container. The newest come first, and attachments not at all."""
        items = "LEFT JOIN items ON items.file = files.file AND (folder NOT NULL OR message IS NULL)"
        select = f"SELECT path, span, state, id, kind, title FROM files {items} LEFT JOIN ids USING (number)"
        order = "ORDER BY moment DESC, item"
        contained = "files.source = ? AND path = ? AND container NOT NULL AND item NOT NULL"
        direct = f"{_BELOW} AND NOT instr({_REST}, '/') AND container IS NULL AND {_IS_WANTED}"
        rows = self._run(f"{select} WHERE {contained} {order}", [source, folder])
        rows = rows or self._run(f"{select} WHERE {direct} {order}", [source, *below(folder), with_junk])
        return list(map(Listed._make, rows))

    def tags(self) -> list[str]:
        """The most frequent first."""
        return [tag for (tag,) in self._run("SELECT tag FROM tags GROUP BY tag ORDER BY count(*) DESC")]
