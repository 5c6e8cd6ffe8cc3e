"""An item as the file that it came in, for the user to save."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from pkb.browser.reader.data_urls import data_url, part_of
from pkb.browser.results import OriginalPart
from pkb.browser.snapshots import with_snapshot
from pkb.errors import Forbidden, InvalidInput, NotFound
from pkb.formats.unread import suffix_of
from pkb.index.catalog import StoredItem
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase
from pkb.principal import current_principal
from pkb.reading.downloads import Located, locate_copies, read_first, safe_name
from pkb.reading.naming import exact_id

MEDIA_TYPE = "application/octet-stream"
"""Whatever it is, so that no browser takes it for a page."""
_MOST_BYTES_THROUGH_A_CHAT = 25_000_000


class Download(NamedTuple):
    name: str
    chunks: Iterator[bytes]


def present_id(kb: KnowledgeBase, id: str) -> str | None:
    return with_snapshot(kb, lambda snapshot: exact_id(snapshot, id))


def locate_original(kb: KnowledgeBase, id: str) -> Located:
    """Nothing is read until its bytes are taken."""
    return kb.index.with_recovery(lambda: locate_copies(kb.index, id))


def locate(kb: KnowledgeBase, id: str) -> Located:
    """Never another file of the same name."""
    present = present_id(kb, id)
    if not present:
        raise NotFound(f"{id!r} is not there. It has been deleted or moved, or the settings exclude it.")
    return locate_original(kb, present)


def open_download(kb: KnowledgeBase, id: str) -> Download:
    """Its first bytes have been read, so a source that is out of reach is an error here and no broken download."""
    original = _allowed(kb, id)
    chunks = read_first(original.copies, lambda chunks: chain([next(chunks, b"")], chunks))
    return Download(safe_name(original.document.name), chunks)


def original_part(kb: KnowledgeBase, id: str, cursor: str | None) -> OriginalPart:
    original = _allowed(kb, id)
    if original.document.size_bytes > _MOST_BYTES_THROUGH_A_CHAT:
        raise InvalidInput(f"It is over {_MOST_BYTES_THROUGH_A_CHAT / 1e6:g} MB, which is too large for the chat.")

    def address() -> str:
        return data_url(MEDIA_TYPE, read_first(original.copies, b"".join))

    part = part_of(address, cursor, "original", id, original.url, original.version)
    return OriginalPart(**dict(part), name=safe_name(original.document.name))


def _allowed(kb: KnowledgeBase, id: str) -> Located:
    """No other tool shows a remote caller what is in an archive, a whole mailbox or a private key."""
    original = locate(kb, id)
    if current_principal.get().remote and not with_snapshot(
        kb, lambda snapshot: _is_read(snapshot, original.document.id)
    ):
        raise Forbidden("The original of a file that pkb does not read is only for the server's owner.")
    return with_snapshot(kb, lambda snapshot: _own_file(snapshot, original)) or original


def _own_file(snapshot: Snapshot, message: Located) -> Located | None:
    """If a copy of the message is a file that mail programs open. Any other is saved as an `.eml` of its subject."""
    copies = [copy for copy in snapshot.items.copies(message.document.id) if _is_own_file(snapshot, copy)]
    nearest = min(copies, key=lambda copy: snapshot.sources[copy.source].remote, default=None)
    file = nearest and snapshot.files.get(nearest.source, nearest.path)
    if not file:
        return None
    source = snapshot.sources[file.source]
    document = message.document.model_copy(update={"name": file.path.rpartition("/")[2], "size_bytes": file.size})
    return Located(document, [source.chunks(file.path)], str(file.modified), source.url(file.path))


def _is_own_file(snapshot: Snapshot, copy: StoredItem) -> bool:
    """An account only makes up names for its messages."""
    if copy.kind != "message" or copy.span or snapshot.sources[copy.source].settings.is_mail_account:
        return False
    is_saved_mail = copy.format == "msg" or (copy.format == "mail" and suffix_of(copy.path) == ".eml")
    return is_saved_mail and not snapshot.files.outage(copy.source)


def _is_read(snapshot: Snapshot, id: str) -> bool:
    item = snapshot.items.get(id)
    if not item or not item.format:
        return False
    content = snapshot.items.content(item.digest)
    return bool(content.chars or item.kind == "message" or item.format in ("image", "pdf"))
