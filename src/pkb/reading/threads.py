"""A mail thread, in order, without the quotes that only repeat it."""

from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput
from pkb.formats.mail.quotes import fold_quotes
from pkb.index.index import Index
from pkb.model import Attachment, Message, Thread
from pkb.reading.fetching import stored_item
from pkb.reading.naming import resolve

_IN_THREAD = (
    "message_id IN (SELECT message_id FROM threads WHERE thread = ?) AND +kind = 'message'"
    " GROUP BY id ORDER BY moment, id"
)
_HEADER_CHARS = 200


def thread(index: Index, name: str, cursor: str | None) -> Thread:
    state, catalog, most = index.state(), index.catalog, index.config.limits.page_chars
    target = resolve(index, None, name)
    message_id = stored_item(index, target).message_id
    if not message_id:
        raise InvalidInput(f"{target.id!r} is not mail. Read it with `fetch`.")
    items = catalog.items(_IN_THREAD, catalog.thread_of(message_id))
    start = position_of(cursor, name)
    latest = start + most // _HEADER_CHARS + 1  # No more can fit on the page.
    texts = fold_quotes([catalog.content(item.digest).text for item in items[:latest]])
    messages: list[Message] = []
    room = most
    for item, text in zip(items[start:latest], texts[start:], strict=True):
        if messages and len(text) > room:
            break
        if len(text) > most:
            text = f"{text[:most]}\n\n[Cut here. `fetch` this message's id for all of it.]"
        room -= len(text) + _HEADER_CHARS
        details = item.details
        attachments = [Attachment(id=f"{item.id}/{file}", name=file) for file in details["attachments"]]
        messages.append(
            Message(
                id=item.id,
                sender=details["sender"],
                to=details["to"],
                date=item.date,
                text=text,
                attachments=attachments,
            )
        )
    end = start + len(messages)
    return Thread(
        subject=items[0].title,
        messages=messages,
        next_cursor=cursor_at(end, name) if end < len(items) else None,
        **state,
    )
