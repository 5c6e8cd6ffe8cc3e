"""Gives every refusal of an HTTP request a body that names its cause, as a JSON-RPC error that a client can show.

A `TokenVerifier` can only return None for a bad token, and the SDK then answers "Authentication required", whether
the token has expired or is meant for another server. So pkb's verifier leaves the cause in `token_fault`, and this
module puts that into the SDK's challenge in place of its body.
"""

import logging
from collections.abc import Mapping
from contextvars import ContextVar

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)
token_fault: ContextVar[str | None] = ContextVar("token_fault", default=None)
_SERVER_ERROR = -32000
_USUAL_CAUSES = {401: "Send a token, as `Authorization: Bearer TOKEN`.", 403: "Every token needs the scope `read`."}


class Refusal(Exception):
    """Ends a request with an HTTP status, anywhere inside `ExplainRefusals`."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


class ExplainRefusals:
    """ASGI middleware that answers and logs each `Refusal`, and each challenge of the SDK."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unless_challenge(message: Message) -> None:
            if message.get("status") in _USUAL_CAUSES:
                _refuse_if_challenge(message["status"], Headers(raw=message["headers"]))
            await send(message)

        token_fault.set(None)
        try:
            await self._app(scope, receive, send_unless_challenge)
        except Refusal as refusal:
            if refusal.status != 404:
                client = Request(scope).client
                logger.info("refused", extra={"fields": {"status": refusal.status, "client": client and client.host}})
            body = {"jsonrpc": "2.0", "id": None, "error": {"code": _SERVER_ERROR, "message": str(refusal)}}
            await JSONResponse(body, refusal.status, refusal.headers)(scope, receive, send)


def _refuse_if_challenge(status: int, headers: Headers) -> None:
    if challenge := headers.get("www-authenticate"):
        # The SDK names its own realm where it has no other parameter, and else none. pkb's is always "pkb".
        parameters = challenge.removeprefix("Bearer ").removeprefix('realm="mcp"')
        challenge = f'Bearer realm="pkb", {parameters}'.removesuffix(", ")
        raise Refusal(status, token_fault.get() or _USUAL_CAUSES[status], {"WWW-Authenticate": challenge})
