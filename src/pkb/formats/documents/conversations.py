"""Writes an exported conversation with an assistant as a document with a section for each turn."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from pkb.formats.documents.json_array import EXPORT_AGAIN, Element
from pkb.formats.documents.json_objects import JsonObject
from pkb.formats.documents.outline import Outline, listed, one_line
from pkb.formats.format import Details, Extracted
from pkb.notices import join_notices

# What a conversation may leave out, in the words of the line that counts it.
TOOLS = "tool calls and results"
REASONING = "reasoning"
PICTURES = "pictures"
RECORDINGS = "recordings"
HIDDEN = "hidden messages"
FILES = "contents of attached files"
_BRANCHES = "messages on other branches"
_SAFE_KEY = re.compile(r"[A-Za-z0-9_-]{1,100}")
_DIGEST_CHARACTERS = 20


class ChatMessage(NamedTuple):
    speaker: str
    sent: datetime | None
    text: str


@dataclass
class Conversation:
    assistant: str
    id: str
    title: str
    started: datetime | None
    summary: str = ""
    messages: list[ChatMessage] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    unknown: set[str] = field(default_factory=set)
    """The kinds of content that pkb does not know, and that may have been text."""

    def add(self, is_user: bool, sent: datetime | None, texts: Iterator[str]) -> None:
        speaker = "User" if is_user else self.assistant
        self.messages += [ChatMessage(speaker, sent, text) for text in texts if text.strip()]
        self.started = self.started or sent

    def leave_out(self, kind: str, known: Mapping[str, str]) -> None:
        """Counts a piece of content that is not read. `known` maps the export's kinds to phrases such as `TOOLS`."""
        if kind in known:
            self.left_out[known[kind]] += 1
        else:
            self.unknown.add(kind or "unnamed")


def shown_branch(
    conversation: Conversation, messages: dict[str, JsonObject], parents: dict[str, str], last: str, time_key: str
) -> list[JsonObject]:
    """The messages of the branch that ends in `last`, or else in the newest message that has no answer.

    The other messages are counted as left out.
    """
    if last not in messages:
        answered = set(parents.values())
        leaves = [id for id in reversed(messages) if id not in answered]
        never = datetime.min.replace(tzinfo=UTC)
        last = max(leaves, key=lambda id: time_of(messages[id], time_key) or never, default="")
    others = dict(messages)
    branch = []
    while last in others:
        branch.append(others.pop(last))
        last = parents[last]
    conversation.left_out[_BRANCHES] = sum(1 for message in others.values() if message.fields)
    return [message for message in reversed(branch) if message.fields]


def time_of(fields: JsonObject, key: str) -> datetime | None:
    """A field's time in UTC, from seconds since 1970 or from ISO text."""
    with suppress(ValueError, OverflowError, OSError):
        if seconds := fields.number(key):
            return datetime.fromtimestamp(seconds, UTC)
        written = datetime.fromisoformat(fields.text(key))
        return written.replace(tzinfo=written.tzinfo or UTC).astimezone(UTC)
    return None


def sources_line(urls: Iterable[str]) -> str:
    """A line with the pages that an answer cites, each once, or "" if there are none."""
    cited = dict.fromkeys(filter(None, urls))
    return f"Sources: {' '.join(cited)}" if cited else ""


def as_document(conversation: Conversation, element: Element, messages_key: str) -> Extracted:
    """The document of one conversation.

    `messages_key` is a key that every conversation has. If it appears after the array's end, the export is damaged.
    """
    is_last = element.rest.startswith("]") and f'"{messages_key}"' not in element.rest
    document = _outline(conversation).extracted()
    return document._replace(
        title=one_line(conversation.title) or "Untitled conversation",
        date=conversation.started,
        problem=_problem(conversation, is_cut_off=element.rest != "," and not is_last),
        details=Details(encoding=element.legacy_encoding),
        key=_key(conversation),
    )


def _outline(conversation: Conversation) -> Outline:
    outline = Outline()
    outline.add_block(f"A conversation with {conversation.assistant}.")
    if left_out := ", ".join(f"{what} ({count})" for what, count in conversation.left_out.items() if count):
        outline.add_block(f"Left out: {left_out}.")
    outline.add_markdown(conversation.summary)
    for number, (speaker, turn) in enumerate(groupby(conversation.messages, attrgetter("speaker")), 1):
        messages = list(turn)
        outline.add_heading(2, f"{number}. {speaker}{_time(messages[0].sent)}")
        add = outline.add_markdown if speaker == conversation.assistant else outline.add_text
        for message in messages:
            add(message.text)
    return outline


def _time(sent: datetime | None) -> str:
    return f", {sent:%Y-%m-%d %H:%M} UTC" if sent else ""


def _problem(conversation: Conversation, is_cut_off: bool) -> str | None:
    problems = []
    if conversation.unknown:
        problems.append(
            f"Parts of a kind that pkb does not know were left out: {listed(sorted(conversation.unknown))}."
        )
    if is_cut_off:
        problems.append(f"The export is cut off or damaged after this conversation. {EXPORT_AGAIN}")
    return join_notices(*problems)


def _key(conversation: Conversation) -> str:
    """The conversation's part of its id: the export's own id if that is safe in a path, and otherwise a digest."""
    if _SAFE_KEY.fullmatch(conversation.id):
        return conversation.id
    opening = [message.text for message in conversation.messages[:1]]
    identity = conversation.id or f"{conversation.started} {opening}"
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:_DIGEST_CHARACTERS]
