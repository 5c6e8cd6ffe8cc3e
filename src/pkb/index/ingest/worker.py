"""The program of a worker process: it runs the calls on its standard input, under limits of time and memory.

Calls and replies are pickled. `worker_pool.py` is the parent's side.
"""

import gc
import logging
import os
import pickle
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from threading import Thread, get_native_id
from typing import BinaryIO

from pkb.errors import PkbError
from pkb.index.catalog import FailureCode, WorkerFailed
from pkb.macos import describe_os_error

# The exit codes of a process that its file is not to blame for.
if sys.platform == "win32":
    # A closed console, logging off, PowerShell's Stop-Process, and what stands for a signal.
    ENDED_FROM_OUTSIDE = (0xC000013A, 0x40010004, 0xFFFFFFFF, signal.SIGTERM)
else:
    import resource

    ENDED_FROM_OUTSIDE = (-signal.SIGTERM, -signal.SIGKILL, -signal.SIGHUP)


class Reply(Enum):
    BEGUN = auto()
    """The call was received, so from here on a crash may be its fault."""
    LOGGED = auto()
    RETURNED = auto()
    RAISED = auto()


def main(parent: int, niceness: int) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the replies.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # Rare collections make extraction faster.
    logging.getLogger("pkb").addHandler(_LogToParent(replies))
    Thread(target=_exit_with_parent, args=[parent], daemon=True).start()
    _lower_priority(niceness)
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments, cpu_seconds, memory_mb = pickle.load(sys.stdin.buffer)
            _send(replies, (Reply.BEGUN, (os.getpid(), get_native_id())))
            try:
                with _limited(cpu_seconds, memory_mb):
                    reply = Reply.RETURNED, function(*arguments)
            except BaseException as error:  # A panic in native code is no Exception.
                reply = Reply.RAISED, _for_parent(error)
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
    """Turns any unexpected error into `WorkerFailed`, since unpickling a library's own would import that library."""
    if isinstance(error, PkbError | WorkerFailed | MemoryError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return WorkerFailed(FailureCode.UNREACHABLE, f"It is unavailable: {describe_os_error(error)}")
    cause = f"{type(error).__name__}: {error}"[:300]
    if isinstance(error, ImportError):
        return WorkerFailed(
            FailureCode.INTERRUPTED, f"A library could not be loaded ({cause}). It is tried again later."
        )
    return WorkerFailed(FailureCode.DAMAGED, f"Reading it failed ({cause}). Open it and save it again.")


def _lower_priority(niceness: int) -> None:
    """Also turns off core dumps, since a bad file is expected to crash a worker now and then."""
    if sys.platform != "win32":
        os.nice(niceness)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@contextmanager
def _limited(cpu_seconds: float, memory_mb: int | None) -> Iterator[None]:
    """Limits processor time, which tells a slow file from a busy machine. The timer's signal stops native code too."""
    if sys.platform == "win32":  # There the parent enforces both.
        yield
    else:
        usual, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if memory_mb:
            with suppress(ValueError, OverflowError, OSError):
                resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20, ceiling))
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            resource.setrlimit(resource.RLIMIT_DATA, (usual, ceiling))


def _exit_with_parent(parent: int) -> None:
    """Waits for the parent to end, and then ends this process."""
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
