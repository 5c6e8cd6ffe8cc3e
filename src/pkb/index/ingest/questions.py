"""The workers that answer a "question": a caller's own SQL statement, pattern or base, any of which may never end."""

import time
from collections.abc import Callable
from threading import BoundedSemaphore
from typing import TypeVar

from pkb.config import Limits
from pkb.errors import InvalidInput, Unavailable
from pkb.index.catalog import FailureCode, WorkerFailed
from pkb.index.errors import TooSlow
from pkb.index.ingest.worker_pool import WorkerPool

T = TypeVar("T")
_AT_ONCE = 4
_MEMORY_MB = 1024
_LINGER_SECONDS = 300
"""Idle workers stay this long, since questions come in series and most are answered faster than one starts."""


class QuestionWorkers:
    def __init__(self, seconds: float) -> None:
        limits = Limits(extract_seconds=seconds, extract_memory_mb=_MEMORY_MB)
        self._seconds = seconds
        self._workers = WorkerPool(lambda: limits, niceness=0)
        self._turn = BoundedSemaphore(_AT_ONCE)
        self._asked = 0.0

    def ask(self, question: Callable[[], T]) -> T:
        with self._turn:
            self._asked = time.monotonic()
            try:
                return self._workers.call(question)
            except WorkerFailed as failed:
                raise self._explained(failed) from None

    def stop_idle(self) -> None:
        if time.monotonic() > self._asked + _LINGER_SECONDS:
            self._workers.stop_idle()

    def close(self) -> None:
        self._workers.close()

    def _explained(self, failed: WorkerFailed) -> Exception:
        code, reason = failed.failure
        limit = f"{self._seconds:g} s (`limits.question_seconds`)"
        if code is FailureCode.TOO_SLOW:
            return TooSlow(f"It took too long, and was stopped at the time limit of {limit}.")
        if code is FailureCode.CRASHED:
            return InvalidInput(f"It is too large: it needed more than {_MEMORY_MB} MB of memory, and was stopped.")
        if code is FailureCode.INTERRUPTED:
            return Unavailable(f"It was stopped at the time limit of {limit} on a busy machine, or from outside.")
        return Unavailable(reason) if code is FailureCode.UNREACHABLE else RuntimeError(reason)
