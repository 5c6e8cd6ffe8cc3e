"""The client for an OpenAI-compatible API, which serves both summaries and embeddings."""

import json
import re
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

import httpx2

from pkb.errors import ConfigError, Unavailable
from pkb.secrets import reveal
from pkb.sources.remote import is_loopback

_CONNECT_SECONDS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_MAY_MEAN_TOO_LARGE = (400, 413, 422)


class RequestRejected(Unavailable):
    """The HTTP status blames the request's body, so a smaller request may succeed."""


class TimedOut(Unavailable):
    """The answer was not complete in the time that it was given."""


class ApiClient:
    """Posts JSON to one endpoint. No error repeats the server's words, which may quote the key or a note."""

    def __init__(self, section: str, url: str, api_key: str | None) -> None:
        """`section` is the table of the settings that `url` and `api_key` are from. Errors name it."""
        self._section = section
        try:
            self._base = httpx2.URL(url)
            is_local = is_loopback(self._base.host)
        except (httpx2.InvalidURL, UnicodeError):
            raise self._bad_address() from None
        self._client = httpx2.Client(
            headers={"Content-Type": "application/json", **self._authorization(api_key)},
            follow_redirects=False,
            # A proxy from the environment would see notes that were meant to stay on this machine.
            trust_env=not is_local,
        )

    def post(self, path: str, body: dict[str, Any], *, seconds: float, most_bytes: int) -> bytes:
        try:
            return _call_with_deadline(seconds, lambda: self._post(path, json.dumps(body), seconds, most_bytes))
        except (httpx2.ReadTimeout, TimeoutError):
            raise TimedOut(f"The {self._section} endpoint did not finish in time. Look at its log.") from None
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            raise self._bad_address() from None
        except httpx2.HTTPError as error:
            raise Unavailable(
                f"The connection to the {self._section} endpoint failed ({type(error).__name__}). "
                f"Check that it is running at {self._setting('url')}."
            ) from None

    def close(self) -> None:
        self._client.close()

    def _post(self, path: str, body: str, seconds: float, most_bytes: int) -> bytes:
        if seconds <= 0:
            raise httpx2.ReadTimeout("No time is left.")
        deadline = time.monotonic() + seconds
        url = self._base.copy_with(path=self._base.path.rstrip("/") + path)
        timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        with self._client.stream("POST", url, content=body, timeout=timeout) as response:
            if not response.is_success:
                raise self._error_for_status(response.status_code)
            answer = bytearray()
            for chunk in response.iter_bytes():
                answer += chunk
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("The time is up.")
                if len(answer) > most_bytes:
                    raise Unavailable(f"The endpoint's answer is too large. Check {self._setting('url')}.")
            return bytes(answer)

    def _authorization(self, api_key: str | None) -> dict[str, str]:
        if not api_key:
            return {}
        key = reveal(api_key, f"{self._section}.api_key").strip()
        if not re.fullmatch("[!-~]+", key):
            raise ConfigError(
                f"The secret of {self._setting('api_key')} holds spaces or characters beyond ASCII. Set it again."
            )
        return {"Authorization": f"Bearer {key}"}

    def _error_for_status(self, status: int) -> Unavailable:
        if status in _REDIRECTS:
            next_step = f"Redirects are not followed: set {self._setting('url')} to the final address"
        elif status in (401, 403):
            next_step = f"Check {self._setting('api_key')}"
        elif status in (400, 404, 405):
            next_step = f"Check {self._setting('model')} and {self._setting('url')}, which usually ends in /v1"
        else:
            next_step = "Try later, or look at its log"
        kind = RequestRejected if status in _MAY_MEAN_TOO_LARGE else Unavailable
        return kind(f"The {self._section} endpoint answered {status}. {next_step}.")

    def _bad_address(self) -> ConfigError:
        return ConfigError(f"{self._setting('url')} must be an address such as http://localhost:11434/v1.")

    def _setting(self, key: str) -> str:
        return f"`{self._section}.{key}`"


def _call_with_deadline(seconds: float, request: Callable[[], bytes]) -> bytes:
    """Runs a request in a thread, and waits `seconds` at most: the HTTP library's timeout starts anew with each read.

    A request that is given up goes on in its thread until that timeout ends it.
    """
    outcome: Future[bytes] = Future()

    def run() -> None:
        try:
            outcome.set_result(request())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return outcome.result(max(seconds, 0))
