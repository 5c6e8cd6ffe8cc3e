"""The MCP App: the tool `open_browser`, and the `ui://` resource that a client shows when it is called."""

from mcp.server.apps import APP_MIME_TYPE, Apps, client_supports_apps
from mcp.server.mcpserver.resources import FunctionResource

from pkb.browser.assembly import page_html
from pkb.browser.results import Overview
from pkb.browser.views.overview import StartView, overview_of
from pkb.notices import join_notices
from pkb.operations import operation
from pkb.server.tools.context import OpenKnowledgeBase, ToolContext

PAGE_URI = "ui://pkb/browser.html"


def browser_extension(*, has_page: bool) -> Apps:
    apps = Apps()
    if has_page:
        # `apps.add_html_resource` takes a finished text. This page is put together only when a client reads it.
        page = FunctionResource(
            fn=page_html,
            uri=PAGE_URI,
            name="browser",
            title="Browser",
            description="The page that `open_browser` shows.",
            mime_type=APP_MIME_TYPE,
            meta={"ui": {"prefersBorder": True}},
        )
        apps.add_resource(page)
    return apps


# `meta` is what `@apps.tool(resource_uri=PAGE_URI)` would give a tool that is no `@operation`.
@operation("Open the browser", meta={"ui": {"resourceUri": PAGE_URI}})
def open_browser(kb: OpenKnowledgeBase, view: StartView = "overview", query: str = "", *, ctx: ToolContext) -> Overview:
    """Show the user a page to search, read and undo changes, starting at `view` and `query`. Gives an overview."""
    overview = overview_of(kb, view, query)
    if not client_supports_apps(ctx):
        fallback = "This client shows no page: tell the user what is here. `pkb ui` opens it in a web browser."
        overview.notice = join_notices(overview.notice, fallback)
    return overview
