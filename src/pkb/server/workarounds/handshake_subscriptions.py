"""Serves `resources/subscribe` and `resources/unsubscribe`, which only clients of the handshake era send.

`MCPServer` serves their successor, `subscriptions/listen`, and has no way to add a handler for these two. So a
middleware answers them, and adds the capability to the result of `initialize`.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from mcp.server.connection import Connection
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.session import ServerSession
from mcp_types import SubscribeRequestParams, UnsubscribeRequestParams
from mcp_types.version import MODERN_PROTOCOL_VERSIONS


class _Subscription(NamedTuple):
    connection: Connection
    uri: str


class HandshakeSubscriptions:
    """Middleware. It calls `watch` when a subscription begins, and `unwatch` when it ends."""

    def __init__(self, watch: Callable[[list[str]], Awaitable[None]], unwatch: Callable[[list[str]], None]) -> None:
        self._watch = watch
        self._unwatch = unwatch
        self._sessions: dict[_Subscription, ServerSession] = {}

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        has_handshake = ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS and ctx.session.client_params is not None
        if has_handshake and ctx.method == "resources/subscribe":
            await self._subscribe(ctx.session, SubscribeRequestParams.model_validate(ctx.params).uri)
            return {}
        if has_handshake and ctx.method == "resources/unsubscribe":
            uri = UnsubscribeRequestParams.model_validate(ctx.params).uri
            self._unsubscribe(_Subscription(_connection_of(ctx.session), uri))
            return {}
        result = await call_next(ctx)
        if ctx.method == "initialize" and isinstance(result, dict):
            result["capabilities"]["resources"]["subscribe"] = True
        return result

    async def notify(self, uri: str) -> None:
        for subscription, session in list(self._sessions.items()):
            if subscription.uri == uri:
                await session.send_resource_updated(uri)

    async def _subscribe(self, session: ServerSession, uri: str) -> None:
        subscription = _Subscription(_connection_of(session), uri)
        if subscription not in self._sessions:
            await self._watch([uri])
            self._sessions[subscription] = session
            subscription.connection.exit_stack.callback(self._unsubscribe, subscription)

    def _unsubscribe(self, subscription: _Subscription) -> None:
        if self._sessions.pop(subscription, None):
            self._unwatch([subscription.uri])


def _connection_of(session: ServerSession) -> Connection:
    """pkb's only use of a private attribute of the SDK, and a reason for the SDK's tight bound in pyproject.toml.

    A subscription must end with its connection. Only `Connection.exit_stack` tells when that closes, and no public
    attribute leads there.
    """
    return session._connection  # noqa: SLF001
