"""Tools whose results hold more than JSON: links to resources, and pictures. One also reports its progress."""

import base64
from typing import Annotated, Any

import anyio.from_thread
from mcp_types import CallToolResult, ImageContent, ResourceLink, TextContent
from pydantic import Field

from pkb.knowledge_base import Id
from pkb.operations import operation
from pkb.server.sizes import compact_json
from pkb.server.tools.context import OpenKnowledgeBase, ToolContext
from pkb.server.workarounds.operation_server import as_tool_result

_MANY_FOLDERS = 1000
_REPORTS_FOR_MANY_FOLDERS = 100


def find_documents(kb: OpenKnowledgeBase, *, ctx: ToolContext, **arguments: Any) -> CallToolResult:
    """Reports its progress folder by folder, stops if the client cancels, and adds a resource link for each hit."""
    from pkb.reading.naming import uri_of

    def on_folder(done: int, total: int, folder: str) -> None:
        anyio.from_thread.check_cancelled()
        folders_per_report = 1 if total < _MANY_FOLDERS else total // _REPORTS_FOR_MANY_FOLDERS + 1
        if done % folders_per_report == 0 or done == total:
            anyio.from_thread.run(ctx.report_progress, done, total, f"Searched {folder or 'the top folder'}")

    found = kb.find_documents(**arguments, on_folder=on_folder)
    links = [
        ResourceLink(type="resource_link", uri=uri_of("document", file.id), name=file.name, mime_type="text/markdown")
        for file in found.documents
    ]
    return as_tool_result(found, *links)


@operation("View a picture")
def view_image(
    kb: OpenKnowledgeBase, id: Id, page: Annotated[int | None, Field(description="Of a PDF, from 1.")] = None
) -> CallToolResult:
    """Look at a picture, a mailed photo or one page of a PDF."""
    image = kb.view_image(id, page)
    picture = ImageContent(type="image", data=base64.b64encode(image.data).decode(), mime_type=image.media_type)
    # There is no structured content, because some clients would then drop the picture.
    return CallToolResult(content=[picture, TextContent(type="text", text=compact_json(image.as_json()))])
