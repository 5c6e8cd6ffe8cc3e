"""A mail thread, in order, without the quotes that only repeat it."""

from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput
from pkb.formats.mail.quotes import fold_quotes
from pkb.index.catalog import StoredItem
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import Attachment, Message, Thread
from pkb.reading.fetching import stored_item
from pkb.reading.naming import resolve

_HEADER_CHARS = 200


def get_message(index: Index, name: str, cursor: str | None) -> Thread:
    with index.snapshot() as snapshot:
        target = resolve(snapshot, None, name)
    if not target.is_contained:
        index.read_now(target.source, target.path)
    with index.snapshot(fresh=False) as snapshot:
        thread = stored_item(snapshot, target).thread
        if thread is None:
            raise InvalidInput(f"{target.id!r} is not mail. Read it with `fetch`.")
        return _page(snapshot, snapshot.items.thread(thread), name, cursor)


def _page(snapshot: Snapshot, items: list[StoredItem], name: str, cursor: str | None) -> Thread:
    most = snapshot.config.limits.page_chars
    start = position_of(cursor, name)
    latest = start + most // _HEADER_CHARS + 1  # No more can fit on the page.
    contents = [snapshot.items.content(item.digest) for item in items[:latest]]
    texts = fold_quotes([content.text for content in contents])
    messages: list[Message] = []
    room = most
    for item, text in zip(items[start:latest], texts[start:], strict=True):
        if messages and len(text) > room:
            break
        if len(text) > most:
            text = f"{text[:most]}\n\n[Cut here. `fetch` this message's id for all of it.]"
        room -= len(text) + _HEADER_CHARS
        details = item.details
        attachments = [Attachment(id=f"{item.id}/{file}", name=file) for file in details.attachments]
        messages.append(
            Message(
                id=item.id,
                sender=details.sender,
                to=list(details.to),
                date=item.date,
                text=text,
                attachments=attachments,
            )
        )
    end = start + len(messages)
    shown = zip(items[start:end], contents[start:end], strict=True)
    left_out = [f"In {item.id}: {content.failure.reason}" for item, content in shown if content.failure]
    return Thread(
        subject=items[0].title,
        messages=messages,
        next_cursor=cursor_at(end, name) if end < len(items) else None,
        **snapshot.completeness.caveats(*left_out),
    )
