"""Locks that every thread of every process on one index shares. Each ends with its holder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from pkb.index.errors import Stopped


class Locks:
    def __init__(self, folder: Path, stop: Event) -> None:
        self._folder = folder
        self._stop = stop

    def take_if_free(self, name: str) -> FileLock | None:
        return take_if_free(self._folder / f"{name}.lock")

    def is_held(self, name: str) -> bool:
        return is_held(self._folder / f"{name}.lock")

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        while not (lock := self.take_if_free(name)):
            if self._stop.wait(0.05):
                raise Stopped
        try:
            yield
        finally:
            lock.release()


def take_if_free(path: Path) -> FileLock | None:
    """Any thread may release it."""
    lock = FileLock(path, thread_local=False)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock if lock.is_locked else None


def is_held(path: Path) -> bool:
    if lock := take_if_free(path):
        lock.release()
    return lock is None
