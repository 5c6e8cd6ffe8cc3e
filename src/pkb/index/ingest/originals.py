"""The bytes of an item, wherever it lies: a file of its own, a span of a container, or an attachment."""

from collections.abc import Iterator
from contextlib import suppress

from pkb.errors import NotFound, Unavailable
from pkb.formats.format import RawFile
from pkb.formats.mail.message import attachment_in
from pkb.formats.table import container_called
from pkb.index.catalog import Catalog, Failed, StoredItem
from pkb.index.catalog.records import Span
from pkb.index.ingest.context import Context
from pkb.index.ingest.spans import checksum_of, read_span
from pkb.sources.base import Source


def original_chunks(context: Context, item: StoredItem) -> Iterator[bytes]:
    source = context.sources[item.source]
    is_attached = item.kind == "document" and item.message_id
    if not (item.span or is_attached):
        yield from source.chunks(item.path)
        return
    data = _from_container(context.catalog, source, item) if item.span else source.read(item.path)
    if data is not None and is_attached:
        try:
            data = context.workers.call(attachment_in, data, item.title)
        except Failed as error:
            raise Unavailable(f"{item.id!r} cannot be taken from its message. {error.failure.reason}") from None
    if data is None:
        raise NotFound(f"{item.id!r} is no longer where it was in {item.path!r}. Try again after the next sync.")
    yield data


def _from_container(catalog: Catalog, source: Source, item: StoredItem) -> bytes | None:
    if not (found := catalog.files.span(item.source, item.path, item.span)):
        return None
    format, span = found
    data = _read_span(source, item.path, span)
    return data and container_called(format).unwrap(RawFile(item.path, data))


def _read_span(source: Source, path: str, span: Span) -> bytes | None:
    if local := source.local_path(path):
        with suppress(OSError), open(local, "rb") as file:  # On a failure, the source names the cause.
            return read_span(file, span)
    wanted, start = bytearray(), span.start
    for chunk in source.chunks(path):
        wanted += chunk[max(start, 0) : max(start + span.length, 0)]
        start -= len(chunk)
        if len(wanted) == span.length:
            break
    data = bytes(wanted)
    return data if checksum_of(data) == span.checksum else None
