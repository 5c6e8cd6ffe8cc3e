"""The items whose vectors are missing or out of date, the newest first."""

import math
from collections.abc import Container
from heapq import heappop, heappush

from pkb.index.catalog import Catalog
from pkb.index.vectors.store import Owner, Store


class Backlog:
    def __init__(self, catalog: Catalog, store: Store, owner: Owner) -> None:
        self.seen = 0 if owner.waiting else owner.seen
        self._catalog = catalog
        self._queue: list[tuple[float, int]] = []
        self._seqs: dict[int, int] = {}
        self.look(store.held_by(owner.id) if owner.waiting else ())

    def __len__(self) -> int:
        return len(self._seqs)

    def look(self, held: Container[tuple[int, int]] = ()) -> None:
        """Take in what has changed since the last look."""
        for number, seq, moment in self._catalog.changes.dated_after(self.seen):
            self.seen = max(self.seen, seq)
            if (number, seq) not in held:
                self.add(number, seq, -math.inf if moment is None else -moment)

    def add(self, number: int, seq: int, age: float = 0) -> None:
        self._seqs[number] = seq
        heappush(self._queue, (age, number))

    def take(self) -> tuple[int, int]:
        """An item's number, and that of its latest change."""
        while (number := heappop(self._queue)[1]) not in self._seqs:
            pass
        return number, self._seqs.pop(number)
