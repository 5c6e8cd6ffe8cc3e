"""Extraction in batches, in which a failure costs only the file at fault."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from pkb.formats.table import is_document
from pkb.index.catalog import Failed, Failure, Job, NewItem
from pkb.index.ingest.context import Context
from pkb.index.ingest.extraction import Extractor, Outcome, Request
from pkb.index.ingest.new_items import GivenUp
from pkb.index.ingest.tesseract import tesseract_installed
from pkb.index.ingest.workers import Workers
from pkb.sources.base import Source
from pkb.sources.mail_account import MailAccount

Sized = TypeVar("Sized", Job, Request)
_BATCH_FILES = 400
"""A batch is one transaction, and each rewrites the same pages of the catalog's indexes."""
_BATCH_BYTES = 2 << 20
_DOCUMENT_BYTES = _BATCH_BYTES // 16
"""What a small document counts for, since it takes as long as a large note."""
_BATCH_SECONDS = 15
"""A batch that takes longer has a slow file in it, so each is then given the full time by itself."""


def extract(context: Context, source: Source, requests: Sequence[Request], *, here: bool = False) -> list[Outcome]:
    """`here` is for what is too small to be worth a worker."""
    workers, limits = context.workers, context.limits()
    sizes = limits.text_mb, limits.other_text_mb, limits.document_mb
    conventions = context.catalog.files.conventions(source.name)
    keeps_scans = isinstance(source, MailAccount) and tesseract_installed()
    extractor = Extractor(context.catalog.path, *sizes, source.settings.junk, conventions, keeps_scans)
    if here:
        with suppress(Exception):  # A worker tries again, and names the file.
            return extractor.run(requests, is_in_worker=False)
    if len(requests) > 1:
        with suppress(Failed):
            return workers.call(extractor.run, requests, seconds=min(_BATCH_SECONDS, workers.seconds))
    return [_extract_alone(workers, extractor, request) for request in requests]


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


def _extract_alone(workers: Workers, extractor: Extractor, request: Request) -> Outcome:
    """What cannot be extracted is still listed by name. In a message, only the attachment at fault is lost."""
    try:
        return workers.call(extractor.run, [request])[0]
    except Failed as error:
        if request.given_up or error.failure.may_pass:
            return error.failure
        failure = error.failure
    outcome = _extract_alone(workers, extractor, request._replace(given_up=GivenUp(failure)))
    if not isinstance(outcome, list):
        return outcome
    given_up = [number for number, item in enumerate(outcome) if _is_given_up(item, failure)]
    for number in given_up if len(given_up) > 1 else ():
        spared = _extract_alone(workers, extractor, request._replace(given_up=GivenUp(failure, outcome[number].title)))
        if isinstance(spared, Failure) and spared.may_pass:
            return spared
        if isinstance(spared, list) and len(spared) == len(outcome):
            outcome[number] = spared[number]
    return outcome


def _is_given_up(item: NewItem, failure: Failure) -> bool:
    return item.kind == "document" and item.content is not None and item.content.failure == failure
