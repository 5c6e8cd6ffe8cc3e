"""Holds the vectors of one index in memory, as signs, and scans them for those nearest to a query.

The number of signs that differ (the Hamming distance) is a rough measure, and several times faster than a product. It
only chooses the candidates: their stored vectors give the scores.
"""

from collections.abc import Callable, Collection, Mapping
from threading import Lock
from typing import NamedTuple

import numpy as np

from pkb.index.vectors.arrays import Array, cosines, sign_words, signs, unit, unpacked
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.similarity import Similarity
from pkb.index.vectors.store import Embedded, Extent, VectorStore

_CANDIDATES = 100
_CANDIDATES_BEFORE_FILTER = 300
_PASSAGES_SCORED = 500
"""So many passages are shared among the candidates, each of which brings its nearest."""
_PASSAGES_OF_ONLY_ITEM = 8
_ROW_BYTES = np.dtype(np.uint32).itemsize
_ITEMS_AT_ONCE = 2000
_SIGNS_AT_ONCE = 32_768
"""Scanning so many passages at once keeps the intermediate results in the processor's cache."""
_FAR = np.iinfo(np.uint16).max

Allowed = Callable[[list[int] | None], list[int]]
"""Returns those of some items that meet the query's conditions, or with None, all that do."""


class _GrowingTable:
    """An array with spare room, so that adding rows seldom copies the earlier ones."""

    def __init__(self, width: int, kind: type, *, by_column: bool = False) -> None:
        self._buffer: Array = np.empty((0, width), kind)
        self.rows = self._buffer
        self._by_column = by_column

    def extend(self, new: Array | bytes) -> None:
        width, old = self._buffer.shape[1], len(self.rows)
        rows = np.frombuffer(new, self._buffer.dtype).reshape(-1, width) if isinstance(new, bytes) else new
        if old + len(rows) > len(self._buffer):
            self._buffer = np.empty((2 * (old + len(rows)), width), self._buffer.dtype, "F" if self._by_column else "C")
            self._buffer[:old] = self.rows
        self._buffer[old : old + len(rows)] = rows
        self.rows = self._buffer[: old + len(rows)]


class _ItemColumns(NamedTuple):
    """The columns of the table of items. A changed item is added again, and its earlier row is marked as dead."""

    number: Array
    seq: Array
    first_passage: Array
    passages: Array
    """How many it has. They follow each other in the tables of passages."""
    extent: Array
    is_dead: Array


