"""The steps that bring the catalog up to date with one source. Any thread of any process may take any of them."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Lock

from pkb.errors import ConfigError, Unavailable
from pkb.index.catalog import FileState, Job, Task, recording
from pkb.index.errors import IndexFailure
from pkb.index.ingest.context import Context
from pkb.index.ingest.file_reader import SMALL_BYTES, FileReader
from pkb.index.ingest.ocr_jobs import run_ocr_jobs
from pkb.index.ingest.read_settings import apply_read_settings
from pkb.index.ingest.scanning import AWAITED_BYTES, Scan
from pkb.index.ingest.tesseract import tesseract_installed
from pkb.sources.base import NoteStore, Source, Throttled

_FEW_FILES = 100
"""Up to this many changed notes are read during their scan, and are found by the very next search."""
_JOBS_AT_ONCE = 10_000
_SMALL_FILE_BYTES = 8 << 20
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
        """Queues what has changed at and below `paths`, and reads it at once if it is only a few notes."""
        if not is_own_write and self._catalog.files.outage(self.source.name):
            paths = ("",)  # Only a full scan tells a deleted file from an unmounted disk.
        with self._recording_outage():
            self._scan(paths, is_own_write=is_own_write)

    def scan_just_changed(self) -> None:
        """Takes in what other machines have just written. A second reader waits until the first has stored it."""
        # Most sources cannot tell. No read should wait for their lock, or for their scan during an outage.
        if type(self.source).unreported_changes is Source.unreported_changes:
            return
        with self._asking, self._recording_outage():
            paths = self.source.unreported_changes()
            if self._catalog.files.outage(self.source.name):
                paths = {""}
            if paths:
                self.scan(paths, is_own_write="" not in paths)

    def is_due(self, task: Task) -> bool:
        return self._catalog.jobs.has_due(task, self.source.name) and (task is not Task.OCR or tesseract_installed())

    def run(self, task: Task) -> None:
        """Does all jobs of one task. If the source becomes unavailable, the rest stay in the table."""
        if not self.is_due(task):
            return
        with self._holding(task), self._recording_outage():
            self._run(task)

    def read_now(self, path: str, *, only_if_small: bool) -> None:
        """Reads one file ahead of the queue, even if that downloads it from a cloud drive."""
        if isinstance(self.source, NoteStore):
            self.scan([path])
        file = self._catalog.files.get(self.source.name, path)
        if only_if_small and file and file.size > _SMALL_FILE_BYTES:
            return
        # A stub has no size, and cannot be opened under its file's name.
        if file and file.is_in_cloud and file.state is FileState.FAILED and file.size:
            with recording(self._catalog, self.source.name) as recorder:
                recorder.read_again(file.number)
        if job := self._catalog.jobs.waiting_job(self.source.name, path):
            with self._recording_outage():
                self._read_out_of_turn(job)

    def _scan(self, paths: Collection[str], *, is_own_write: bool) -> None:
        if "" in paths:
            apply_read_settings(self._catalog, self.source)
        notes = Scan(self._context, self.source, is_own_write=is_own_write).run(paths)
        self.source.remember_mount()
        if len(notes) <= _FEW_FILES and (is_own_write or not self.source.remote):
            most = AWAITED_BYTES if is_own_write else SMALL_BYTES
            self._files.read_few_notes(self._reading_jobs([note.path for note in notes if note.size <= most]))
        if "" in paths:
            with recording(self._catalog, self.source.name) as recorder:
                recorder.mark_scanned()

    def _run(self, task: Task) -> None:
        if task is Task.RESCAN:
            self.scan(self._paths_to_rescan())
            with recording(self._catalog, self.source.name) as recorder:
                recorder.postpone_retries()
            return
        after = 0
        while jobs := self._catalog.jobs.oldest(task, self.source.name, after, _JOBS_AT_ONCE):
            self._do(task, jobs)
            after = jobs[-1].number

    def _do(self, task: Task, jobs: list[Job]) -> None:
        if task is Task.OCR:
            run_ocr_jobs(self._context, jobs)
        elif task is Task.REMOVE:
            with recording(self._catalog, self.source.name) as recorder:
                recorder.remove([job.file for job in jobs if recorder.is_current(job)])
        else:
            self._files.read(jobs, is_urgent=task is Task.WRITTEN)

    def _read_out_of_turn(self, job: Job) -> None:
        self._files.read([job])

    def _paths_to_rescan(self) -> Collection[str]:
        paths = self._catalog.jobs.paths_to_retry(self.source.name, eagerly=False)
        return paths if len(paths) <= _FEW_FILES else ("",)

    def _holding(self, work: str) -> AbstractContextManager[None]:
        """Takes the lock for one kind of work on this source, which all processes share."""
        return self._context.locks.holding(f"{work}-{hashlib.sha256(self.source.name.encode()).hexdigest()[:8]}")

    def _reading_jobs(self, paths: list[str]) -> list[Job]:
        return [job for path in paths if (job := self._catalog.jobs.waiting_job(self.source.name, path))]

    @contextmanager
    def _recording_outage(self) -> Iterator[None]:
        """Turns a failure of the source into an outage in the catalog, and swallows it."""
        try:
            yield
        except IndexFailure:
            raise
        except Throttled as pause:
            with recording(self._catalog, self.source.name) as recorder:
                recorder.pause_source(str(pause), pause.seconds)
        except (Unavailable, ConfigError) as error:
            least_pause = _PAUSE_AFTER_REFUSAL_SECONDS if isinstance(error, ConfigError) else 0
            with recording(self._catalog, self.source.name) as recorder:
                recorder.start_outage(str(error), least_pause)
