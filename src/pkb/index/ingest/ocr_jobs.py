"""Does the OCR jobs. Each page is stored as soon as it is read, so that an interruption costs little."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pkb.errors import PkbError
from pkb.formats.table import PICTURE, is_picture
from pkb.index.catalog import Catalog, Content, Failure, FailureCode, Job, StoredItem, WorkerFailed, recording
from pkb.index.errors import IndexFailure
from pkb.index.ingest.context import Context
from pkb.index.ingest.extraction import CHANGED
from pkb.index.ingest.ocr import Recognised, read_scanned_page
from pkb.index.ingest.ocr_words import DOUBT
from pkb.index.ingest.originals import original_chunks
from pkb.index.ingest.worker_pool import WorkerPool, in_parallel
from pkb.sources.base import content_version

_NO_TEXT = Failure(FailureCode.DAMAGED, "Its pages are pictures, in which OCR found no text.")


class _ScannedPage(NamedTuple):
    job: Job
    item: StoredItem
    document: bytes
    number: int


def run_ocr_jobs(context: Context, jobs: Sequence[Job]) -> None:
    """Reads the newest files first, and pictures last. It stops when notes or documents wait, which come first."""
    catalog = context.catalog
    pages = _pages(context, sorted(jobs, key=lambda job: (is_picture(job.path), -job.modified)))
    for page, outcome in in_parallel(partial(_recognise, context.workers), pages, ahead=1):
        if isinstance(outcome, Failure) and outcome.is_temporary:
            _finish(catalog, page.job, outcome)
            continue
        filled = _filled_in(catalog.items.content(page.item.digest), page, outcome)
        with recording(catalog, page.job.source) as recorder:
            recorder.items.replace_content(page.item.digest, filled)
        if not filled.scanned:
            context.ocr_cache.discard(page.item.digest)
        _finish(catalog, page.job)


def _pages(context: Context, jobs: Sequence[Job]) -> Iterator[_ScannedPage]:
    catalog = context.catalog
    for job in jobs:
        _finish(catalog, job)  # A copy of its documents may have been read since.
        for item in catalog.items.with_scanned_pages(job.file):
            if catalog.jobs.has_files_to_read():
                return
            document = context.ocr_cache.get(item.digest) or _original(context, item)
            if isinstance(document, Failure):
                _finish(catalog, job, document)
                if context.sources[job.source].remote:  # Each further file might wait for the same silent server.
                    return
                break
            for number in catalog.items.content(item.digest).scanned:
                if not catalog.jobs.has_files_to_read():
                    yield _ScannedPage(job, item, document, number)


def _original(context: Context, item: StoredItem) -> bytes | Failure:
    try:
        document = b"".join(original_chunks(context, item))
    except IndexFailure:
        raise
    except PkbError as error:
        return Failure(FailureCode.UNREACHABLE, f"OCR could not get it. {error}")
    return document if item.digest.startswith(content_version(document)) else CHANGED


def _recognise(workers: WorkerPool, page: _ScannedPage) -> Recognised | Failure:
    try:
        # Tesseract must end before its worker is killed, or it would run on.
        return workers.call(read_scanned_page, page.document, page.number, workers.seconds)
    except WorkerFailed as error:
        return error.failure._replace(reason=f"OCR failed on page {page.number}. {error.failure.reason}")


def _finish(catalog: Catalog, job: Job, failure: Failure | None = None) -> None:
    """Ends the job if it has failed, or if none of its file's pages still needs OCR."""
    if failure or not catalog.items.with_scanned_pages(job.file):
        with recording(catalog, job.source) as recorder:
            if recorder.is_current(job):
                file = catalog.files.get(job.source, job.path)
                earlier_failure = file.failure if file else None
                recorder.finish_job(job, failure or earlier_failure)


def _filled_in(content: Content, page: _ScannedPage, outcome: Recognised | Failure) -> Content:
    """Returns `content` with the outcome for one page put in."""
    number = page.number
    if number not in content.scanned:
        return content
    pages = content.text.split("\f")
    scanned = [other for other in content.scanned if other != number]
    failure, recognised = content.failure, content.recognised
    if isinstance(outcome, Failure):
        failure = failure or outcome
    elif number <= len(pages):
        if outcome.text:
            pages[number - 1] = _with_recognised(pages[number - 1], outcome.text)
            recognised = sorted([*recognised, number])
        if outcome.problem:
            failure = failure or Failure(FailureCode.DAMAGED, outcome.problem)
    if not (scanned or any(pages) or page.item.format == PICTURE.name):
        failure = failure or _NO_TEXT
    filled = Content.of("\f".join(pages), (), content.pages, scanned, failure)
    return replace(filled, date=content.date, recognised=recognised, has_unread_pictures=content.has_unread_pictures)


def _with_recognised(text: str, recognised: str) -> str:
    """Adds the recognised lines that a page does not have as text already, so that no amount appears twice."""
    known = {"".join(line.split()) for line in text.splitlines()} - {""}
    new = [line for line in recognised.splitlines() if "".join(line.replace(DOUBT, "").split()) not in known]
    return "\n".join([text, "", *new]).strip()
