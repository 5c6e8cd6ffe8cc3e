"""Reads Claude's export: a JSON array with an object for each conversation.

The format is not published, and it changes.
"""

import re
from collections.abc import Iterator

from pkb.errors import InvalidInput
from pkb.formats.documents.conversations import (
    FILES,
    HIDDEN,
    PICTURES,
    REASONING,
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

_MESSAGES = re.compile(rb'"chat_messages"\s*+:\s*+\[')
_LEFT_OUT = {
    "thinking": REASONING,
    "redacted_thinking": REASONING,
    "tool_use": TOOLS,
    "tool_result": TOOLS,
    "image": PICTURES,
    "token_budget": HIDDEN,
    "flag": HIDDEN,
}
_EMPTY = "messages that are empty in the export"
_MISSING = "messages that the export lacks"
_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_THINKING = re.compile(r"<antThinking>(?:(?!</?antThinking>).)*+</antThinking>\s*+", re.S)
_ARTIFACT_START = re.compile(r'<antArtifact\b(?:[^<>"]|"[^"]*+")*+>')
_TITLE = re.compile(r'\btitle="([^"]*+)"')


def has_signature(path: str, head: bytes) -> bool:
    if not (begins_array_of_objects(head) and _MESSAGES.search(head)):
        return False
    return b'"uuid"' in head or b'"sender"' in head


def read(file: RawFile) -> Extracted:
    """Reads one conversation of the export."""
    element = read_element(file)
    if not isinstance(element.value.fields.get("chat_messages"), list):
        raise InvalidInput("It is not a conversation as Claude exports one.")
    return as_document(_conversation(element.value), element, "chat_messages")


def _conversation(export: JsonObject) -> Conversation:
    started = time_of(export, "created_at")
    conversation = Conversation("Claude", export.text("uuid"), export.text("name"), started, export.text("summary"))
    messages: dict[str, JsonObject] = {}
    for number, message in enumerate(_in_order(export.objects("chat_messages"))):
        id = message.text("uuid")
        if not id or id in messages:
            id = f"number {number}"
        messages[id] = message
    parents = _parents(conversation, messages)
    last = export.text("current_leaf_message_uuid")
    for message in shown_branch(conversation, messages, parents, last, "created_at"):
        conversation.add(_is_user(message), time_of(message, "created_at"), _texts(conversation, message))
    return conversation


def _is_user(message: JsonObject) -> bool:
    return message.text("sender") in ("human", "user")


def _in_order(messages: list[JsonObject]) -> list[JsonObject]:
    """Sorts the messages by time, since an export may list one out of turn.

    An answer may have the same time as its question.
    """
    times = [time for message in messages if (time := time_of(message, "created_at"))]
    if len(times) < len(messages) or times == sorted(times):
        return messages
    return sorted(messages, key=lambda message: (time_of(message, "created_at"), not _is_user(message)))


def _parents(conversation: Conversation, messages: dict[str, JsonObject]) -> dict[str, str]:
    """The id of each message's parent.

    Older exports name no parents, and newer ones may lack the one that they name. The previous message then stands in.
    """
    parents = {}
    previous = ""
    for id, message in messages.items():
        parent = message.text("parent_message_uuid")
        is_known = parent in messages or parent == _NO_PARENT
        if parent and not is_known:
            conversation.left_out[_MISSING] += 1
        parents[id] = parent if is_known else previous
        previous = id
    return parents


def _texts(conversation: Conversation, message: JsonObject) -> Iterator[str]:
    """The texts of a message. What is not read is counted in `conversation`."""
    blocks = message.objects("content")
    files = list(_files(conversation, message))
    # Where blocks have content, `text` mixes the reasoning into the answer, and has a notice for each tool.
    if all(block.text("type") == "text" and not block.text("text") for block in blocks):
        text = message.text("text", "content")
        conversation.left_out[_EMPTY] += 0 if text or files else 1
        blocks = [JsonObject({"text": text})]
    for block in blocks:
        if written := _written_with_tool(block):
            yield from written
        elif "text" not in block.fields:
            conversation.leave_out(block.text("type"), _LEFT_OUT)
        elif _is_user(message):
            yield block.text("text")
        else:
            yield _without_tags(conversation, block.text("text"))
    yield sources_line(url for block in blocks for url in _cited(block))
    yield from files


def _written_with_tool(block: JsonObject) -> list[str]:
    tool, call = block.text("name"), block.object("input")
    if tool in ("artifacts", "create_file") and call.text("content", "file_text"):
        return [f"Document: {call.text('title', 'path', 'id')}", call.text("content", "file_text")]
    if tool in ("artifacts", "str_replace") and call.text("new_str"):
        return ["New text in the document:", call.text("new_str")]
    drafts = call.objects("variants") if tool.startswith("message_compose") else []
    return [f"Draft: {draft.text('subject', 'label')}\n\n{draft.text('body')}" for draft in drafts]


def _without_tags(conversation: Conversation, text: str) -> str:
    """Drops the reasoning and unwraps the artifacts, which exports of 2024 have as tags inside the answer."""
    text, count = _THINKING.subn("", text)
    conversation.left_out[REASONING] += count
    text = _ARTIFACT_START.sub(_name_of_artifact, text)
    return text.replace("</antArtifact>", "")


def _name_of_artifact(tag: re.Match[str]) -> str:
    title = _TITLE.search(tag[0])
    return f"Document: {title[1] if title else ''}\n"


def _cited(block: JsonObject) -> Iterator[str]:
    for citation in block.objects("citations"):
        yield citation.object("details").text("url")
    for citation in block.object("input").objects("md_citations"):
        yield citation.text("url")


def _files(conversation: Conversation, message: JsonObject) -> Iterator[str]:
    attachments = message.objects("attachments")
    names = {file.text("file_name") for file in attachments}
    others = [file for file in message.objects("files") if file.text("file_name") not in names]
    for file in [*attachments, *others]:
        text = file.text("extracted_content")
        conversation.left_out[FILES] += 0 if text else 1
        yield f"Attached: {file.text('file_name') or 'pasted text'}"
        yield text
