"""Turns the bytes of files into items for the catalog. This runs in worker processes, except for a few small notes."""

import io
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pkb.errors import InvalidInput, NotFound
from pkb.formats import table
from pkb.formats.documents.plain import start_worth_reading
from pkb.formats.format import HEAD_BYTES, AttachedFile, Format, RawFile
from pkb.held_files import open_shared
from pkb.index.catalog import Catalog, Failure, FailureCode, NewItem
from pkb.index.catalog.failures import too_large
from pkb.index.catalog.records import ReadSettings, Span
from pkb.index.errors import IndexFailure
from pkb.index.ingest.new_items import GivenUp, ItemMaker, name_only_item
from pkb.index.ingest.ocr_cache import OcrCache
from pkb.index.ingest.spans import read_span
from pkb.macos import describe_os_error

CHANGED = Failure(FailureCode.CHANGED, "It changed while it was read, and will be read again.")


class FoundContainer(NamedTuple):
    """The outcome for a file that holds many items, which are then requested one by one."""

    format: str


Outcome = list[NewItem] | FoundContainer | Failure | None
"""What came of one request. None means that the file has gone."""


class ExtractionRequest(NamedTuple):
    """One file to extract, or one item of a container."""

    path: str
    size: int
    modified: float
    data: bytes | str
    """The bytes, or the local file that holds them."""
    container: str = ""
    """The name of the container's format, if only one item is wanted."""
    span: Span | None = None
    """Where that item lies."""
    detached: Mapping[str, str] = {}
    """The local files that hold the parts in `RawFile.detached`."""
    is_in_junk: bool = False
    """Whether the file is in a folder whose mail is skipped."""
    given_up: GivenUp | None = None


class ExtractionSettings(NamedTuple):
    """All that a worker needs to know besides the requests."""

    catalog: Path
    text_mb: float
    other_text_mb: float
    document_mb: float
    wants_junk: bool
    read_settings: ReadSettings
    caches_for_ocr: bool


def extract_files(
    settings: ExtractionSettings, requests: Sequence[ExtractionRequest], *, is_in_worker: bool = True
) -> list[Outcome]:
    _read_ahead(requests[1:])
    with closing(Catalog(settings.catalog)) as catalog:
        maker = ItemMaker(catalog, settings.text_mb, settings.read_settings, with_signatures=is_in_worker)
        extractor = _Extractor(settings, maker)
        return [extractor.outcome(request) for request in requests]


def failure_of(error: OSError | NotFound) -> Failure | None:
    """Turns an error in reading a file into its failure, or into None if the file has gone."""
    if isinstance(error, FileNotFoundError | NotFound):
        return None
    cause = describe_os_error(error) if isinstance(error, OSError) and error.strerror else None
    return Failure(FailureCode.UNREACHABLE, f"It is unavailable: {cause}" if cause else str(error))


class _Extractor:
    def __init__(self, settings: ExtractionSettings, maker: ItemMaker) -> None:
        self._settings = settings
        self._read_settings = settings.read_settings
        self._maker = maker

    def outcome(self, request: ExtractionRequest) -> Outcome:
        try:
            with _open(request.data) as file:
                return self._read(request, file)
        except IndexFailure:
            raise
        except OSError as error:
            return failure_of(error)
        except InvalidInput as error:
            return Failure(FailureCode.DAMAGED, str(error))

    def _read(self, request: ExtractionRequest, file: BinaryIO) -> Outcome:
        """Recognises the format from the start of the file, and reads no more than that format needs."""
        span = request.span
        head = b"" if span else file.read(HEAD_BYTES)
        format = table.container_format(request.container) if span else table.recognise(request.path, head)
        if not format or (format is table.PICTURE and not self._read_settings.pictures):
            return [name_only_item(request.path, request.size, request.modified)]
        if format.kind == "message" and request.is_in_junk:
            return []
        if format.split and not span:
            return FoundContainer(format.name)
        if format is table.ANY_TEXT:
            return [self._start_of_text(request, head, file)]
        if format.kind != "note" and request.size > self._settings.document_mb * 2**20:
            return too_large("document_mb", self._settings.document_mb)
        data = read_span(file, span) if span else head + file.read()
        return CHANGED if data is None else self._items(format, request, data)

    def _items(self, format: Format, request: ExtractionRequest, data: bytes) -> list[NewItem]:
        detached = {name: Path(local).read_bytes() for name, local in request.detached.items()}
        file = RawFile(request.path, data, self._read_settings.encoding, self._read_settings.daily_format, detached)
        failure = request.given_up.failure if request.given_up else None
        if format.kind == "document" and not request.span:
            return [self._maker.document(format, file, request.modified, failure)]
        if format.kind == "note" and failure:
            return [name_only_item(request.path, len(data), request.modified, format, failure)]
        found = table.read(format, file)
        if not found or (found.details.is_junk and not self._settings.wants_junk):
            return []
        if format.kind == "message":
            size = len(format.unwrap(file))
            message, *attachments = self._maker.message(format, found, size, request.modified, request.given_up)
            if self._settings.caches_for_ocr:
                self._cache_for_ocr(found.attachments, attachments)
            return [message, *attachments]
        return [self._maker.item(format, found, file, request.modified)]

    def _cache_for_ocr(self, attachments: Sequence[AttachedFile], items: Sequence[NewItem]) -> None:
        cache = OcrCache(self._settings.catalog)
        for attachment, item in zip(attachments, items, strict=True):
            if item.content and item.content.scanned:
                cache.keep(attachment.data)

    def _start_of_text(self, request: ExtractionRequest, head: bytes, rest: BinaryIO) -> NewItem:
        """Reads a text file of no known format, such as a log, up to the limit `other_text_mb`."""
        most_bytes = int(self._settings.other_text_mb * 2**20)
        data = head + rest.read(most_bytes)
        start = start_worth_reading(data, most_bytes)
        file = RawFile(request.path, start, self._read_settings.encoding)
        if len(start) == len(data):
            return self._maker.document(table.ANY_TEXT, file, request.modified)
        reason = (
            f"Only its first {len(start) / 2**20:.2g} MB are read. "
            "Raise `limits.other_text_mb`, or save it whole with `download_document`."
        )
        why_cut = Failure(FailureCode.TOO_LARGE, reason)
        item = self._maker.start_of_document(table.ANY_TEXT, file, request.modified, why_cut)
        return item._replace(size=request.size)


def _open(data: bytes | str) -> BinaryIO:
    return io.BytesIO(data) if isinstance(data, bytes) else open_shared(data, buffering=HEAD_BYTES)


def _read_ahead(requests: Sequence[ExtractionRequest]) -> None:
    """Asks the system to prefetch the files, so that they come from the disk together and not one by one."""
    if sys.platform == "linux":
        for path in [request.data for request in requests if isinstance(request.data, str) and not request.span]:
            with suppress(OSError), open(path, "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, HEAD_BYTES, os.POSIX_FADV_WILLNEED)
