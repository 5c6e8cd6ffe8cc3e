"""What is summarized: the text of one item, or the messages of a thread."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.formats.note.hidden import remove_spans
from pkb.formats.note.note import Note
from pkb.model import Fetched, Message, Thread
from pkb.notices import join_notices
from pkb.sources.base import content_version
from pkb.summaries.parts import PART_BYTES, cut_markdown

NO_THREAD = "This is not mail, so it has no thread and is summarized alone."

_HEADING_MARK = re.compile(r"^(?= {0,3}#)", re.M)
_REPLY = re.compile(r"(re|aw|sv|antw) ?:", re.I)
_LONGEST_SENDER = 100


class SummaryInput(NamedTuple):
    id: str
    """For a thread, the id of its first message."""
    title: str
    text: str
    kind: str
    format: str
    notice: str | None = None
    messages: Sequence[Message] = ()
    """The messages, if it is a thread. `text` holds them too."""

    @property
    def version(self) -> str:
        return content_version(self.text.encode(errors="replace"))


def item_subject(item: Fetched, notice: str | None = None) -> SummaryInput:
    """A note's comments and machine data are left out. In other items, `%%` is text."""
    text = item.text
    if item.metadata["kind"] == "note":
        note = Note(item.id, item.text)
        text = remove_spans(note.text, [*note.comments, *note.machine_data])
    notice = join_notices(notice, item.notice)
    return SummaryInput(item.id, item.title, text, item.metadata["kind"], item.metadata["format"], notice)


def thread_subject(thread: Thread) -> SummaryInput:
    text = "\n\n".join(section for message in thread.messages for section in _sections(message))
    notice = join_notices(*_thread_notices(thread))
    return SummaryInput(thread.messages[0].id, thread.subject, text, "message", "mail", notice, thread.messages)


def byline(message: Message) -> str:
    sender = " ".join(message.sender.split())[:_LONGEST_SENDER] or "Unknown sender"
    day, _, time = message.date.partition("T")
    return f"{sender}, {day} {time[:5]}".strip()


def _sections(message: Message) -> Iterator[str]:
    """A message under its byline. A long one repeats that, so that no part of the thread begins without one."""
    text = _HEADING_MARK.sub(r"\\", message.text.strip()) or "(No text.)"
    if message.attachments:
        text += f"\n\n(Attached: {', '.join(attachment.name for attachment in message.attachments)})"
    for piece in cut_markdown(text, PART_BYTES // 3):
        yield f"## {byline(message)}\n\n{piece}"


def _thread_notices(thread: Thread) -> Iterator[str]:
    messages = thread.messages
    if len(messages) == 1:
        yield "Only this one message of the thread was found."
    else:
        yield f"The thread has {len(messages):,} messages, from {messages[0].date[:10]} to {messages[-1].date[:10]}."
    if _REPLY.match(thread.subject):
        yield "It begins with a reply, so earlier messages may be missing."
    if any(message.attachments for message in messages):
        yield "What its attachments say is left out: summarize one by its own id, without `thread`."
    if thread.indexing:
        yield "The index is not complete yet, so messages may be missing."
    if thread.notice:
        yield thread.notice
