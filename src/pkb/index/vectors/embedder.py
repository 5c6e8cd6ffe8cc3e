"""Working through the backlog: cut each item into passages, and compute the vectors that are not stored yet.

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
from pkb.index.vectors.legibility import is_english_passage
from pkb.index.vectors.model_files import describe_model
from pkb.index.vectors.passages import Passage, passages_of, sketch_of
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.sharing import Sharing
from pkb.index.vectors.store import GRACE_SECONDS, Embedded, Extent, Store

_PASSAGES_AT_ONCE = 32
_FRAMING_TOKENS = 2
_PASSAGES_OF_OTHER_TEXT = 20
_FEW_ITEMS = 5
"""So few are done too soon for sketches to pay."""
_DAY = 86_400


class _Cut(NamedTuple):
    number: int
    seq: int
    passages: list[Passage]
    extent: Extent = Extent.PASSAGES


@lru_cache(1)
def _lasting_encoder(settings_json: str, profile: Profile, threads: int) -> Encoder:
    """For the worker's next call, which the next edit brings."""
    return open_encoder(Embeddings.model_validate_json(settings_json), profile, threads=threads)


def _most_passages(item: StoredItem, content: Content) -> int | None:
    """A name such as `IMG_2041.jpg` means nothing, and a log would cost as much as a thousand notes."""
    if item.format in (None, "image") and not content.chars:
        return 0
    return _PASSAGES_OF_OTHER_TEXT if (item.kind, item.format) == ("document", "text") else None


class Embedder:
    def __init__(self, catalog: Catalog, store: Store, settings: Embeddings, sharing: Sharing, threads: int) -> None:
        self._catalog = catalog
        self._store = store
        self._settings = settings
        self._sharing = sharing
        profile = store.profile(settings) or describe_model(settings)
        self._encoder = _lasting_encoder(settings.model_dump_json(), profile, threads)
        if not profile.centre:
            store.set_profile(settings, profile := calibrated(profile, settings, self._encoder))
        self._profile = profile
        self._knows = lru_cache(20_000)(self._encoder.knows)
        self._window = profile.window - _FRAMING_TOKENS - self._encoder.count(profile.passage_prefix)
        self._owner = store.claim(catalog, profile)
        self._seen = 0 if self._owner.waiting else self._owner.seen
        self._backlog: dict[int, int] = {}
        """By number, the latest change of each item that lacks its vectors. The last one is the next."""
        self._blank: dict[int, int] = {}
        """Those of them that have no sketch either."""
        self._look(store.held_by(self._owner.id) if self._owner.waiting else {})
        store.record(self._owner.id, [], self._seen, len(self._backlog))

    def step(self) -> bool:
        """Embed a few items. False if there were none."""
        self._look({})
        cuts: list[_Cut] = []
        while self._backlog and sum(len(cut.passages) or 0.1 for cut in cuts) < _PASSAGES_AT_ONCE:
            cuts.append(self._next_cut())
        if not cuts:
            return False
        texts = {self._key(passage): passage.text for cut in cuts for passage in cut.passages}
        missing = list(texts.keys() - self._store.by_key(texts))
        for start in range(0, len(missing), 2 * _PASSAGES_AT_ONCE):
            vectors = self._sharing.fetch_or(
                partial(self._compute, texts), missing[start : start + 2 * _PASSAGES_AT_ONCE]
            )
            self._store.add_vectors(vectors)
        with self._store.transaction():
            stored = self._store.by_key(texts)
            if len(stored) < len(texts):  # Another process has swept them meanwhile.
                self._backlog |= {cut.number: cut.seq for cut in cuts}
                return True
            items = [self._embedded(cut, stored) for cut in cuts]
            self._store.record(self._owner.id, items, self._seen, len(self._backlog))
        return True

    def sweep_if_due(self) -> None:
        if time.time() > self._owner.swept + _DAY:
            self._sharing.forget(self._store.sweep(GRACE_SECONDS))

    def _look(self, held: Mapping[tuple[int, int], Extent]) -> None:
        for number, seq in self._catalog.changes.by_date(self._seen):
            self._seen = max(self._seen, seq)
            self._backlog.pop(number, None)
            self._blank.pop(number, None)
            if (number, seq) not in held:
                self._backlog[number] = self._blank[number] = seq
            elif held[number, seq] == Extent.SKETCH:
                self._backlog[number] = seq

    def _next_cut(self) -> _Cut:
        if not self._blank:
            return self._cut(*self._backlog.popitem())
        cut = self._cut(*self._blank.popitem())
        if len(self._backlog) > _FEW_ITEMS and (sketch := self._sketch(cut.passages)):
            return cut._replace(passages=[sketch], extent=Extent.SKETCH)
        del self._backlog[cut.number]
        return cut

    def _sketch(self, passages: list[Passage]) -> Passage | None:
        """None where it would save little: the item is short, or was embedded before, as under another path."""
        if not passages:
            return None
        sketch = sketch_of(passages, self._encoder.count)
        if sum(len(passage.text) for passage in passages) < 2 * len(sketch.text):
            return None
        first = self._key(passages[0])
        return None if self._store.by_key([first]) or self._sharing.has(first) else sketch

    def _cut(self, number: int, seq: int) -> _Cut:
        with self._catalog.snapshot():
            if not (copies := self._catalog.items.numbered([number]).get(number)):
                return _Cut(number, seq, [])
            content = self._catalog.items.content(copies[0].digest)
        most = _most_passages(copies[0], content)
        passages = list(islice(passages_of(copies[0], content, self._window, self._encoder.count), most))
        if self._profile.multilingual:
            return _Cut(number, seq, passages)
        legible = [passage for passage in passages if is_english_passage(passage.text, self._knows)]
        # In a text that is mostly in another language, the rest is names and numbers.
        is_foreign = 3 * sum(len(one.text) for one in legible) < sum(len(one.text) for one in passages)
        return _Cut(number, seq, [], Extent.FOREIGN) if is_foreign else _Cut(number, seq, legible)

    def _key(self, passage: Passage) -> bytes:
        return hashlib.sha256(f"{self._profile.fingerprint} {passage.text}".encode()).digest()[:16]

    def _compute(self, texts: dict[bytes, str], keys: list[bytes]) -> dict[bytes, bytes]:
        if not keys:
            return {}
        vectors = self._encoder.encode([self._profile.passage_prefix + texts[key] for key in keys])
        self._store.check_dimensions(self._settings, self._profile, vectors.shape[1])
        return dict(zip(keys, map(packed, vectors), strict=True))

    def _embedded(self, cut: _Cut, stored: dict[bytes, tuple[int, bytes]]) -> Embedded:
        if not cut.passages:
            return Embedded(cut.number, cut.seq, cut.extent)
        rows, blobs = zip(*(stored[self._key(passage)] for passage in cut.passages), strict=True)
        vectors = unit(unpacked(b"".join(blobs), len(self._profile.centre)))
        return Embedded(
            cut.number,
            cut.seq,
            cut.extent,
            rows=np.array(rows, np.uint32).tobytes(),
            spans=np.array([passage[:2] for passage in cut.passages], np.uint32).tobytes(),
            signs=signs(vectors, self._profile.centre).tobytes(),
            whole=packed(np.average(vectors, axis=0, weights=[len(passage.text) for passage in cut.passages])),
        )
