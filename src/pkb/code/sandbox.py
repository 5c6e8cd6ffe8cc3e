"""Drives a script in Monty, in the calling thread, until it ends or only waits for the user."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple, Protocol, cast, get_args

import pydantic_monty as monty

from pkb.code import awaits
from pkb.config import Code
from pkb.errors import PkbError, Unavailable

WORKERS = 16
QUEUE_SECONDS = 30
LATER = object()
"""The answer to a call whose outcome `Host.settled` will give."""
_CATCHABLE = frozenset(get_args(monty.ExcType))
_ADVICE = {
    "TimeoutError: feed time limit": "The limit is `code.seconds`. Do less in one script.",
    "MemoryError": "The limit is `code.memory_mb`. Keep less at once.",
    "NameError": "`search_capabilities` lists the functions.",
    "'coroutine'": "Is an `await` missing? To index a result, write `(await f())[key]`.",
}


class ScriptError(PkbError):
    """A script failed, or was stopped. The script cannot catch this."""


class Host(Protocol):
    def call(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """A value, or LATER."""

    def sleep(self, number: int, seconds: float) -> None:
        """Settle `number` after a while."""

    def block(self, seconds: float) -> None: ...

    def settled(self) -> dict[int, Any]:
        """Wait for the values or exceptions of some calls. Empty when nothing more can happen without the user."""

    def print(self, stream: str, text: str) -> None: ...


class Paused(NamedTuple):
    snapshot: bytes


class Ended(NamedTuple):
    value: Any
    variables: bytes | None


class Sandbox:
    def __init__(self, settings: Code) -> None:
        self._limits = monty.ResourceLimits(
            max_feed_duration_secs=settings.seconds,
            max_memory=settings.memory_mb << 20,
            # The host counts calls. This only stops a loop over something else that leaves the sandbox.
            max_suspensions=3 * settings.calls + 1_000,
        )
        self._busy_workers: set[int] = set()
        self._closing = ExitStack()
        try:
            pool = monty.Monty(max_processes=WORKERS, checkout_timeout=QUEUE_SECONDS)
            self._pool = self._closing.enter_context(pool)
        except (OSError, RuntimeError, monty.MontyError) as error:
            raise Unavailable(f"Cannot start the sandbox: {error}") from error

    def start(self, host: Host, code: str, names: Sequence[str], variables: bytes | None, keep: bool) -> Paused | Ended:
        """`names` become functions that call the host. `keep` asks for the variables at the end."""
        with self._checkout(host, code, keep) as driver:
            return driver.start(names, variables)

    def resume(self, host: Host, code: str, snapshot: bytes, keep: bool, loaded: Callable[[], None]) -> Paused | Ended:
        """`loaded` starts the approved calls, which must not run for a script that cannot go on."""
        with self._checkout(host, code, keep) as driver:
            return driver.resume(snapshot, loaded)

    def close(self) -> None:
        # The server's exit would otherwise wait for an endless loop to reach its time limit.
        for worker in list(self._busy_workers):
            with suppress(OSError):
                os.kill(worker, signal.SIGTERM)
        self._closing.close()

    @contextmanager
    def _checkout(self, host: Host, code: str, keep: bool) -> Iterator["_Driver"]:
        offset = datetime.now().astimezone().utcoffset()
        policy = monty.OSPolicy(timezone={"offset_seconds": int(offset.total_seconds()) if offset else 0})
        policy["sleep_system_max"] = float("inf")
        with ExitStack() as stack:
            try:
                session = stack.enter_context(self._pool.checkout(limits=self._limits, os_policy=policy))
            except TimeoutError:
                raise ScriptError(f"{WORKERS} other scripts are running. Try again later.") from None
            if worker := session.worker_pid:
                self._busy_workers.add(worker)
                stack.callback(self._busy_workers.discard, worker)
            driver = _Driver(session, host, code, keep)
            try:
                yield driver
            except monty.MontyError as error:
                raise ScriptError(driver.explain(error)) from None


class _Driver:
    def __init__(self, session: monty.MontySession, host: Host, code: str, keep: bool) -> None:
        self._session = session
        self._host = host
        self._code = code
        self._keep = keep
        self._has_prelude = True
        # With no other task to run meanwhile, waiting for a call at once saves a round trip.
        self._is_sequential = not keep and "asyncio" not in code
        self._ready: dict[int, Any] = {}
        self._waiting_at: monty.SourceRange | None = None

    def start(self, names: Sequence[str], variables: bytes | None) -> Paused | Ended:
        if variables:
            with _loading("session"):
                self._session.load_session(variables)
        self._has_prelude = bool(names or self._keep)
        if self._has_prelude:
            self._session.feed_run(("" if variables else awaits.PRELUDE) + awaits.definitions(names))
        return self._drive(self._session.feed_start(self._code, print_callback=self._host.print))

    def resume(self, snapshot: bytes, loaded: Callable[[], None]) -> Paused | Ended:
        with _loading("suspended script"):
            step = self._session.load_snapshot(snapshot, print_callback=self._host.print)
        loaded()
        return self._drive(step)

    def explain(self, error: monty.MontyError) -> str:
        if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
            return f"The sandbox ended: {error}. The script may be over `code.seconds` or `code.memory_mb`."
        frames = [frame for frame in error.traceback() if frame.function_name != awaits.WRAPPER]
        places = [(frame.line, frame.source_line or "") for frame in frames] or self._awaiting_line()
        lines = [f"line {number}: {text.strip()[:200]}" for number, text in list(dict.fromkeys(places))[-8:]]
        message = error.display("type-msg")[:5_000]
        return "\n".join([*lines, message, *(advice for sign, advice in _ADVICE.items() if sign in message)])

    def _drive(self, step: monty.SyncSnapshot) -> Paused | Ended:
        while not isinstance(step, monty.MontyComplete):
            if isinstance(step, monty.FunctionSnapshot):
                step = self._answer(step)
            elif isinstance(step, monty.NameLookupSnapshot):
                step = step.resume()
            elif outcomes := self._outcomes(step):
                step = step.resume(outcomes)
            else:
                return Paused(step.dump())
        value = step.output
        if self._has_prelude and (unawaited := self._session.feed_run(awaits.UNAWAITED)):
            raise ScriptError(awaits.forgotten(str(unawaited[0]), awaits.lines_without_await(self._code, unawaited[0])))
        return Ended(value, self._session.dump() if self._keep else None)

    def _answer(self, step: monty.FunctionSnapshot) -> monty.SyncSnapshot:
        name, args = step.function_name, step.args
        if step.is_os_function and name == "system.async_sleep":
            self._host.sleep(step.call_id, args[0])
            return step.resume({"future": ...})
        if step.is_os_function and name == "system.sleep":
            self._host.block(args[0])
            return step.resume({"return_value": None})
        if step.is_os_function:
            return step.resume_not_handled()
        if name != awaits.HOST_CALL or not args or not isinstance(args[0], str):
            return step.resume({"exc_type": "NameError", "message": f"name {name!r} is not defined"})
        try:
            value = self._host.call(step.call_id, args[0], args[1:], step.kwargs)
            if value is LATER and self._is_sequential and (settled := self._host.settled()):
                self._ready |= settled
                if not isinstance(settled.get(step.call_id, LATER), Exception):
                    value = self._ready.pop(step.call_id, LATER)
        except ScriptError:
            raise
        except Exception as error:
            # Failing through a future lets the other calls of a `gather` start first, as they do in Python.
            self._ready[step.call_id], value = error, LATER
        return step.resume({"future": ...} if value is LATER else {"return_value": (value,)})

    def _outcomes(self, step: monty.FutureSnapshot) -> dict[int, monty.ExternalSettledResult]:
        self._waiting_at = step.position
        pending = set(step.pending_call_ids)
        while settled := self._ready or self._host.settled():
            self._ready = {}
            if outcomes := {number: _for_monty(outcome) for number, outcome in settled.items() if number in pending}:
                return outcomes
        return {}

    def _awaiting_line(self) -> list[tuple[int, str]]:
        """A call that fails inside `gather` has no frame in the script, so name the line that waited for it."""
        source = self._code.encode(errors="replace")
        if not (self._waiting_at and source.startswith(b"await", self._waiting_at.start)):
            return []
        index = source.count(b"\n", 0, self._waiting_at.start)
        return [(index + 1, self._code.split("\n")[index])]


def _for_monty(outcome: object) -> monty.ExternalSettledResult:
    if not isinstance(outcome, BaseException):
        return {"return_value": outcome}
    builtin = next(kind.__name__ for kind in type(outcome).__mro__ if kind.__name__ in _CATCHABLE)
    return {"exc_type": cast(monty.ExcType, builtin), "message": str(outcome)}


@contextmanager
def _loading(what: str) -> Iterator[None]:
    try:
        yield
    except monty.MontyError as error:
        raise ScriptError(
            f"Cannot load the {what}, perhaps from another version of pkb ({error}). Start anew."
        ) from None
