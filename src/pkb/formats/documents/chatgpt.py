"""Reads ChatGPT's export: a JSON array with an object for each conversation.

The format is not published, and it changes.
"""

import json
import re
from collections.abc import Iterator

from pkb.errors import InvalidInput
from pkb.formats.documents.conversations import (
    FILES,
    HIDDEN,
    PICTURES,
    REASONING,
    RECORDINGS,
    TOOLS,
    Conversation,
    as_document,
    shown_branch,
    sources_line,
    time_of,
)
from pkb.formats.documents.json_array import begins_array_of_objects, read_element
from pkb.formats.documents.json_objects import JsonObject
from pkb.formats.format import Extracted, RawFile

_MESSAGES = re.compile(rb'"mapping"\s*+:\s*+\{\s*+"[^"]*+"\s*+:\s*+\{\s*+"(?:id|message|parent|children)"')
_LEFT_OUT = {
    "thoughts": REASONING,
    "reasoning_recap": REASONING,
    "image_asset_pointer": PICTURES,
    "audio_asset_pointer": RECORDINGS,
    "real_time_user_audio_video_asset_pointer": RECORDINGS,
    "user_editable_context": HIDDEN,
    "model_editable_context": HIDDEN,
    "app_pairing_content": HIDDEN,
}
# ChatGPT shows a citation, a name or a picture in the place of each of these.
_MARKER = re.compile("\ue200([^\ue200\ue201]*+)\ue201|【\\d++(?::\\d++)?†[^【】]*+】|[\ue203\ue204\ue206]")
_ENTITY_NAME = re.compile(r'\["[^"]*+",\s*+"((?:[^"\\]++|\\.)*+)"')


def has_signature(path: str, head: bytes) -> bool:
    if not (begins_array_of_objects(head) and _MESSAGES.search(head)):
        return False
    return b'"create_time"' in head or b'"author"' in head


def read(file: RawFile) -> Extracted:
    """Reads one conversation of the export."""
    element = read_element(file)
    if not isinstance(element.value.fields.get("mapping"), dict):
        raise InvalidInput("It is not a conversation as ChatGPT exports one.")
    return as_document(_conversation(element.value), element, "mapping")


def _conversation(export: JsonObject) -> Conversation:
    started = time_of(export, "create_time")
    conversation = Conversation("ChatGPT", export.text("conversation_id", "id"), export.text("title"), started)
    nodes = {id: JsonObject(node) for id, node in export.object("mapping").fields.items()}
    messages = {id: node.object("message") for id, node in nodes.items()}
    parents = {id: node.text("parent") for id, node in nodes.items()}
    shown = shown_branch(conversation, messages, parents, export.text("current_node"), "create_time")
    for message in _with_reports(shown):
        is_user = message.object("author").text("role") == "user"
        conversation.add(is_user, time_of(message, "create_time"), _texts(conversation, message))
    return conversation


def _with_reports(messages: list[JsonObject]) -> Iterator[JsonObject]:
    """The messages, each followed by any report of deep research that it is the first to carry.

    Such a report is a message in the state of a widget, and several messages may carry that state.
    """
    seen = {_content_text(message.object("content")) for message in messages if _is_answer(message)}
    for message in messages:
        yield message
        widget = message.object("metadata").object("chatgpt_sdk")
        state = widget.object("widget_state")
        if not state.fields:
            state = _parse_or_empty(widget.text("widget_state"))
        report = state.object("report_message")
        text = _content_text(report.object("content"))
        if text and text not in seen:
            seen.add(text)
            yield report


def _is_answer(message: JsonObject) -> bool:
    is_for_user = message.text("recipient") in ("", "all")
    return message.object("author").text("role") == "assistant" and is_for_user and not _is_hidden(message)


def _is_hidden(message: JsonObject) -> bool:
    return bool(message.object("metadata").fields.get("is_visually_hidden_from_conversation"))


def _texts(conversation: Conversation, message: JsonObject) -> Iterator[str]:
    """The texts of a message. What is not read is counted in `conversation`."""
    content, metadata = message.object("content"), message.object("metadata")
    role, recipient = message.object("author").text("role"), message.text("recipient")
    if role == "system" or _is_hidden(message):
        is_empty = content.array("parts") == [""]
        conversation.left_out[HIDDEN] += 0 if is_empty else 1
    elif recipient.startswith("canmore.") and (document := _document_texts(content)):
        yield from document
    elif role == "tool" or (role != "user" and recipient not in ("", "all")):
        has_picture = any(part.text("asset_pointer") for part in content.objects("parts"))
        conversation.left_out[PICTURES if has_picture else TOOLS] += 1
    else:
        parts = content.array("parts") if "parts" in content.fields else [content.fields]
        for part in parts:
            text = part if isinstance(part, str) else _part_text(conversation, JsonObject(part))
            yield text if role == "user" else _without_markers(text, metadata)
        yield sources_line(_cited(metadata))
        for file in metadata.objects("attachments"):
            is_picture = file.text("mime_type", "mimeType").startswith("image/")
            conversation.left_out[FILES] += 0 if is_picture else 1  # A picture is counted among the parts.
            yield f"Attached: {file.text('name') or 'a file'}"


def _cited(metadata: JsonObject) -> Iterator[str]:
    """The addresses of the pages that a message cites, except those that are shown in its text."""
    for citation in metadata.objects("citations"):
        yield citation.object("metadata").text("url")
    for reference in metadata.objects("content_references"):
        if not reference.text("alt"):
            yield from (page.text("url") for page in reference.objects("items"))


def _part_text(conversation: Conversation, part: JsonObject) -> str:
    kind = part.text("content_type") or ("image_asset_pointer" if part.text("asset_pointer") else "")
    if part.fields and "text" not in part.fields:
        conversation.leave_out(kind, _LEFT_OUT)
    return part.text("text")


def _document_texts(content: JsonObject) -> list[str]:
    """The text of a document that ChatGPT writes beside the chat. It is JSON inside the text of a tool call."""
    call = _parse_or_empty(_content_text(content))
    if call.text("content"):
        return [f"Document: {call.text('name')}", call.text("content")]
    changes = [update.text("replacement") for update in call.objects("updates")]
    return ["New text in the document:", *changes] if changes else []


def _content_text(content: JsonObject) -> str:
    return content.text("text") or "".join(part for part in content.array("parts") if isinstance(part, str))


def _parse_or_empty(text: str) -> JsonObject:
    try:
        return JsonObject(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return JsonObject(None)


def _without_markers(text: str, metadata: JsonObject) -> str:
    shown = {each.text("matched_text"): each.text("alt") for each in metadata.objects("content_references")}
    return _MARKER.sub(lambda marker: shown.get(marker[0]) or _words_of_marker(marker[1] or ""), text)


def _words_of_marker(marker: str) -> str:
    kind, *arguments = marker.split("\ue202")
    if kind.endswith("entity") and arguments:
        name = _ENTITY_NAME.match(arguments[0])
        return name[1] if name else arguments[0]
    return arguments[0] if kind in ("url", "link_title", "video") and arguments else ""
