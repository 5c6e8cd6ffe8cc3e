"""Sends files to the workers in batches, and isolates the file at fault when a batch fails."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from pkb.formats.table import is_document
from pkb.index.catalog import Failure, Job, NewItem, WorkerFailed
from pkb.index.ingest.context import Context
from pkb.index.ingest.extraction import ExtractionRequest, ExtractionSettings, Outcome, extract_files
from pkb.index.ingest.new_items import GivenUp
from pkb.index.ingest.tesseract import tesseract_installed
from pkb.index.ingest.worker_pool import WorkerPool
from pkb.sources.base import Source
from pkb.sources.mail_account import MailAccount

Sized = TypeVar("Sized", Job, ExtractionRequest)
_BATCH_FILES = 400
"""Batches are large because each is one transaction, and each rewrites the same pages of the catalog's indexes."""
_BATCH_BYTES = 2 << 20
_DOCUMENT_BYTES = _BATCH_BYTES // 16
"""The least that a document counts for, since even a small one takes as long as a large note."""
_BATCH_SECONDS = 15
"""A batch that takes longer has a slow file in it, so each of its files is then given the full time alone."""


def extract(
    context: Context, source: Source, requests: Sequence[ExtractionRequest], *, in_process: bool = False
) -> list[Outcome]:
    """Returns one outcome for each request. `in_process` is for files that are too small to be worth a worker."""
    workers, limits = context.workers, context.limits()
    settings = ExtractionSettings(
        catalog=context.catalog.path,
        text_mb=limits.text_mb,
        other_text_mb=limits.other_text_mb,
        document_mb=limits.document_mb,
        wants_junk=source.settings.junk,
        read_settings=context.catalog.files.read_settings(source.name),
        caches_for_ocr=isinstance(source, MailAccount) and tesseract_installed(),
    )
    if in_process:
        with suppress(Exception):  # A worker tries again, and names the file at fault.
            return extract_files(settings, requests, is_in_worker=False)
    if len(requests) > 1:
        with suppress(WorkerFailed):
            return workers.call(extract_files, settings, requests, seconds=min(_BATCH_SECONDS, workers.seconds))
    return [_extract_alone(workers, settings, request) for request in requests]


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


def _extract_alone(workers: WorkerPool, settings: ExtractionSettings, request: ExtractionRequest) -> Outcome:
    """Extracts one file. If that hangs or crashes, a second call lists it by name without opening its documents."""
    try:
        [outcome] = workers.call(extract_files, settings, [request])
        return outcome
    except WorkerFailed as error:
        if request.given_up or error.failure.is_temporary:
            return error.failure
        failure = error.failure
    outcome = _extract_alone(workers, settings, request._replace(given_up=GivenUp(failure)))
    if not isinstance(outcome, list):
        return outcome
    return _rescue_attachments(workers, settings, request, outcome, failure)


def _rescue_attachments(
    workers: WorkerPool,
    settings: ExtractionSettings,
    request: ExtractionRequest,
    items: list[NewItem],
    failure: Failure,
) -> Outcome:
    """Tries each attachment of a failed message alone, so that only the one at fault is lost."""
    suspects = [position for position, item in enumerate(items) if _is_given_up(item, failure)]
    if len(suspects) < 2:
        return items
    for position in suspects:
        all_but_this = GivenUp(failure, spared=items[position].title)
        outcome = _extract_alone(workers, settings, request._replace(given_up=all_but_this))
        if isinstance(outcome, Failure) and outcome.is_temporary:
            return outcome
        if isinstance(outcome, list) and len(outcome) == len(items):
            items[position] = outcome[position]
    return items


def _is_given_up(item: NewItem, failure: Failure) -> bool:
    return item.kind == "document" and item.content is not None and item.content.failure == failure
