"""Resources: an overview, and a template for each kind of item. No list holds every note."""

from typing import Any

from mcp.server.mcpserver import ResourceSecurity
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError

from pkb.errors import ConfigError, PkbError, Unavailable
from pkb.principal import require
from pkb.server.service import Service
from pkb.server.sizes import bounded_message, bounded_page
from pkb.server.toolbox import Server

# Ids are checked by the sources' guards, which also know that `a:b.md` is no Windows drive.
_AS_MARKDOWN: dict[str, Any] = {"mime_type": "text/markdown"}
_TEMPLATE: dict[str, Any] = {**_AS_MARKDOWN, "security": ResourceSecurity(False, False, False)}


def add_resources(server: Server, service: Service) -> None:
    async def read(page: str, *arguments: str) -> str:
        from pkb.server import pages

        try:
            require("read")
            text: str = await service.run(lambda: getattr(pages, page)(service.kb, *arguments))
        except (Unavailable, ConfigError) as error:
            raise ResourceError(bounded_message(error)) from None
        except PkbError as error:
            raise ResourceNotFoundError(bounded_message(error)) from None
        return bounded_page(text)

    @server.resource("pkb://index", title="Overview", **_AS_MARKDOWN)
    async def index() -> str:
        """What the knowledge base holds: counts, folders, the newest items, tags and properties."""
        return await read("index_page")

    @server.resource("pkb://notes/{+title}", title="Note", **_TEMPLATE)
    async def note(title: str) -> str:
        """A note as it is on disk, by id, file name, title or alias."""
        return await read("item_page", title, "note")

    @server.resource("pkb://documents/{+id}", title="Document", **_TEMPLATE)
    async def document(id: str) -> str:
        """The text of a document or attachment."""
        return await read("item_page", id, "document")

    @server.resource("pkb://messages/{+id}", title="Message", **_TEMPLATE)
    async def message(id: str) -> str:
        """One mail message, with its headers and links to its attachments."""
        return await read("item_page", id, "message")

    @server.resource("pkb://folders/{+path}", title="Folder", **_TEMPLATE)
    async def folder(path: str) -> str:
        """The subfolders and items of a folder."""
        return await read("folder_page", path)
