"""Tells a search how similar items are to a query, or to another item."""

import math
from collections.abc import Collection
from functools import lru_cache

from pkb.config import Embeddings
from pkb.index.catalog import Catalog
from pkb.index.vectors.arrays import Array
from pkb.index.vectors.encoders import open_encoder
from pkb.index.vectors.english import is_english_query
from pkb.index.vectors.matrix import Allowed, Matrix
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.similarity import Similarity
from pkb.index.vectors.store import VectorStore

_ENDPOINT_SECONDS = 3
_CHANCE_OF_ONE_PASSAGE = 0.17
_CHANCE_PER_TENFOLD = 0.035


class VectorSearch:
    def __init__(
        self, catalog: Catalog, store: VectorStore, owner: int, settings: Embeddings, profile: Profile
    ) -> None:
        self._catalog = catalog
        self._store = store
        self._settings = settings
        self._profile = profile
        self._matrix = Matrix(store, owner, profile)
        self._encoder = open_encoder(settings, profile, seconds=_ENDPOINT_SECONDS)
        self._vector_of = lru_cache(64)(self._encode)  # For the further pages of a search.
        self.refresh = self._matrix.refresh
        self.similarity_to_group = self._matrix.similarity_to_group
        self.is_known_word = self._encoder.is_known_word
        if not settings.url:
            self._encode("warm-up")  # The first use loads the model, and the first search should not wait for that.

    @property
    def chance(self) -> float:
        """The similarity that the nearest passage has by chance alone. It grows with their number."""
        return _CHANCE_OF_ONE_PASSAGE + _CHANCE_PER_TENFOLD * math.log10(max(self._matrix.passages, 10))

    def to_text(self, text: str, also: Collection[int], allowed: Allowed | None) -> dict[int, Similarity]:
        """Returns the similarity to `text` of the nearest `allowed` items, and of those in `also`."""
        if not self._matrix.passages or not (self._profile.multilingual or is_english_query(text)):
            return {}
        return self._without_stale(self._matrix.similarities(self._vector_of(text), also, allowed))

    def to_item(self, number: int, also: Collection[int], allowed: Allowed | None) -> dict[int, Similarity]:
        """Like `to_text`, for the item with that number."""
        vector = self._matrix.mean_of(number)
        return {} if vector is None else self._without_stale(self._matrix.similarities(vector, also, allowed))

    def _encode(self, text: str) -> Array:
        vector: Array = self._encoder.encode([self._profile.query_prefix + text])[0]
        self._store.check_dimensions(self._settings, self._profile, len(vector))
        return vector

    def _without_stale(self, found: dict[int, Similarity]) -> dict[int, Similarity]:
        """An item that has changed since its vectors were computed counts as having none."""
        seqs = self._catalog.changes.seqs_of(found)
        return {number: found[number] for number, seq in seqs.items() if found[number].seq == seq}
