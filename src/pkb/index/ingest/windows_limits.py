"""A worker's limits of time and memory on Windows, which has neither the timer nor the limit that it sets elsewhere.

A thread of the worker could not act while native code holds the interpreter, so its parent looks on.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread

_LOOK_SECONDS = 0.05
_TICKS_PER_SECOND = 10_000_000


@dataclass
class Overrun:
    of_time: bool = False
    of_memory: bool = False


@contextmanager
def enforcing(
    process: subprocess.Popen[bytes], ids: tuple[int, int], seconds: float, memory_mb: int | None, overrun: Overrun
) -> Iterator[None]:
    """`ids` are those of the worker's process and thread. In a virtual environment, `process` only launches that."""
    if sys.platform != "win32":
        yield
        return
    import win32api
    import win32con
    import win32process

    def time_used(thread: object) -> float:
        times = win32process.GetThreadTimes(thread)
        return float(times["UserTime"] + times["KernelTime"]) / _TICKS_PER_SECOND

    def look_on() -> None:
        with (
            suppress(win32api.error),  # It has ended.
            closing(win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, ids[0])) as worker,
            closing(win32api.OpenThread(win32con.THREAD_QUERY_INFORMATION, False, ids[1])) as thread,
        ):
            allowed = time_used(thread) + seconds
            while not is_done.wait(_LOOK_SECONDS):
                resident = win32process.GetProcessMemoryInfo(worker)["WorkingSetSize"]
                overrun.of_time = time_used(thread) > allowed
                overrun.of_memory = memory_mb is not None and resident > memory_mb << 20
                if overrun.of_time or overrun.of_memory:
                    process.kill()
                    return

    is_done = Event()
    onlooker = Thread(target=look_on, name="pkb-limits", daemon=True)
    onlooker.start()
    try:
        yield
    finally:
        is_done.set()
        onlooker.join()
