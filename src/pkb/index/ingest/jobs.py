"""From listed files to outcomes: get at their bytes, hand them to workers, and let a failure cost only one file."""

import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple, TypeVar

from pkb.config import Limits, private_folder
from pkb.errors import Forbidden, NotFound, Unavailable
from pkb.formats.mail.mbox import looks_like_mbox
from pkb.formats.mail.message import looks_like_message
from pkb.formats.note.note import is_note
from pkb.formats.table import is_document
from pkb.index.catalog.entries import Entry
from pkb.index.ingest.extraction import Extractor, Job
from pkb.index.ingest.outcomes import Outcome, Unread, outcome_of, too_large
from pkb.index.ingest.scanning import MBOX_SUFFIXES
from pkb.index.ingest.spans import current_spans
from pkb.index.ingest.workers import Stopped, WorkerFailed, Workers
from pkb.sources.base import File, Interrupted, Source

Sized = TypeVar("Sized", File, Job)
_HEAD_BYTES = 4096
_BATCH_FILES = 400
"""A batch is one transaction, and each rewrites the same pages of the catalog's indexes."""
_BATCH_BYTES = 2 << 20
_DOCUMENT_BYTES = _BATCH_BYTES // 16
"""What a small document counts for, since it takes as long as a large note."""
_BATCH_SECONDS = 15
"""A batch that takes longer has a slow file in it, so each is then given the full time by itself."""
_SPOOL_BYTES = 16 << 20
_ABANDONED_SECONDS = 86_400
_MOST_INTERRUPTIONS = 5
"""When so many downloads in a row break off, the fault is the server's."""
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*[!-9;-~]{1,80}:")
_IN_MAILDIR = re.compile(r"(?:^|/)(?:cur|new)/(?:[0-9]{9,}[._][^/]*|[^/]*:2,[A-Za-z]*)$")


class Mailbox(NamedTuple):
    """In place of an outcome: the file is an mbox, which is read message by message."""

    path: str


