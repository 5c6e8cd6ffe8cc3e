"""Asks a model behind an OpenAI-compatible API."""

import json
import re
import time

from pkb.config import Endpoint
from pkb.errors import Unavailable
from pkb.openai_api import ApiClient, TimedOut

_MOST_BYTES = 2**20
# The reasoning that some models put before their answer, also where one of its two tags is missing.
_THINKING = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.DOTALL)


class Chat:
    """The requests for one summary. They share one time limit, which began at the `time.monotonic()` of `started`."""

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
    return answer.encode(errors="replace").decode()  # JSON can hold lone surrogates.
