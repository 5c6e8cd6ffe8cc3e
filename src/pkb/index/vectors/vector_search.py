"""What a search asks of the vectors: how like a query, or like another item, the items are."""

import math
from collections.abc import Collection
from functools import lru_cache

from pkb.config import Embeddings
from pkb.index.catalog import Catalog
from pkb.index.vectors.arrays import Array
from pkb.index.vectors.encoders import open_encoder
from pkb.index.vectors.legibility import is_english_query
from pkb.index.vectors.matrix import Allowed, Matrix
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.similarity import Similarity
from pkb.index.vectors.store import Store

_ENDPOINT_SECONDS = 3


class VectorSearch:
    def __init__(self, catalog: Catalog, store: Store, owner: int, settings: Embeddings, profile: Profile) -> None:
        self._catalog = catalog
        self._store = store
        self._settings = settings
        self._profile = profile
        self._matrix = Matrix(store, owner, profile)
        self._encoder = open_encoder(settings, profile, seconds=_ENDPOINT_SECONDS)
        self._vector_of = lru_cache(64)(self._encode)  # For the further pages of a search.
        self.refresh = self._matrix.refresh
        self.similarity_to_group = self._matrix.similarity_to_group
        self.knows = self._encoder.knows
        if not settings.url:
            self._encode("Loading is done by the first use.")

    @property
    def chance(self) -> float:
        """The similarity that the nearest passage has by chance alone. It grows with their number."""
        return 0.17 + 0.035 * math.log10(max(self._matrix.passages, 10))

    def to_text(self, text: str, also: Collection[int], allowed: Allowed | None) -> dict[int, Similarity]:
        if not self._matrix.passages or not (self._profile.multilingual or is_english_query(text)):
            return {}
        return self._current(self._matrix.similarities(self._vector_of(text), also, allowed))

    def to_item(self, number: int, also: Collection[int], allowed: Allowed | None) -> dict[int, Similarity]:
        vector = self._matrix.whole(number)
        return {} if vector is None else self._current(self._matrix.similarities(vector, also, allowed))

    def _encode(self, text: str) -> Array:
        vector: Array = self._encoder.encode([self._profile.query_prefix + text])[0]
        self._store.check_dimensions(self._settings, self._profile, len(vector))
        return vector

    def _current(self, found: dict[int, Similarity]) -> dict[int, Similarity]:
        """An item that has changed since its vectors were computed counts as having none."""
        seqs = self._catalog.changes.seqs_of(found)
        return {number: found[number] for number, seq in seqs.items() if found[number].seq == seq}
