"""The vectors of one index in memory, as signs, and the scan that finds the nearest.

Counting the signs that differ is a rough measure, and several times faster than a product. It only chooses
the candidates: their stored vectors give the scores.
"""

from collections.abc import Callable, Collection, Mapping
from threading import Lock
from typing import NamedTuple

import numpy as np

from pkb.index.vectors.arrays import Array, cosines, sign_words, signs, unit, unpacked
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.similarity import Similarity
from pkb.index.vectors.store import Embedded, Extent, Store

_CANDIDATES = 100
_PASSAGES_SCORED = 500
"""They are shared among the candidates, each of which brings its nearest."""
_PASSAGES_OF_ONLY_ITEM = 8
_ITEMS_AT_ONCE = 2000
_SIGNS_AT_ONCE = 32_768
"""So that the intermediate results stay in the processor's cache."""
_FAR = np.iinfo(np.uint16).max

Allowed = Callable[[list[int] | None], list[int]]
"""Which of these items meet the query's conditions, or with None, which of all."""


class _Table:
    """Rows that can be added to without copying those before."""

    def __init__(self, width: int, kind: type, *, by_column: bool = False) -> None:
        self._room: Array = np.empty((0, width), kind)
        self.rows = self._room
        self._by_column = by_column

    def extend(self, new: Array | bytes) -> None:
        width, old = self._room.shape[1], len(self.rows)
        rows = np.frombuffer(new, self._room.dtype).reshape(-1, width) if isinstance(new, bytes) else new
        if old + len(rows) > len(self._room):
            self._room = np.empty((2 * (old + len(rows)), width), self._room.dtype, "F" if self._by_column else "C")
            self._room[:old] = self.rows
        self._room[old : old + len(rows)] = rows
        self.rows = self._room[: old + len(rows)]


class _Items(NamedTuple):
    """A changed item is added again, and its earlier place is marked as dead."""

    number: Array
    seq: Array
    first: Array
    length: Array
    extent: Array
    is_dead: Array


