"""Serves a running script: routes each of its calls, keeps what it prints, and holds it to its limits."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from pkb.code.background import BackgroundCalls
from pkb.code.gate import Gate
from pkb.code.namespace import BUILTINS, OPERATIONS
from pkb.code.sandbox import LATER, ScriptError
from pkb.code.staging import Staging
from pkb.code.stored import StoredModel
from pkb.errors import InvalidInput, PkbError
from pkb.knowledge_base import KnowledgeBase

log = logging.getLogger(__name__)


class HostState(StoredModel):
    stdout: str = ""
    unprinted: int = 0
    """How many characters were printed beyond `code.output_chars`, and dropped."""
    calls: int = 0
    slept: float = 0
    """In seconds."""


class ScriptHost:
    """Implements the sandbox's `Host`. Operations run at once, in the script's own thread."""

    def __init__(
        self, kb: KnowledgeBase, state: HostState, staging: Staging, gate: Gate, background: BackgroundCalls
    ) -> None:
        self._registered = kb.functions
        self._limits = kb.config.code
        self._state = state
        self._staging = staging
        self._gate = gate
        self._background = background
        self._asleep_until = 0.0

    @property
    def output(self) -> str:
        if self.is_output_cut:
            return f"{self._state.stdout}\n… [cut: {self._state.unprinted:,} more characters]"
        return self._state.stdout

    @property
    def is_output_cut(self) -> bool:
        return self._state.unprinted > 0

    def dump(self) -> HostState:
        return self._state

    def call(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        self._count_call()
        if name in self._registered and name not in BUILTINS:
            # What a registered function raises is meant for the script, and is no fault of pkb.
            return self._gate.call_registered(number, name, args, kwargs)
        try:
            return self._route(number, name, args, kwargs)
        except PkbError:
            raise
        except Exception as error:
            log.exception("A script's call of %s failed", name)
            raise ScriptError(f"{name} failed inside pkb ({type(error).__name__}). The log has the details.") from error

    def async_sleep(self, number: int, seconds: float) -> None:
        self._count_sleep(seconds)
        self._background.async_sleep(number, seconds)

    def sleep(self, seconds: float) -> None:
        self._count_sleep(seconds)
        self._background.sleep(seconds)

    def wait_for_outcomes(self) -> dict[int, Any]:
        return self._background.wait_for_outcomes()

    def print(self, stream: str, text: str) -> None:
        room = max(self._limits.output_chars - len(self._state.stdout), 0)
        kept = text[:room]
        self._state.stdout += kept
        self._state.unprinted += len(text) - len(kept)

    def _route(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if operation := OPERATIONS.get(name):
            return self._staging.perform(operation, args, kwargs)
        if name == "matches":
            return self._staging.matches(args, kwargs)
        if name == "commit":
            if args or kwargs:
                raise InvalidInput("commit() takes no arguments.")
            return self._staging.commit()
        if name == "cli":
            self._gate.call_program(number, args, kwargs)
        else:
            self._gate.call_tool(number, name, args, kwargs)
        return LATER

    def _count_call(self) -> None:
        self._background.check_stop()
        self._state.calls += 1
        limit = self._limits.calls
        if self._state.calls > limit:
            raise ScriptError(f"The script made more than {limit:,} calls, the limit `code.calls`. Do less in one.")

    def _count_sleep(self, seconds: float) -> None:
        """Time in which several sleeps overlap counts once."""
        self._count_call()
        now = time.monotonic()
        counted_until = max(now, self._asleep_until)
        self._asleep_until = max(counted_until, now + seconds)
        self._state.slept += self._asleep_until - counted_until
        limit = self._limits.seconds
        if self._state.slept > limit:
            raise ScriptError(f"The script would sleep for more than {limit:g} s, the limit `code.seconds`.")
