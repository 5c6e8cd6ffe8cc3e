"""Items and pictures, made ready for the reading pane."""

import html
from base64 import b64encode
from pathlib import PurePosixPath
from typing import Any

from pkb.browser.rendering import Resolve, render_markdown, render_plain
from pkb.browser.results import Picture, Property, ShownItem, ShownMessage
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput
from pkb.formats.note.note import Note, is_markdown, texts_of
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched
from pkb.sources.versions import content_version

_MOST_PICTURE_BYTES = 5_000_000
_PICTURE_PART_CHARS = 400_000
"""A result holds it twice, and some clients refuse one of over 1 MB."""
# An SVG that is shown as an image runs no script and loads nothing.
_PICTURE_TYPES = {kind: kind for kind in ("avif", "bmp", "gif", "jpeg", "png", "webp")} | {
    "jpg": "jpeg",
    "svg": "svg+xml",
}
_IN_THE_HEADING = ("title", "tags", "tag", "date")


def shown_item(kb: KnowledgeBase, id: str, page: int | None, cursor: str | None) -> ShownItem:
    # A thread's cursor means nothing to `fetch`, so the kind has to be known first.
    item = kb.fetch(id, page=page or 1)
    about = item.metadata
    shown = ShownItem(id=item.id, title=item.title, kind=about["kind"], date=about["date"], url=item.url)
    shown.notice = item.notice
    if shown.kind == "message":
        return _with_thread(kb, shown, cursor)
    if cursor:
        item = kb.fetch(id, page=page or 1, cursor=cursor)
    shown.next_cursor = item.next_cursor
    resolve = kb.link_resolver(item.id)
    if shown.kind == "note":
        return _with_note(shown, item, resolve, is_start=not cursor)
    is_plain = about["format"] == "text" and not is_markdown(item.title)
    shown.html = (
        f"<pre><code>{html.escape(item.text)}</code></pre>" if is_plain else render_markdown(item.text, resolve)
    )
    shown.size_bytes, shown.pages, shown.message = about["size_bytes"], about.get("pages"), about.get("message")
    shown.page = (page or 1) if shown.pages else None
    return shown


def picture(kb: KnowledgeBase, id: str, cursor: str | None) -> Picture:
    if not (kind := _PICTURE_TYPES.get(PurePosixPath(id).suffix[1:].lower())):
        raise InvalidInput(f"{id!r} is not a picture. Read it with `fetch`.")
    data = kb.file_bytes(id, _MOST_PICTURE_BYTES)
    address, version = f"data:image/{kind};base64,{b64encode(data).decode()}", content_version(data)
    start = position_of(cursor, version)
    end = start + _PICTURE_PART_CHARS
    return Picture(data_url=address[start:end], next_cursor=cursor_at(end, version) if end < len(address) else None)


def _with_thread(kb: KnowledgeBase, shown: ShownItem, cursor: str | None) -> ShownItem:
    thread = kb.get_message(shown.id, cursor)
    shown.title, shown.next_cursor = thread.subject, thread.next_cursor
    shown.messages = [
        ShownMessage(**message.model_dump(exclude={"text"}), html=render_markdown(message.text, lambda *link: None))
        for message in thread.messages
    ]
    return shown


def _with_note(shown: ShownItem, item: Fetched, resolve: Resolve, *, is_start: bool) -> ShownItem:
    shown.tags = item.metadata["tags"]
    if not is_markdown(item.id):
        shown.html = render_plain(item.text)
        return shown
    shown.html = render_markdown(_body(Note(item.id, item.text), item.title) if is_start else item.text, resolve)
    shown.keeps_breaks = item.url.startswith("obsidian:")
    shown.properties = [
        Property(name=name, html=_property_html(value, resolve))
        for name, value in item.metadata["properties"].items()
        if name.lower() not in _IN_THE_HEADING
    ]
    return shown


def _body(note: Note, title: str) -> str:
    """Without what the pane shows above it. Properties that cannot be read stay, as code."""
    start = note.frontmatter.body_start
    unread = f"~~~~\n{note.frontmatter.source}\n~~~~\n" if note.frontmatter.problem else ""
    for top in note.structure.headings[:1]:
        if top.text == title and not note.text[start : top.start].strip():
            start = top.end
    return unread + note.text[start:]


def _property_html(value: Any, resolve: Resolve) -> str:
    if isinstance(value, dict):
        value = [f"{key}: {', '.join(texts_of(inner))}" for key, inner in value.items()]
    text = ", ".join(texts_of(value))
    has_link = any(sign in text for sign in ("[[", "](", "://"))
    return render_markdown(text, resolve) if has_link else html.escape(text)
