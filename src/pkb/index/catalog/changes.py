"""The change log, from which the text index and the vectors catch up.

Each id has a `number` for life. Each change to an item gives its id the next sequence number, `seq`, so only the latest
change to an id is kept.
"""

import json
from collections.abc import Iterable, Sequence
from secrets import token_hex
from typing import NamedTuple

from pkb.index.catalog.schema import IN_LIST
from pkb.state.database import Sqlite

_AFTER = "SELECT number, seq, chars, is_urgent FROM ids WHERE seq > ?"


class LogPosition(NamedTuple):
    """How far the catalog has got. It differs after every change to any item."""

    text_index: str
    """The name of the text index that follows this catalog."""
    seq: int
    """The number of the latest change."""


class ItemChange(NamedTuple):
    """The latest change to one id."""

    number: int
    seq: int
    chars: int
    """The length of the item's text."""
    is_urgent: bool
    """Whether searches must find it before the text index holds it."""


class Changes:
    def __init__(self, database: Sqlite) -> None:
        self._database = database
        self._run = database.run

    def position(self) -> LogPosition:
        sql = "SELECT value, (SELECT coalesce(max(seq), 0) FROM ids) FROM settings WHERE key = 'text'"
        return LogPosition._make(self._run(sql)[0])

    def count_after(self, seq: int) -> int:
        return int(self._run("SELECT count(*) FROM ids WHERE seq > ?", [seq])[0][0])

    def after(self, seq: int, limit: int = -1) -> list[ItemChange]:
        """Returns the changes after `seq`, the oldest first. A negative `limit` means all of them."""
        return list(map(ItemChange._make, self._run(f"{_AFTER} ORDER BY seq LIMIT ?", [seq, limit])))

    def latest(self, after: int, limit: int, *, only_urgent: bool) -> list[ItemChange]:
        sql = f"{_AFTER} {'AND is_urgent' if only_urgent else ''} ORDER BY seq DESC LIMIT ?"
        return list(map(ItemChange._make, self._run(sql, [after, limit])))

    def by_date(self, after: int) -> list[tuple[int, int]]:
        """Returns the `number` and `seq` of each later change: the oldest item first, and deleted items last."""
        moment = "SELECT max(moment) FROM items WHERE items.number = ids.number"
        return self._run(f"SELECT number, seq FROM ids WHERE seq > ? ORDER BY ({moment}) NULLS LAST", [after])

    def seqs_of(self, numbers: Iterable[int]) -> dict[int, int]:
        return dict(self._run(f"SELECT number, seq FROM ids WHERE number {IN_LIST}", [json.dumps(list(numbers))]))

    def languages(self) -> list[str]:
        """Returns the languages in which the text index is analysed."""
        rows = self._run("SELECT value FROM settings WHERE key = 'languages'")
        return rows[0][0].split() if rows else []

    def use_languages(self, languages: Sequence[str]) -> None:
        if self.languages() != list(languages):
            with self._database.transaction():
                self._run("REPLACE INTO settings VALUES ('languages', ?)", [" ".join(languages)])
                self.reset_text_index()

    def reset_text_index(self) -> None:
        """Names a new, empty text index. Every process then drops the old one, and the new one is built."""
        with self._database.transaction():
            self._run("REPLACE INTO settings VALUES ('text', ?)", [f"text-{token_hex(4)}"])
            self._run("UPDATE ids SET is_urgent = 0 WHERE is_urgent")
