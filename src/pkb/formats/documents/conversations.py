"""What was said in one exported conversation of ChatGPT or Claude. Neither publishes its format, and both change it."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from pkb.formats.documents.json_objects import JsonObject

_BRANCHES = "messages on other branches"
_TOOLS = "tool calls and results"
_REASONING = "reasoning"
_PICTURES = "pictures"
_RECORDINGS = "recordings"
_HIDDEN = "hidden messages"
_FILES = "contents of attached files"
_CHATGPT_LEFT_OUT = {
    "thoughts": _REASONING,
    "reasoning_recap": _REASONING,
    "image_asset_pointer": _PICTURES,
    "audio_asset_pointer": _RECORDINGS,
    "real_time_user_audio_video_asset_pointer": _RECORDINGS,
    "user_editable_context": _HIDDEN,
    "model_editable_context": _HIDDEN,
    "app_pairing_content": _HIDDEN,
}
_CLAUDE_LEFT_OUT = {
    "thinking": _REASONING,
    "redacted_thinking": _REASONING,
    "tool_use": _TOOLS,
    "tool_result": _TOOLS,
    "image": _PICTURES,
    "token_budget": _HIDDEN,
    "flag": _HIDDEN,
}
# ChatGPT shows a citation, a name or a picture in the place of each of these.
_MARKER = re.compile("\ue200([^\ue200\ue201]*+)\ue201|【\\d++(?::\\d++)?†[^【】]*+】|[\ue203\ue204\ue206]")
_ENTITY_NAME = re.compile(r'\["[^"]*+",\s*+"((?:[^"\\]++|\\.)*+)"')


class Message(NamedTuple):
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
    messages: list[Message] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    unknown: set[str] = field(default_factory=set)
    """The kinds of content that may have been text."""

    def add(self, is_user: bool, sent: datetime | None, texts: Iterator[str]) -> None:
        speaker = "User" if is_user else self.assistant
        self.messages += [Message(speaker, sent, text) for text in texts if text.strip()]
        self.started = self.started or sent

    def leave_out(self, kind: str, known: Mapping[str, str]) -> None:
        if kind in known:
            self.left_out[known[kind]] += 1
        else:
            self.unknown.add(kind or "unnamed")


def from_chatgpt(export: JsonObject) -> Conversation:
    started = _moment(export, "create_time")
    conversation = Conversation("ChatGPT", export.text("conversation_id", "id"), export.text("title"), started)
    nodes = {id: JsonObject(node) for id, node in export.object("mapping").fields.items()}
    messages = {id: node.object("message") for id, node in nodes.items()}
    parents = {id: node.text("parent") for id, node in nodes.items()}
    for message in _shown(conversation, messages, parents, export.text("current_node"), "create_time"):
        is_user = message.object("author").text("role") == "user"
        conversation.add(is_user, _moment(message, "create_time"), _chatgpt_texts(conversation, message))
    return conversation


def from_claude(export: JsonObject) -> Conversation:
    started = _moment(export, "created_at")
    conversation = Conversation("Claude", export.text("uuid"), export.text("name"), started, export.text("summary"))
    messages: dict[str, JsonObject] = {}
    parents: dict[str, str] = {}
    previous = ""
    for number, message in enumerate(export.objects("chat_messages")):
        id = message.text("uuid")
        if not id or id in messages:
            id = f"number {number}"
        messages[id] = message
        # Older exports name no parents, and list the messages of all branches by their times.
        parents[id] = message.text("parent_message_uuid") or previous
        previous = id
    for message in _shown(conversation, messages, parents, export.text("current_leaf_message_uuid"), "created_at"):
        is_user = message.text("sender") in ("human", "user")
        conversation.add(is_user, _moment(message, "created_at"), _claude_texts(conversation, message))
    return conversation


def _shown(
    conversation: Conversation, messages: dict[str, JsonObject], parents: dict[str, str], last: str, time_key: str
) -> list[JsonObject]:
    """The branch that ends in `last`, or else in the newest message that has no answer."""
    if last not in messages:
        answered = set(parents.values())
        leaves = [id for id in reversed(messages) if id not in answered]
        never = datetime.min.replace(tzinfo=UTC)
        last = max(leaves, key=lambda id: _moment(messages[id], time_key) or never, default="")
    others = dict(messages)
    branch = []
    while last in others:
        branch.append(others.pop(last))
        last = parents[last]
    conversation.left_out[_BRANCHES] = sum(bool(message.fields) for message in others.values())
    return [message for message in reversed(branch) if message.fields]


def _chatgpt_texts(conversation: Conversation, message: JsonObject) -> Iterator[str]:
    content, metadata = message.object("content"), message.object("metadata")
    role, recipient = message.object("author").text("role"), message.text("recipient")
    if role == "system" or metadata.fields.get("is_visually_hidden_from_conversation"):
        conversation.left_out[_HIDDEN] += content.array("parts") != [""]
    elif recipient.startswith("canmore.") and (document := _chatgpt_document(content)):
        yield from document
    elif role == "tool" or (role != "user" and recipient not in ("", "all")):
        has_picture = any(part.text("asset_pointer") for part in content.objects("parts"))
        conversation.left_out[_PICTURES if has_picture else _TOOLS] += 1
    else:
        for part in content.array("parts") if "parts" in content.fields else [content.fields]:
            text = part if isinstance(part, str) else _chatgpt_part(conversation, JsonObject(part))
            yield text if role == "user" else _without_markers(text, metadata)
        for file in metadata.objects("attachments"):
            conversation.left_out[_FILES] += not file.text("mime_type", "mimeType").startswith("image/")
            yield f"Attached: {file.text('name') or 'a file'}"


def _chatgpt_part(conversation: Conversation, part: JsonObject) -> str:
    kind = part.text("content_type") or ("image_asset_pointer" if part.text("asset_pointer") else "")
    if part.fields and "text" not in part.fields:
        conversation.leave_out(kind, _CHATGPT_LEFT_OUT)
    return part.text("text")


def _chatgpt_document(content: JsonObject) -> list[str]:
    """What ChatGPT writes beside the chat is JSON inside the text of a tool call."""
    written = content.text("text") or "".join(part for part in content.array("parts") if isinstance(part, str))
    try:
        call = JsonObject(json.loads(written, strict=False))
    except (ValueError, RecursionError):
        return []
    if call.text("content"):
        return [f"Document: {call.text('name')}", call.text("content")]
    changes = [update.text("replacement") for update in call.objects("updates")]
    return ["New text in the document:", *changes] if changes else []


def _without_markers(text: str, metadata: JsonObject) -> str:
    shown = {each.text("matched_text"): each.text("alt") for each in metadata.objects("content_references")}
    return _MARKER.sub(lambda marker: shown.get(marker[0]) or _words_of_marker(marker[1] or ""), text)


def _words_of_marker(marker: str) -> str:
    kind, *arguments = marker.split("\ue202")
    if kind.endswith("entity") and arguments:
        name = _ENTITY_NAME.match(arguments[0])
        return name[1] if name else arguments[0]
    return arguments[0] if kind in ("url", "link_title", "video") and arguments else ""


def _claude_texts(conversation: Conversation, message: JsonObject) -> Iterator[str]:
    blocks = message.objects("content")
    # Where blocks have content, `text` mixes the reasoning into the answer, and has a notice for each tool.
    if all(block.text("type") == "text" and not block.text("text") for block in blocks):
        yield message.text("text", "content")
    for block in blocks:
        call = block.object("input")
        is_document = block.text("name") in ("artifacts", "create_file")
        if is_document and call.text("content", "file_text"):
            yield f"Document: {call.text('title', 'path', 'id')}"
            yield call.text("content", "file_text")
        elif block.text("name") in ("artifacts", "str_replace") and call.text("new_str"):
            yield "New text in the document:"
            yield call.text("new_str")
        elif "text" in block.fields:
            yield block.text("text")
        else:
            conversation.leave_out(block.text("type"), _CLAUDE_LEFT_OUT)
    files = {file.text("file_name"): "" for file in message.objects("files")}
    attachments = [(file.text("file_name"), file.text("extracted_content")) for file in message.objects("attachments")]
    for name, _ in attachments:
        files.pop(name, None)
    for name, text in [*attachments, *files.items()]:
        conversation.left_out[_FILES] += not text
        yield f"Attached: {name or 'pasted text'}"
        yield text


def _moment(fields: JsonObject, key: str) -> datetime | None:
    """From seconds since 1970, or from ISO text."""
    with suppress(ValueError, OverflowError, OSError):
        if seconds := fields.number(key):
            return datetime.fromtimestamp(seconds, UTC)
        moment = datetime.fromisoformat(fields.text(key))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None
