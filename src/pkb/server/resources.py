"""The resources: an overview, and a template for each kind of item.

Notes are not listed one by one, since there may be a hundred thousand. A client finds them by completing a template.
"""

from collections.abc import Callable

from mcp.server.mcpserver import MCPServer, ResourceSecurity
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError

from pkb.errors import ConfigError, PkbError, Unavailable
from pkb.knowledge_base import KnowledgeBase
from pkb.principal import require
from pkb.server.resource_text import folder_text, index_text, item_text
from pkb.server.service import Service
from pkb.server.sizes import cut_message, cut_resource

_MARKDOWN = "text/markdown"
# The sources check each id themselves. The SDK's checks would take `a:b.md` for a path on a Windows drive.
_UNCHECKED = ResourceSecurity(reject_path_traversal=False, reject_absolute_paths=False, reject_null_bytes=False)


def add_resources(server: MCPServer[Service], service: Service) -> None:
    async def read(write_text: Callable[[KnowledgeBase], str]) -> str:
        """Raises pkb's errors as the SDK's two, since the SDK hides the message of any other from the client."""
        try:
            require("read")
            text = await service.run(lambda: write_text(service.kb))
        except (Unavailable, ConfigError) as error:
            raise ResourceError(cut_message(error)) from None
        except PkbError as error:
            raise ResourceNotFoundError(cut_message(error)) from None
        return cut_resource(text)

    @server.resource("pkb://index", title="Overview", mime_type=_MARKDOWN)
    async def index() -> str:
        """What the knowledge base holds: counts, folders, the newest items, tags and properties."""
        return await read(index_text)

    @server.resource("pkb://notes/{+title}", title="Note", mime_type=_MARKDOWN, security=_UNCHECKED)
    async def note(title: str) -> str:
        """A note as it is on disk, by id, file name, title or alias."""
        return await read(lambda kb: item_text(kb, title, "note"))

    @server.resource("pkb://documents/{+id}", title="Document", mime_type=_MARKDOWN, security=_UNCHECKED)
    async def document(id: str) -> str:
        """The text of a document or attachment."""
        return await read(lambda kb: item_text(kb, id, "document"))

    @server.resource("pkb://messages/{+id}", title="Message", mime_type=_MARKDOWN, security=_UNCHECKED)
    async def message(id: str) -> str:
        """One mail message, with its headers and links to its attachments."""
        return await read(lambda kb: item_text(kb, id, "message"))

    @server.resource("pkb://folders/{+path}", title="Folder", mime_type=_MARKDOWN, security=_UNCHECKED)
    async def folder(path: str) -> str:
        """The subfolders and items of a folder."""
        return await read(lambda kb: folder_text(kb, path))
