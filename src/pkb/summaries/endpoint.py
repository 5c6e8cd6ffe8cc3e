"""Asking a model behind an OpenAI-compatible API."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from pkb.config import Endpoint
from pkb.errors import ConfigError, Unavailable
from pkb.secrets import reveal
from pkb.sources.remote import is_loopback

_CONNECT_SECONDS = 5
_MOST_BYTES = 2**20
_THINKING = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.DOTALL)
_NEXT_STEPS = {
    **dict.fromkeys((301, 302, 303, 307, 308), "Redirects are not followed: set `summarizer.url` to the final address"),
    **dict.fromkeys((401, 403), "Check `summarizer.api_key`"),
    **dict.fromkeys((400, 404, 405), "Check `summarizer.model` and `summarizer.url`, which usually ends in /v1"),
}


class Chat:
    """All of its questions share one time limit. No error repeats the server's words, which may quote the key."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._headers = _authorization(endpoint.api_key)
        self._deadline = time.monotonic() + endpoint.seconds

    def ask(self, prompt: str) -> str:
        question = {"model": self._endpoint.model, "messages": [{"role": "user", "content": prompt}], "stream": False}
        with self._network():
            body = self._post(json.dumps(question))
        try:
            answer = _THINKING.sub("", json.loads(body)["choices"][0]["message"]["content"] or "").strip()
        except (ValueError, LookupError, TypeError, RecursionError):
            raise Unavailable("The endpoint's answer is not a chat completion. Check `summarizer.url`.") from None
        if not answer:
            raise Unavailable("The endpoint's answer is empty. Check `summarizer.model`.")
        return answer.encode(errors="replace").decode()

    def _post(self, question: str) -> bytes:
        base = httpx2.URL(self._endpoint.url)
        seconds = self._seconds_left()
        with httpx2.stream(
            "POST",
            base.copy_with(path=base.path.rstrip("/") + "/chat/completions"),
            content=question,
            headers=self._headers | {"Content-Type": "application/json"},
            timeout=httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            follow_redirects=False,
            # A proxy from the environment would see notes that were meant to stay on this machine.
            trust_env=not is_loopback(base.host),
        ) as response:
            if not response.is_success:
                next_step = _NEXT_STEPS.get(response.status_code, "Try later, or look at its log")
                raise Unavailable(f"The endpoint answered {response.status_code}. {next_step}.")
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                self._seconds_left()
                if len(body) > _MOST_BYTES:
                    raise Unavailable("The endpoint's answer is too large for a summary. Check `summarizer.url`.")
            return bytes(body)

    def _seconds_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise httpx2.ReadTimeout("The time is up.")
        return seconds

    @contextmanager
    def _network(self) -> Iterator[None]:
        try:
            yield
        except httpx2.ReadTimeout:
            raise Unavailable(
                f"The endpoint did not finish in {self._endpoint.seconds:g} seconds. "
                "Raise `summarizer.seconds`, or choose a faster model."
            ) from None
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            raise ConfigError("`summarizer.url` must be an address such as http://localhost:11434/v1.") from None
        except httpx2.HTTPError as error:
            raise Unavailable(
                f"The connection to the endpoint failed ({type(error).__name__}). "
                "Check that it is running at `summarizer.url`."
            ) from None


def _authorization(api_key: str | None) -> dict[str, str]:
    if api_key is None:
        return {}
    key = reveal(api_key, "summarizer.api_key").strip()
    if not re.fullmatch("[!-~]+", key):
        raise ConfigError("The secret of `summarizer.api_key` holds spaces or characters beyond ASCII. Set it again.")
    return {"Authorization": f"Bearer {key}"}
