"""The jobs that fill in scanned pages, one page at a time, so that an interruption costs little."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.errors import PkbError
from pkb.index.catalog import Content, Failed, Failure, FailureCode, Job, StoredItem, recording
from pkb.index.errors import IndexFailure
from pkb.index.ingest.context import Context
from pkb.index.ingest.extraction import CHANGED
from pkb.index.ingest.ocr import read_scanned_page
from pkb.index.ingest.originals import original_chunks
from pkb.index.ingest.workers import in_parallel
from pkb.sources.base import Source, content_version

_NO_TEXT = Failure(FailureCode.DAMAGED, "Its pages are pictures, in which OCR found no text.")


class _Page(NamedTuple):
    job: Job
    digest: str
    document: bytes
    number: int


class ScanReader:
    def __init__(self, context: Context, source: Source) -> None:
        self._context = context
        self._catalog = context.catalog
        self._source = source
        self._workers = context.workers

    def read(self, jobs: Sequence[Job]) -> None:
        """The newest files first. It stops when others wait to be read, because all else comes before this."""
        newest_first = sorted(jobs, key=lambda job: -job.modified)
        for page, outcome in in_parallel(self._recognise, self._pages(newest_first), ahead=1):
            if isinstance(outcome, Failure) and outcome.may_pass:
                self._finish(page.job, outcome)
                continue
            filled = _filled_in(self._catalog.items.content(page.digest), page.number, outcome)
            with recording(self._catalog, self._source.name) as record:
                record.items.replace_content(page.digest, filled)
            self._finish(page.job)

    def _pages(self, jobs: Sequence[Job]) -> Iterator[_Page]:
        for job in jobs:
            self._finish(job)  # A copy of its documents may have been read since.
            for item in self._catalog.items.with_scanned_pages(job.file):
                if self._catalog.jobs.has_reading():
                    return
                document = self._original(item)
                if isinstance(document, Failure):
                    self._finish(job, document)
                    if self._source.remote:  # Each further file might wait for the same silent server.
                        return
                    break
                for number in self._catalog.items.content(item.digest).scanned:
                    if not self._catalog.jobs.has_reading():
                        yield _Page(job, item.digest, document, number)

    def _original(self, item: StoredItem) -> bytes | Failure:
        try:
            document = b"".join(original_chunks(self._context, item))
        except IndexFailure:
            raise
        except PkbError as error:
            return Failure(FailureCode.UNREACHABLE, f"OCR could not get it. {error}")
        return document if item.digest.startswith(content_version(document)) else CHANGED

    def _recognise(self, page: _Page) -> str | Failure:
        try:
            # Tesseract must end before its worker is killed, or it would run on.
            return self._workers.call(read_scanned_page, page.document, page.number, self._workers.seconds)
        except Failed as error:
            return error.failure._replace(reason=f"OCR failed on page {page.number}. {error.failure.reason}")

    def _finish(self, job: Job, failure: Failure | None = None) -> None:
        if failure or not self._catalog.items.with_scanned_pages(job.file):
            with recording(self._catalog, self._source.name) as record:
                if self._catalog.jobs.is_current(job):
                    file = self._catalog.files.get(job.source, job.path)
                    record.finished(job, failure or (file and file.failure))


def _filled_in(content: Content, number: int, outcome: str | Failure) -> Content:
    if number not in content.scanned:
        return content
    pages = content.text.split("\f")
    scanned = [other for other in content.scanned if other != number]
    failure = content.failure
    if isinstance(outcome, Failure):
        failure = failure or outcome
    elif number <= len(pages):
        recognised = outcome.replace("\f", " ")
        pages[number - 1] = f"{pages[number - 1]}\n\n{recognised}".strip()
    if not (scanned or any(pages)):
        failure = failure or _NO_TEXT
    return Content.of("\f".join(pages), (), content.pages, scanned, failure)
