"""A thread of mail."""

from pkb.browser.marking import Marker, marked_html
from pkb.browser.parts import OnePart, Text
from pkb.browser.rendering import render_markdown
from pkb.browser.results import ShownItem, ShownMessage
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Fetched


def text_of(kb: KnowledgeBase, item: Fetched) -> Text:
    return OnePart(render_markdown(item.text, lambda *link: None))


def with_thread(kb: KnowledgeBase, shown: ShownItem, cursor: str | None, matches: Marker) -> ShownItem:
    thread = kb.get_message(shown.id, cursor)
    shown.title, shown.next_cursor = thread.subject, thread.next_cursor
    shown.messages = [
        ShownMessage(
            **message.model_dump(exclude={"text"}),
            html=marked_html(render_markdown(message.text, lambda *link: None), matches),
        )
        for message in thread.messages
    ]
    return shown
