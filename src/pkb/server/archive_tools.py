"""The archive's tools that talk to the client: progress, links, pictures, and a question before a large download."""

import base64
import hashlib
from typing import Annotated, Any

import anyio.from_thread
from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.server.mcpserver.tools import Tool
from mcp_types import CallToolResult, ImageContent, InputRequiredResult, ResourceLink, TextContent
from pydantic import BaseModel, ConfigDict, Field, create_model

from pkb.errors import Conflict, Forbidden, InvalidInput, PkbError
from pkb.knowledge_base import Id
from pkb.model import Document, Downloaded
from pkb.operations import operation
from pkb.server.asking import answered_question, can_elicit
from pkb.server.service import Service
from pkb.server.sizes import compact
from pkb.server.toolbox import as_tool_result

_MANY_FOLDERS = 1000
_THINNED_NOTIFICATIONS = 100
_BYTES_BETWEEN_NOTIFICATIONS = 1 << 20
_RECEIPT_SECONDS = 2 * 3600


class ArchiveTools:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def find_documents(self, *, ctx: Context[Any, Any], **arguments: Any) -> CallToolResult:
        from pkb.reading.naming import uri_of

        def on_folder(done: int, total: int, folder: str) -> None:
            anyio.from_thread.check_cancelled()
            if total < _MANY_FOLDERS or done == total or done % (total // _THINNED_NOTIFICATIONS + 1) == 0:
                anyio.from_thread.run(ctx.report_progress, done, total, f"Searched {folder or 'the top folder'}")

        found = await self._service.run(lambda: self._service.kb.find_documents(**arguments, on_folder=on_folder))
        links = [
            ResourceLink(
                type="resource_link", uri=uri_of("document", file.id), name=file.name, mime_type="text/markdown"
            )
            for file in found.documents
        ]
        return as_tool_result(found, *links)

    @operation("View a picture")
    async def view_image(
        self,
        id: Id,
        page: Annotated[int | None, Field(description="Of a PDF, from 1.")] = None,
        *,
        ctx: Context[Any, Any],
    ) -> CallToolResult:
        """Look at a picture, a mailed photo or one page of a PDF."""
        image = await self._service.run(lambda: self._service.kb.view_image(id, page))
        block = ImageContent(type="image", data=base64.b64encode(image.data).decode(), mime_type=image.media_type)
        # Some clients drop the picture where there is structured content.
        return CallToolResult(content=[block, TextContent(type="text", text=compact(image.as_json()))])

    @operation("Download a document", "adds")
    async def download_document(
        self, document: Annotated[str, Field(description="Its id.")], *, ctx: Context[Any, Any]
    ) -> Downloaded | InputRequiredResult:
        """Save a copy of a document or attachment in the user's download folder. To read it, use `fetch`."""
        file = await self._service.run(lambda: self._service.kb.describe_document(document))

        # A resolver runs again in every round, so it only builds the question.
        async def confirm() -> Elicit[BaseModel] | None:
            is_small = file.size_bytes <= self._service.config.confirm_download_mb * 2**20
            # An answer counts even if the file has shrunk since.
            if (is_small and answered_question.get() is None) or not can_elicit(ctx):
                return None
            return Elicit(f"Save {file.name!r} ({_size(file.size_bytes)}) in the download folder?", _form(file))

        async def save(answer: Annotated[ElicitationResult[Any], Resolve(confirm)]) -> Any:
            if not isinstance(answer, AcceptedElicitation):
                raise Forbidden("The user declined the download, so nothing was saved.")
            if answer.data and file != await self._service.run(self._service.kb.describe_document, file.id):
                raise Conflict(f"{file.name!r} changed while the user was asked, so nothing was saved. Try again.")
            return await self._service.run(self._save_once, file, answer.data.filename if answer.data else None, ctx)

        try:
            result: Downloaded | InputRequiredResult = await Tool.from_function(save, structured_output=False).run(
                {}, ctx
            )
        except UnexpectedToolError as error:
            raise error.__cause__ if isinstance(error.__cause__, PkbError) else error from None
        except ToolError as error:
            raise InvalidInput("The client's answer did not fit the form, so nothing was saved. Try again.") from error
        return result

    def _save_once(self, file: Document, filename: str | None, ctx: Context[Any, Any]) -> Downloaded:
        """A replayed answer gets the receipt of the first."""
        from pkb.state.records import Records

        kb, question, told = self._service.kb, answered_question.get(), 0

        def on_bytes(done: int) -> None:
            nonlocal told
            anyio.from_thread.check_cancelled()
            if done >= told + max(_BYTES_BETWEEN_NOTIFICATIONS, file.size_bytes / _THINNED_NOTIFICATIONS):
                told = done
                anyio.from_thread.run(ctx.report_progress, done, file.size_bytes, f"Saving {file.name}")

        if question is None:
            return kb.download_document(file.id, filename, on_bytes=on_bytes)
        receipts, key = Records(kb.state, "downloads"), hashlib.sha256(question.encode()).hexdigest()
        if not receipts.add(key, b"", _RECEIPT_SECONDS):
            if (receipt := receipts.get(key)) and receipt.value:
                return Downloaded.model_validate_json(receipt.value)
            raise Conflict("This download has been started already. Look in the download folder, or ask again.")
        try:
            saved = kb.download_document(file.id, filename, on_bytes=on_bytes)
        except BaseException:
            receipts.remove(key)
            raise
        receipts.replace(key, 1, saved.model_dump_json().encode(), _RECEIPT_SECONDS)
        return saved


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{size / 2**10:,.0f} KB"


def _form(file: Document) -> type[BaseModel]:
    """Some clients reject a form that has a title of its own."""
    untitled = ConfigDict(json_schema_extra=lambda schema: schema.pop("title", None) and None)
    return create_model("Download", __config__=untitled, filename=(str, Field(default=file.name, title="Save as")))
