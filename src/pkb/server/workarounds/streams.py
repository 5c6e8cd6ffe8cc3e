"""Lets an HTTP server stop gracefully: calls in flight are finished, and streams of notifications are ended.

The SDK's transport treats both alike. By default sse-starlette cuts off every stream at a stop, and with them the
answers to the handshake era's calls in flight. Without that, a stop would wait in vain for streams that never end.
"""

import anyio
from sse_starlette.sse import AppStatus
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class EndableStreams:
    """ASGI middleware around the SDK's transport."""

    def __init__(self, app: ASGIApp) -> None:
        AppStatus.disable_automatic_graceful_drain()  # type: ignore[no-untyped-call]
        self._app = app
        self._streams: set[anyio.CancelScope] = set()
        self._is_stopping = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if request.method == "GET" or request.headers.get("mcp-method") == "subscriptions/listen":
            await self._stream_until_stop(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def end_streams(self) -> None:
        self._is_stopping = True
        for stream in self._streams:
            stream.cancel()

    async def _stream_until_stop(self, scope: Scope, receive: Receive, send: Send) -> None:
        last_sent: Message = {}

        async def send_and_remember(message: Message) -> None:
            nonlocal last_sent
            await send(message)
            last_sent = message

        with anyio.CancelScope() as stream:
            self._streams.add(stream)
            try:
                if not self._is_stopping:
                    await self._app(scope, receive, send_and_remember)
            finally:
                self._streams.discard(stream)
        # A stream that was cancelled has left its response unfinished.
        if not last_sent:
            await Response(status_code=503)(scope, receive, send)
        elif last_sent["type"] == "http.response.start" or last_sent.get("more_body"):
            await send({"type": "http.response.body"})
