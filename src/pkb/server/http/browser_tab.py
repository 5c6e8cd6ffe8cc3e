"""Serves the browser's page in an ordinary tab, for `pkb ui`.

This module plays the part of a chat with Apps: it passes the page's tool calls to an MCP client in the same process.
Only a caller with the token may call them.
"""

import asyncio
import base64
import hashlib
import hmac
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from mcp import Client
from mcp.client import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from mcp.shared.exceptions import MCPError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from pkb.browser.assembly import page_html, page_script
from pkb.browser.reader.originals import MEDIA_TYPE, OriginalDownload, open_download
from pkb.errors import PkbError
from pkb.server.app import build_server
from pkb.server.http.connections import IdleClosingServer
from pkb.server.service import Service
from pkb.server.sizes import cut_message
from pkb.server.tools.page import PAGE_TOOLS

_ALLOWED_TOOLS = {*PAGE_TOOLS, "open_browser", "search", "browse", "links", "history", "undo", "status"}
_TICKET_SECONDS = 60
_Endpoint = Callable[[Request], Awaitable[Response]]


async def serve_tab(service: Service, listener: socket.socket, token: str, announce: Callable[[], None]) -> None:
    await service.run(lambda: service.kb)  # Bad settings are told in the terminal, before a tab opens.
    shows_apps = advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})
    async with Client(build_server(service), extensions=[shows_apps], validate_tool_results=False) as client:
        server = IdleClosingServer(_build_app(service, client, token), lifespan="off")
        threading.Thread(target=announce, daemon=True).start()  # Opening some browsers blocks until they close.
        await server.serve([listener])


class _Downloads:
    """Gives each download an address with a ticket, which is good for one request.

    A browser sends no token with a download, and keeps its address in its history.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._by_ticket: dict[str, OriginalDownload] = {}

    async def prepare(self, request: Request) -> Response:
        id = request.query_params.get("id", "")
        ticket = secrets.token_urlsafe()
        try:
            self._by_ticket[ticket] = await self._service.run(lambda: open_download(self._service.kb, id))
        except PkbError as error:
            return PlainTextResponse(cut_message(error), 400)
        asyncio.get_running_loop().call_later(_TICKET_SECONDS, self._by_ticket.pop, ticket, None)
        return JSONResponse({"address": f"originals/{ticket}"})

    async def send(self, request: Request) -> Response:
        download = self._by_ticket.pop(request.path_params["ticket"], None)
        if not download:
            return PlainTextResponse("This address has expired. Save the file from the page again.", 404)
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(download.name, safe='')}",
            "Content-Security-Policy": "sandbox; default-src 'none'",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        return StreamingResponse(download.chunks, headers=headers, media_type=MEDIA_TYPE)


def _with_token(token: str, endpoint: _Endpoint) -> _Endpoint:
    async def guarded(request: Request) -> Response:
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
            return PlainTextResponse("This tab lacks the token. Open the address that `pkb ui` printed.", 401)
        return await endpoint(request)

    return guarded


def _build_app(service: Service, client: Client, token: str) -> Starlette:
    async def page(request: Request) -> Response:
        digest = base64.b64encode(hashlib.sha256(page_script().encode()).digest()).decode()
        policy = f"script-src 'sha256-{digest}'; frame-ancestors 'none'"  # in addition to the page's own
        return HTMLResponse(page_html(), headers={"Content-Security-Policy": policy})

    async def call(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in _ALLOWED_TOOLS:
            return PlainTextResponse("The page has no such tool.", 404)
        try:
            result = await client.call_tool(name, await request.json())
        except (ValueError, MCPError) as error:
            return PlainTextResponse(f"Cannot call {name}: {error}", 400)
        repeated = None if result.is_error else {"content"}  # The text only repeats the structured content.
        answer = result.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=repeated)
        return JSONResponse(answer, headers={"Cache-Control": "no-store"})

    downloads = _Downloads(service)
    return Starlette(
        routes=[
            Route("/", page),
            Route("/tools/{name}", _with_token(token, call), methods=["POST"]),
            Route("/originals", _with_token(token, downloads.prepare), methods=["POST"]),
            Route("/originals/{ticket}", downloads.send),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
    )
