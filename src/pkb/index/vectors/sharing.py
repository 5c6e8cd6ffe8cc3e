"""Shares vectors through a team's PostgreSQL, so that only one of the replicas computes each."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pkb import secrets
from pkb.errors import PkbError
from pkb.state.database import Database
from pkb.state.opening import open_database

log = logging.getLogger(__name__)
Vectors = dict[bytes, bytes]
Compute = Callable[[list[bytes]], Vectors]


class SharedVectors:
    """Does nothing where the state is not on PostgreSQL, nor after the database has failed once."""

    def __init__(self, state: str | None) -> None:
        self._database: Database | None = None
        with suppress(PkbError):  # Whatever else uses the state reports a wrong setting.
            url = secrets.reveal(state, "state") if state and secrets.is_reference(state) else state
            self._database = open_database(url) if url and url.startswith("postgres") else None

    def has(self, key: bytes) -> bool:
        with self._closing_on_failure():
            return bool(self._database and _fetch(self._database, [key]))
        return False

    def fetch_or_compute(self, keys: list[bytes], compute: Compute) -> Vectors:
        """Returns the vector of each key. Those that no replica has shared are computed, and then shared."""
        found: Vectors = {}
        with ExitStack() as held:
            with self._closing_on_failure():
                if self._database:
                    found = _fetch(self._database, keys)
                    if len(found) < len(keys):  # The replica that holds the lock may be computing them.
                        held.enter_context(self._database.lock("vectors"))
                        found = _fetch(self._database, keys)
            computed = compute([key for key in keys if key not in found])
            with self._closing_on_failure():
                if self._database and computed:
                    sql = "INSERT INTO vectors VALUES (?, ?) ON CONFLICT DO NOTHING"
                    self._database.run_many(sql, computed.items())
        return found | computed

    def forget(self, keys: Collection[bytes]) -> None:
        if self._database and keys:
            self._database.run_many("DELETE FROM vectors WHERE key = ?", [(key,) for key in keys])

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except PkbError as error:
            log.warning("Vectors are not shared with other replicas for now. %s", error)
            self.close()


def _fetch(database: Database, keys: list[bytes]) -> Vectors:
    rows = database.run(f"SELECT key, vector FROM vectors WHERE key IN ({', '.join('?' * len(keys))})", keys)
    return {bytes(key): bytes(vector) for key, vector in rows}
