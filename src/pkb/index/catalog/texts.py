"""The texts of all items, for a look at each line."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pkb.index.catalog.failures import FailureCode
from pkb.index.catalog.records import unpacked
from pkb.index.catalog.schema import IN_LIST
from pkb.state.database import Sqlite

_WITH_FAILURE = (
    "SELECT number FROM contents INDEXED BY contents_incomplete CROSS JOIN items USING (content) WHERE failure NOT NULL"
)


class ItemText(NamedTuple):
    number: int
    id: str
    text: str
    has_pages: bool


class Texts:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def by_id(
        self, within: Sequence[int] | None, first: str, may_match: Callable[[bytes], bool] | None
    ) -> Iterator[ItemText]:
        """From the id `first` on: those whose signature `may_match`, of the items with these numbers or of all."""
        conditions, parameters = ["id >= ?"], [first]
        if within is not None:
            conditions.append(f"number {IN_LIST}")
            parameters.append(json.dumps(within))
        elif may_match:
            signatures = self._run("SELECT content, signature FROM contents WHERE chars")
            conditions.append(f"content {IN_LIST}")
            parameters.append(json.dumps([content for content, signature in signatures if may_match(signature)]))
        sql = (
            f"SELECT number, id, content, min(item) FROM items JOIN ids USING (number) WHERE {' AND '.join(conditions)}"
        )
        for number, id, content, _ in self._run(f"{sql} GROUP BY id ORDER BY id", parameters):
            [(signature, pages, text)] = self._run(
                "SELECT signature, pages, text FROM contents WHERE content = ?", [content]
            )
            if text and (not may_match or may_match(signature)):
                yield ItemText(number, id, unpacked(text), bool(pages))

    def id_numbered(self, number: int) -> str | None:
        return next((id for (id,) in self._run("SELECT id FROM ids WHERE number = ?", [number])), None)

    def incomplete(self) -> set[int]:
        """The numbers of the items whose text is missing, or part of it. Bad frontmatter costs a note none."""
        sql = f"{_WITH_FAILURE} AND NOT (kind = 'note' AND chars AND failure = ?)"
        return {number for (number,) in self._run(sql, [FailureCode.DAMAGED])}

    def notes_with_problems(self) -> set[int]:
        return {number for (number,) in self._run(f"{_WITH_FAILURE} AND +kind = 'note'")}
