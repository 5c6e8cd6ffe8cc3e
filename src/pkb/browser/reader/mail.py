"""Shows a mail thread in pages of a few messages. Quotes that only repeat earlier messages are folded."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import ceil

from pkb.browser.marks.marking import Marker, marked_html, marker
from pkb.browser.reader.mixed import MixedText
from pkb.browser.reader.parts import TextInParts, part_with_line
from pkb.browser.results import Messages, ShownItem, ShownMessage
from pkb.browser.snapshots import with_snapshot
from pkb.cursors import cursor_at, position_of
from pkb.errors import NotFound
from pkb.formats.literals import MarkedUpText
from pkb.formats.mail.quotes import repeated_lines
from pkb.formats.note.markdown import Span, within
from pkb.index.catalog import Content, StoredItem
from pkb.index.completeness import Completeness
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Attachment, Fetched
from pkb.reading.metadata import bcc_of

_PAGE_MESSAGES = 10
_PAGE_BYTES = 150_000
"""The limit for the HTML of a page's messages. Those that do not fit are asked for one by one."""
_MOST_RECIPIENTS = 50
_COMPARED_CHARS = 200_000
_FENCE = re.compile(r"^[> ]*```", re.MULTILINE)


class _ThreadPage:
    """One page of the thread of the message `id`: page `number`, from 0, or by default the page with that message."""

    def __init__(self, snapshot: Snapshot, id: str, number: int | None = None) -> None:
        message = snapshot.items.get(id)
        if not message or message.kind != "message" or message.thread is None:
            raise NotFound(f"There is no message {id!r}. It may just have been deleted.")
        self.thread = snapshot.items.thread(message.thread)
        self.caveat = _caveat(snapshot.completeness)
        self.pages = ceil(len(self.thread) / _PAGE_MESSAGES)
        own = [item.id for item in self.thread].index(id) // _PAGE_MESSAGES
        self.number = own if number is None else min(max(number, 0), self.pages - 1)
        start = self.number * _PAGE_MESSAGES
        self.items = self.thread[start : start + _PAGE_MESSAGES]
        self.bcc = {item.id: bcc_of(snapshot.items.copies(item.id)) for item in self.items}
        compared = [*self.thread[max(start - _PAGE_MESSAGES, 0) : start], *self.items]
        self.contents = {item.id: snapshot.items.content(item.digest) for item in compared}
        repeated = repeated_lines([_compared_start(content.text) for content in self.contents.values()])
        self._repeated = dict(zip(self.contents, repeated, strict=True))

    def text(self, id: str) -> TextInParts:
        content = self.contents[id]
        folds = list(_folds(content, self._repeated[id]))
        return MixedText(MarkedUpText(content.text, content.markup), "mail", folds=folds, key=id)


def text_of(kb: KnowledgeBase, item: Fetched) -> TextInParts:
    return with_snapshot(kb, lambda snapshot: _ThreadPage(snapshot, item.id)).text(item.id)


def with_thread(kb: KnowledgeBase, shown: ShownItem, cursor: str | None, matches: Marker) -> ShownItem:
    """Adds a page of its thread to a message. The `parts` of a message are the pages of its thread."""
    number = position_of(cursor, shown.id) if cursor else None
    page = with_snapshot(kb, lambda snapshot: _ThreadPage(snapshot, shown.id, number))
    shown.title, shown.count = page.thread[0].title, len(page.thread)
    shown.part, shown.parts = page.number, page.pages
    shown.messages = _messages(page, shown.id, shown.line, matches)
    shown.notice = page.caveat  # Each message has a notice of its own for its problems.
    if page.number + 1 < page.pages:
        shown.next_cursor = cursor_at(page.number + 1, shown.id)
    return shown


def thread_page(kb: KnowledgeBase, id: str, number: int, query: str) -> Messages:
    page = with_snapshot(kb, lambda snapshot: _ThreadPage(snapshot, id, number))
    return Messages(messages=_messages(page, id, None, marker(kb, query)))


def _messages(page: _ThreadPage, opened: str, line: int | None, matches: Marker) -> list[ShownMessage]:
    """Renders a page's messages. The `opened` one goes first, so that it is the last to run out of room."""
    messages = [_head(page, item) for item in page.items]
    room = _PAGE_BYTES
    for message in sorted(messages, key=lambda message: message.id != opened):
        text = page.text(message.id)
        message.parts = len(text.first_lines)
        message.part = part_with_line(text, line, matches) if line and message.id == opened else 0
        html = marked_html(text.html(message.part), matches) if room > 0 else ""
        room -= len(html.encode())
        message.lacks_html = room <= 0
        message.html = "" if message.lacks_html else html
    return messages


def _head(page: _ThreadPage, item: StoredItem) -> ShownMessage:
    details, content = item.details, page.contents[item.id]
    recipients = [details.to, details.cc, page.bcc[item.id]]
    to, cc, bcc = (list(people[:_MOST_RECIPIENTS]) for people in recipients)
    return ShownMessage(
        id=item.id,
        subject=None if item.title.endswith(page.thread[0].title) else item.title,
        sender=details.sender,
        to=to,
        cc=cc,
        bcc=bcc,
        more_recipients=sum(len(people[_MOST_RECIPIENTS:]) for people in recipients),
        date=item.date,
        undated=details.is_undated,
        attachments=[Attachment(id=f"{item.id}/{name}", name=name) for name in details.attachments],
        notice=content.failure.reason if content.failure else None,
    )


def _caveat(completeness: Completeness) -> str | None:
    waiting = "The index is not complete yet, so messages may be missing." if completeness.indexing else None
    return completeness.caveats(waiting)["notice"]


def _compared_start(text: str) -> str:
    return text if len(text) <= _COMPARED_CHARS else text[:_COMPARED_CHARS].rpartition("\n")[0]


def _folds(content: Content, repeated: Sequence[range]) -> Iterator[Span]:
    """Yields the spans of the repeated lines, to be folded.

    A span that begins or ends inside a code block is skipped, since it would split the block.
    """
    text, converted = _compared_start(content.text), list(content.markup.converted)
    starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
    fences = [fence.start() for fence in _FENCE.finditer(text) if within(converted, fence.start())]
    for lines in repeated:
        span = starts[lines.start], starts[lines.stop] - 1
        splits_code = any(bisect_left(fences, border) % 2 == 1 for border in span)
        if not splits_code:
            yield span
