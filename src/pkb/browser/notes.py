"""A note's properties and text."""

import html
from typing import Any

from pkb.browser.parts import OnePart, Text
from pkb.browser.rendering import Resolve, render_markdown, render_plain
from pkb.browser.results import Property, ShownItem
from pkb.errors import PkbError
from pkb.formats.note.markdown import read_structure
from pkb.formats.note.note import Note, is_markdown, texts_of
from pkb.formats.note.sections import find_part
from pkb.formats.text import line_number
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched

_IN_THE_HEADING = ("title", "tags", "tag", "date")


def add_head(kb: KnowledgeBase, shown: ShownItem, item: Fetched) -> None:
    resolve = kb.link_resolver(item.id)
    shown.tags = item.metadata["tags"]
    shown.keeps_breaks = item.url.startswith("obsidian:")
    shown.properties = [
        Property(name=name, html=_property_html(value, resolve))
        for name, value in item.metadata["properties"].items()
        if name.lower() not in _IN_THE_HEADING
    ]


def text_of(kb: KnowledgeBase, item: Fetched) -> Text:
    if not is_markdown(item.id):
        return OnePart(render_plain(item.text))
    return OnePart(render_markdown(_body(Note(item.id, item.text), item.title), kb.link_resolver(item.id)))


def line_of(text: str, section: str) -> int | None:
    try:
        start, _ = find_part(text, read_structure(text).headings, section)
    except PkbError:
        return None
    return line_number(text, start)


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
