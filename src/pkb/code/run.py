"""One script's side of the host: where each of its calls goes."""

import inspect
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call
from pydantic_core import to_jsonable_python

from pkb.code.background import AsyncCall, BackgroundCalls
from pkb.code.calls import Answer, Call, ProgramCall, brief
from pkb.code.gate import Gate
from pkb.code.namespace import OPERATIONS, OWN
from pkb.code.progress import ScriptProgress
from pkb.code.sandbox import LATER, ScriptError
from pkb.code.staging import Staging
from pkb.config import describe
from pkb.errors import Forbidden, InvalidInput, PkbError
from pkb.knowledge_base import KnowledgeBase

log = logging.getLogger(__name__)


@dataclass
class Run:
    """The sandbox's `Host`. The operations run in the script's own thread, with no hop."""

    kb: KnowledgeBase
    progress: ScriptProgress
    staging: Staging
    gate: Gate
    background: BackgroundCalls
    can_ask: bool
    _asleep_until: float = 0

    def call(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        self._count_call()
        if name not in OWN and (function := self.kb.functions.get(name)):
            return self._registered(number, name, function, args, kwargs)
        try:
            return self._dispatch(number, name, args, kwargs)
        except PkbError:
            raise
        except Exception as error:
            log.exception("A script's call of %s failed", name)
            raise ScriptError(f"{name} failed inside pkb ({type(error).__name__}). The log has the details.") from error

    def answer(self, answers: dict[int, Answer]) -> None:
        held, self.progress.held = self.progress.held, {}
        for number, call in held.items():
            try:
                self.gate.decide(call, answers.get(number, "malformed"))
                self.background.add(number, partial(self._prepare, call))
            except PkbError as error:
                self.background.fail(number, error)

    def sleep(self, number: int, seconds: float) -> None:
        self._charge_sleep(seconds)
        self.background.sleep(number, seconds)

    def block(self, seconds: float) -> None:
        self._charge_sleep(seconds)
        self.background.block(seconds)

    def settled(self) -> dict[int, Any]:
        return self.background.settled()

    def print(self, stream: str, text: str) -> None:
        room = self.kb.config.code.output_chars - len(self.progress.stdout)
        if room > 0:
            self.progress.stdout += text[:room]
        self.progress.unprinted += max(0, len(text) - max(room, 0))

    def _dispatch(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if operation := OPERATIONS.get(name):
            return self.staging.perform(operation, args, kwargs)
        if name == "matches":
            return self.staging.matches(args, kwargs)
        if name == "commit":
            if args or kwargs:
                raise InvalidInput("commit() takes no arguments.")
            return self.staging.commit()
        if name == "cli":
            call, allowed = self.gate.program(args, kwargs)
            self._check_nothing_staged()
        else:
            call, allowed = self.gate.tool(name, args, kwargs)
        if allowed:
            self.background.add(number, partial(self._prepare, call))
        else:
            self.gate.check_approver(call)
            if not self.can_ask:
                self.gate.decide(call, "cannot_ask")
            self.progress.held[number] = call
        return LATER

    def _prepare(self, call: Call) -> AsyncCall:
        if isinstance(call, ProgramCall):
            # Again, since another task of the script may have edited while this call waited.
            self._check_nothing_staged()
        job = self.gate.job(call)
        self.progress.remember(brief(call))
        self.staging.allow_rereading()
        return job

    def _registered(
        self, number: int, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        async def awaited() -> Any:
            with _readable_faults(name):
                return to_jsonable_python(await _validating(function)(*args, **kwargs))

        if not getattr(function, "read_only", False):
            if self.progress.dry_run:
                raise Forbidden(f"A dry run calls only functions that are marked read-only, which {name} is not.")
            self.progress.remember(f"{name}(…)")
        if inspect.iscoroutinefunction(function):
            self.background.add(number, lambda: awaited)
            return LATER
        with _readable_faults(name):
            return to_jsonable_python(_validating(function)(*args, **kwargs))

    def _check_nothing_staged(self) -> None:
        if paths := self.staging.paths:
            raise Forbidden(f"A program would not see the staged edits to {paths[0]!r}. Call `await commit()` first.")

    def _count_call(self) -> None:
        self.background.check_stop()
        self.progress.calls += 1
        if self.progress.calls > (limit := self.kb.config.code.calls):
            raise ScriptError(f"The script made more than {limit:,} calls, the limit `code.calls`. Do less in one.")

    def _charge_sleep(self, seconds: float) -> None:
        """Sleeps that overlap count once."""
        self._count_call()
        now = time.monotonic()
        self.progress.slept += max(0, now + seconds - max(now, self._asleep_until))
        self._asleep_until = max(self._asleep_until, now + seconds)
        if self.progress.slept > (limit := self.kb.config.code.seconds):
            raise ScriptError(f"The script would sleep for more than {limit:g} s, the limit `code.seconds`.")


@cache
def _validating(function: Callable[..., Any]) -> Callable[..., Any]:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)


@contextmanager
def _readable_faults(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidInput(f"{name}: {describe(error)}") from None
