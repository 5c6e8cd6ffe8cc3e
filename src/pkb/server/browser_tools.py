"""The MCP App: `open_browser`, and the page that it opens."""

from typing import Any, Literal

from mcp.server.apps import APP_MIME_TYPE, client_supports_apps
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context

from pkb.browser.assembly import page_html
from pkb.browser.results import Overview
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Item
from pkb.operations import operation
from pkb.principal import current_principal
from pkb.server.page_tools import PAGE_TOOLS, PageTools
from pkb.server.service import Service
from pkb.server.toolbox import Server

View = Literal["overview", "notes", "documents", "messages", "history"]
PAGE_URI = "ui://pkb/browser.html"
_OPENS_PAGE = {"ui": {"resourceUri": PAGE_URI}}
_KIND_FILTERS = {"notes": "kind:note", "documents": "kind:document", "messages": "kind:message"}
_ITEMS, _FOLDERS, _TAGS, _CHANGES = 6, 20, 20, 3


def add_browser(server: Server, service: Service) -> None:
    server.add_tools(BrowserTools(service))
    server.add_tools(PageTools(service))
    if server.has_tool("open_browser"):
        meta = {"ui": {"prefersBorder": True}}
        about = "The page that `open_browser` shows."
        server.resource(
            PAGE_URI, name="browser", title="Browser", description=about, mime_type=APP_MIME_TYPE, meta=meta
        )(page_html)
        server.middleware.append(_hide_page_tools)


class BrowserTools:
    def __init__(self, service: Service) -> None:
        self._service = service

    @operation("Open the browser", meta=_OPENS_PAGE)
    async def open_browser(self, view: View = "overview", query: str = "", *, ctx: Context[Any, Any]) -> Overview:
        """Show the user a page to search, read and undo changes, starting at `view` and `query`. Gives an overview."""
        overview = await self._service.run(lambda: _overview(self._service.kb, view, query))
        if not client_supports_apps(ctx):
            fallback = "This client shows no page: tell the user what is here. `pkb ui` opens it in a web browser."
            overview.notice = f"{overview.notice or ''} {fallback}".strip()
        return overview


def _overview(kb: KnowledgeBase, view: View, query: str) -> Overview:
    top = kb.browse()
    hits = kb.search(f"{_KIND_FILTERS.get(view, '')} {query}".strip(), _ITEMS).results
    changes = kb.history().changes if view in ("overview", "history") else []
    return Overview(
        counts=kb.status().counts,
        items=[Item(id=hit.id, title=hit.title, kind=hit.kind, date=hit.date, undated=hit.undated) for hit in hits],
        folders=top.folders[:_FOLDERS],
        tags=top.tags[:_TAGS],
        changes=changes if view == "history" else changes[:_CHANGES],
        read_only=kb.read_only or "write" not in current_principal.get().scopes,
        indexing=top.indexing,
        notice=top.notice,
    )


async def _hide_page_tools(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """A client that knows nothing of Apps would offer them to its model, whatever their `visibility`."""
    result = await call_next(ctx)
    if ctx.method != "tools/list" or not isinstance(result, dict) or client_supports_apps(ctx):
        return result
    return result | {"tools": [tool for tool in result["tools"] if tool["name"] not in PAGE_TOOLS]}
