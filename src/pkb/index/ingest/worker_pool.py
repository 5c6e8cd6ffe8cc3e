"""A pool of processes for work that a bad file can hang or crash, or that would hold the interpreter lock."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from pkb.config import Limits
from pkb.errors import InvalidInput
from pkb.index.catalog import FailureCode, WorkerFailed
from pkb.index.errors import IndexUnavailable, Stopped
from pkb.index.ingest.windows_limits import Overrun, enforcing
from pkb.index.ingest.worker import ENDED_FROM_OUTSIDE, Reply

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")
Process = subprocess.Popen[bytes]
_AT_ONCE = min(os.cpu_count() or 1, 4)
_LONGEST_SECONDS = 1_000_000
_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""numpy would start a thread for each core. None is used, but each reserves memory and spins for a while."""
_RESTART = "If pkb was upgraded or moved while it ran, start it again."


class WorkerPool:
    """A pool that starts a process whenever none is idle."""

    def __init__(
        self, limits: Callable[[], Limits] | None, *, niceness: int = 9, environment: Mapping[str, str] = {}
    ) -> None:
        """`limits` are meant for one document, so the pools for pkb's own long jobs pass None."""
        self._limits = limits
        self._niceness = niceness
        self._environment = environment
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._closed = False

    @property
    def seconds(self) -> float:
        return min(self._limits().extract_seconds, _LONGEST_SECONDS) if self._limits else _LONGEST_SECONDS

    def call(self, function: Callable[..., R], *arguments: Any, seconds: float | None = None) -> R:
        """Calls `function` in a worker. `seconds` replaces the limit of time.

        Raises `WorkerFailed` if the worker hangs, crashes or meets an unexpected error, and passes on any `PkbError`.
        """
        seconds = min(seconds or self.seconds, _LONGEST_SECONDS)
        memory_mb = self._limits().extract_memory_mb if self._limits else None
        process = self._take()
        has_begun = False
        overrun = Overrun()
        # The worker counts its own processor time. This timer is for one that is blocked, or gets no turn.
        timer = threading.Timer(2 * seconds + 1, process.kill)
        timer.daemon = True
        timer.start()
        try:
            ids = _begin(process, (function, arguments, seconds, memory_mb))
            has_begun = True
            with enforcing(process, ids, seconds, memory_mb, overrun):
                reply, value = _next_reply(process)
        except (OSError, EOFError, pickle.UnpicklingError):
            timer.join(0.05)  # If the timer killed the worker, its thread is about to end.
            reply = Reply.RAISED
            value = self._why_ended(process, has_begun, overrun, is_overdue=not timer.is_alive())
        finally:
            timer.cancel()
            self._busy.discard(process)
        is_reusable = reply is Reply.RETURNED or isinstance(value, InvalidInput)
        if is_reusable and not self._closed:
            self._idle.append(process)
        else:
            _end(process)
        if self._closed:
            raise Stopped
        if reply is Reply.RETURNED:
            result: R = value
            return result
        raise self._crashed() if isinstance(value, MemoryError) else value

    def stop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                _end(self._idle.pop())

    def close(self) -> None:
        self._closed = True
        for process in list(self._busy):
            process.kill()
        self.stop_idle()

    def _take(self) -> Process:
        if self._closed:
            raise Stopped
        try:
            process = self._idle.pop()
        except IndexError:
            process = self._start()
        if process.poll() is not None:
            _end(process)
            process = self._start()
        self._busy.add(process)
        return process

    def _start(self) -> Process:
        try:
            # -P: a module in the current folder, which may be the user's notes, must not be imported.
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "pkb.index.ingest.worker", str(os.getpid()), str(self._niceness)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, **_ONE_BLAS_THREAD, **self._environment},
                creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
            )
        except OSError as error:
            raise IndexUnavailable(f"No worker could be started: {error.strerror}.") from error

    def _why_ended(
        self, process: Process, has_begun: bool, overrun: Overrun, *, is_overdue: bool
    ) -> WorkerFailed | IndexUnavailable:
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        if overrun.of_time or (sys.platform != "win32" and process.returncode == -signal.SIGPROF):
            reason = f"Reading it took more than {self.seconds:g} s. Raise `limits.extract_seconds`."
            return WorkerFailed(FailureCode.TOO_SLOW, reason)
        if overrun.of_memory:
            return self._crashed()
        if is_overdue:
            reason = "Reading it stalled, or the machine was too busy. It is tried again later"
            return WorkerFailed(
                FailureCode.INTERRUPTED, f"{reason}. If that keeps failing, raise `limits.extract_seconds`."
            )
        # The Task Manager ends a process with the code by which Python tells that it could not start.
        is_ended_task = sys.platform == "win32" and has_begun and process.returncode == 1
        if process.returncode in ENDED_FROM_OUTSIDE or is_ended_task:
            return WorkerFailed(FailureCode.INTERRUPTED, "Its worker was ended from outside. It is tried again later.")
        if not has_begun:
            return IndexUnavailable(f"No worker could be started (exit code {process.returncode}). {_RESTART}")
        return self._crashed()

    def _crashed(self) -> WorkerFailed:
        if not self._limits:
            return WorkerFailed(FailureCode.CRASHED, "Its worker crashed, perhaps for lack of memory.")
        reason = f"Reading it crashed, or needed more than {self._limits().extract_memory_mb} MB."
        return WorkerFailed(FailureCode.CRASHED, f"{reason} Save it again, or raise `limits.extract_memory_mb`.")


def in_parallel(function: Callable[[T], R], inputs: Iterable[T], ahead: int = 3) -> Iterator[tuple[T, R]]:
    """Yields each input with its result, in order. `function` runs in threads, and is expected to call workers.

    Only `ahead` inputs for each core are started before their results are taken.
    """
    started: deque[tuple[T, Future[R]]] = deque()
    failures: list[Exception] = []

    def unless_failed(value: T) -> R:
        """Skips the inputs after a failure, since each would wait for the same silent server."""
        if failures:
            raise failures[0]
        try:
            return function(value)
        except Exception as error:
            failures.append(error)
            raise

    threads = ThreadPoolExecutor(_AT_ONCE, "pkb-extract")
    try:
        for value in inputs:
            started.append((value, threads.submit(unless_failed, value)))
            while started:
                oldest, future = started[0]
                if not future.done() and len(started) <= ahead * _AT_ONCE:
                    break
                started.popleft()
                yield oldest, future.result()
        yield from ((value, future.result()) for value, future in started)
    finally:
        threads.shutdown(cancel_futures=True)


def _begin(process: Process, call: object) -> tuple[int, int]:
    """Sends a call, and returns the ids of the worker's process and thread once it has begun."""
    assert process.stdin
    pickle.dump(call, process.stdin, pickle.HIGHEST_PROTOCOL)
    process.stdin.flush()
    _, (process_id, thread_id) = _next_reply(process)
    return process_id, thread_id


def _next_reply(process: Process) -> tuple[Reply, Any]:
    assert process.stdout
    while True:
        reply, value = pickle.load(process.stdout)
        if reply is not Reply.LOGGED:
            return reply, value
        log.warning("%s", value)


def _end(process: Process) -> None:
    process.kill()
    with suppress(OSError), process:  # Leaving the block closes its pipes and waits for it.
        pass
