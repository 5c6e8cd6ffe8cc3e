"""From a file's bytes to items for the catalog. This runs in worker processes, but for a few small notes."""

import io
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pkb.errors import InvalidInput, NotFound
from pkb.formats import table
from pkb.formats.documents.plain import start_worth_reading
from pkb.formats.format import HEAD_BYTES, AttachedFile, Format, RawFile
from pkb.held_files import open_shared
from pkb.index.catalog import Catalog, Failure, FailureCode, NewItem
from pkb.index.catalog.failures import too_large
from pkb.index.catalog.records import Conventions, Span
from pkb.index.errors import IndexFailure
from pkb.index.ingest.kept_scans import KeptScans
from pkb.index.ingest.new_items import GivenUp, ItemMaker, by_name_alone
from pkb.index.ingest.spans import read_span
from pkb.macos import cause_of

CHANGED = Failure(FailureCode.CHANGED, "It changed while it was read, and will be read again.")


class Container(NamedTuple):
    """The file holds many items, which are read one by one."""

    format: str


Outcome = list[NewItem] | Container | Failure | None
"""None where the file has gone."""


class Request(NamedTuple):
    path: str
    size: int
    modified: float
    data: bytes | str
    """The bytes, or the local file that holds them."""
    container: str = ""
    span: Span | None = None
    """The one item of the container that is wanted."""
    detached: Mapping[str, str] = {}
    """The local files that hold those of `RawFile.detached`."""
    is_in_junk: bool = False
    """Its folder is one whose mail is skipped."""
    given_up: GivenUp | None = None


class Extractor(NamedTuple):
    catalog: Path
    text_mb: float
    other_text_mb: float
    document_mb: float
    wants_junk: bool
    conventions: Conventions
    keeps_scans: bool

    def run(self, requests: Sequence[Request], *, is_in_worker: bool = True) -> list[Outcome]:
        _read_ahead(requests[1:])
        with closing(Catalog(self.catalog)) as catalog:
            maker = ItemMaker(catalog, self.text_mb, self.conventions, signs=is_in_worker)
            return list(map(partial(_outcome, self, maker), requests))


def outcome_of(error: OSError | NotFound) -> Failure | None:
    if isinstance(error, FileNotFoundError | NotFound):
        return None
    cause = cause_of(error) if isinstance(error, OSError) and error.strerror else None
    return Failure(FailureCode.UNREACHABLE, f"It is unavailable: {cause}" if cause else str(error))


def _outcome(settings: Extractor, maker: ItemMaker, request: Request) -> Outcome:
    try:
        with _open(request.data) as file:
            return _read(settings, maker, request, file)
    except IndexFailure:
        raise
    except OSError as error:
        return outcome_of(error)
    except InvalidInput as error:
        return Failure(FailureCode.DAMAGED, str(error))


def _read(settings: Extractor, maker: ItemMaker, request: Request, file: BinaryIO) -> Outcome:
    span = request.span
    head = b"" if span else file.read(HEAD_BYTES)
    format = table.container_called(request.container) if span else table.recognise(request.path, head)
    if not format or (format is table.PICTURE and not settings.conventions.pictures):
        return [by_name_alone(request.path, request.size, request.modified)]
    if format.kind == "message" and request.is_in_junk:
        return []
    if format.split and not span:
        return Container(format.name)
    if format is table.ANY_TEXT:
        return [_start_of_text(settings, maker, request, head + file.read(int(settings.other_text_mb * 2**20)))]
    if format.kind != "note" and request.size > settings.document_mb * 2**20:
        return too_large("document_mb", settings.document_mb)
    data = read_span(file, span) if span else head + file.read()
    return CHANGED if data is None else _items(settings, maker, format, request, data)


def _items(settings: Extractor, maker: ItemMaker, format: Format, request: Request, data: bytes) -> list[NewItem]:
    detached = {name: Path(local).read_bytes() for name, local in request.detached.items()}
    file = RawFile(request.path, data, settings.conventions.encoding, settings.conventions.daily_format, detached)
    failure = request.given_up.failure if request.given_up else None
    if format.kind == "document" and not request.span:
        return [maker.document(format, file, request.modified, failure)]
    if format.kind == "note" and failure:
        return [by_name_alone(request.path, len(data), request.modified, format, failure)]
    found = table.read(format, file)
    if not found or (found.details.is_junk and not settings.wants_junk):
        return []
    if format.kind == "message":
        items = maker.message(format, found, len(format.unwrap(file)), request.modified, request.given_up)
        if settings.keeps_scans:
            _keep_scans(KeptScans(settings.catalog), found.attachments, items[1:])
        return items
    return [maker.item(format, found, file, request.modified)]


def _keep_scans(kept: KeptScans, attachments: Sequence[AttachedFile], items: Sequence[NewItem]) -> None:
    for attachment, item in zip(attachments, items, strict=True):
        if item.content and item.content.scanned:
            kept.keep(attachment.data)


def _start_of_text(settings: Extractor, maker: ItemMaker, request: Request, data: bytes) -> NewItem:
    start = start_worth_reading(data, int(settings.other_text_mb * 2**20))
    file = RawFile(request.path, start, settings.conventions.encoding)
    if len(start) == len(data):
        return maker.document(table.ANY_TEXT, file, request.modified)
    reason = (
        f"Only its first {len(start) / 2**20:.2g} MB are read. "
        "Raise `limits.other_text_mb`, or save it whole with `download_document`."
    )
    item = maker.start_of_document(table.ANY_TEXT, file, request.modified, Failure(FailureCode.TOO_LARGE, reason))
    return item._replace(size=request.size)


def _open(data: bytes | str) -> BinaryIO:
    return io.BytesIO(data) if isinstance(data, bytes) else open_shared(data, buffering=HEAD_BYTES)


def _read_ahead(requests: Sequence[Request]) -> None:
    """Files that are not in the system's cache then come from the disk together, not one after another."""
    if sys.platform == "linux":
        for path in [request.data for request in requests if isinstance(request.data, str) and not request.span]:
            with suppress(OSError), open(path, "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, HEAD_BYTES, os.POSIX_FADV_WILLNEED)
