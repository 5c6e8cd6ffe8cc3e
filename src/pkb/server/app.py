"""The wiring of the MCP server: who it says it is, and what it offers."""

from base64 import b64encode
from contextlib import suppress
from typing import Literal

from mcp.server.apps import Apps
from mcp.server.caching import CacheHint
from mcp_types import Icon

from pkb import __version__
from pkb.errors import ConfigError
from pkb.operations import Operation
from pkb.server.asking import request_state_security
from pkb.server.browser_tools import add_browser
from pkb.server.code_tools import add_code_mode
from pkb.server.instructions import instructions
from pkb.server.prompts import add_prompts
from pkb.server.resources import add_resources
from pkb.server.service import Service
from pkb.server.subscriptions import Subscriptions
from pkb.server.toolbox import Server as Server
from pkb.server.tools import add_tools

ToolSet = Literal["all", "minimal", "code"]
_TOOL_SETS = {
    "minimal": {"search", "fetch"},
    "code": {"search", "fetch", "search_capabilities", "get_capability_schemas", "execute_code"},
}
_ICON = (
    b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="7" fill="#5b5bd6"/>'
    b'<path d="M10 7h12v18l-6-4.5L10 25z" fill="#fff"/></svg>'
)
_CATALOGUE = CacheHint(ttl_ms=3_600_000, scope="public")
_PERSONAL = CacheHint(ttl_ms=3_600_000, scope="private")


def build_server(service: Service, tools: ToolSet = "all") -> Server:
    def offers(operation: Operation) -> bool:
        in_set = tools == "all" or operation.name in _TOOL_SETS[tools]
        return in_set and not (service.read_only and operation.scope == "write")

    config = None
    with suppress(ConfigError):
        config = service.config
    subscriptions = Subscriptions(service)
    server = Server(
        offers,
        name="pkb",
        title="Personal knowledge base",
        description="One search over your notes, documents and mail, with edits that can be undone.",
        version=__version__,
        website_url=config.website if config else None,
        icons=[
            Icon(src=f"data:image/svg+xml;base64,{b64encode(_ICON).decode()}", mime_type="image/svg+xml", sizes=["any"])
        ],
        cache_hints={
            **dict.fromkeys(("prompts/list", "resources/list", "resources/templates/list"), _CATALOGUE),
            "tools/list": _PERSONAL,  # It differs for clients with Apps.
            "server/discover": _PERSONAL,  # The instructions name the user's sources.
            "resources/read": CacheHint(ttl_ms=1000, scope="private"),
        },
        extensions=[Apps()],
        lifespan=service.lifespan,
        subscriptions=subscriptions.bus,
        request_state_security=request_state_security(service),
        log_level=None,
    )
    add_tools(server, service)
    add_code_mode(server, service)
    add_browser(server, service)
    add_resources(server, service)
    add_prompts(server, service)
    subscriptions.serve(server)
    server.instruct(instructions(server.has_tool, config, can_write=tools != "minimal" and not service.read_only))
    return server
