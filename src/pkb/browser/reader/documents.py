"""Builds the header and text of a document, and what is shown for a file that has no text."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pkb.browser.markdown.text import MarkdownText
from pkb.browser.reader.embeds import origin_of
from pkb.browser.reader.mixed import MixedText
from pkb.browser.reader.originals import locate_original
from pkb.browser.reader.parts import TextInParts
from pkb.browser.reader.plain import Style
from pkb.browser.results import ShownItem
from pkb.browser.snapshots import with_snapshot
from pkb.changes.names import is_valid_name
from pkb.errors import InvalidInput, PkbError
from pkb.formats.literals import MarkedUpText
from pkb.formats.note.note import is_markdown
from pkb.formats.unsupported import suffix_of
from pkb.index.catalog import Content, FileState
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched
from pkb.notices import join_notices
from pkb.reading.metadata import metadata_of
from pkb.sources.skipping import why_mail_skipped, why_skipped

_PROSE_SUFFIXES = (".txt", ".text", ".eml", ".doc", ".rtf", "")
_PICTURES_NOT_SHOWN = "The pictures are not shown here. Save the original to see them."


def add_head(kb: KnowledgeBase, shown: ShownItem, metadata: Mapping[str, Any], page: int | None) -> None:
    """Adds a document's size, pages and parent message to `shown`."""
    shown.size_bytes = metadata.get("size_bytes")
    shown.pages = metadata.get("pages")
    shown.message = metadata.get("message")
    shown.page = _nearest_page(page, shown.pages) if shown.pages else None
    if shown.format == "office":
        content = with_snapshot(kb, lambda snapshot: _content(snapshot, shown.id))
        if content.has_unread_pictures:
            shown.notice = join_notices(shown.notice, _PICTURES_NOT_SHOWN)


def text_of(kb: KnowledgeBase, item: Fetched, page: int | None) -> TextInParts:
    format = item.metadata["format"]
    if format == "canvas" or (format == "text" and is_markdown(item.title)):
        return MarkdownText(item.text, origin_of(kb, item.id))
    content = with_snapshot(kb, lambda snapshot: _content(snapshot, item.id))
    if content.pages:
        pages = content.text.split("\f")
        return MixedText(MarkedUpText(pages[_nearest_page(page, len(pages)) - 1]), "prose")
    return MixedText(MarkedUpText(content.text, content.markup), _style_of(item), formulas=format in ("office", "chat"))


def describe_unreadable(kb: KnowledgeBase, id: str, reason: InvalidInput, page: int | None) -> ShownItem:
    """Describes a file whose text cannot be read.

    Its original, a scan's pages and a mailbox's items can still be opened.
    """
    name = id.rpartition("/")[2]
    notice = str(reason).replace(repr(id), repr(name))  # An attachment's id means nothing to a person.
    shown = ShownItem(id=id, title=name, kind="document", date="", url="", notice=notice)
    metadata = with_snapshot(kb, lambda snapshot: _metadata(snapshot, id))
    with suppress(PkbError):
        original = locate_original(kb, id)
        shown.date, shown.url = original.document.date, original.url
        metadata["size_bytes"] = original.document.size_bytes
    shown.format, shown.undated = metadata.get("format"), metadata.get("undated")
    shown.first_item = with_snapshot(kb, lambda snapshot: _first_item(snapshot, id))
    add_head(kb, shown, metadata, page)
    return shown


def describe_unopenable(snapshot: Snapshot, id: str) -> ShownItem | None:
    """Describes an entry that is listed in the tree or among the problems but cannot be opened.

    An example is a mail folder that failed to sync. Returns None for any other id.
    """
    source, path = snapshot.sources.locate(id)
    file = snapshot.files.get(source.name, path) if is_valid_name(id) else None
    if not file or file.state not in (FileState.FAILED, FileState.IGNORED):
        return None
    reason = file.failure.reason if file.failure else (why_skipped(source, path) or why_mail_skipped(path)).reason
    return ShownItem(id=id, title=path.rpartition("/")[2], kind="document", date="", url="", notice=reason)


def _content(snapshot: Snapshot, id: str) -> Content:
    item = snapshot.items.get(id)
    return snapshot.items.content(item.digest) if item else Content()


def _metadata(snapshot: Snapshot, id: str) -> dict[str, Any]:
    item = snapshot.items.get(id)
    return metadata_of(snapshot, item, snapshot.items.content(item.digest)) if item else {}


def _first_item(snapshot: Snapshot, id: str) -> str | None:
    source, path = snapshot.sources.locate(id)
    items = snapshot.items.in_folder(source.name, path, 1, 0)
    return items[0].id if items else None


def _nearest_page(page: int | None, pages: int) -> int:
    """Clamps a page number, since the file may have become shorter after the page was opened."""
    return min(max(page or 1, 1), pages)


def _style_of(item: Fetched) -> Style:
    suffix = suffix_of(item.title)
    if suffix == ".eml":
        return "mail"
    return "code" if item.metadata["format"] == "text" and suffix not in _PROSE_SUFFIXES else "prose"
