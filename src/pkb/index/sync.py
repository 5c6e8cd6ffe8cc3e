"""Bringing the catalog up to date: list what changed, queue it, and read the queues."""

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event
from typing import NamedTuple

from pkb.config import Limits
from pkb.errors import ConfigError, Forbidden, NotFound, Unavailable
from pkb.formats.documents import is_document
from pkb.formats.mbox import looks_like_mbox
from pkb.formats.note import is_note
from pkb.index.catalog import Catalog, Corrupt
from pkb.index.entries import Entry
from pkb.index.extraction import HEAD_BYTES, Extractor, Job
from pkb.index.mailboxes import current_spans
from pkb.index.recording import Queue, Recorder
from pkb.index.scanning import MAIL_SUFFIXES, Differences, compare, queue_for
from pkb.index.workers import Stopped, WorkerFailed, Workers
from pkb.sources.base import File, Skipped, Source
from pkb.sources.ids import Sources

Outcome = list[Entry] | OSError
_FEW_NOTES = 100
"""So many changed notes are read at once, and found by the very next search."""
_BATCH_FILES = 100
_BATCH_BYTES = 1 << 20
_DOCUMENT_BYTES = _BATCH_BYTES // 16
"""What a small document counts for, since it takes as long as a large note."""
_SPOOL_BYTES = 16 << 20
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*[!-9;-~]{1,80}:")


class Mailbox(NamedTuple):
    path: str


