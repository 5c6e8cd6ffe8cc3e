"""From a file's bytes to items for the catalog. This runs in worker processes, but for a few small notes."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import date
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pkb.errors import InvalidInput, NotFound
from pkb.formats import table
from pkb.formats.format import HEAD_BYTES, AttachedFile, Details, Extracted, Format, RawFile
from pkb.formats.names import fold_name
from pkb.formats.note.markdown import read_structure
from pkb.index.catalog import Catalog, Content, Failure, FailureCode, NewItem, dated
from pkb.index.catalog.failures import too_large
from pkb.index.catalog.links import new_links
from pkb.index.catalog.records import Dated, Span, to_json
from pkb.index.errors import IndexFailure
from pkb.index.ingest.spans import read_span
from pkb.sources.versions import content_version

CHANGED = Failure(FailureCode.CHANGED, "It changed while it was read, and will be read again.")
_LONGEST_TITLE = 1000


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
    give_up: Failure | None = None
    """Why no document is to be extracted. It is still listed under its name."""
    spared: str | None = None
    """The one attachment that is extracted in spite of `give_up`."""


class Extractor(NamedTuple):
    catalog: Path
    text_mb: float
    document_mb: float
    wants_junk: bool

    def run(self, requests: Sequence[Request]) -> list[Outcome]:
        _read_ahead(requests[1:])
        with closing(Catalog(self.catalog)) as catalog:
            return list(map(_Batch(self, catalog).outcome, requests))


def outcome_of(error: OSError | NotFound) -> Failure | None:
    if isinstance(error, FileNotFoundError | NotFound):
        return None
    cause = error.strerror if isinstance(error, OSError) else None
    return Failure(FailureCode.UNREACHABLE, f"It is unavailable: {cause}." if cause else str(error))


def by_name_alone(kind: str, path: str, size: int, when: Dated, failure: Failure | None) -> NewItem:
    name = path.rpartition("/")[2]
    title = name.rpartition(".")[0] if kind == "note" else name
    digest = content_version(f"{failure}".encode()) + "unread"
    return _new_item(kind, title, when, size, digest, Content(failure=failure), Details())


class _Batch:
    def __init__(self, settings: Extractor, catalog: Catalog) -> None:
        self._settings = settings
        self._catalog = catalog
        self._extracted: dict[str, Content] = {}
        """What the catalog does not have yet."""

    def outcome(self, request: Request) -> Outcome:
        try:
            with _open(request.data) as file:
                return self._read(request, file)
        except IndexFailure:
            raise
        except OSError as error:
            return outcome_of(error)
        except InvalidInput as error:
            return Failure(FailureCode.DAMAGED, str(error))

    def _read(self, request: Request, file: BinaryIO) -> Outcome:
        span, most_mb = request.span, self._settings.document_mb
        head = b"" if span else file.read(HEAD_BYTES)
        format = table.container_called(request.container) if span else table.recognise(request.path, head)
        if not format:
            return []
        if format.split and not span:
            return Container(format.name)
        if (span or format.kind == "message") and request.size > most_mb * 2**20:
            return too_large("document_mb", most_mb)
        data = read_span(file, span) if span else head + file.read()
        return CHANGED if data is None else self._items(format, request, data)

    def _items(self, format: Format, request: Request, data: bytes) -> list[NewItem]:
        if format.kind == "document":
            file = AttachedFile(request.path.rpartition("/")[2], data)
            return [self._document(format, file, request.modified, request.give_up, Details())]
        if format.kind == "note" and request.give_up:
            return [by_name_alone("note", request.path, len(data), dated(request.modified), request.give_up)]
        raw = RawFile(request.path, data)
        found = table.read(format, raw)
        if not found or (found.details.is_junk and not self._settings.wants_junk):
            return []
        if format.kind == "message":
            return self._message(found, request, len(format.unwrap(raw)))
        digest = content_version(data) + format.name
        when = dated(found.date, request.modified)
        item = _new_item("note", found.title or "", when, len(data), digest, self._content(found), found.details)
        return [item._replace(links=new_links(found.links))]

    def _message(self, found: Extracted, request: Request, size: int) -> list[NewItem]:
        when = found.date or found.delivered or request.modified
        people = found.details._replace(attachments=())
        attached = [self._attachment(file, when, request, people) for file in found.attachments]
        message_id, fingerprint = _identity(found)
        digest = content_version(f"{found.problem} {found.text}".encode())
        title, content = found.title or "(no subject)", self._content(found)
        message = _new_item("message", title, dated(when, request.modified), size, digest, content, found.details)
        items = [message._replace(references=found.references, fingerprint=fingerprint), *attached]
        return [item._replace(message_id=message_id) for item in items]

    def _attachment(self, file: AttachedFile, when: date | float, request: Request, people: Details) -> NewItem:
        if format := table.recognise_attachment(file.name, file.data):
            return self._document(format, file, when, None if file.name == request.spared else request.give_up, people)
        unread = by_name_alone("document", file.name, len(file.data), dated(when), None)
        return unread._replace(details_json=to_json(people))

    def _document(
        self, format: Format, file: AttachedFile, when: date | float, give_up: Failure | None, details: Details
    ) -> NewItem:
        """A failure is stored like a text, so that a copy of the file does not hang a worker again."""
        # The suffix sways how text is read. Its dot keeps an attached copy of a note apart from the note.
        digest = f"{content_version(file.data)}.{file.name.rpartition('.')[2][-5:].lower()}"
        content = self._extracted.get(digest)
        if not (content or self._catalog.items.has_content(digest)):
            content = Content(failure=give_up) if give_up else self._document_content(format, file)
            self._extracted[digest] = content
        return _new_item("document", file.name, dated(when), len(file.data), digest, content, details)

    def _document_content(self, format: Format, file: AttachedFile) -> Content:
        try:
            return self._content(table.read(format, RawFile(file.name, file.data)) or Extracted(""))
        except InvalidInput as error:
            return Content(failure=Failure(FailureCode.DAMAGED, str(error)))

    def _content(self, found: Extracted) -> Content:
        failure = Failure(FailureCode.DAMAGED, found.problem) if found.problem else None
        text = found.text[: int(self._settings.text_mb * 2**20)]
        if len(text) < len(found.text):
            reason = "Its text is longer than `limits.text_mb`, so only the start is searchable."
            failure = Failure(FailureCode.TOO_LARGE, reason)
        headings = read_structure(text).headings if found.headings is None else found.headings
        return Content.of(text, headings, found.pages, found.scanned, failure)


def _identity(message: Extracted) -> tuple[str, str]:
    """Its Message-ID, and what all of its copies share. White space does not count, since transport changes it."""
    words = content_version(" ".join([*message.text.split(), *message.details.attachments]).encode())
    about = f"{message.details.sender}{message.date}{message.title}{words}"
    message_id = message.message_id or f"{content_version(about.encode())}@pkb.invalid"
    files = [content_version(file.data.translate(None, b" \t\r\n")) for file in message.attachments]
    return message_id, content_version(" ".join([words, *files]).encode()) if files else words


def _new_item(
    kind: str, title: str, when: Dated, size: int, digest: str, content: Content | None, details: Details
) -> NewItem:
    title = title[:_LONGEST_TITLE]
    names = list({fold_name(name[:_LONGEST_TITLE]) for name in details.names or [title]})
    labels = to_json([details.tags, list(details.properties)])
    return NewItem(kind, title, when, size, digest, content, to_json(details), labels, names)


def _open(data: bytes | str) -> BinaryIO:
    return io.BytesIO(data) if isinstance(data, bytes) else open(data, "rb", buffering=HEAD_BYTES)


def _read_ahead(requests: Sequence[Request]) -> None:
    """Files that are not in the system's cache then come from the disk together, not one after another."""
    if sys.platform == "linux":
        for path in [request.data for request in requests if isinstance(request.data, str) and not request.span]:
            with suppress(OSError), open(path, "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, HEAD_BYTES, os.POSIX_FADV_WILLNEED)
