"""Gets vectors from an OpenAI-compatible API."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from pkb.config import Embeddings
from pkb.errors import Unavailable
from pkb.index.vectors.arrays import Array, unit
from pkb.openai_api import ApiClient, RequestRejected

_BYTES_IN_TOKEN = 4
_MOST_BYTES_PER_TEXT = 2**20
_MALFORMED = "The endpoint's answer is not one embedding for each text. Check `embeddings.url`."


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[Annotated[float, Field(gt=-1e18, lt=1e18)]] = Field(min_length=1)


class _Response(BaseModel):
    data: list[_Embedding]


class EndpointEncoder:
    def __init__(self, settings: Embeddings, seconds: float) -> None:
        self._api = ApiClient("embeddings", settings.url or "", settings.api_key)
        self._model = settings.model
        self._seconds = seconds
        self._batch_size = 2048  # OpenAI's limit. Other servers have lower ones, and no way to ask for them.

    def encode(self, texts: Sequence[str]) -> Array:
        """Sends the texts in batches. One that is rejected is halved, and later batches keep that size."""
        embeddings: list[list[float]] = []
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
        # The size is kept only on success, since a rejection that halving does not cure says nothing about the size.
        self._batch_size = batch_size
        if len(set(map(len, embeddings))) != 1:
            raise Unavailable(_MALFORMED)
        return unit(np.array(embeddings))

    def count_tokens(self, text: str) -> int:
        return math.ceil(len(text.encode()) / _BYTES_IN_TOKEN)

    def is_known_word(self, word: str) -> None:
        return None

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        request = {"model": self._model, "input": list(texts)}
        most_bytes = len(texts) * _MOST_BYTES_PER_TEXT
        body = self._api.post("/embeddings", request, seconds=self._seconds, most_bytes=most_bytes)
        try:
            data = _Response.model_validate_json(body).data
        except ValidationError:
            raise Unavailable(_MALFORMED) from None
        if len(data) != len(texts):
            raise Unavailable(_MALFORMED)
        return [entry.embedding for entry in sorted(data, key=lambda entry: entry.index)]
