"""The bytes of an item, wherever it lies: a file of its own, a message of an mbox, or an attachment."""

from collections.abc import Iterator
from contextlib import suppress

from pkb.errors import NotFound
from pkb.formats.mail.mbox import unwrap
from pkb.formats.mail.message import read_mail
from pkb.index.catalog.catalog import Catalog, Stored
from pkb.index.ingest.spans import Span, checksum_of
from pkb.sources.base import Source


def original_chunks(catalog: Catalog, source: Source, item: Stored) -> Iterator[bytes]:
    if not item.message_id or (item.kind == "message" and not item.span):
        yield from source.chunks(item.path)
        return
    data = _from_mailbox(catalog, source, item) if item.span else source.read(item.path)
    if data is not None and item.kind == "document":
        data = next((file.data for file in read_mail(data).attachments if file.name == item.title), None)
    if data is None:
        raise NotFound(f"{item.id!r} is no longer where it was in {item.path!r}. Try again after the next sync.")
    yield data


def _from_mailbox(catalog: Catalog, source: Source, item: Stored) -> bytes | None:
    sql = "SELECT span, start, length FROM spans WHERE source = ? AND path = ? AND span = ?"
    rows = catalog.run(sql, [item.source, item.path, item.span])
    message = _read_span(source, item.path, Span(*rows[0])) if rows else None
    return message and unwrap(message)


def _read_span(source: Source, path: str, span: Span) -> bytes | None:
    if local := source.local_path(path):
        with suppress(OSError), open(local, "rb") as file:  # On a failure, the source names the cause.
            return span.read(file)
    wanted, start = bytearray(), span.start
    for chunk in source.chunks(path):
        wanted += chunk[max(start, 0) : max(start + span.length, 0)]
        start -= len(chunk)
        if len(wanted) == span.length:
            break
    return message if checksum_of(message := bytes(wanted)) == span.checksum else None
