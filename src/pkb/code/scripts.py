"""The entry to code mode: `Scripts` runs scripts against one knowledge base."""

import threading
from collections.abc import Callable
from typing import Self

from pkb.code.calls import Answer, ApprovalRequest, Call
from pkb.code.results import Outcome
from pkb.code.run import Run, RunState
from pkb.code.runtime import Runtime
from pkb.code.sandbox import ScriptError
from pkb.config import Config
from pkb.errors import InvalidInput
from pkb.knowledge_base import KnowledgeBase
from pkb.principal import require

__all__ = ["ScriptError", "Scripts"]


class Scripts:
    """Runs scripts. It is synchronous and thread-safe. Close it before the knowledge base.

    `read_settings` gives what is allowed now, in place of the settings that the base was opened with. A line for
    `status` is added to `lacks` when a call is refused because the client cannot ask the user.
    """

    def __init__(
        self, kb: KnowledgeBase, read_settings: Callable[[], Config] | None = None, lacks: set[str] | None = None
    ) -> None:
        self._runtime = Runtime(kb, read_settings or (lambda: kb.config), set() if lacks is None else lacks)
        self.namespace = self._runtime.namespace
        self._running: set[threading.Event] = set()
        """The event that stops each run that is under way."""

    def run(
        self, code: str, session: str | None = None, dry_run: bool = False, ask: Callable[[Call], Answer] | None = None
    ) -> Outcome:
        """Runs a script to its end. Without `ask`, a call that needs approval is refused."""
        step = self.start(code, session, dry_run, can_ask=ask is not None)
        while isinstance(step, ApprovalRequest):
            assert ask
            answers: dict[int, Answer] = {}
            for number, call in step.one_by_one(answers):
                answers[number] = ask(call)
            step = self.resume(step.token, answers)
        return step

    def start(
        self, code: str, session: str | None, dry_run: bool, can_ask: bool, stop: threading.Event | None = None
    ) -> Outcome | ApprovalRequest:
        """Runs a script until it ends, or until it only waits for the user. Setting `stop` cancels it."""
        require("code")
        limit = self._runtime.kb.config.limits.body_chars
        if len(code) > limit:
            raise InvalidInput(f"The script is over {limit:,} characters, the limit `limits.body_chars`. Split it.")
        opened = self._runtime.sessions.open(session) if session else None
        return self._advance(RunState.new(code, opened, dry_run), {}, can_ask, stop)

    def resume(
        self, token: str, answers: dict[int, Answer], can_ask: bool = True, stop: threading.Event | None = None
    ) -> Outcome | ApprovalRequest:
        """Continues a suspended script. Any later call with this token gets the outcome of the first."""
        require("code")

        def proceed(stored: bytes) -> Outcome | ApprovalRequest:
            return self._advance(RunState.from_bytes(stored), answers, can_ask, stop)

        return self._runtime.suspended.resume_once(token, proceed)

    def overview(self) -> str:
        """What scripts can call now, as Markdown."""
        found = self.namespace.search(limit=None)
        lines = ["# Functions for scripts", "", "Each is async. A key that ends in `?` may be absent.", ""]
        lines += [f"- `{function.signature}`: {function.description}" for function in found.functions]
        if found.notice:
            lines += ["", found.notice]
        rules = [f"- `{rule}`" for rule in self._runtime.read_settings().code.allow]
        lines += ["", "## Programs that run without asking", ""]
        lines += rules or ["None. `pkb allow PROGRAM` adds one."]
        return "\n".join(lines) + "\n"

    def close(self) -> None:
        for stop in list(self._running):
            stop.set()
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(
        self, state: RunState, answers: dict[int, Answer], can_ask: bool, stop: threading.Event | None
    ) -> Outcome | ApprovalRequest:
        stop = stop or threading.Event()
        self._running.add(stop)
        try:
            return Run(self._runtime, state, can_ask, stop).advance(answers)
        finally:
            self._running.discard(stop)