class Matrix:
    def __init__(self, store: VectorStore, owner: int, profile: Profile) -> None:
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
        self._positions: dict[int, int] = {}
        """The row of each item in `_items` and `_means`, by its number."""
        self._items = _GrowingTable(len(_ItemColumns._fields), np.int64, by_column=True)
        self._means = _GrowingTable(len(self._centre), np.int8)
        # These three have a row for each passage.
        self._rows = _GrowingTable(1, np.uint32)
        self._spans = _GrowingTable(2, np.uint32)
        self._signs = _GrowingTable(sign_words(len(self._centre)), np.uint64, by_column=True)

    def refresh(self) -> None:
        """Loads what has been stored since the last call."""
        with self._lock:
            is_mostly_dead = len(self._positions) < len(self._means.rows) // 2 - _ITEMS_AT_ONCE
            if is_mostly_dead:
                self._clear()
            while by_stamp := self._store.items_after(self._owner, self._stamp, _ITEMS_AT_ONCE):
                self._add(list(by_stamp.values()))
                self._stamp = max(by_stamp)

    def mean_of(self, number: int) -> Array | None:
        """Returns the vector of a whole item, or None if it has none."""
        with self._lock:
            return unit(self._means.rows[self._positions[number]]) if number in self._positions else None

    def similarity_to_group(self, numbers: Collection[int], group: Mapping[int, float]) -> dict[int, float]:
        """Returns how similar each item that has vectors is to the weighted mean of the items in `group`."""
        with self._lock:
            weights = np.array([weight for number, weight in group.items() if number in self._positions], np.float32)
            members = unit(self._means.rows[self._positions_of(group)])
            centroid = unit((members * weights[:, None]).sum(axis=0))
            scores = cosines(self._means.rows[self._positions_of(numbers)], centroid) / (1 - self._baseline)
            with_vectors = [number for number in numbers if number in self._positions]
            return dict(zip(with_vectors, scores.tolist(), strict=True))

    def similarities(self, query: Array, also: Collection[int], allowed: Allowed | None) -> dict[int, Similarity]:
        """Returns the similarity of the items nearest to `query`, and of those in `also` that have vectors."""
        with self._lock:
            if not self._positions:
                return {}
            distances = self._distances(query)
            positions = np.union1d(self._nearest(distances, allowed), self._positions_of(also))
            return self._scored(query, positions, distances) if len(positions) else {}

    def _distances(self, query: Array) -> Array:
        """Returns the Hamming distance of every passage."""
        distances = np.empty(self.passages, np.uint16)
        words = signs(query[None], self._centre)
        for start in range(0, self.passages, _SIGNS_AT_ONCE):
            some = slice(start, start + _SIGNS_AT_ONCE)
            np.bitwise_count(self._signs.rows[some].T ^ words.T).sum(axis=0, dtype=np.uint16, out=distances[some])
        return distances

    def _nearest(self, distances: Array, allowed: Allowed | None) -> Array:
        """Returns the positions of the candidates: the allowed items whose nearest passage has the least distance."""
        items = _ItemColumns(*self._items.rows.T)
        of_item = np.minimum.reduceat(distances, items.first_passage)
        of_item[items.is_dead > 0] = _FAR
        if not allowed:
            return _smallest(of_item, _CANDIDATES)
        nearest = _smallest(of_item, _CANDIDATES_BEFORE_FILTER)
        kept = self._positions_of(allowed(items.number[nearest].tolist()))
        if len(kept) < _CANDIDATES // 2 and len(nearest) < len(self._positions):  # The conditions are narrow.
            kept = self._positions_of(allowed(None))
        return kept[_smallest(of_item[kept], _CANDIDATES)]

    def _scored(self, query: Array, positions: Array, distances: Array) -> dict[int, Similarity]:
        """Scores the items at `positions` by their stored vectors. It works on all of them at once, for speed."""
        items = _ItemColumns(*self._items.rows[positions].T)
        # List all their passages. For each, `of_item` is the index of its item, and `nth` its index in that item.
        of_item = np.repeat(np.arange(len(positions)), items.passages)
        nth = np.arange(len(of_item)) - np.repeat(np.cumsum(items.passages) - items.passages, items.passages)
        passages = items.first_passage[of_item] + nth
        # Keep each item's nearest ones. Sorting leaves the items in their order, so `nth` is then a rank.
        nearest_first = np.lexsort((distances[passages], of_item))
        chosen = nearest_first[nth <= _PASSAGES_SCORED // len(positions)]
        of_item, passages = of_item[chosen], passages[chosen]

        stored = self._store.vectors_by_row(self._rows.rows[passages, 0].tolist(), len(query))
        scores = cosines(unpacked(stored, len(query)), query)
        best_first = np.lexsort((-scores, of_item))
        best = best_first[np.searchsorted(of_item, np.arange(len(positions)))]
        shown = best_first[None, :_PASSAGES_OF_ONLY_ITEM] if len(positions) == 1 else best[:, None]
        similarities = map(
            Similarity,
            self._above_baseline(scores[best]).tolist(),
            self._above_baseline(cosines(self._means.rows[positions], query)).tolist(),
            self._spans.rows[passages[shown]].tolist(),
            items.passages.tolist(),
            (items.extent == Extent.SKETCH).tolist(),
            items.seq.tolist(),
        )
        return dict(zip(items.number.tolist(), similarities, strict=True))

    def _above_baseline(self, scores: Array) -> Array:
        return (scores - self._baseline) / (1 - self._baseline)

    def _positions_of(self, numbers: Collection[int]) -> Array:
        return np.array([self._positions[number] for number in numbers if number in self._positions], np.intp)

    def _add(self, items: list[Embedded]) -> None:
        earlier = [self._positions.pop(item.number) for item in items if item.number in self._positions]
        _ItemColumns(*self._items.rows.T).is_dead[earlier] = True
        items = [item for item in items if item.rows]
        if not items:
            return
        numbers, seqs, extents, rows, spans, bits, means = zip(*items, strict=True)
        lengths = np.array([len(one) // _ROW_BYTES for one in rows])
        firsts = self.passages + np.cumsum(lengths) - lengths
        self._positions.update({number: position for position, number in enumerate(numbers, len(self._items.rows))})
        self._items.extend(np.array([numbers, seqs, firsts, lengths, extents, np.zeros_like(lengths)]).T)
        self._means.extend(b"".join(means))
        self._rows.extend(b"".join(rows))
        self._spans.extend(b"".join(spans))
        self._signs.extend(b"".join(bits))


def _smallest(distances: Array, count: int) -> Array:
    """Returns the indices of the `count` smallest distances, in any order and without those of dead items."""
    positions = np.argpartition(distances, count)[:count] if len(distances) > count else np.arange(len(distances))
    alive: Array = positions[distances[positions] < _FAR]
    return alive