class Matrix:
    def __init__(self, store: Store, owner: int, profile: Profile) -> None:
        self._store = store
        self._owner = owner
        self._baseline = profile.baseline
        self._centre = np.array(profile.centre, np.float32)
        self._lock = Lock()
        self._clear()

    @property
    def passages(self) -> int:
        return len(self._rows.rows)

    def _clear(self) -> None:
        self._stamp = 0
        self._places: dict[int, int] = {}
        self._items = _Table(len(_Items._fields), np.int64, by_column=True)
        self._wholes = _Table(len(self._centre), np.int8)
        self._rows = _Table(1, np.uint32)
        self._spans = _Table(2, np.uint32)
        self._signs = _Table(sign_words(len(self._centre)), np.uint64, by_column=True)

    def refresh(self) -> None:
        with self._lock:
            if len(self._places) < len(self._wholes.rows) // 2 - _ITEMS_AT_ONCE:
                self._clear()
            while by_stamp := self._store.items_after(self._owner, self._stamp, _ITEMS_AT_ONCE):
                self._add(list(by_stamp.values()))
                self._stamp = max(by_stamp)

    def whole(self, number: int) -> Array | None:
        with self._lock:
            return unit(self._wholes.rows[self._places[number]]) if number in self._places else None

    def similarity_to_group(self, numbers: Collection[int], group: Mapping[int, float]) -> dict[int, float]:
        with self._lock:
            weights = np.array([weight for number, weight in group.items() if number in self._places], np.float32)
            middle = unit((unit(self._wholes.rows[self._places_of(group)]) * weights[:, None]).sum(axis=0))
            scores = cosines(self._wholes.rows[self._places_of(numbers)], middle) / (1 - self._baseline)
            return dict(zip((number for number in numbers if number in self._places), scores.tolist(), strict=True))

    def similarities(self, query: Array, also: Collection[int], allowed: Allowed | None) -> dict[int, Similarity]:
        """Of the items nearest to `query`, and of those in `also` that have vectors."""
        with self._lock:
            if not self._places:
                return {}
            distances = self._distances(query)
            places = np.union1d(self._nearest(distances, allowed), self._places_of(also))
            return self._scored(query, places, distances) if len(places) else {}

    def _distances(self, query: Array) -> Array:
        distances = np.empty(self.passages, np.uint16)
        words = signs(query[None], self._centre)
        for start in range(0, self.passages, _SIGNS_AT_ONCE):
            some = slice(start, start + _SIGNS_AT_ONCE)
            np.bitwise_count(self._signs.rows[some].T ^ words.T).sum(axis=0, dtype=np.uint16, out=distances[some])
        return distances

    def _nearest(self, distances: Array, allowed: Allowed | None) -> Array:
        items = _Items(*self._items.rows.T)
        of_item = np.minimum.reduceat(distances, items.first)
        of_item[items.is_dead > 0] = _FAR
        nearest = _least(of_item, _CANDIDATES * (3 if allowed else 1))
        if allowed:
            kept = self._places_of(allowed(items.number[nearest].tolist()))
            if len(kept) < _CANDIDATES // 2 and len(nearest) < len(self._places):
                kept = self._places_of(allowed(None))
            return kept[_least(of_item[kept], _CANDIDATES)]
        return nearest

    def _scored(self, query: Array, places: Array, distances: Array) -> dict[int, Similarity]:
        items = _Items(*self._items.rows[places].T)
        owners = np.repeat(np.arange(len(places)), items.length)
        within = np.arange(len(owners)) - np.repeat(np.cumsum(items.length) - items.length, items.length)
        passages = items.first[owners] + within
        chosen = np.lexsort((distances[passages], owners))[within <= _PASSAGES_SCORED // len(places)]
        owners, passages = owners[chosen], passages[chosen]

        stored = self._store.by_row(self._rows.rows[passages, 0].tolist(), len(query))
        scores = cosines(unpacked(stored, len(query)), query)
        order = np.lexsort((-scores, owners))
        best = order[np.searchsorted(owners, np.arange(len(places)))]
        shown = order[None, :_PASSAGES_OF_ONLY_ITEM] if len(places) == 1 else best[:, None]
        both = (np.stack([scores[best], cosines(self._wholes.rows[places], query)]) - self._baseline) / (
            1 - self._baseline
        )
        fields = [
            *both.tolist(),
            self._spans.rows[passages[shown]].tolist(),
            items.length.tolist(),
            (items.extent == Extent.SKETCH).tolist(),
            items.seq.tolist(),
        ]
        return dict(zip(items.number.tolist(), map(Similarity, *fields), strict=True))

    def _places_of(self, numbers: Collection[int]) -> Array:
        return np.array([self._places[number] for number in numbers if number in self._places], np.intp)

    def _add(self, items: list[Embedded]) -> None:
        earlier = [self._places.pop(item.number) for item in items if item.number in self._places]
        _Items(*self._items.rows.T).is_dead[earlier] = True
        if not (items := [item for item in items if item.rows]):
            return
        numbers, seqs, extents, rows, spans, bits, wholes = zip(*items, strict=True)
        lengths = np.array([len(one) // 4 for one in rows])
        firsts = self.passages + np.cumsum(lengths) - lengths
        self._places.update({number: place for place, number in enumerate(numbers, len(self._items.rows))})
        self._items.extend(np.array([numbers, seqs, firsts, lengths, extents, 0 * lengths]).T)
        for table, blobs in ((self._rows, rows), (self._spans, spans), (self._signs, bits), (self._wholes, wholes)):
            table.extend(b"".join(blobs))


def _least(distances: Array, count: int) -> Array:
    places = np.argpartition(distances, count)[:count] if len(distances) > count else np.arange(len(distances))
    alive: Array = places[distances[places] < _FAR]
    return alive
