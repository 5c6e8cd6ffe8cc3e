"""Reads the texts of all items for `grep`, and tells which of them are incomplete."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.index.catalog.failures import FailureCode
from pkb.index.catalog.records import unpacked
from pkb.index.catalog.schema import IN_LIST
from pkb.index.catalog.signatures import Signatures
from pkb.state.database import Sqlite

_WITH_FAILURE = (
    "SELECT number FROM contents INDEXED BY contents_incomplete CROSS JOIN items USING (content) WHERE failure NOT NULL"
)
_BY_NAME_ALONE = (
    "SELECT number FROM files INDEXED BY files_with_failures CROSS JOIN items USING (file)"
    " WHERE failure NOT NULL AND state = 'failed' AND format IS NULL"
)


class ListedItem(NamedTuple):
    number: int
    id: str
    content: int
    format: str | None


class StoredText(NamedTuple):
    text: str
    has_pages: bool


class Texts:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def signatures(self) -> list[Signatures]:
        """Returns the signatures of all texts, in groups of one length."""
        groups = []
        last = 0
        while rows := self._run("SELECT * FROM signatures WHERE content > ? ORDER BY content LIMIT 20000", [last]):
            last, _ = rows[-1]
            by_length: dict[int, dict[int, bytes]] = defaultdict(dict)
            for content, signature in rows:
                by_length[len(signature)][content] = signature
            groups += [Signatures(alike) for alike in by_length.values()]
        return groups

    def by_id(self, first: str, numbers: Sequence[int] | None, contents: Sequence[int] | None) -> Iterator[ListedItem]:
        """Yields one item for each id from `first` on. `numbers` and `contents` narrow them, unless they are None."""
        where, parameters = "+id >= ?", [first]
        for column, wanted in (("number", numbers), ("content", contents)):
            if wanted is not None:
                where += f" AND {column} {IN_LIST}"
                parameters.append(json.dumps(wanted))
        sql = f"SELECT number, id, content, format, min(item) FROM items JOIN ids USING (number) WHERE {where}"
        return (ListedItem(*row) for *row, _ in self._run(f"{sql} GROUP BY +id ORDER BY +id", parameters))

    def text(self, content: int) -> StoredText:
        [(packed, pages)] = self._run("SELECT text, pages FROM contents WHERE content = ?", [content])
        return StoredText(unpacked(packed), bool(pages))

    def id_of_number(self, number: int) -> str | None:
        return next((id for (id,) in self._run("SELECT id FROM ids WHERE number = ?", [number])), None)

    def incomplete(self) -> set[int]:
        """Returns the numbers of the items that lack some text. A note with bad frontmatter still has all of it."""
        sql = f"{_WITH_FAILURE} AND NOT (kind = 'note' AND chars AND failure = ?) UNION {_BY_NAME_ALONE}"
        return {number for (number,) in self._run(sql, [FailureCode.DAMAGED])}

    def notes_with_problems(self, source: str | None = None) -> set[int]:
        sql = f"{_WITH_FAILURE} AND +kind = 'note' AND coalesce(?, source) = +source"
        return {number for (number,) in self._run(sql, [source])}
