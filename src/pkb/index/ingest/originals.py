"""Gets the original bytes of an item, whether it is a file of its own, a span of a container, or an attachment."""

from collections.abc import Iterator
from contextlib import suppress

from pkb.errors import NotFound, Unavailable
from pkb.formats import table
from pkb.formats.format import RawFile
from pkb.held_files import open_shared
from pkb.index.catalog import StoredItem, WorkerFailed
from pkb.index.catalog.records import Span
from pkb.index.ingest.context import Context
from pkb.index.ingest.downloads import detached_files
from pkb.index.ingest.spans import checksum_of, read_span
from pkb.sources.base import Source


def original_chunks(context: Context, item: StoredItem) -> Iterator[bytes]:
    """A message comes as an `.eml`, however it is stored."""
    source = context.sources[item.source]
    attachment = item.title if item.kind == "document" and item.message_id else None
    is_whole_file = not item.span and (item.format == "mail" or not item.message_id)
    if is_whole_file:
        yield from source.chunks(item.path)
        return
    container, span = context.catalog.files.span(item.source, item.path, item.span) or (None, None)
    data = None
    if not item.span:
        data = source.read(item.path)
    elif span:
        data = _read_span(source, item.path, span)
    if data is not None:
        detached = {name: source.read(path) for name, path in detached_files(source, item.path).items()}
        file = RawFile(item.path, data, source.settings.encoding, detached=detached)
        try:
            data = context.workers.call(table.item_bytes, file, container, attachment)
        except WorkerFailed as error:
            raise Unavailable(f"{item.id!r} cannot be taken from its file. {error.failure.reason}") from None
    if data is None:
        raise NotFound(f"{item.id!r} is no longer where it was in {item.path!r}. Try again after the next sync.")
    yield data


def _read_span(source: Source, path: str, span: Span) -> bytes | None:
    """Returns None if something else lies there now. A remote file is downloaded only up to the end of the span."""
    if local := source.local_path(path):
        with suppress(OSError), open_shared(local) as file:  # On a failure, the source names the cause below.
            return read_span(file, span)
    wanted = bytearray()
    start = span.start  # Relative to the current chunk, so it turns negative once the span has begun.
    for chunk in source.chunks(path):
        wanted += chunk[max(start, 0) : max(start + span.length, 0)]
        start -= len(chunk)
        if len(wanted) == span.length:
            break
    data = bytes(wanted)
    return data if checksum_of(data) == span.checksum else None
