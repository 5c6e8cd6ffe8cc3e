"""Enforces a worker's limits of time and memory on Windows, which lacks the timer and the limit used elsewhere.

A thread of the worker could not act while native code holds the interpreter, so the parent polls it instead.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread

_POLL_SECONDS = 0.05
_TICKS_PER_SECOND = 10_000_000


@dataclass
class Overrun:
    """The limit for which a worker was killed."""

    of_time: bool = False
    of_memory: bool = False


@contextmanager
def enforcing(
    process: subprocess.Popen[bytes], ids: tuple[int, int], seconds: float, memory_mb: int | None, overrun: Overrun
) -> Iterator[None]:
    """Kills the worker if it goes over a limit during the block, and notes which in `overrun`.

    `ids` are those of the worker's process and thread. In a virtual environment, `process` is only its launcher.
    """
    if sys.platform != "win32":
        yield
        return
    import win32api
    import win32con
    import win32process

    process_id, thread_id = ids

    def time_used(thread: object) -> float:
        times = win32process.GetThreadTimes(thread)
        return float(times["UserTime"] + times["KernelTime"]) / _TICKS_PER_SECOND

    def poll() -> None:
        with (
            suppress(win32api.error),  # The worker has ended.
            closing(win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, process_id)) as worker,
            closing(win32api.OpenThread(win32con.THREAD_QUERY_INFORMATION, False, thread_id)) as thread,
        ):
            allowed = time_used(thread) + seconds
            while not is_done.wait(_POLL_SECONDS):
                resident = win32process.GetProcessMemoryInfo(worker)["WorkingSetSize"]
                overrun.of_time = time_used(thread) > allowed
                overrun.of_memory = memory_mb is not None and resident > memory_mb << 20
                if overrun.of_time or overrun.of_memory:
                    process.kill()
                    return

    is_done = Event()
    poller = Thread(target=poll, name="pkb-limits", daemon=True)
    poller.start()
    try:
        yield
    finally:
        is_done.set()
        poller.join()
