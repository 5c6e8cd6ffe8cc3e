"""Resource-updated notifications, in both eras.

While anyone subscribes, the resources that they named are read again after each change to the base. So a change is
told whoever made it, and under whichever of its names the resource was asked for.
"""

import asyncio
import contextvars
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ResourceUpdated
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_REQUEST, EmptyResult, SubscribeRequestParams, UnsubscribeRequestParams

from pkb.errors import PkbError
from pkb.principal import require
from pkb.server.service import Service
from pkb.server.toolbox import Server

_PAUSE_SECONDS = 0.15
_MOST_URIS = 2000
Request = ServerRequestContext[Any, Any]


class Subscriptions:
    def __init__(self, service: Service) -> None:
        self.bus = InMemorySubscriptionBus()
        self._service = service
        self._listeners = Counter[str]()
        self._seen: dict[str, int | None] = {}
        self._sessions: dict[tuple[object, str], ServerSession] = {}
        self._watching: asyncio.Task[None] | None = None
        service.on_close(lambda: self._watching and self._watching.cancel())

    def serve(self, server: Server) -> None:
        self._server = server
        server.middleware.append(self._around_listen)
        # MCPServer has no call for the handshake era's requests.
        handlers = server._lowlevel_server
        handlers.add_request_handler("resources/subscribe", SubscribeRequestParams, self._subscribe)
        handlers.add_request_handler("resources/unsubscribe", UnsubscribeRequestParams, self._unsubscribe)

    async def _around_listen(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        if ctx.method != "subscriptions/listen":
            return await call_next(ctx)
        uris: list[str] = []
        with suppress(TypeError, KeyError):  # The SDK's handler names what is malformed.
            uris = [uri for uri in (ctx.params or {})["notifications"]["resourceSubscriptions"] if isinstance(uri, str)]
        await self._add(uris)
        try:
            return await call_next(ctx)
        finally:
            self._remove(uris)

    async def _subscribe(self, ctx: Request, params: SubscribeRequestParams) -> EmptyResult:
        connection = ctx.session._connection
        if (key := (connection, params.uri)) not in self._sessions:
            await self._add([params.uri])
            self._sessions[key] = ctx.session
            connection.exit_stack.callback(self._end, key)
        return EmptyResult()

    async def _unsubscribe(self, ctx: Request, params: UnsubscribeRequestParams) -> EmptyResult:
        self._end((ctx.session._connection, params.uri))
        return EmptyResult()

    def _end(self, key: tuple[object, str]) -> None:
        if self._sessions.pop(key, None):
            self._remove([key[1]])

    async def _add(self, uris: list[str]) -> None:
        try:
            require("read")
        except PkbError as error:
            raise MCPError(INVALID_REQUEST, str(error)) from None
        if len(self._listeners) + len(uris) > _MOST_URIS:
            raise MCPError(
                INVALID_REQUEST, f"The server follows at most {_MOST_URIS} resources. Subscribe to a folder."
            )
        for uri in uris:
            if uri not in self._listeners:
                self._seen[uri] = await self._fingerprint(uri)
        self._listeners.update(uris)
        if uris and (self._watching is None or self._watching.done()):
            self._watching = asyncio.create_task(self._watch(), context=contextvars.Context())

    def _remove(self, uris: Iterable[str]) -> None:
        self._listeners -= Counter(uris)

    async def _watch(self) -> None:
        seen_revision: object = None
        while self._listeners:
            with suppress(PkbError):
                revision = await self._service.run(lambda: self._service.kb.revision)
                if revision != seen_revision:
                    seen_revision = revision
                    await self._tell_of_changes()
            await asyncio.sleep(_PAUSE_SECONDS)
        self._seen.clear()

    async def _tell_of_changes(self) -> None:
        for uri in list(self._listeners):
            fingerprint = await self._fingerprint(uri)
            if fingerprint != self._seen.get(uri):
                self._seen[uri] = fingerprint
                await self._tell(uri)

    async def _tell(self, uri: str) -> None:
        await self.bus.publish(ResourceUpdated(uri))
        for (_, subscribed), session in list(self._sessions.items()):
            if subscribed == uri:
                await session.send_resource_updated(uri)

    async def _fingerprint(self, uri: str) -> int | None:
        try:
            return hash(repr(await self._server.read_resource(uri)))
        except (ResourceError, MCPError):
            return None
