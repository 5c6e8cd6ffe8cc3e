"""Streamable HTTP: `/mcp` behind the rules of access, the two health checks, and a graceful stop."""

import logging
import socket
from types import FrameType
from typing import Any

import anyio
from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from sse_starlette.sse import AppStatus
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from pkb.config import Config
from pkb.errors import ConfigError, Unavailable
from pkb.principal import current_principal
from pkb.server.access import Access, Refusal
from pkb.server.connections import GuardedServer
from pkb.server.logs import log_request
from pkb.server.oauth import METADATA_PATH
from pkb.server.readiness import Readiness
from pkb.server.service import Service
from pkb.sources.remote import is_loopback

STOP_SECONDS = 25
"""Time for the calls in flight. Kubernetes kills after 30 s."""
_IDLE_SECONDS = 75  # Longer than a proxy's 60, so that pkb never closes a connection that is about to be used.
_JSON_BYTES_PER_CHAR = 12  # \ud83c\udf35

logger = logging.getLogger(__name__)


def serve_http(server: MCPServer[Any], service: Service, host: str, port: int) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the calls in flight."""
    app = _App(server, service, host)
    # By default it would cut off the answers to the handshake era's calls in flight.
    AppStatus.disable_automatic_graceful_drain()  # type: ignore[no-untyped-call]
    with _listen(host, port) as listener:
        logger.info("Serving http://%s:%d/mcp", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        _Uvicorn(app).run([listener])


class _App:
    def __init__(self, server: MCPServer[Any], service: Service, host: str) -> None:
        self._service = service
        self._host = host
        self._streams: set[anyio.CancelScope] = set()
        self._stopping = False
        self._readiness = Readiness(service)
        self._config = self._read_config()
        self._access = Access(self._config or Config(), host)
        server.middleware.insert(1, log_request)  # inside the SDK's span
        self._mcp = AuthContextMiddleware(
            server.streamable_http_app(
                max_request_body_size=(self._config or Config()).limits.body_chars * _JSON_BYTES_PER_CHAR + 2**20,
                transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # `Access` does it
            )
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._mcp(scope, receive, send)
        elif response := await self._answer_without_mcp(request := Request(scope)):
            await response(scope, receive, send)
        elif request.method == "GET" or request.headers.get("mcp-method") == "subscriptions/listen":
            await self._stream_until_stop(scope, receive, send)
        else:
            await self._mcp(scope, receive, send)

    def end_streams(self) -> None:
        self._stopping = True
        for stream in self._streams:
            stream.cancel()

    def _read_config(self) -> Config | None:
        """With bad settings a local server still starts, so that its tools can say what to mend."""
        try:
            return self._service.config
        except ConfigError:
            if is_loopback(self._host):
                return None
            raise

    async def _answer_without_mcp(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path == "/healthz":
            return JSONResponse({"status": "alive"})
        if path == "/readyz":
            status = await self._readiness.status()
            return JSONResponse({"status": status}, 200 if status == "ready" else 503)
        if path.startswith(METADATA_PATH) and self._access.issuer:
            return JSONResponse(self._access.issuer.metadata, headers={"Access-Control-Allow-Origin": "*"})
        try:
            if path not in ("/mcp", "/mcp/"):
                raise Refusal(404, "Nothing is here. The MCP endpoint is /mcp.")
            await self._sign_in(request)
        except Refusal as refusal:
            if refusal.status != 404:
                client = request.client.host if request.client else None
                logger.info("refused", extra={"fields": {"status": refusal.status, "client": client}})
            error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": str(refusal)}}
            return JSONResponse(error, refusal.status, refusal.headers)
        request.scope["path"] = "/mcp"  # A redirect would name the address behind the proxy.
        return None

    async def _sign_in(self, request: Request) -> None:
        if not self._config and (config := self._read_config()):
            try:
                self._access, self._config = Access(config, self._host), config
            except ConfigError as error:
                raise Refusal(503, str(error)) from None
        principal = await self._access.admit(request)
        # The SDK carries the request's context to its handler, in a handshake session too.
        current_principal.set(principal)
        # It binds sessions and request state to this user.
        request.scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=principal.name, scopes=[]))

    async def _stream_until_stop(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A stream of notifications never ends by itself, so a stop would wait for it in vain."""
        last: Message = {}

        async def sending(message: Message) -> None:
            nonlocal last
            await send(message)
            last = message

        with anyio.CancelScope() as stream:
            self._streams.add(stream)
            try:
                if not self._stopping:
                    await self._mcp(scope, receive, sending)
            finally:
                self._streams.discard(stream)
        if not last:
            await Response(status_code=503)(scope, receive, send)
        elif last["type"] == "http.response.start" or last.get("more_body"):
            await send({"type": "http.response.body"})


class _Uvicorn(GuardedServer):
    def __init__(self, app: _App) -> None:
        self._app = app
        super().__init__(
            app,
            lifespan="on",
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=STOP_SECONDS,
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's own raises the signal again after the stop, which skips exit handlers and looks like a crash."""
        self.force_exit, self.should_exit = self.should_exit, True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("Stopping after the calls in flight")
        self._app.end_streams()
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise Unavailable(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
    # Connections inherit this. Without it, each answer waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
