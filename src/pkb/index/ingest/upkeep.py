"""The jobs that keep an index complete. Each has a lock, so any process may try any of them at any time."""

import hashlib
from collections.abc import Callable, Collection
from threading import Event, Lock
from typing import get_args

from pkb.config import Limits
from pkb.errors import ConfigError, Unavailable
from pkb.index.catalog.recording import Queue, Recorder
from pkb.index.generation import Generation
from pkb.index.ingest.scanned_pages import pages_waiting, read_scans
from pkb.index.ingest.workers import Workers
from pkb.sources.base import Source
from pkb.sources.ids import Sources

_FEW_SCANNED_PAGES = 10
"""A command that only reads does not wait for OCR of more."""


class Upkeep:
    def __init__(
        self, current: Callable[[], Generation], sources: Sources, limits: Limits, workers: Workers, stop: Event
    ) -> None:
        self.current = current
        self._sources = sources
        self._limits = limits
        self._workers = workers
        self._stop = stop
        self._following = Lock()
        self.writing = Lock()
        """Held while pkb writes notes. The watcher waits for it, rather than read each note as it is written."""

    def everything(self, *, remote: bool) -> None:
        from concurrent.futures import ThreadPoolExecutor

        sources = [source for source in self._sources if remote or not source.remote]
        self.apply_limits()
        for source in sources:
            self.scan(source)
        read = Event()
        with ThreadPoolExecutor(1, "pkb-text") as thread:
            text = thread.submit(self.text, more_is_coming=lambda: not read.is_set())
            try:
                for queue in get_args(Queue):
                    for source in sources:
                        self.read(source, queue)
                if remote or pages_waiting(self.current().catalog) <= _FEW_SCANNED_PAGES:
                    self.scanned_pages()
            finally:
                read.set()
            text.result()
        self.text()
        self.tidy()

    def notes(self, source: Source) -> None:
        self.scan(source)
        self.read_written(source)
        self.read(source, "notes")

    def lacks_notes(self, source: Source) -> bool:
        is_scanned = self.current().catalog.run("SELECT 1 FROM scans WHERE source = ?", [source.name])
        return not is_scanned or self.is_waiting("notes", source)

    def read_written(self, source: Source, but: Collection[str] = ()) -> None:
        """A scan can give a note a newer version while it is read, which leaves it in the queue for a second pass."""
        for _ in range(2):
            if self.current().catalog.written(source.name).issubset(but):
                return
            self.read(source, "written")

    def scan(self, source: Source, paths: Collection[str] = ("",)) -> None:
        self.current().sync.scan(source, paths)

    def just_changed(self, source: Source) -> None:
        """Under a lock, since a second reader must not go on before the first has stored what it was told."""
        if type(source).changed_just_now is Source.changed_just_now:
            return
        with self._following:
            try:
                paths = source.changed_just_now()
            except (Unavailable, ConfigError) as error:
                self.current().sync.failed(source, error)
                return
            if self.current().catalog.outage(source.name):
                paths = {""}
            if paths:
                self.current().sync.scan(source, paths, written="" not in paths)

    def read(self, source: Source, queue: Queue) -> None:
        generation = self.current()
        if self.is_waiting(queue, source):
            with generation.lock(f"{queue}-{hashlib.sha256(source.name.encode()).hexdigest()[:8]}"):
                generation.sync.read_queue(source, queue)

    def is_waiting(self, queue: Queue, source: Source | None = None) -> bool:
        """Files of a source that is away do not count."""
        away = "SELECT source FROM scans WHERE problem NOT NULL"
        sql = f"SELECT 1 FROM files WHERE queue = ? AND source = ?2 AND ?2 NOT IN ({away}) LIMIT 1"
        catalog = self.current().catalog
        return any(catalog.run(sql, [queue, one.name]) for one in ([source] if source else self._sources))

    def text(self, *, wait: bool = True, more_is_coming: Callable[[], bool] = lambda: False) -> None:
        generation = self.current()
        if generation.text.is_behind() or (more_is_coming() and self.is_reading()):
            with generation.lock("text", wait=wait) as mine:
                if mine:
                    generation.text.catch_up(self._stop, more_is_coming)

    def local_work(self) -> int:
        """How many files and changes on this machine a search would miss now."""
        generation = self.current()
        queued = generation.catalog.run(
            "SELECT source, count(*) FROM files WHERE queue NOT NULL GROUP BY queue, source"
        )
        return generation.text.view().behind + sum(count for name, count in queued if not self._sources[name].remote)

    def is_reading(self) -> bool:
        return any(map(self.is_waiting, get_args(Queue)))

    def scanned_pages(self) -> None:
        generation = self.current()
        if pages_waiting(generation.catalog):
            with generation.lock("ocr"):
                read_scans(generation.catalog, self._sources, self._workers, self._limits, self.is_reading)

    def tidy(self) -> None:
        catalog = self.current().catalog
        self._workers.rest()
        if catalog.run("SELECT 1 FROM released LIMIT 1") and not self.is_reading():
            catalog.shorten_log()
            with catalog.transaction():
                Recorder(catalog, self._sources).drop_unused_contents()

    def apply_limits(self) -> None:
        """Files that had a problem get another try when the limits have changed."""
        catalog, limits = self.current().catalog, self._limits.model_dump_json()
        if catalog.run("SELECT value FROM settings WHERE key = 'limits'") != [(limits,)]:
            with catalog.transaction():
                catalog.run("REPLACE INTO settings VALUES ('limits', ?)", [limits])
                Recorder(catalog, self._sources).forget_files_over_limits()

    def erase_deleted(self) -> None:
        catalog = self.current().catalog
        with catalog.transaction():
            Recorder(catalog, self._sources).drop_unused_contents()
            catalog.run("UPDATE ids SET id = NULL WHERE id NOT IN (SELECT id FROM items)")
            catalog.start_text_again()
        catalog.erase_deleted()
        self.text()