class Jobs:
    def __init__(self, catalog: Path, limits: Limits, workers: Workers, stop: Event) -> None:
        self._catalog = catalog
        self._limits = limits
        self._workers = workers
        self._stop = stop
        self._interruptions = Counter[str]()

    def read(self, source: Source, files: list[File], *, few: bool = False) -> list[Outcome | Mailbox]:
        """A `few` notes are not worth starting a worker for."""
        if self._stop.is_set():
            raise Stopped
        with ExitStack() as spooled:
            fetched = self._fetch(source, files)
            planned = [self._plan(source, file, fetched.get(file.path), spooled) for file in files]
            jobs = [job for job in planned if isinstance(job, Job)]
            in_process = few and sum(job.size for job in jobs) <= _BATCH_BYTES
            outcomes = iter(self.extract(source, jobs, in_process=in_process))
        return [next(outcomes) if isinstance(job, Job) else job for job in planned]

    def extract(self, source: Source, jobs: list[Job], *, in_process: bool = False) -> list[Outcome]:
        extractor = Extractor(
            self._catalog.as_uri(), self._limits.text_mb, self._limits.document_mb, source.settings.junk
        )
        if in_process or not jobs:
            with suppress(Exception):  # A worker tries again, and names the file.
                return extractor.run(jobs)
        if len(jobs) > 1:
            with suppress(WorkerFailed):
                return self._workers.call(extractor.run, jobs, most_seconds=_BATCH_SECONDS)
        return [self._extract_alone(extractor, job) for job in jobs]

    def on_disk(self, source: Source, path: str, spooled: ExitStack) -> str:
        if local := source.local_path(path):
            return local
        _remove_abandoned(spool := private_folder(self._catalog.with_name("spool")))
        copy = Path(spooled.enter_context(tempfile.TemporaryDirectory(dir=spool)), "download")
        with copy.open("wb") as file:
            file.writelines(source.chunks(path))
        self._interruptions.pop(source.name, None)
        return str(copy)

    def failure(self, source: Source, path: str, error: OSError | NotFound) -> Outcome:
        """What became of a file that cannot be read. Raises where the fault is the whole source's."""
        if isinstance(error, Interrupted):
            self._interruptions[source.name] += 1
            if self._interruptions[source.name] >= _MOST_INTERRUPTIONS:
                self._interruptions.pop(source.name, None)
                raise error
        if isinstance(error, Unavailable):
            _check_answers(source, path)
        return outcome_of(error)

    def _fetch(self, source: Source, files: list[File]) -> dict[str, bytes]:
        """Small remote files, all at once. What is missing here is then asked for by itself."""
        small = [file for file in files if file.size <= _SPOOL_BYTES and not self._too_large(file)]
        paths = [file.path for file in small if not (source.local_path(file.path) or _is_named_mbox(file.path))]
        if not paths:
            return {}
        try:
            fetched = source.read_many(paths)
        except (Unavailable, Forbidden):
            _check_answers(source, paths[0])
            return {}
        self._interruptions.pop(source.name, None)
        return fetched

    def _plan(self, source: Source, file: File, fetched: bytes | None, spooled: ExitStack) -> Job | Outcome | Mailbox:
        path, oversize = file.path, self._too_large(file)
        known_type = is_note(path) or is_document(path)
        if known_type and oversize:
            return Job(path, file.size, file.modified, b"", give_up=oversize)
        if _is_named_mbox(path) and not source.local_path(path):
            return Mailbox(path)
        if oversize and not source.local_path(path):
            return Unread(oversize)
        try:
            data = self.on_disk(source, path, spooled) if fetched is None else fetched
            head = b"" if known_type else _head(data)
            if looks_like_mbox(head) and not _is_one_message(path, data):
                return Mailbox(path)
        except (OSError, NotFound) as error:
            return self.failure(source, path, error)
        if known_type or path.lower().endswith(".eml") or _may_be_message(head, file.size):
            return Job(path, file.size, file.modified, data)
        return Mailbox(path) if _is_named_mbox(path) else []

    def _extract_alone(self, extractor: Extractor, job: Job) -> Outcome:
        """What cannot be extracted is still listed by name. In a message, only the attachment at fault is lost."""
        try:
            return self._workers.call(extractor.run, [job])[0]
        except WorkerFailed as failure:
            if job.give_up:
                return Unread(str(failure))
            job = job._replace(give_up=str(failure))
        outcome = self._extract_alone(extractor, job)
        if isinstance(outcome, list) and sum(map(_is_given_up, outcome)) > 1:
            for number, entry in enumerate(outcome):
                if _is_given_up(entry):
                    spared = self._extract_alone(extractor, job._replace(spared=entry.title))
                    if isinstance(spared, list) and len(spared) == len(outcome):
                        outcome[number] = spared[number]
        return outcome

    def _too_large(self, file: File) -> str | None:
        setting = "text_mb" if is_note(file.path) else "document_mb"
        most = getattr(self._limits, setting)
        return too_large(setting, most) if file.size > most * 2**20 else None


def batches(files: Iterable[Sized]) -> Iterator[list[Sized]]:
    batch: list[Sized] = []
    size = 0
    for file in files:
        weight = max(file.size, _DOCUMENT_BYTES) if is_document(file.path) else file.size
        if batch and (size + weight > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += weight
    if batch:
        yield batch


def _remove_abandoned(spool: Path) -> None:
    """What a process that was killed had been downloading."""
    for folder in spool.iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(folder)


def _check_answers(source: Source, path: str) -> None:
    """Raises if the source is away."""
    next(source.listing(path), None)


def _is_named_mbox(path: str) -> bool:
    return path.lower().endswith(MBOX_SUFFIXES)


def _may_be_message(head: bytes, size: int) -> bool:
    """A worker takes the closer look at a small file, since it parses the headers anyway."""
    return bool(size <= _BATCH_BYTES and _HEADER.match(head)) or looks_like_message(head)


def _is_one_message(path: str, data: bytes | str) -> bool:
    """Some programs keep the `From ` line of an mbox when they save or deliver a single message."""
    if path.lower().endswith(".eml"):
        return isinstance(data, bytes) or len(current_spans(data)) == 1
    return bool(_IN_MAILDIR.search(path))


def _is_given_up(entry: Entry) -> bool:
    return entry.kind == "document" and bool(entry.content and entry.content.problem)


def _head(data: bytes | str) -> bytes:
    if isinstance(data, bytes):
        return data[:_HEAD_BYTES]
    with open(data, "rb", buffering=0) as file:
        return file.read(_HEAD_BYTES)
