"""Builds the `metadata` of `fetch`: what it says about an item besides its text."""

from collections.abc import Mapping, Sequence
from typing import Any

from pkb.formats.names import displayed_format
from pkb.index.catalog import Content, StoredItem, to_dated
from pkb.index.snapshot import Snapshot


def metadata_of(snapshot: Snapshot, item: StoredItem, content: Content) -> dict[str, Any]:
    format = displayed_format(item.kind, item.format)
    common = common_metadata(item.kind, format, item.date, item.modified, content.encoding)
    if item.details.is_undated:
        common["undated"] = True
    if item.kind == "note":
        return common | note_metadata(item.details.tags, item.details.aliases, item.details.properties)
    if item.kind == "message":
        return common | _message_metadata(snapshot.items.copies(item.id))
    return common | _document_metadata(item, content)


def common_metadata(kind: str, format: str | None, date: str, modified: float, encoding: str | None) -> dict[str, Any]:
    common = {"kind": kind, "format": format or "other", "date": date, "modified": to_dated(modified).date}
    return common | ({"encoding": encoding} if encoding else {})


def note_metadata(tags: Sequence[str], aliases: Sequence[str], properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"tags": list(tags), "aliases": list(aliases), "properties": properties}


def bcc_of(copies: Sequence[StoredItem]) -> list[str]:
    """Looks in every copy of a message, since the one that was sent has the Bcc and one that was received has not."""
    return list(dict.fromkeys(person for copy in copies for person in copy.details.bcc))


def _message_metadata(copies: Sequence[StoredItem]) -> dict[str, Any]:
    """Merges the tags and flags of all copies. A message is unread until one of its copies has been read."""
    id, details = copies[0].id, copies[0].details
    attachments = [{"id": f"{id}/{name}", "name": name} for name in details.attachments]
    metadata: dict[str, Any] = {
        "sender": details.sender,
        "to": details.to,
        "cc": details.cc,
        "attachments": attachments,
    }
    if bcc := bcc_of(copies):
        metadata["bcc"] = bcc
    if tags := list(dict.fromkeys(tag for copy in copies for tag in copy.details.tags)):
        metadata["tags"] = tags
    if any(copy.flags is not None for copy in copies):
        flags = {flag for copy in copies for flag in copy.flags or ()}
        metadata |= {"unread": "seen" not in flags, "flagged": "flagged" in flags}
    return metadata


def _document_metadata(item: StoredItem, content: Content) -> dict[str, Any]:
    metadata: dict[str, Any] = {"size_bytes": item.size}
    if content.pages:
        metadata["pages"] = content.pages
    if item.message_id:
        metadata["message"] = item.id.removesuffix(f"/{item.title}")
    return metadata
