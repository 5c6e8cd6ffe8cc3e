"""The one kind of worker process: it runs the calls that arrive on standard input, under limits of time and memory."""

import gc
import logging
import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from enum import Enum, auto
from threading import Thread
from typing import BinaryIO

from pkb.errors import PkbError
from pkb.index.catalog import Failed, FailureCode

ENDED_FROM_OUTSIDE = () if sys.platform == "win32" else (-signal.SIGTERM, -signal.SIGKILL, -signal.SIGHUP)
"""The exit codes of a process that its file is not to blame for."""


class Reply(Enum):
    LOGGED = auto()
    RETURNED = auto()
    RAISED = auto()


def main(parent: int, memory_bytes: int, niceness: int) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the replies.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    logging.getLogger("pkb").addHandler(_LogToParent(replies))
    Thread(target=_end_with, args=[parent], daemon=True).start()
    _limit(memory_bytes, niceness)
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments, cpu_seconds = pickle.load(sys.stdin.buffer)
            _end_after(cpu_seconds)
            try:
                reply = Reply.RETURNED, function(*arguments)
            except BaseException as error:  # A panic in native code is no Exception.
                reply = Reply.RAISED, _for_parent(error)
            _end_after(0)
            _send(replies, reply)


class _LogToParent(logging.Handler):
    def __init__(self, replies: BinaryIO) -> None:
        super().__init__()
        self._replies = replies

    def emit(self, record: logging.LogRecord) -> None:
        _send(self._replies, (Reply.LOGGED, record.getMessage()))


def _send(replies: BinaryIO, reply: tuple[Reply, object]) -> None:
    pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()


def _for_parent(error: BaseException) -> BaseException:
    """A library's own exception would make the parent import that library."""
    if isinstance(error, PkbError | Failed | MemoryError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return Failed(FailureCode.UNREACHABLE, f"It is unavailable: {error.strerror}.")
    cause = f"{type(error).__name__}: {error}"[:300]
    return Failed(FailureCode.DAMAGED, f"Reading it failed ({cause}). Open it and save it again.")


def _limit(memory_bytes: int, niceness: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    os.nice(niceness)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if memory_bytes:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))


def _end_after(cpu_seconds: float) -> None:
    """With 0, never. Its own time tells a slow file from a busy machine, and the signal stops native code too."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def _end_with(parent: int) -> None:
    if sys.platform == "win32":
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
    else:
        started_by = os.getppid()
        while os.getppid() == started_by:
            time.sleep(0.2)
    os._exit(0)


if __name__ == "__main__":
    from pkb.index.ingest import worker  # Under its own name, by which the parent knows `Reply`.

    worker.main(*map(int, sys.argv[1:]))
