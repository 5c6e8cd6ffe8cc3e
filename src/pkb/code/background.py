"""The calls of one script that take time: they run side by side on an event loop, while the script goes on."""

import queue
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal

from pkb.code.sandbox import ScriptError

_MOST_AT_ONCE = 32
_STOP_POLL_SECONDS = 0.1
AsyncCall = Callable[[], Awaitable[Any]]


class BackgroundCalls:
    """Only the script's thread may use this. Each call is known by the number that the sandbox gave it."""

    def __init__(self, loop: Callable[[], BlockingPortal], stop: threading.Event) -> None:
        self._loop = loop
        self._stop = stop
        self._queued: deque[tuple[int, Callable[[], AsyncCall]]] = deque()
        self._running: dict[int, Future[Any]] = {}
        self._sleeping: dict[int, Future[Any]] = {}
        self._done: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._outcomes: dict[int, Any] = {}

    def add(self, number: int, prepare: Callable[[], AsyncCall]) -> None:
        """Queues a call. `prepare` runs in this thread when the call's turn has come, and may still refuse it."""
        self._queued.append((number, prepare))
        self._start_queued()

    def async_sleep(self, number: int, seconds: float) -> None:
        self._sleeping[number] = self._start(number, lambda: anyio.sleep(seconds))

    def sleep(self, seconds: float) -> None:
        self._stop.wait(seconds)
        self.check_stop()

    def fail(self, number: int, error: Exception) -> None:
        self._outcomes[number] = error

    def wait_for_outcomes(self) -> dict[int, Any]:
        """Returns the value or exception of each call that has ended. Waits for one, unless none is under way."""
        while not self._done.empty() or self._must_wait():
            self.check_stop()
            with suppress(queue.Empty):
                number = self._done.get(timeout=_STOP_POLL_SECONDS)
                future = self._running.pop(number, None) or self._sleeping.pop(number)
                if not future.cancelled():
                    self._outcomes[number] = future.exception() or future.result()
                self._start_queued()
        outcomes, self._outcomes = self._outcomes, {}
        return outcomes

    def finish(self) -> None:
        """Waits for every call. One may be left when a `gather` has failed."""
        for future in self._sleeping.values():
            future.cancel()
        while self.wait_for_outcomes():
            pass

    def abandon(self) -> None:
        """Drops the queued calls, and lets the running ones end: half a `git commit` is worse than all of it."""
        self._queued.clear()
        with suppress(ScriptError):
            self.finish()
        for future in self._running.values():
            future.cancel()

    def check_stop(self) -> None:
        if self._stop.is_set():
            raise ScriptError("The script was cancelled.")

    def _must_wait(self) -> bool:
        return not self._outcomes and bool(self._running or self._sleeping)

    def _start_queued(self) -> None:
        while self._queued and len(self._running) < _MOST_AT_ONCE:
            number, prepare = self._queued.popleft()
            try:
                self._running[number] = self._start(number, prepare())
            except Exception as error:
                self.fail(number, error)

    def _start(self, number: int, job: AsyncCall) -> Future[Any]:
        future = self._loop().start_task_soon(job)
        future.add_done_callback(lambda _: self._done.put(number))
        return future
