"""`download_document`, which asks the user before it saves a large file: elicitation with `Resolve`.

The SDK runs the resolvers before the tool, and asks their question in the way of the client's era. In the stateless
era it runs them again when the answer arrives, so they must change nothing.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import anyio.from_thread
from mcp.server.mcpserver import AcceptedElicitation, Elicit, ElicitationResult, Resolve
from pydantic import BaseModel, Field, create_model

from pkb.errors import Conflict, Forbidden
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Document, Downloaded
from pkb.operations import operation
from pkb.server.tools.context import OpenKnowledgeBase, ToolContext, can_elicit, service_of
from pkb.server.workarounds.request_state import sealed_request_state
from pkb.server.workarounds.schemas import UntitledForm

_KB, _MB = 2**10, 2**20
_MOST_PROGRESS_REPORTS = 100
_RECEIPT_SECONDS = 2 * 3600


def look_up_file(kb: OpenKnowledgeBase, document: str) -> Document:
    """A resolver. It gets the tool's argument `document`, because its own parameter has that name."""
    return kb.describe_document(document)


def confirm_if_large(file: Annotated[Document, Resolve(look_up_file)], ctx: ToolContext) -> Elicit[BaseModel] | None:
    """A resolver. It returns the question for the user, or None to go on without one."""
    is_large = file.size_bytes > service_of(ctx).config.confirm_download_mb * _MB
    was_asked = sealed_request_state.get() is not None  # An answer counts even if the file has shrunk since.
    if not can_elicit(ctx) or not (is_large or was_asked):
        return None
    form = create_model("Download", __base__=UntitledForm, filename=(str, Field(default=file.name, title="Save as")))
    return Elicit(f"Save {file.name!r} ({_format_size(file.size_bytes)}) in the download folder?", form)


@operation("Download a document", "adds")
def download_document(
    kb: OpenKnowledgeBase,
    document: Annotated[str, Field(description="Its id.")],
    *,
    file: Annotated[Document, Resolve(look_up_file)],
    answer: Annotated[ElicitationResult[Any], Resolve(confirm_if_large)],
    ctx: ToolContext,
) -> Downloaded:
    """Save a copy of a document or attachment in the user's download folder. To read it, use `fetch`."""
    if not isinstance(answer, AcceptedElicitation):
        raise Forbidden("The user declined the download, so nothing was saved.")
    form = answer.data  # None if no question was asked
    if form and file != kb.describe_document(file.id):
        raise Conflict(f"{file.name!r} changed while the user was asked, so nothing was saved. Try again.")
    filename = form.filename if form else None
    save = partial(kb.download_document, file.id, filename, on_bytes=_progress_reporter(file, ctx))
    question = sealed_request_state.get()
    return save() if question is None else _save_once(kb, question, save)


def _save_once(kb: KnowledgeBase, question: str, save: Callable[[], Downloaded]) -> Downloaded:
    """Saves for the first answer to `question`. A client that sends its answer again gets the first receipt."""
    from pkb.state.records import Records

    receipts = Records(kb.state, "downloads")
    key = hashlib.sha256(question.encode()).hexdigest()
    is_first = receipts.add(key, b"", _RECEIPT_SECONDS)  # An empty receipt stands for a download in progress.
    if not is_first:
        receipt = receipts.get(key)
        if receipt and receipt.value:
            return Downloaded.model_validate_json(receipt.value)
        raise Conflict("This download has been started already. Look in the download folder, or ask again.")
    try:
        saved = save()
    except BaseException:
        receipts.remove(key)
        raise
    first_revision = 1
    receipts.replace(key, first_revision, saved.model_dump_json().encode(), _RECEIPT_SECONDS)
    return saved


def _progress_reporter(file: Document, ctx: ToolContext) -> Callable[[int], None]:
    """Gives a callback for the bytes that are saved so far. It also ends the download if the client has cancelled."""
    bytes_per_report = max(_MB, file.size_bytes / _MOST_PROGRESS_REPORTS)
    reported = 0

    def on_bytes(done: int) -> None:
        nonlocal reported
        anyio.from_thread.check_cancelled()
        if done >= reported + bytes_per_report:
            reported = done
            anyio.from_thread.run(ctx.report_progress, done, file.size_bytes, f"Saving {file.name}")

    return on_bytes


def _format_size(size: int) -> str:
    return f"{size / _MB:,.1f} MB" if size >= _MB else f"{size / _KB:,.0f} KB"
