"""Asking a model behind an OpenAI-compatible API."""

import json
import re
import time

from pkb.config import Endpoint
from pkb.errors import Unavailable
from pkb.openai_api import ApiClient, TimedOut

_MOST_BYTES = 2**20
_THINKING = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.DOTALL)


class Chat:
    """All of its questions share one time limit, which runs from the moment `started` on the monotonic clock."""

    def __init__(self, endpoint: Endpoint, started: float) -> None:
        self._endpoint = endpoint
        self._api = ApiClient("summarizer", endpoint.url, endpoint.api_key)
        self._deadline = started + endpoint.seconds

    def ask(self, prompt: str) -> str:
        question = {"model": self._endpoint.model, "messages": [{"role": "user", "content": prompt}], "stream": False}
        seconds_left = self._deadline - time.monotonic()
        try:
            body = self._api.post("/chat/completions", question, seconds=seconds_left, most_bytes=_MOST_BYTES)
        except TimedOut:
            raise Unavailable(
                f"The endpoint did not finish in {self._endpoint.seconds:g} seconds. "
                "Choose a faster model, or raise `summarizer.seconds` and your client's timeout."
            ) from None
        return _answer_in(body)

    def close(self) -> None:
        self._api.close()


def _answer_in(body: bytes) -> str:
    try:
        content = json.loads(body)["choices"][0]["message"]["content"] or ""
        answer = _THINKING.sub("", content).strip()
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Unavailable("The endpoint's answer is not a chat completion. Check `summarizer.url`.") from None
    if not answer:
        raise Unavailable("The endpoint's answer is empty. Check `summarizer.model`.")
    return answer.encode(errors="replace").decode()
