"""Processes for work that a bad file can hang or crash, and that would hold the interpreter lock."""

import math
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from pkb.config import Limits
from pkb.errors import Unavailable

T = TypeVar("T")
R = TypeVar("R")
Process = subprocess.Popen[bytes]
_MOST_WORKERS = 4


class WorkerFailed(Exception):
    """The message tells the user what became of the file."""


class Stopped(Unavailable):
    def __init__(self) -> None:
        super().__init__("The knowledge base is closing.")


class Workers:
    def __init__(self, limits: Limits, niceness: int = 9) -> None:
        self._niceness = niceness
        self._limits = limits
        self._count = min(os.cpu_count() or 1, _MOST_WORKERS)
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._closed = False

    @cached_property
    def unlimited(self) -> "Workers":
        """For pkb's own long jobs, which the limits for one document do not bind. They end with these.

        Only one process can write the text index, so it goes before those that feed it.
        """
        return Workers(Limits(extract_seconds=86_400, extract_memory_mb=65_536), niceness=2)

    def call(self, function: Callable[..., R], *arguments: Any, most_seconds: float = math.inf) -> R:
        seconds = min(self._limits.extract_seconds, most_seconds, threading.TIMEOUT_MAX)
        process = self._take()
        timer = threading.Timer(seconds, process.kill)
        timer.daemon = True
        timer.start()
        try:
            assert process.stdin and process.stdout
            pickle.dump((function, arguments, seconds), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            succeeded, answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            timer.join(0.05)
            succeeded, answer = False, "MemoryError" if timer.is_alive() else "TimeoutError"
        finally:
            timer.cancel()
            self._busy.discard(process)
        if succeeded and not self._closed:
            self._idle.append(process)
            result: R = answer
            return result
        _end(process)
        raise Stopped if self._closed else WorkerFailed(self._explained(answer))

    def map(self, function: Callable[[T], R], inputs: Iterable[T], ahead: int = 3) -> Iterator[tuple[T, R]]:
        """In order, and only a few inputs `ahead` for each worker. `function` runs in threads, and uses `call`."""
        started: deque[tuple[T, Future[R]]] = deque()
        failures: list[Exception] = []

        def unless_failed(value: T) -> R:
            """Each further input would wait for the same silent server."""
            if failures:
                raise failures[0]
            try:
                return function(value)
            except Exception as error:
                failures.append(error)
                raise

        threads = ThreadPoolExecutor(self._count, "pkb-extract")
        try:
            for value in inputs:
                started.append((value, threads.submit(unless_failed, value)))
                while len(started) > ahead * self._count or (started and started[0][1].done()):
                    value, future = started.popleft()
                    yield value, future.result()
            yield from ((value, future.result()) for value, future in started)
        finally:
            threads.shutdown(cancel_futures=True)

    def rest(self) -> None:
        """Give the memory of idle workers back."""
        with suppress(IndexError):
            while True:
                _end(self._idle.pop())

    def close(self) -> None:
        self._closed = True
        for process in list(self._busy):
            process.kill()
        self.rest()
        if "unlimited" in vars(self):
            self.unlimited.close()

    def _take(self) -> Process:
        if self._closed:
            raise Stopped
        try:
            process = self._idle.pop()
        except IndexError:
            process = None
        if process is None or process.poll() is not None:
            # -P: a module in the current folder, which may be the user's notes, must not be imported.
            command = [
                sys.executable,
                "-P",
                "-m",
                "pkb.index.ingest.worker",
                str(self._limits.extract_memory_mb << 20),
                str(self._niceness),
            ]
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        self._busy.add(process)
        return process

    def _explained(self, failure: str) -> str:
        if failure.startswith("TimeoutError"):
            return f"Reading it took more than {self._limits.extract_seconds:g} s. Raise `limits.extract_seconds`."
        if failure.startswith("Unavailable: "):
            return failure.partition(": ")[2]
        if failure.startswith("MemoryError"):
            return (
                f"Reading it crashed, or needed more than {self._limits.extract_memory_mb} MB. "
                "Save it again, or raise `limits.extract_memory_mb`."
            )
        return f"Reading it failed ({failure}). Open it and save it again."


def _end(process: Process) -> None:
    process.kill()
    with suppress(OSError), process:
        pass
