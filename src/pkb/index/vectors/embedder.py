"""Works through the backlog: cuts each item into passages, and computes the vectors that are not stored yet.

A backlog is gone through twice. The first time, a long item gets only a sketch, so that all are soon found by meaning.
"""

import hashlib
import time
from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from pkb.config import Embeddings
from pkb.index.catalog import Catalog, Content, StoredItem
from pkb.index.vectors.arrays import packed, signs, unit, unpacked
from pkb.index.vectors.calibration import calibrated
from pkb.index.vectors.encoders import Encoder, open_encoder
from pkb.index.vectors.english import is_english_passage
from pkb.index.vectors.model_files import describe_model
from pkb.index.vectors.passages import Passage, passages_of, sketch_of
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.sharing import SharedVectors
from pkb.index.vectors.store import GRACE_SECONDS, Embedded, Extent, VectorStore

_PASSAGES_AT_ONCE = 32
_COST_OF_EMPTY_ITEM = 0.1
_ENCODED_AT_ONCE = 64
_FRAMING_TOKENS = 2
"""A tokenizer adds one before and one after each text."""
_MOST_PASSAGES_OF_PLAIN_TEXT = 20
_FEW_ITEMS = 5
"""A backlog of so few items is done too soon for sketches to pay."""
_SWEEP_SECONDS = 86_400


class _ItemPassages(NamedTuple):
    number: int
    seq: int
    passages: list[Passage]
    extent: Extent = Extent.PASSAGES


@lru_cache(1)
def _cached_encoder(settings_json: str, profile: Profile, threads: int) -> Encoder:
    """Keeps the model loaded for the worker's next call, which the next edit brings."""
    return open_encoder(Embeddings.model_validate_json(settings_json), profile, threads=threads)


def _most_passages(item: StoredItem, content: Content) -> int | None:
    """Returns how many of an item's passages to embed, or None for all.

    A name such as `IMG_2041.jpg` means nothing, and a log would cost as much as a thousand notes.
    """
    if item.format in (None, "image") and not content.chars:
        return 0
    return _MOST_PASSAGES_OF_PLAIN_TEXT if (item.kind, item.format) == ("document", "text") else None


def _chars_in(passages: list[Passage]) -> int:
    return sum(len(passage.text) for passage in passages)


