"""One build of the index, in a folder of its own.

Other processes have a damaged catalog open, so it is not repaired in place: a new generation takes over.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from threading import Event

from filelock import FileLock, Timeout

from pkb.config import Config, private_folder
from pkb.index.catalog.catalog import Catalog
from pkb.index.ingest.sync import Sync
from pkb.index.ingest.workers import Stopped, Workers
from pkb.index.text.text_index import TextIndex
from pkb.sources.ids import Sources

FORMAT = 2
"""Raise it when the catalog, the analyser or the extracted text changes."""


def index_name(config: Config, sources: Sources) -> str:
    about = [[source.name, source.location, source.guards.exclusions, source.settings.junk] for source in sources]
    digest = hashlib.sha256(json.dumps([about, config.languages]).encode()).hexdigest()[:16]
    return f"{FORMAT}-{digest}"


class Generation:
    def __init__(self, home: Path, config: Config, sources: Sources, workers: Workers, stop: Event) -> None:
        self._pointer = home / "current"
        self._stop = stop
        self.is_retired = False
        """Set when this process has moved on to an index with other settings."""
        with FileLock(private_folder(home) / "current.lock"):
            self.folder = home / (self._current() or self._create())
        self.catalog = Catalog(self.folder / "catalog.db")
        self.text = TextIndex(self.catalog, config.languages, workers.unlimited)
        self.sync = Sync(self.catalog, sources, config.limits, workers, stop)

    @property
    def is_current(self) -> bool:
        return not self.is_retired and self._current() == self.folder.name

    def abandon(self) -> None:
        with FileLock(private_folder(self._pointer.parent) / "current.lock"):
            if self.is_current:
                self._pointer.unlink()

    @contextmanager
    def lock(self, job: str, *, wait: bool = True) -> Iterator[bool]:
        """Whether this thread, of all in all processes, does `job` now."""
        lock = FileLock(self.folder / f"{job}.lock")
        while not lock.is_locked:
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if not (wait or lock.is_locked):
                break
            if not lock.is_locked and self._stop.wait(0.05):
                raise Stopped
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _current(self) -> str | None:
        """Every call asks this, and pathlib would triple its cost."""
        with suppress(OSError, ValueError), open(self._pointer, "rb", buffering=0) as pointer:
            name = pointer.read(100).decode()
            if os.stat(os.path.join(os.path.dirname(self._pointer), name, "catalog.db")).st_size:
                return name
        return None

    def _create(self) -> str:
        home = self._pointer.parent
        for abandoned in home.glob("build-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        folder = private_folder(home / f"build-{int(time.time())}-{token_hex(2)}")
        catalog = Catalog(folder / "catalog.db")
        catalog.create()
        catalog.close()
        self._pointer.write_text(folder.name)
        return folder.name
