"""Vectors from an OpenAI-compatible API."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pkb.config import Embeddings
from pkb.errors import Unavailable
from pkb.index.vectors.arrays import Array, unit
from pkb.openai_api import ApiClient, RequestRejected

_BYTES_IN_TOKEN = 4
_MOST_BYTES_PER_TEXT = 2**20
_MALFORMED = "The endpoint's answer is not one embedding for each text. Check `embeddings.url`."


class EndpointEncoder:
    def __init__(self, settings: Embeddings, seconds: float) -> None:
        self._api = ApiClient("embeddings", settings.url or "", settings.api_key)
        self._model = settings.model
        self._seconds = seconds
        self._batch_size = 2048  # OpenAI's limit. Other servers have lower ones, and no way to ask for them.

    def encode(self, texts: Sequence[str]) -> Array:
        embeddings: list[Any] = []
        batch_size = self._batch_size
        while len(embeddings) < len(texts):
            start = len(embeddings)
            batch = texts[start : start + batch_size]
            try:
                embeddings += self._request(batch)
            except RequestRejected:
                if len(batch) == 1:
                    raise
                batch_size = math.ceil(len(batch) / 2)
        # Only now, since a rejection that halving does not cure says nothing about the size.
        self._batch_size = batch_size
        return _vectors(embeddings)

    def count(self, text: str) -> int:
        return math.ceil(len(text.encode()) / _BYTES_IN_TOKEN)

    def knows(self, word: str) -> None:
        return None

    def _request(self, texts: Sequence[str]) -> list[Any]:
        request = {"model": self._model, "input": list(texts)}
        most_bytes = len(texts) * _MOST_BYTES_PER_TEXT
        body = self._api.post("/embeddings", request, seconds=self._seconds, most_bytes=most_bytes)
        try:
            data = sorted(json.loads(body)["data"], key=lambda entry: entry.get("index", 0))
            embeddings = [entry["embedding"] for entry in data]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Unavailable(_MALFORMED) from None
        if len(embeddings) != len(texts):
            raise Unavailable(_MALFORMED)
        return embeddings


def _vectors(embeddings: list[Any]) -> Array:
    try:
        vectors = np.array(embeddings, np.float32)
    except (ValueError, TypeError):
        raise Unavailable(_MALFORMED) from None
    if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
        raise Unavailable(_MALFORMED)
    return unit(vectors)
