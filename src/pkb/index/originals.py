"""The bytes of an item, wherever it lies: a file of its own, a message of an mbox, or an attachment."""

from collections.abc import Iterator

from pkb.errors import NotFound
from pkb.formats.mail import read_mail
from pkb.formats.mbox import unwrap
from pkb.index.catalog import Catalog, Stored
from pkb.sources.base import Source


def original_chunks(catalog: Catalog, source: Source, item: Stored) -> Iterator[bytes]:
    if not item.message_id:
        yield from source.chunks(item.path)
        return
    data = unwrap(_span(catalog, source, item)) if item.span else source.read(item.path)
    mail = read_mail(data)
    files = {file.name: file.data for file in mail.attachments} if item.kind == "document" else {item.title: data}
    if item.title not in files or mail.message_id not in (None, item.message_id):
        raise NotFound(f"{item.id!r} is no longer where it was in {item.path!r}. Try again after the next sync.")
    yield files[item.title]


def _span(catalog: Catalog, source: Source, item: Stored) -> bytes:
    sql = "SELECT start, length FROM spans WHERE source = ? AND path = ? AND span = ?"
    start, length = next(iter(catalog.run(sql, [item.source, item.path, item.span])), (0, 0))
    if local := source.local_path(item.path):
        try:
            with open(local, "rb") as file:
                file.seek(start)
                return file.read(length)
        except OSError:
            pass  # The source names the cause.
    wanted = bytearray()
    for chunk in source.chunks(item.path):
        wanted += chunk[max(start, 0) : max(start + length, 0)]
        start -= len(chunk)
        if len(wanted) == length:
            break
    return bytes(wanted)
