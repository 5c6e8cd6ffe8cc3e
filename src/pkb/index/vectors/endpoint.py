"""Vectors from an OpenAI-compatible API."""

import re
from collections.abc import Sequence

import httpx2
import numpy as np

from pkb.config import Embeddings
from pkb.errors import ConfigError, Unavailable
from pkb.index.vectors.arrays import Array, unit
from pkb.secrets import reveal
from pkb.sources.remote import is_loopback

_CONNECT_SECONDS = 5
_BYTES_IN_TOKEN = 4
_NEXT_STEPS = {
    **dict.fromkeys((301, 302, 303, 307, 308), "Redirects are not followed: set `embeddings.url` to the final address"),
    **dict.fromkeys((401, 403), "Check `embeddings.api_key`"),
    **dict.fromkeys((400, 404, 405), "Check `embeddings.model` and `embeddings.url`, which usually ends in /v1"),
}
_BAD_ADDRESS = "`embeddings.url` must be an address such as http://localhost:11434/v1."


class EndpointEncoder:
    """No error repeats the server's words, which may quote the key or a note."""

    def __init__(self, settings: Embeddings, seconds: float) -> None:
        try:
            base = httpx2.URL(settings.url or "")
            self._url = base.copy_with(path=base.path.rstrip("/") + "/embeddings")
        except (httpx2.InvalidURL, UnicodeError):
            raise ConfigError(_BAD_ADDRESS) from None
        key = reveal(settings.api_key, "embeddings.api_key").strip() if settings.api_key else None
        if key is not None and not re.fullmatch("[!-~]+", key):
            raise ConfigError(
                "The secret of `embeddings.api_key` holds spaces or characters beyond ASCII. Set it again."
            )
        self._model = settings.model
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            # A proxy from the environment would see notes that were meant to stay on this machine.
            trust_env=not is_loopback(base.host),
        )

    def encode(self, texts: Sequence[str]) -> Array:
        try:
            response = self._client.post(self._url, json={"model": self._model, "input": list(texts)})
        except (httpx2.UnsupportedProtocol, UnicodeError):
            raise ConfigError(_BAD_ADDRESS) from None
        except httpx2.HTTPError as error:
            raise Unavailable(
                f"The embeddings endpoint did not answer ({type(error).__name__}). Check `embeddings.url`."
            ) from None
        if not response.is_success:
            next_step = _NEXT_STEPS.get(response.status_code, "Try later, or look at its log")
            raise Unavailable(f"The embeddings endpoint answered {response.status_code}. {next_step}.")
        try:
            data = sorted(response.json()["data"], key=lambda entry: entry.get("index", 0))
            vectors = np.array([entry["embedding"] for entry in data], np.float32)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not (vectors.size and np.isfinite(vectors).all()):
            raise Unavailable("The endpoint's answer is not one embedding for each text. Check `embeddings.url`.")
        return unit(vectors)

    def count(self, text: str) -> int:
        return -(-len(text.encode()) // _BYTES_IN_TOKEN)

    def knows(self, word: str) -> None:
        return None
