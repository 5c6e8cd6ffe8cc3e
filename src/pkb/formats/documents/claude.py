"""Claude's export: a JSON array with an item for each conversation. The format is not published, and it changes."""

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
    moment,
    shown_branch,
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


def has_signature(path: str, head: bytes) -> bool:
    if not (begins_array_of_objects(head) and _MESSAGES.search(head)):
        return False
    return b'"uuid"' in head or b'"sender"' in head


def read(file: RawFile) -> Extracted:
    """One conversation."""
    element = read_element(file)
    if not isinstance(element.value.fields.get("chat_messages"), list):
        raise InvalidInput("It is not a conversation as Claude exports one.")
    return as_document(_conversation(element.value), element, "chat_messages")


def _conversation(export: JsonObject) -> Conversation:
    started = moment(export, "created_at")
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
    for message in shown_branch(
        conversation, messages, parents, export.text("current_leaf_message_uuid"), "created_at"
    ):
        is_user = message.text("sender") in ("human", "user")
        conversation.add(is_user, moment(message, "created_at"), _texts(conversation, message))
    return conversation


def _texts(conversation: Conversation, message: JsonObject) -> Iterator[str]:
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
            conversation.leave_out(block.text("type"), _LEFT_OUT)
    files = {file.text("file_name"): "" for file in message.objects("files")}
    attachments = [(file.text("file_name"), file.text("extracted_content")) for file in message.objects("attachments")]
    for name, _ in attachments:
        files.pop(name, None)
    for name, text in [*attachments, *files.items()]:
        conversation.left_out[FILES] += not text
        yield f"Attached: {name or 'pasted text'}"
        yield text
