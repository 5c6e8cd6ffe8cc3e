"""Builds the MCP server: who it says it is, and everything that it offers."""

from base64 import b64encode
from contextlib import suppress
from typing import Literal

from mcp.server.caching import CacheableMethod, CacheHint
from mcp.server.mcpserver import MCPServer
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp_types import Icon

from pkb import __version__
from pkb.errors import ConfigError
from pkb.operations import Operation
from pkb.server.instructions import write_instructions
from pkb.server.prompts import add_prompts
from pkb.server.resources import add_resources
from pkb.server.service import Service
from pkb.server.subscriptions import add_subscriptions
from pkb.server.tools.browser import browser_extension, open_browser
from pkb.server.tools.code import CodeTools, add_namespace_resource
from pkb.server.tools.documents import view_image
from pkb.server.tools.download import download_document
from pkb.server.tools.facade import facade_tools
from pkb.server.tools.page import PAGE_TOOLS
from pkb.server.workarounds.operation_server import OperationServer, ToolFunction, operation_of
from pkb.server.workarounds.request_state import request_state_security

ToolSet = Literal["all", "minimal", "code"]
_TOOL_SETS = {
    "minimal": {"search", "fetch"},
    "code": {"search", "fetch", "search_capabilities", "get_capability_schemas", "execute_code"},
}
_ICON_SVG = (
    b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="7" fill="#5b5bd6"/>'
    b'<path d="M10 7h12v18l-6-4.5L10 25z" fill="#fff"/></svg>'
)
_ICON = Icon(src=f"data:image/svg+xml;base64,{b64encode(_ICON_SVG).decode()}", mime_type="image/svg+xml", sizes=["any"])
_HOUR_MS = 3_600_000
_CACHE_HINTS: dict[CacheableMethod, CacheHint] = {
    "prompts/list": CacheHint(ttl_ms=_HOUR_MS, scope="public"),
    "resources/list": CacheHint(ttl_ms=_HOUR_MS, scope="public"),
    "resources/templates/list": CacheHint(ttl_ms=_HOUR_MS, scope="public"),
    "tools/list": CacheHint(ttl_ms=_HOUR_MS, scope="private"),  # Clients with Apps get more tools.
    "server/discover": CacheHint(ttl_ms=_HOUR_MS, scope="private"),  # The instructions name the user's sources.
    "resources/read": CacheHint(ttl_ms=1000, scope="private"),
}


def build_server(service: Service, tools: ToolSet = "all") -> MCPServer[Service]:
    """Builds the server without opening the knowledge base. Its `run()` serves on stdio."""
    code_tools = CodeTools(service)
    every_tool: list[ToolFunction] = [
        *facade_tools(service),  # search, fetch, write, edit, ...: one for each operation of `KnowledgeBase`
        view_image,
        download_document,
        code_tools.search_capabilities,
        code_tools.get_capability_schemas,
        code_tools.execute_code,
        open_browser,
        *PAGE_TOOLS.values(),
    ]
    offered = [tool for tool in every_tool if _is_offered(operation_of(tool), tools, service.read_only)]
    tool_names = {operation_of(tool).name for tool in offered}

    config = None
    with suppress(ConfigError):  # The server starts all the same, and each tool says what to correct.
        config = service.config
    can_write = tools != "minimal" and not service.read_only
    bus = InMemorySubscriptionBus()

    server = OperationServer(
        offered,
        name="pkb",
        title="Personal knowledge base",
        description="One search over your notes, documents and mail, with edits that can be undone.",
        version=__version__,
        website_url=config.website if config else None,
        icons=[_ICON],
        instructions=write_instructions(tool_names, config, can_write=can_write),
        cache_hints=_CACHE_HINTS,
        extensions=[browser_extension(has_page="open_browser" in tool_names)],
        lifespan=service.lifespan,
        subscriptions=bus,
        request_state_security=request_state_security(service),
        log_level=None,  # `logs.py` configures logging.
    )
    if "execute_code" in tool_names:
        add_namespace_resource(server, code_tools)
    add_resources(server, service)
    add_prompts(server, service)
    add_subscriptions(server, service, bus)
    return server


def _is_offered(operation: Operation, tools: ToolSet, read_only: bool) -> bool:
    if read_only and operation.scope == "write":
        return False
    return tools == "all" or operation.name in _TOOL_SETS[tools]
