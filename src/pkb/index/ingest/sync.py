"""The steps that bring the catalog up to date with one source. Any thread of any process may take any of them."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Lock

from pkb.errors import ConfigError, Unavailable
from pkb.index.catalog import FileState, Job, Task, recording
from pkb.index.errors import IndexFailure
from pkb.index.ingest.context import Context
from pkb.index.ingest.conventions import follow_conventions
from pkb.index.ingest.file_reader import SMALL_BYTES, FileReader
from pkb.index.ingest.scanned_pages import read_scans
from pkb.index.ingest.scanning import AWAITED_BYTES, Scan
from pkb.index.ingest.tesseract import tesseract_installed
from pkb.sources.base import NoteStore, Source, Throttled

_FEW_FILES = 100
"""So many changed notes are read at once, and found by the very next search."""
_JOBS_AT_ONCE = 10_000
_READ_IN_A_MOMENT_BYTES = 8 << 20
_PAUSE_AFTER_REFUSAL_SECONDS = 60
"""Servers lock an account after a few wrong logins in a short time."""


class SourceSync:
    def __init__(self, context: Context, source: Source) -> None:
        self.source = source
        self._catalog = context.catalog
        self._context = context
        self._files = FileReader(context, source)
        self._asking = Lock()

    def scan(self, paths: Collection[str] = ("",), *, is_own_write: bool = False) -> None:
        """Queue what has changed, and read it at once if it is a few notes."""
        if not is_own_write and self._catalog.files.outage(self.source.name):
            paths = ("",)  # Only the whole tells a deleted file from an unmounted disk.
        with self._recording_outage():
            self._scan(paths, is_own_write=is_own_write)

    def scan_just_changed(self) -> None:
        """What other machines have written. A second reader must not go on before the first has stored it."""
        if type(self.source).changed_just_now is Source.changed_just_now:
            return
        with self._asking, self._recording_outage():
            paths = self.source.changed_just_now()
            if self._catalog.files.outage(self.source.name):
                paths = {""}
            if paths:
                self.scan(paths, is_own_write="" not in paths)

    def is_due(self, task: Task) -> bool:
        return self._catalog.jobs.has_due(task, self.source.name) and (task is not Task.OCR or tesseract_installed())

    def run(self, task: Task) -> None:
        """All jobs of one task. What is not done, because the source has gone away, stays in the table."""
        if not self.is_due(task):
            return
        with self._holding(task), self._recording_outage():
            self._run(task)

    def read_now(self, path: str, *, only_if_small: bool) -> None:
        """For a file that is asked for by id: before its turn, and even if that downloads it from the cloud."""
        if isinstance(self.source, NoteStore):
            self.scan([path])
        file = self._catalog.files.get(self.source.name, path)
        if only_if_small and file and file.size > _READ_IN_A_MOMENT_BYTES:
            return
        # A stub has no size, and cannot be opened under its file's name.
        if file and file.is_in_cloud and file.state is FileState.FAILED and file.size:
            with recording(self._catalog, self.source.name) as record:
                record.read_again(file.number)
        if job := self._catalog.jobs.reading(self.source.name, path):
            with self._recording_outage():
                self._read_out_of_turn(job)

    def _scan(self, paths: Collection[str], *, is_own_write: bool) -> None:
        if "" in paths:
            follow_conventions(self._catalog, self.source)
        notes = Scan(self._context, self.source, is_own_write=is_own_write).run(paths)
        self.source.remember_place()
        if len(notes) <= _FEW_FILES and (is_own_write or not self.source.remote):
            most = AWAITED_BYTES if is_own_write else SMALL_BYTES
            self._files.read_few_notes(self._reading_jobs([note.path for note in notes if note.size <= most]))
        if "" in paths:
            with recording(self._catalog, self.source.name) as record:
                record.source_listed()

    def _run(self, task: Task) -> None:
        if task is Task.RESCAN:
            self.scan(self._paths_to_rescan())
            with recording(self._catalog, self.source.name) as record:
                record.postpone_retries()
            return
        after = 0
        while jobs := self._catalog.jobs.take(task, self.source.name, after, _JOBS_AT_ONCE):
            self._do(task, jobs)
            after = jobs[-1].number

    def _do(self, task: Task, jobs: list[Job]) -> None:
        if task is Task.OCR:
            read_scans(self._context, jobs)
        elif task is Task.REMOVE:
            with recording(self._catalog, self.source.name) as record:
                record.remove([job.file for job in jobs if record.is_current(job)])
        else:
            self._files.read(jobs, is_urgent=task is Task.WRITTEN)

    def _read_out_of_turn(self, job: Job) -> None:
        self._files.read([job])

    def _paths_to_rescan(self) -> Collection[str]:
        paths = self._catalog.jobs.paths_to_retry(self.source.name, eagerly=False)
        return paths if len(paths) <= _FEW_FILES else ("",)

    def _holding(self, work: str) -> AbstractContextManager[None]:
        return self._context.locks.holding(f"{work}-{hashlib.sha256(self.source.name.encode()).hexdigest()[:8]}")

    def _reading_jobs(self, paths: list[str]) -> list[Job]:
        return [job for path in paths if (job := self._catalog.jobs.reading(self.source.name, path))]

    @contextmanager
    def _recording_outage(self) -> Iterator[None]:
        try:
            yield
        except IndexFailure:
            raise
        except Throttled as pause:
            with recording(self._catalog, self.source.name) as record:
                record.source_paused(str(pause), pause.seconds)
        except (Unavailable, ConfigError) as error:
            with recording(self._catalog, self.source.name) as record:
                record.source_failed(str(error), _PAUSE_AFTER_REFUSAL_SECONDS if isinstance(error, ConfigError) else 0)
