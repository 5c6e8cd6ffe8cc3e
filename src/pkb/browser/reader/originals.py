"""Provides an item's original file, for the user to save."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from pkb.browser.reader.data_urls import data_url, data_url_part
from pkb.browser.results import OriginalPart
from pkb.browser.snapshots import with_snapshot
from pkb.errors import Forbidden, InvalidInput, NotFound
from pkb.formats.unsupported import suffix_of
from pkb.index.catalog import StoredItem
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase
from pkb.principal import current_principal
from pkb.reading.downloads import LocatedCopies, locate_copies, read_first_reachable, safe_name
from pkb.reading.naming import exact_id

MEDIA_TYPE = "application/octet-stream"
"""The type of every download, so that no browser runs one as a page."""
_MOST_BYTES_THROUGH_A_CHAT = 25_000_000


class OriginalDownload(NamedTuple):
    name: str
    chunks: Iterator[bytes]


def present_id(kb: KnowledgeBase, id: str) -> str | None:
    """Returns the id of exactly this item if it exists, and never that of another file with the same name."""
    return with_snapshot(kb, lambda snapshot: exact_id(snapshot, id))


def locate_original(kb: KnowledgeBase, id: str) -> LocatedCopies:
    """Finds the copies of an item. Nothing is read until their chunks are iterated."""
    return kb.index.with_recovery(lambda: locate_copies(kb.index, id))


def locate(kb: KnowledgeBase, id: str) -> LocatedCopies:
    """Finds the copies of exactly this item, and never those of another file with the same name."""
    present = present_id(kb, id)
    if not present:
        raise NotFound(f"{id!r} is not there. It has been deleted or moved, or the settings exclude it.")
    return locate_original(kb, present)


def open_download(kb: KnowledgeBase, id: str) -> OriginalDownload:
    """Starts a download.

    It reads the first bytes at once, so that an unreachable source raises an error here instead of breaking the
    download.
    """
    original = _locate_if_allowed(kb, id)
    chunks = read_first_reachable(original.copies, lambda chunks: chain([next(chunks, b"")], chunks))
    return OriginalDownload(safe_name(original.document.name), chunks)


def original_part(kb: KnowledgeBase, id: str, cursor: str | None) -> OriginalPart:
    original = _locate_if_allowed(kb, id)
    if original.document.size_bytes > _MOST_BYTES_THROUGH_A_CHAT:
        raise InvalidInput(f"It is over {_MOST_BYTES_THROUGH_A_CHAT / 1e6:g} MB, which is too large for the chat.")

    def address() -> str:
        return data_url(MEDIA_TYPE, read_first_reachable(original.copies, b"".join))

    part = data_url_part(address, cursor, "original", id, original.url, original.version)
    return OriginalPart(**dict(part), name=safe_name(original.document.name))


def _locate_if_allowed(kb: KnowledgeBase, id: str) -> LocatedCopies:
    """Locates an original that the caller may have.

    A remote caller gets only files that pkb reads, since no other tool would show it an archive, a whole mailbox or a
    private key.
    """
    original = locate(kb, id)
    is_remote = current_principal.get().remote
    if is_remote and not with_snapshot(kb, lambda snapshot: _is_read(snapshot, original.document.id)):
        raise Forbidden("The original of a file that pkb does not read is only for the server's owner.")
    return with_snapshot(kb, lambda snapshot: _own_file(snapshot, original)) or original


def _own_file(snapshot: Snapshot, message: LocatedCopies) -> LocatedCopies | None:
    """Returns a copy of the message that is an `.eml` or `.msg` file of its own, if there is one.

    Any other message is saved as an `.eml` file named after its subject.
    """
    copies = [copy for copy in snapshot.items.copies(message.document.id) if _is_own_file(snapshot, copy)]
    nearest = min(copies, key=lambda copy: snapshot.sources[copy.source].remote, default=None)
    file = nearest and snapshot.files.get(nearest.source, nearest.path)
    if not file:
        return None
    source = snapshot.sources[file.source]
    document = message.document.model_copy(update={"name": file.path.rpartition("/")[2], "size_bytes": file.size})
    return LocatedCopies(document, [source.chunks(file.path)], str(file.modified), source.url(file.path))


def _is_own_file(snapshot: Snapshot, copy: StoredItem) -> bool:
    """Whether a copy is a saved mail file. The file names in a mail account are made up, and do not count."""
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
