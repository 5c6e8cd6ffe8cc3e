"""Runs the typesetting of formulas and the highlighting of code in a worker process.

As few as 150 characters can keep either busy for hours, or overflow its stack.
"""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from pkb.config import Limits
from pkb.errors import PkbError
from pkb.index.catalog import WorkerFailed
from pkb.index.ingest.worker_pool import WorkerPool

R = TypeVar("R")
_SECONDS_FOR_A_CALL = 1.5
_SECONDS_FOR_A_PART = 3.0
_IDLE_SECONDS = 300
WORKERS = WorkerPool(Limits, niceness=0)
_idle_timer: threading.Timer | None = None


class WorkerTime:
    """Calls the worker for one part of a text, and limits the processor time that the part may take."""

    def __init__(self) -> None:
        self._spent = 0.0

    def run(self, function: Callable[..., R], *arguments: Any) -> R | None:
        """Returns the function's result, or None if it fails, takes too long, or the part's time is used up."""
        if self._spent >= _SECONDS_FOR_A_PART:
            return None
        if not self._spent:
            _restart_idle_timer()
        result: R | None
        try:
            result, seconds = WORKERS.call(_timed, function, arguments, seconds=_SECONDS_FOR_A_CALL)
        except (WorkerFailed, PkbError):
            result, seconds = None, _SECONDS_FOR_A_CALL
        self._spent += seconds
        return result


def _timed(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def _restart_idle_timer() -> None:
    global _idle_timer
    if _idle_timer:
        _idle_timer.cancel()
    timer = threading.Timer(_IDLE_SECONDS, WORKERS.stop_idle)
    timer.daemon = True
    timer.start()
    _idle_timer = timer
