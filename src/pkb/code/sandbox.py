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
"""Stands for the value of a call whose outcome `Host.wait_for_outcomes` will give."""
_MOST_FRAMES = 8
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
    """What the sandbox needs from outside. `number` identifies a call within its script."""

    def call(self, number: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Returns the call's value, or `LATER`."""

    def async_sleep(self, number: int, seconds: float) -> None:
        """Serves `asyncio.sleep`: returns at once, and gives `number` an outcome after that time."""

    def sleep(self, seconds: float) -> None:
        """Serves `time.sleep`."""

    def wait_for_outcomes(self) -> dict[int, Any]:
        """Waits for the values or exceptions of some calls. Empty when nothing more can happen without the user."""

    def print(self, stream: str, text: str) -> None: ...


class Paused(NamedTuple):
    """The script waits for calls that only the user's answer can start."""

    snapshot: bytes


class Ended(NamedTuple):
    value: Any
    variables: bytes | None
    """The dump of the script's variables, if `keep_variables` asked for it."""


class Sandbox:
    """A pool of Monty's worker processes, each of which runs one script at a time."""

    def __init__(self, settings: Code) -> None:
        self._limits = monty.ResourceLimits(
            max_feed_duration_secs=settings.seconds,
            max_memory=settings.memory_mb * 2**20,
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

    def start(
        self, host: Host, code: str, names: Sequence[str], variables: bytes | None, keep_variables: bool
    ) -> Paused | Ended:
        """`names` become functions that call the host. `variables` are those that an earlier script has left."""
        with self._checkout(host, code, keep_variables) as driver:
            return driver.start(names, variables)

    def resume(
        self, host: Host, code: str, snapshot: bytes, keep_variables: bool, on_loaded: Callable[[], None]
    ) -> Paused | Ended:
        """`on_loaded` starts the approved calls, which must not run if the snapshot cannot be loaded."""
        with self._checkout(host, code, keep_variables) as driver:
            return driver.resume(snapshot, on_loaded)

    def close(self) -> None:
        # The server's exit would otherwise wait for an endless loop to reach its time limit.
        for worker in list(self._busy_workers):
            with suppress(OSError):
                os.kill(worker, signal.SIGTERM)
        self._closing.close()

    @contextmanager
    def _checkout(self, host: Host, code: str, keep_variables: bool) -> Iterator["_Driver"]:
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
            driver = _Driver(session, host, code, keep_variables)
            try:
                yield driver
            except monty.MontyError as error:
                raise ScriptError(driver.explain(error)) from None


class _Driver:
    """Steps through one script. Monty stops at each call to the outside, and is resumed with the host's answer."""

    def __init__(self, session: monty.MontySession, host: Host, code: str, keep_variables: bool) -> None:
        self._session = session
        self._host = host
        self._code = code
        self._keep_variables = keep_variables
        self._has_prelude = True
        # With no other task to run meanwhile, waiting for a call at once saves a round trip.
        self._is_sequential = not keep_variables and "asyncio" not in code
        self._ready: dict[int, Any] = {}
        """Outcomes that are known, but have not been given to Monty yet."""
        self._waiting_at: monty.SourceRange | None = None

    def start(self, names: Sequence[str], variables: bytes | None) -> Paused | Ended:
        if variables:
            with _loading("session"):
                self._session.load_session(variables)
        self._has_prelude = bool(names or self._keep_variables)
        if self._has_prelude:
            prelude = "" if variables else awaits.PRELUDE  # A session's variables hold it already.
            self._session.feed_run(prelude + awaits.definitions(names))
        return self._drive(self._session.feed_start(self._code, print_callback=self._host.print))

    def resume(self, snapshot: bytes, on_loaded: Callable[[], None]) -> Paused | Ended:
        with _loading("suspended script"):
            step = self._session.load_snapshot(snapshot, print_callback=self._host.print)
        on_loaded()
        return self._drive(step)

    def explain(self, error: monty.MontyError) -> str:
        if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
            return f"The sandbox ended: {error}. The script may be over `code.seconds` or `code.memory_mb`."
        frames = [frame for frame in error.traceback() if frame.function_name != awaits.WRAPPER]
        places = [(frame.line, frame.source_line or "") for frame in frames] or self._awaiting_line()
        innermost = list(dict.fromkeys(places))[-_MOST_FRAMES:]
        lines = [f"line {number}: {text.strip()[:200]}" for number, text in innermost]
        message = error.display("type-msg")[:5_000]
        advice = [sentence for words, sentence in _ADVICE.items() if words in message]
        return "\n".join([*lines, message, *advice])

    def _drive(self, step: monty.SyncSnapshot) -> Paused | Ended:
        while not isinstance(step, monty.MontyComplete):
            if isinstance(step, monty.FunctionSnapshot):
                step = self._serve_call(step)
            elif isinstance(step, monty.NameLookupSnapshot):
                step = step.resume()
            elif outcomes := self._awaited_outcomes(step):
                step = step.resume(outcomes)
            else:
                return Paused(step.dump())
        value = step.output
        self._check_all_awaited()
        return Ended(value, self._session.dump() if self._keep_variables else None)

    def _check_all_awaited(self) -> None:
        if self._has_prelude and (unawaited := self._session.feed_run(awaits.UNAWAITED)):
            name = str(unawaited[0])
            raise ScriptError(awaits.never_awaited_message(name, awaits.lines_without_await(self._code, name)))

    def _serve_call(self, step: monty.FunctionSnapshot) -> monty.SyncSnapshot:
        name, args = step.function_name, step.args
        if step.is_os_function and name == "system.async_sleep":
            self._host.async_sleep(step.call_id, args[0])
            return step.resume({"future": ...})
        if step.is_os_function and name == "system.sleep":
            self._host.sleep(args[0])
            return step.resume({"return_value": None})
        if step.is_os_function:
            return step.resume_not_handled()
        if name != awaits.HOST_CALL or not args or not isinstance(args[0], str):
            return step.resume({"exc_type": "NameError", "message": f"name {name!r} is not defined"})
        try:
            value = self._host.call(step.call_id, args[0], args[1:], step.kwargs)
            if value is LATER and self._is_sequential:
                value = self._wait_for_value(step.call_id)
        except ScriptError:
            raise
        except Exception as error:
            # Failing through a future lets the other calls of a `gather` start first, as they do in Python.
            self._ready[step.call_id] = error
            value = LATER
        return step.resume({"future": ...} if value is LATER else {"return_value": (value,)})

    def _wait_for_value(self, number: int) -> Any:
        """The value of that call, or `LATER` if it has failed or waits for the user."""
        self._ready |= self._host.wait_for_outcomes()
        if isinstance(self._ready.get(number), Exception):
            return LATER
        return self._ready.pop(number, LATER)

    def _awaited_outcomes(self, step: monty.FutureSnapshot) -> dict[int, monty.ExternalSettledResult]:
        """Waits for outcomes of the calls that the script awaits. Empty if those all wait for the user."""
        self._waiting_at = step.position
        pending = set(step.pending_call_ids)
        while settled := self._ready or self._host.wait_for_outcomes():
            self._ready = {}
            if awaited := [number for number in settled if number in pending]:
                return {number: _as_monty_result(settled[number]) for number in awaited}
        return {}

    def _awaiting_line(self) -> list[tuple[int, str]]:
        """A call that fails inside `gather` has no frame in the script, so this finds the line that waited for it."""
        source = self._code.encode(errors="replace")
        if not (self._waiting_at and source.startswith(b"await", self._waiting_at.start)):
            return []
        index = source.count(b"\n", 0, self._waiting_at.start)
        return [(index + 1, self._code.split("\n")[index])]


def _as_monty_result(outcome: object) -> monty.ExternalSettledResult:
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
