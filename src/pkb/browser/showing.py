"""Prepares an item for the reading pane: its header, and the requested part of its text."""

from contextlib import suppress
from typing import NamedTuple

from pkb.browser.marks.marking import Marker, marked_html, marker
from pkb.browser.reader import documents, mail, notes, renames
from pkb.browser.reader.originals import present_id
from pkb.browser.reader.parts import TextInParts, part_with_line
from pkb.browser.results import ItemPart, ShownItem
from pkb.browser.snapshots import with_snapshot
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, NotFound, PkbError
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched
from pkb.notices import join_notices

_NOT_ALL_INDEXED = "The index is not complete yet, so it may still turn up."


class WantedText(NamedTuple):
    """The place in an item to show, and the query whose matches are marked."""

    page: int | None = None
    cursor: str | None = None
    line: int | None = None
    section: str | None = None
    query: str = ""


def shown_item_by_id(kb: KnowledgeBase, id: str, wanted: WantedText, sighting: str | None) -> ShownItem:
    """Shows exactly the item `id`, even after a move, and never another file of the same name."""
    present = present_id(kb, id) or _moved_id(kb, id, sighting)
    shown = present and _shown_if_present(kb, present, wanted)
    if not shown:
        return with_snapshot(kb, lambda snapshot: documents.describe_unopenable(snapshot, id)) or _gone(kb, id)
    shown.sighting = with_snapshot(kb, lambda snapshot: renames.sighting_of(snapshot, shown.id))
    return shown


def shown_item(kb: KnowledgeBase, name: str, wanted: WantedText) -> ShownItem:
    """Shows the item that `name` resolves to, as `fetch` would resolve it."""
    return _shown(kb, kb.whole(name), wanted)


def shown_part(kb: KnowledgeBase, id: str, page: int | None, part: int, query: str) -> ItemPart:
    if not present_id(kb, id):
        raise NotFound(f"{id!r} is no longer there.")
    text = _text_of(kb, kb.whole(id), page)
    if not 0 <= part < len(text.first_lines):
        raise NotFound(f"{id!r} has no part {part}. It may just have changed.")
    return ItemPart(html=marked_html(text.html(part), marker(kb, query)))


def _moved_id(kb: KnowledgeBase, id: str, sighting: str | None) -> str | None:
    moved = kb.histories.moved_to(id)
    if not moved and sighting:
        moved = with_snapshot(kb, lambda snapshot: renames.renamed_id(snapshot, id, sighting))
    return moved and present_id(kb, moved)


def _shown_if_present(kb: KnowledgeBase, id: str, wanted: WantedText) -> ShownItem | None:
    """Shows an item, or returns None if it has just gone. An unreadable item is shown with the reason."""
    try:
        item = kb.whole(id)
    except InvalidInput as error:
        return documents.describe_unreadable(kb, id, error, wanted.page)
    # If the item has just gone, `whole` takes its id for a name and may find another file. The ids also differ, and
    # rightly so, for a mail file, which has the id of its message.
    return _shown(kb, item, wanted) if item.id == id or present_id(kb, id) else None


def _gone(kb: KnowledgeBase, id: str) -> ShownItem:
    notice = _NOT_ALL_INDEXED if kb.progress else None
    shown = ShownItem(id=id, title=id, kind="document", date="", url="", is_gone=True, notice=notice)
    with suppress(PkbError):  # Mail and excluded files have no history.
        history = kb.histories.history(id, change=None, cursor=None, outside=True, check_files=False)
        shown.has_history = bool(history.changes)
    return shown


def _shown(kb: KnowledgeBase, item: Fetched, wanted: WantedText) -> ShownItem:
    metadata = item.metadata
    shown = ShownItem(
        id=item.id,
        title=item.title,
        kind=metadata["kind"],
        format=metadata["format"],
        date=metadata["date"],
        undated=metadata.get("undated"),
        url=item.url,
        version=item.version,
        line=wanted.line,
        notice=item.notice,
    )
    if shown.kind == "message":
        return mail.with_thread(kb, shown, wanted.cursor, marker(kb, wanted.query))
    if shown.kind == "note":
        notes.add_head(kb, shown, item)
    else:
        documents.add_head(kb, shown, metadata, wanted.page)
    if wanted.section and not wanted.line:
        _find_section(shown, item, wanted.section)
    text, matches = _text_of(kb, item, shown.page), marker(kb, wanted.query)
    if shown.line:
        shown.line = notes.shown_line(text, shown.line, matches)
    _add_part(shown, text, item.version, wanted, matches)
    _mark_matches(shown, matches)
    if shown.kind == "note":
        notes.explain_comments(shown, item, matches)
    return shown


def _find_section(shown: ShownItem, item: Fetched, section: str) -> None:
    shown.line = notes.line_of(item.text, section)
    if not shown.line:
        shown.notice = join_notices(f"It has no heading or block called “{section[:200]}”.", shown.notice)


def _add_part(shown: ShownItem, text: TextInParts, version: str, wanted: WantedText, matches: Marker) -> None:
    cursor_key = version, shown.page
    shown.parts = len(text.first_lines)
    if wanted.cursor:
        shown.part = min(position_of(wanted.cursor, *cursor_key), shown.parts - 1)
    else:
        shown.part = part_with_line(text, shown.line or 1, matches)
    shown.html = text.html(shown.part)
    if shown.part + 1 < shown.parts:
        shown.next_cursor = cursor_at(shown.part + 1, *cursor_key)


def _mark_matches(shown: ShownItem, matches: Marker) -> None:
    shown.html = marked_html(shown.html, matches)
    for property in shown.properties:
        property.html = marked_html(property.html, matches)


def _text_of(kb: KnowledgeBase, item: Fetched, page: int | None) -> TextInParts:
    if item.metadata["kind"] == "note":
        return notes.text_of(kb, item)
    if item.metadata["kind"] == "message":
        return mail.text_of(kb, item)
    return documents.text_of(kb, item, page)