class Embedder:
    """Embeds the items of one index, in a worker. It finds, and if need be calibrates, the model when it is made."""

    def __init__(
        self, catalog: Catalog, store: VectorStore, settings: Embeddings, sharing: SharedVectors, threads: int
    ) -> None:
        self._catalog = catalog
        self._store = store
        self._settings = settings
        self._sharing = sharing
        profile = store.profile(settings) or describe_model(settings)
        self._encoder = _cached_encoder(settings.model_dump_json(), profile, threads)
        if not profile.centre:
            profile = calibrated(profile, settings, self._encoder)
            store.set_profile(settings, profile)
        self._profile = profile
        self._is_known_word = lru_cache(20_000)(self._encoder.is_known_word)
        self._window = profile.window - _FRAMING_TOKENS - self._encoder.count_tokens(profile.passage_prefix)
        self._owner = store.claim(catalog, profile)
        """The entry of this catalog and model in the store, which all bases share."""
        # Of a backlog that an earlier run has left, only the size is stored. Then all changes are gone through again.
        self._seen = 0 if self._owner.waiting else self._owner.seen
        self._backlog: dict[int, int] = {}
        """The seq of each item that lacks its vectors, by its number. The last entry is embedded next."""
        self._unsketched: dict[int, int] = {}
        """The part of the backlog that has no sketch either."""
        self._queue_changes(store.extents(self._owner.id) if self._owner.waiting else {})
        store.record(self._owner.id, [], self._seen, len(self._backlog))

    def step(self) -> bool:
        """Embeds a few items. Returns False if there were none."""
        self._queue_changes({})
        batch: list[_ItemPassages] = []
        while self._backlog and sum(len(item.passages) or _COST_OF_EMPTY_ITEM for item in batch) < _PASSAGES_AT_ONCE:
            batch.append(self._next_item())
        if not batch:
            return False
        texts = {self._key(passage): passage.text for item in batch for passage in item.passages}
        missing = list(texts.keys() - self._store.vectors_by_key(texts))
        for start in range(0, len(missing), _ENCODED_AT_ONCE):
            keys = missing[start : start + _ENCODED_AT_ONCE]
            self._store.add_vectors(self._sharing.fetch_or_compute(keys, partial(self._compute, texts)))
        with self._store.transaction():
            stored = self._store.vectors_by_key(texts)
            if len(stored) < len(texts):  # Another process has swept them meanwhile.
                self._backlog |= {item.number: item.seq for item in batch}
                return True
            items = [self._embedded(item, stored) for item in batch]
            self._store.record(self._owner.id, items, self._seen, len(self._backlog))
        return True

    def sweep_if_due(self) -> None:
        if time.time() > self._owner.swept + _SWEEP_SECONDS:
            self._sharing.forget(self._store.sweep(GRACE_SECONDS))

    def _queue_changes(self, embedded: Mapping[tuple[int, int], Extent]) -> None:
        """Adds the catalog's new changes to the backlog, except those that are `embedded` already."""
        for number, seq in self._catalog.changes.by_date(self._seen):
            self._seen = max(self._seen, seq)
            self._backlog.pop(number, None)
            self._unsketched.pop(number, None)
            if (number, seq) not in embedded:
                self._backlog[number] = self._unsketched[number] = seq
            elif embedded[number, seq] == Extent.SKETCH:
                self._backlog[number] = seq

    def _next_item(self) -> _ItemPassages:
        """Takes the next item. One that only gets a sketch stays in the backlog for its passages."""
        if not self._unsketched:
            return self._passages_of(*self._backlog.popitem())
        item = self._passages_of(*self._unsketched.popitem())
        if len(self._backlog) > _FEW_ITEMS and (sketch := self._sketch(item.passages)):
            return item._replace(passages=[sketch], extent=Extent.SKETCH)
        del self._backlog[item.number]
        return item

    def _sketch(self, passages: list[Passage]) -> Passage | None:
        """Returns None where a sketch would save little: the item is short, or was embedded under another path."""
        if not passages:
            return None
        sketch = sketch_of(passages, self._encoder.count_tokens)
        if _chars_in(passages) < 2 * len(sketch.text):
            return None
        first = self._key(passages[0])
        return None if self._store.vectors_by_key([first]) or self._sharing.has(first) else sketch

    def _passages_of(self, number: int, seq: int) -> _ItemPassages:
        with self._catalog.snapshot():
            if not (copies := self._catalog.items.by_numbers([number]).get(number)):
                return _ItemPassages(number, seq, [])
            content = self._catalog.items.content(copies[0].digest)
        most = _most_passages(copies[0], content)
        passages = list(islice(passages_of(copies[0], content, self._window, self._encoder.count_tokens), most))
        if self._profile.multilingual:
            return _ItemPassages(number, seq, passages)
        english = [passage for passage in passages if is_english_passage(passage.text, self._is_known_word)]
        if _chars_in(english) < _chars_in(passages) / 3:
            # In a text that is mostly in another language, the rest is names and numbers.
            return _ItemPassages(number, seq, [], Extent.FOREIGN)
        return _ItemPassages(number, seq, english)

    def _key(self, passage: Passage) -> bytes:
        return hashlib.sha256(f"{self._profile.fingerprint} {passage.text}".encode()).digest()[:16]

    def _compute(self, texts: dict[bytes, str], keys: list[bytes]) -> dict[bytes, bytes]:
        if not keys:
            return {}
        vectors = self._encoder.encode([self._profile.passage_prefix + texts[key] for key in keys])
        self._store.check_dimensions(self._settings, self._profile, vectors.shape[1])
        return dict(zip(keys, map(packed, vectors), strict=True))

    def _embedded(self, item: _ItemPassages, stored: dict[bytes, tuple[int, bytes]]) -> Embedded:
        if not item.passages:
            return Embedded(item.number, item.seq, item.extent)
        rows, blobs = zip(*(stored[self._key(passage)] for passage in item.passages), strict=True)
        vectors = unit(unpacked(b"".join(blobs), len(self._profile.centre)))
        return Embedded(
            item.number,
            item.seq,
            item.extent,
            rows=np.array(rows, np.uint32).tobytes(),
            spans=np.array([(passage.start, passage.end) for passage in item.passages], np.uint32).tobytes(),
            signs=signs(vectors, self._profile.centre).tobytes(),
            whole=packed(np.average(vectors, axis=0, weights=[len(passage.text) for passage in item.passages])),
        )
