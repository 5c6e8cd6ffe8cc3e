"""A durable key-value store for small values that expire: suspended scripts, sessions, receipts, the sealing key."""

import time
from typing import NamedTuple

from pkb.principal import current_principal
from pkb.state.clock import RetentionClock
from pkb.state.database import Database


class Record(NamedTuple):
    value: bytes
    revision: int
    principal: str


class Records:
    """The records of one `kind`. Each expires after `seconds`, or never if that is None."""

    def __init__(self, database: Database, kind: str) -> None:
        self._database = database
        self._kind = kind

    def get(self, key: str) -> Record | None:
        rows = self._database.run(
            "SELECT value, revision, principal FROM records"
            " WHERE kind = ? AND key = ? AND (expires IS NULL OR expires > ?)",
            [self._kind, key, time.time()],
        )
        if not rows:
            return None
        [(value, revision, principal)] = rows
        return Record(bytes(value), revision, principal)

    def add(self, key: str, value: bytes, seconds: float | None) -> bool:
        """Stores revision 1 for the current principal. Returns False if the key is taken."""
        clock = RetentionClock(self._database)
        with self._database.transaction():
            clock.tick()
            self._database.run(
                "DELETE FROM records WHERE expires <= ? OR (kind = ? AND key = ? AND expires <= ?)",
                [clock.ago(days=0), self._kind, key, time.time()],
            )
            added = self._database.run(
                "INSERT INTO records VALUES (?, ?, ?, 1, ?, ?) ON CONFLICT DO NOTHING RETURNING key",
                [self._kind, key, current_principal.get().name, _expiry(seconds), value],
            )
        return bool(added)

    def replace(self, key: str, revision: int, value: bytes, seconds: float | None) -> bool:
        """Stores the next revision, as a compare-and-swap. Of all who race from one `revision`, only one gets True."""
        replaced = self._database.run(
            "UPDATE records SET value = ?, revision = revision + 1, expires = ?"
            " WHERE kind = ? AND key = ? AND revision = ? RETURNING key",
            [value, _expiry(seconds), self._kind, key, revision],
        )
        return bool(replaced)

    def remove(self, key: str) -> None:
        self._database.run("DELETE FROM records WHERE kind = ? AND key = ?", [self._kind, key])


def _expiry(seconds: float | None) -> float | None:
    return None if seconds is None else time.time() + seconds
