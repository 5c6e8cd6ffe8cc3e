"""An export of ChatGPT or Claude: a JSON array with an item for each conversation, and a section for each turn."""

import hashlib
import json
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from pkb.errors import InvalidInput
from pkb.formats.documents.conversations import Conversation, from_chatgpt, from_claude
from pkb.formats.documents.json_objects import JsonObject
from pkb.formats.documents.outline import Outline, listed, one_line
from pkb.formats.format import Details, Extracted, RawFile
from pkb.formats.text import decode

_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:(?:\{\s*+"conversations"\s*+:\s*+)?(\[)\s*+)?')
_CHATGPT = re.compile(rb'"mapping"\s*+:\s*+\{\s*+"[^"]*+"\s*+:\s*+\{\s*+"(?:id|message|parent|children)"')
_CLAUDE = re.compile(rb'"chat_messages"\s*+:\s*+\[')
_UP_TO_BRACE = re.compile(rb'(?:[^"{}]++|"[^"\\]*+(?:\\.[^"\\]*+)*+")*+[{}]', re.S)
_SEPARATOR = re.compile(rb"\s*+,")
_END = re.compile(rb"\s*+\]")
_SAFE_KEY = re.compile(r"[A-Za-z0-9_-]{1,100}")
_AGAIN = "Unpack or download the export again."


def has_signature(path: str, head: bytes) -> bool:
    opening = _OPENING.match(head)
    if not (opening and opening[1] and head.startswith(b"{", opening.end())):
        return False
    if _CHATGPT.search(head):
        return b'"create_time"' in head or b'"author"' in head
    return bool(_CLAUDE.search(head)) and (b'"uuid"' in head or b'"sender"' in head)


def split(data: bytes) -> Iterator[tuple[int, int]]:
    """Each conversation with its comma. The first also has the start of the array, and the last all that is left.

    Braces are counted and nothing is parsed, so a bad value costs only its own conversation.
    """
    start = depth = 0
    position = _start_of_object(data)
    while brace := _UP_TO_BRACE.match(data, position):
        position = brace.end()
        depth += 1 if data[position - 1] == ord("{") else -1
        if depth == 0 and (separator := _SEPARATOR.match(data, position)):
            yield start, separator.end()
            start = separator.end()
        elif depth == 0 and _END.match(data, position):
            break
    yield start, len(data)


def read(file: RawFile) -> Extracted:
    """One conversation, as `split` gives it."""
    decoded = decode(file.data[_start_of_object(file.data) :], file.encoding)
    fields, end = _parse(decoded.text)
    if isinstance(fields.fields.get("mapping"), dict):
        conversation = from_chatgpt(fields)
    elif isinstance(fields.fields.get("chat_messages"), list):
        conversation = from_claude(fields)
    else:
        raise InvalidInput("It is not a conversation as ChatGPT or Claude exports one.")
    outline = _outline(conversation)
    return Extracted(
        outline.text,
        title=one_line(conversation.title) or "Untitled conversation",
        date=conversation.started,
        headings=outline.headings,
        problem=_problem(conversation, decoded.text[end:].strip()),
        details=Details(encoding=decoded.legacy_encoding),
        key=_key(conversation),
    )


def unwrap(file: RawFile) -> bytes:
    """An export with this conversation alone."""
    start = _start_of_object(file.data)
    text = decode(file.data[start:], file.encoding).text
    _, end = _parse(text)
    return f"[{text[:end]}]".encode()


def _start_of_object(data: bytes) -> int:
    opening = _OPENING.match(data)
    assert opening
    return opening.end()


def _parse(text: str) -> tuple[JsonObject, int]:
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text)
    except (ValueError, RecursionError):
        raise InvalidInput(f"The export is cut off or damaged there, so more may be missing. {_AGAIN}") from None
    return JsonObject(value), end


def _outline(conversation: Conversation) -> Outline:
    outline = Outline()
    outline.add_block(f"A conversation with {conversation.assistant}.")
    if left_out := ", ".join(f"{what} ({count})" for what, count in conversation.left_out.items() if count):
        outline.add_block(f"Left out: {left_out}.")
    outline.add_text(conversation.summary)
    for number, (speaker, turn) in enumerate(groupby(conversation.messages, attrgetter("speaker")), 1):
        messages = list(turn)
        outline.add_heading(2, f"{number}. {speaker}{_time(messages[0].sent)}")
        for message in messages:
            outline.add_text(message.text)
    return outline


def _time(moment: datetime | None) -> str:
    return f", {moment:%Y-%m-%d %H:%M} UTC" if moment else ""


def _problem(conversation: Conversation, rest: str) -> str | None:
    problems = []
    if conversation.unknown:
        problems.append(
            f"Parts of a kind that pkb does not know were left out: {listed(sorted(conversation.unknown))}."
        )
    is_last = rest.startswith("]") and '"mapping"' not in rest and '"chat_messages"' not in rest
    if rest != "," and not is_last:
        problems.append(f"The export is cut off or damaged after this conversation. {_AGAIN}")
    return " ".join(problems) or None


def _key(conversation: Conversation) -> str:
    if _SAFE_KEY.fullmatch(conversation.id):
        return conversation.id
    opening = [message.text for message in conversation.messages[:1]]
    identity = conversation.id or f"{conversation.started} {opening}"
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:20]
