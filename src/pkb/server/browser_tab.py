"""What `pkb ui` serves: the page, and for whoever holds the token, the tools that the page calls."""

import base64
import hashlib
import hmac
import socket
import threading
from collections.abc import Callable

from mcp import Client
from mcp.client import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from mcp.shared.exceptions import MCPError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from pkb.browser.assembly import page_html, page_script
from pkb.server.app import build_server
from pkb.server.browser_tools import PAGE_TOOLS
from pkb.server.connections import GuardedServer
from pkb.server.service import Service

_TOOLS = PAGE_TOOLS | {"open_browser", "search", "browse", "links", "history", "undo", "status"}


async def serve_tab(service: Service, listener: socket.socket, token: str, announce: Callable[[], None]) -> None:
    # Connections inherit this. Without it, each answer waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    await service.run(lambda: service.kb)  # Bad settings are told in the terminal, before a tab opens.
    shows_apps = advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})
    async with Client(build_server(service), extensions=[shows_apps], validate_tool_results=False) as client:
        server = GuardedServer(_app(client, token), lifespan="off")
        threading.Thread(target=announce, daemon=True).start()  # Opening some browsers blocks until they close.
        await server.serve([listener])


def _app(client: Client, token: str) -> Starlette:
    async def page(request: Request) -> Response:
        digest = base64.b64encode(hashlib.sha256(page_script().encode()).digest()).decode()
        policy = f"script-src 'sha256-{digest}'; frame-ancestors 'none'"  # in addition to the page's own
        return HTMLResponse(page_html(), headers={"Content-Security-Policy": policy})

    async def call(request: Request) -> Response:
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
            return PlainTextResponse("This tab lacks the token. Open the address that `pkb ui` printed.", 401)
        if (name := request.path_params["name"]) not in _TOOLS:
            return PlainTextResponse("The page has no such tool.", 404)
        try:
            result = await client.call_tool(name, await request.json())
        except (ValueError, MCPError) as error:
            return PlainTextResponse(f"Cannot call {name}: {error}", 400)
        repeated = None if result.is_error else {"content"}
        answer = result.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=repeated)
        return JSONResponse(answer, headers={"Cache-Control": "no-store"})

    return Starlette(
        routes=[Route("/", page), Route("/tools/{name}", call, methods=["POST"])],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
    )
