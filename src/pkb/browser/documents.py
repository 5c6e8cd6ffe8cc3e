"""A document's facts and text."""

import html

from pkb.browser.parts import OnePart, Text
from pkb.browser.rendering import render_markdown
from pkb.browser.results import ShownItem
from pkb.errors import InvalidInput
from pkb.formats.note.note import is_markdown
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched


def add_head(shown: ShownItem, item: Fetched, page: int | None) -> None:
    about = item.metadata
    shown.size_bytes, shown.pages, shown.message = about["size_bytes"], about.get("pages"), about.get("message")
    shown.page = (page or 1) if shown.pages else None


def text_of(kb: KnowledgeBase, item: Fetched, page: int | None) -> Text:
    text = kb.fetch(item.id, page=page).text if page else item.text
    if item.metadata["format"] == "text" and not is_markdown(item.title):
        return OnePart(f"<pre><code>{html.escape(text)}</code></pre>")
    return OnePart(render_markdown(text, kb.link_resolver(item.id)))


def unread(kb: KnowledgeBase, id: str, reason: InvalidInput) -> ShownItem:
    """A file that has no text."""
    return ShownItem(id=id, title=id.rpartition("/")[2], kind="document", date="", url="", notice=str(reason))