class Sync:
    def __init__(self, catalog: Catalog, sources: Sources, limits: Limits, workers: Workers, stop: Event) -> None:
        self._catalog = catalog
        self._record = Recorder(catalog, sources)
        self._limits = limits
        self._workers = workers
        self._stop = stop

    def scan(self, source: Source, paths: Collection[str] = ("",), *, written: bool = False) -> None:
        """Notes that pkb has `written` itself are read at once, however many they are."""
        try:
            found = compare(self._catalog, source, paths, trust_empty=written)
            notes = [file.path for file in found.changed if is_note(file.path)]
            at_once = written or (len(notes) <= _FEW_NOTES and not source.remote)
            self._enqueue(source, found, set(notes if at_once else ()))
            for start in range(0, len(notes) if at_once else 0, _FEW_NOTES):
                self._read_at_once(source, notes[start : start + _FEW_NOTES])
        except (Unavailable, ConfigError) as error:
            self.failed(source, error)
        else:
            if "" in paths:
                self._record.scan(source.name, None)

    def read_queue(self, source: Source, queue: Queue) -> None:
        sql = "SELECT path, version, size, modified FROM files WHERE queue = ? AND source = ? AND path > ?"
        after = ""
        try:
            while rows := self._catalog.run(f"{sql} ORDER BY path LIMIT 10000", [queue, source.name, after]):
                self.read_queued(source, [File(*row) for row in rows])
                after = rows[-1][0]
        except (Unavailable, ConfigError) as error:
            self.failed(source, error)

    def read_queued(self, source: Source, files: list[File]) -> None:
        for batch, outcomes in self._workers.map(partial(self._read, source), _batches(files)):
            with self._catalog.transaction():
                for file, outcome in zip(batch, outcomes, strict=True):
                    if not isinstance(outcome, Mailbox) and self._is_queued(source, file):
                        self._store(source, file, outcome)
            for file, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Mailbox):
                    self._read_mailbox(source, file)

    def failed(self, source: Source, error: Exception) -> None:
        if isinstance(error, Corrupt | Stopped):
            raise error
        self._record.scan(source.name, str(error))

    def _enqueue(self, source: Source, found: Differences, except_for: set[str]) -> None:
        changed = [file for file in found.changed if file.path not in except_for]
        if not (changed or found.skipped or found.gone):
            return
        with self._catalog.transaction():
            _, seq = self._catalog.position()
            for file in changed:
                self._record.file(source.name, file, queue_for(source, file.path))
            for skipped in found.skipped:
                self._record.skipped(source.name, skipped)
            sql = "SELECT 1 FROM files WHERE source = ? AND path = ? AND version = ?"
            for path, version in found.gone.items():
                if self._catalog.run(sql, [source.name, path, version]):
                    self._record.removal(source.name, path)
            self._record.mark_urgent(seq)

    def _read_at_once(self, source: Source, paths: list[str]) -> None:
        """Inside the transaction, so that of two processes the later one stores the later text."""
        with self._catalog.transaction():
            _, seq = self._catalog.position()
            for batch in _batches(compare(self._catalog, source, paths).changed):
                for file, outcome in zip(batch, self._read(source, batch, few=True), strict=True):
                    assert not isinstance(outcome, Mailbox)
                    self._store(source, file, outcome)
            self._record.mark_urgent(seq)

    def _is_queued(self, source: Source, file: File) -> bool:
        sql = "SELECT 1 FROM files WHERE source = ? AND path = ? AND version = ? AND queue IS NOT NULL"
        return bool(self._catalog.run(sql, [source.name, file.path, file.version]))

    def _store(self, source: Source, file: File, outcome: Outcome) -> None:
        if isinstance(outcome, FileNotFoundError):
            self._record.removal(source.name, file.path)
        elif isinstance(outcome, OSError):
            reason = f"It is unavailable: {outcome.strerror or outcome}."
            self._record.file(source.name, file)
            self._record.skipped(source.name, Skipped(file.path, reason, temporary=True))
        elif self._record.has_contents_of(outcome):
            self._record.entries(source.name, file.path, outcome)
            self._record.file(source.name, file)

    def _read(self, source: Source, files: list[File], *, few: bool = False) -> list[Outcome | Mailbox]:
        if self._stop.is_set():
            raise Stopped
        with ExitStack() as spooled:
            wanted = [file.path for file in files if not source.local_path(file.path) and self._is_small(file)]
            fetched = source.read_many(wanted) if wanted else {}
            planned = [self._job(source, file, fetched, spooled) for file in files]
            jobs = [job for job in planned if isinstance(job, Job)]
            in_process = few and sum(job.size for job in jobs) <= _BATCH_BYTES
            outcomes = iter(self._extract(source, jobs, in_process=in_process))
        return [next(outcomes) if isinstance(job, Job) else job for job in planned]

    def _job(
        self, source: Source, file: File, fetched: dict[str, bytes], spooled: ExitStack
    ) -> Job | Outcome | Mailbox:
        path, known_type = file.path, is_note(file.path) or is_document(file.path)
        too_large = self._too_large(file)
        if too_large and known_type:
            return Job(path, file.size, file.modified, b"", give_up=too_large)
        if path.lower().endswith(".mbox") and not source.local_path(path):
            return Mailbox(path)
        try:
            data = fetched[path] if path in fetched else self._on_disk(source, path, spooled)
            head = b"" if known_type else _head(data)
        except (NotFound, FileNotFoundError):
            return FileNotFoundError()
        except OSError as error:
            if isinstance(error, Unavailable):
                raise
            return error
        if looks_like_mbox(head):
            return Mailbox(path)
        if not (known_type or _HEADER.match(head) or path.lower().endswith(MAIL_SUFFIXES)):
            return []
        return OSError(too_large) if too_large else Job(path, file.size, file.modified, data)

    def _extract(self, source: Source, jobs: list[Job], *, in_process: bool = False) -> list[Outcome]:
        """A failure costs only the file that caused it, and in a message only the attachments."""
        extractor = Extractor(self._catalog.path.as_uri(), int(self._limits.text_mb * 2**20), source.settings.junk)
        if in_process or not jobs:
            with suppress(Exception):  # A worker tries again, and names the file.
                return extractor.run(jobs)
        try:
            return self._workers.call(extractor.run, jobs)
        except WorkerFailed as failure:
            if len(jobs) > 1:
                return [outcome for job in jobs for outcome in self._extract(source, [job])]
            if jobs[0].give_up:
                return [OSError(str(failure).removesuffix("."))]
            return self._extract(source, [jobs[0]._replace(give_up=str(failure))])

    def _read_mailbox(self, source: Source, file: File) -> None:
        try:
            with ExitStack() as spooled:
                self._read_messages(source, file, self._on_disk(source, file.path, spooled))
        except NotFound:
            self._store(source, file, FileNotFoundError())
        except OSError as error:
            if isinstance(error, Unavailable) and not isinstance(error, Forbidden):
                raise
            self._store(source, file, error)

    def _read_messages(self, source: Source, file: File, on_disk: str) -> None:
        where = source.name, file.path
        rows = self._catalog.run("SELECT span, start, length FROM spans WHERE source = ? AND path = ?", where)
        known = {checksum: (start, length) for checksum, start, length in rows}
        spans = current_spans(on_disk, known)
        with self._catalog.transaction():
            for checksum in {"", *known} - spans.keys():
                self._record.span_removal(*where, checksum)
            for checksum in known.keys() & spans.keys():
                if known[checksum] != spans[checksum]:
                    self._record.span(*where, checksum, *spans[checksum])

        def read(batch: list[File]) -> list[Outcome]:
            jobs = [Job(file.path, new.size, file.modified, on_disk, spans[new.version]) for new in batch]
            return self._extract(source, jobs)

        problem = None
        added = (File("", checksum, span[1], 0) for checksum, span in spans.items() if checksum not in known)
        for batch, outcomes in self._workers.map(read, _batches(added)):
            with self._catalog.transaction():
                if not self._is_queued(source, file):
                    return
                for new, outcome in zip(batch, outcomes, strict=True):
                    if isinstance(outcome, OSError):
                        problem = f"The message at byte {spans[new.version][0]} was left out. {outcome}."
                    else:
                        entries = outcome if self._record.has_contents_of(outcome) else []
                        self._record.span(*where, new.version, *spans[new.version], entries)
        with self._catalog.transaction():
            if self._is_queued(source, file):
                self._record.file(source.name, file, problem=problem)

    def _on_disk(self, source: Source, path: str, spooled: ExitStack) -> str:
        if local := source.local_path(path):
            return local
        copy = spooled.enter_context(tempfile.TemporaryDirectory(dir=self._catalog.path.parent)) + "/download"
        with open(copy, "wb") as file:
            file.writelines(source.chunks(path))
        return copy

    def _is_small(self, file: File) -> bool:
        return file.size <= _SPOOL_BYTES and not (self._too_large(file) or file.path.lower().endswith(".mbox"))

    def _too_large(self, file: File) -> str | None:
        setting = "text_mb" if is_note(file.path) else "document_mb"
        most = getattr(self._limits, setting)
        return f"It is larger than {most:g} MB. Raise `limits.{setting}`." if file.size > most * 2**20 else None


def _batches(files: Iterable[File]) -> Iterator[list[File]]:
    batch, size = list[File](), 0
    for file in files:
        weight = max(file.size, _DOCUMENT_BYTES) if is_document(file.path) else file.size
        if batch and (size + weight > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += weight
    if batch:
        yield batch


def _head(data: bytes | str) -> bytes:
    if isinstance(data, bytes):
        return data[:HEAD_BYTES]
    with open(data, "rb", buffering=0) as file:
        return file.read(HEAD_BYTES)
