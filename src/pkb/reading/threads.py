"""Reads a mail thread, in order and without the quotes that only repeat it."""

import sys

from pkb.changes.draft import Draft
from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput
from pkb.formats.mail.quotes import fold_quotes
from pkb.index.catalog import StoredItem
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import Attachment, Message, Thread
from pkb.reading.fetching import stored_item
from pkb.reading.metadata import bcc_of
from pkb.reading.naming import ResolvedItem, resolve

_HEADER_CHARS = 200
"""About what a message takes on a page besides its text."""


def get_message(index: Index, name: str, cursor: str | None) -> Thread:
    target = _fresh_target(index, None, name)
    with index.snapshot(fresh=False) as snapshot:
        thread = stored_item(snapshot, target).thread
        if thread is None:
            raise InvalidInput(f"{target.id!r} is not mail. Read it with `fetch`.")
        return _page(snapshot, thread, name, cursor, snapshot.config.limits.page_chars)


def whole_thread(index: Index, draft: Draft | None, name: str) -> Thread | None:
    """Returns the uncut thread of a message or an attachment, or None for what is not mail."""
    target = _fresh_target(index, draft, name)
    with index.snapshot(fresh=False) as snapshot:
        try:
            thread = stored_item(snapshot, target).thread
        except InvalidInput:
            return None  # A note that a script has staged is not in the index.
        return None if thread is None else _page(snapshot, thread, name, cursor=None, most=sys.maxsize)


def _fresh_target(index: Index, draft: Draft | None, name: str) -> ResolvedItem:
    """Finds the item. A file of its own is indexed at once, so that it counts as it is now."""
    with index.snapshot() as snapshot:
        target = resolve(snapshot, draft, name)
    if not target.is_contained:
        index.read_now(target.source, target.path)
    return target


def _page(snapshot: Snapshot, thread: int, name: str, cursor: str | None, most: int) -> Thread:
    """Returns the messages from `cursor` on that fit in `most` characters."""
    items = snapshot.items.thread(thread)
    start = position_of(cursor, name)
    latest = start + most // _HEADER_CHARS + 1  # No more can fit on the page.
    texts = fold_quotes([snapshot.items.content(item.digest).text for item in items[:latest]])
    messages: list[Message] = []
    room = most
    for item, text in zip(items[start:latest], texts[start:], strict=True):
        if messages and len(text) > room:
            break
        if len(text) > most:
            text = f"{text[:most]}\n\n[Cut here. `fetch` this message's id for all of it.]"
        room -= len(text) + _HEADER_CHARS
        messages.append(_message(snapshot, item, text))
    end = start + len(messages)
    failures = {item.id: snapshot.items.content(item.digest).failure for item in items[start:end]}
    left_out = [f"In {id}: {failure.reason}" for id, failure in failures.items() if failure]
    return Thread(
        subject=items[0].title,
        messages=messages,
        count=len(items),
        next_cursor=cursor_at(end, name) if end < len(items) else None,
        **snapshot.completeness.caveats(*left_out),
    )


def _message(snapshot: Snapshot, item: StoredItem, text: str) -> Message:
    details = item.details
    attachments = [Attachment(id=f"{item.id}/{file}", name=file) for file in details.attachments]
    return Message(
        id=item.id,
        sender=details.sender,
        to=list(details.to),
        cc=list(details.cc) or None,
        bcc=bcc_of(snapshot.items.copies(item.id)) or None,
        date=item.date,
        undated=details.is_undated or None,
        text=text,
        attachments=attachments,
    )
