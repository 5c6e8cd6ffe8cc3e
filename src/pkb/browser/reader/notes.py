"""A note's head and text, and Markdown that stands in other files of a vault."""

from pkb.browser.markdown.places import find_place
from pkb.browser.markdown.text import MarkdownText
from pkb.browser.reader.embeds import keeps_breaks, origin_of
from pkb.browser.reader.parts import Text
from pkb.browser.reader.plain import PlainText
from pkb.browser.reader.properties import shown_properties
from pkb.browser.results import ShownItem
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.text import line_number
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched


def add_head(kb: KnowledgeBase, shown: ShownItem, item: Fetched) -> None:
    shown.tags = item.metadata["tags"]
    shown.keeps_breaks = keeps_breaks(item)
    shown.properties = shown_properties(Note(item.id, item.text).frontmatter, shown, kb.link_resolver(item.id))


def text_of(kb: KnowledgeBase, item: Fetched) -> Text:
    if not is_markdown(item.id):
        return PlainText(item.text)
    return MarkdownText(item.text, origin_of(kb, item.id), keeps_breaks=keeps_breaks(item), title=item.title)


def markdown_html(kb: KnowledgeBase, id: str, text: str) -> str:
    """Of a short text inside the item `id`, such as a card of a canvas."""
    return MarkdownText(text, origin_of(kb, id), first_line=None).whole_html()


def line_of(text: str, section: str) -> int | None:
    place = find_place(Note("any.md", text), section)
    return line_number(text, place[0]) if place else None
