"""File locks that the threads and processes on one index share. A lock is released when its holder dies."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from pkb.index.errors import Stopped

log = logging.getLogger(__name__)
PATIENCE_SECONDS = 10.0
"""After this long, the holder of a lock is suspected of being suspended."""


class Locks:
    """The named locks of one index folder."""

    def __init__(self, folder: Path, stop: Event) -> None:
        self._folder = folder
        self._stop = stop

    def take_if_free(self, name: str) -> FileLock | None:
        return take_if_free(self._folder / f"{name}.lock")

    def is_held(self, name: str) -> bool:
        return is_held(self._folder / f"{name}.lock")

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Waits for a lock and holds it. Raises `Stopped` if the index closes first."""
        warn_at = time.monotonic() + PATIENCE_SECONDS
        while not (lock := self.take_if_free(name)):
            if time.monotonic() >= warn_at:
                log.warning("Waiting for other work on the index. If a pkb process is suspended, resume or end it.")
                warn_at = math.inf
            if self._stop.wait(0.05):
                raise Stopped
        try:
            yield
        finally:
            lock.release()


class LeaderElection:
    """Elects the process that watches the sources and does the jobs. Two leaders do no harm, but one is enough.

    A suspended process keeps its lock. So the others create a ping file, which a leader that is awake removes. If the
    file stays too long, they lead as well.
    """

    def __init__(self, folder: Path) -> None:
        self.is_leader = False
        self._lock_file, self._ping = folder / "lead.lock", folder / "lead.ping"
        self._lock: FileLock | None = None
        self._last_ping, self._unanswered_since = 0, 0.0

    def run_for_leader(self) -> None:
        """Becomes the leader if there is none or it is silent. A leader answers the others' ping."""
        self._lock = self._lock or take_if_free(self._lock_file)
        self.is_leader = self.is_leader or bool(self._lock)
        with suppress(OSError):
            if self.is_leader:
                self._ping.unlink()
            else:
                self.is_leader = self._seconds_unanswered() > PATIENCE_SECONDS

    def release(self) -> None:
        if self._lock:
            self._lock.release()

    def _seconds_unanswered(self) -> float:
        if not self._ping.exists():
            self._ping.touch()
        ping = self._ping.stat().st_mtime_ns
        if ping != self._last_ping:
            self._last_ping, self._unanswered_since = ping, time.monotonic()
        return time.monotonic() - self._unanswered_since


def take_if_free(path: Path) -> FileLock | None:
    """Returns the acquired lock, which any thread may release, or None if it is held already."""
    lock = FileLock(path, thread_local=False)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock if lock.is_locked else None


def is_held(path: Path) -> bool:
    if lock := take_if_free(path):
        lock.release()
    return lock is None
