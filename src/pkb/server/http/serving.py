"""Serves an MCP server over Streamable HTTP, beside two health checks, and stops it gracefully."""

import logging
import socket
from collections.abc import Callable
from http import HTTPMethod
from types import FrameType
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pkb.config import Config
from pkb.errors import ConfigError, Unavailable
from pkb.server.http.access import protect
from pkb.server.http.callers import identify_caller
from pkb.server.http.connections import IdleClosingServer
from pkb.server.http.readiness import Readiness
from pkb.server.logs import RequestLog
from pkb.server.service import Service
from pkb.server.tools.page import POLLED_TOOLS
from pkb.server.workarounds.refusals import ExplainRefusals, Refusal
from pkb.server.workarounds.streams import EndableStreams
from pkb.sources.remote import is_loopback

STOP_SECONDS = 25
"""How long the calls in flight get to finish. Kubernetes kills after 30 s."""
_IDLE_SECONDS = 75  # Longer than a proxy's 60, so that pkb never closes a connection that is about to be used.
_JSON_BYTES_PER_CHAR = 12  # The longest escape of one character: \ud83c\udf35
_BYTES_BESIDE_A_BODY = 2**20

logger = logging.getLogger(__name__)


def serve_http(server: MCPServer[Any], service: Service, host: str, port: int) -> None:
    """Serves until SIGTERM or Ctrl-C, and then finishes the calls in flight."""
    config = _read_config(service, host)
    # These go inside the SDK's first middleware, which opens the span, and outside all that can refuse a request.
    server.middleware[1:1] = [identify_caller, RequestLog(quiet_tools=POLLED_TOOLS)]
    # This call makes `server.session_manager`. The app that it returns has none of pkb's routes, and is not used.
    server.streamable_http_app(
        max_request_body_size=(config or Config()).limits.body_chars * _JSON_BYTES_PER_CHAR + _BYTES_BESIDE_A_BODY,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # See `hosts.py`.
    )
    transport = EndableStreams(server.session_manager.handle_request)
    protected = protect(transport, config, host) if config else _ProtectedOnceConfigured(transport, service, host)
    app = Starlette(
        routes=[*_health_routes(service), Mount("", protected)],
        middleware=[Middleware(ExplainRefusals)],
        lifespan=lambda app: server.session_manager.run(),
    )
    with _listen(host, port) as listener:
        logger.info("Serving http://%s:%d/mcp", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        _GracefulServer(app, on_stop=transport.end_streams).run([listener])


def _read_config(service: Service, host: str) -> Config | None:
    """Gives None for bad settings on loopback: such a server still starts, so that its tools can say what is wrong."""
    try:
        return service.config
    except ConfigError:
        if is_loopback(host):
            return None
        raise


class _ProtectedOnceConfigured:
    """Guards a server that started with bad settings. Their tokens apply from the first request that can read them."""

    def __init__(self, transport: ASGIApp, service: Service, host: str) -> None:
        self._transport = transport
        self._service = service
        self._host = host
        self._app = protect(transport, Config(), host)
        self._is_configured = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._is_configured and (config := _read_config(self._service, self._host)):
            try:
                self._app = protect(self._transport, config, self._host)
            except ConfigError as error:
                raise Refusal(503, str(error)) from None
            self._is_configured = True
        await self._app(scope, receive, send)


def _health_routes(service: Service) -> list[Route]:
    readiness = Readiness(service)

    async def alive(request: Request) -> Response:
        return JSONResponse({"status": "alive"})

    async def ready(request: Request) -> Response:
        status = await readiness.status()
        return JSONResponse({"status": status}, 200 if status == "ready" else 503)

    methods = [method.value for method in HTTPMethod]  # Load balancers differ.
    return [Route("/healthz", alive, methods=methods), Route("/readyz", ready, methods=methods)]


class _GracefulServer(IdleClosingServer):
    def __init__(self, app: ASGIApp, on_stop: Callable[[], None]) -> None:
        self._on_stop = on_stop
        super().__init__(
            app,
            lifespan="on",
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=STOP_SECONDS,
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Stops at the first signal, and waits no longer at the second.

        uvicorn's own handler raises the signal again after the stop, which skips exit handlers and looks like a crash.
        """
        self.force_exit = self.should_exit
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("Stopping after the calls in flight")
        self._on_stop()
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise Unavailable(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
