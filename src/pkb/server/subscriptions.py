"""Notifies subscribers when a resource has changed.

The SDK serves `subscriptions/listen`, and sends its listeners whatever is published on a bus. This module finds out
what to publish. While anyone subscribes, it reads the resources that they named again after each change to the
knowledge base. So a change is found whoever made it, and under whichever of its names the resource was asked for.
"""

import asyncio
import contextvars
from collections import Counter
from contextlib import suppress
from typing import Any

from mcp.server import MethodHandler, MethodMiddleware, ServerRequestContext
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.server.subscriptions import ResourceUpdated, SubscriptionBus
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_REQUEST, SubscriptionsListenRequestParams, SubscriptionsListenResult

from pkb.errors import PkbError
from pkb.principal import require
from pkb.server.service import Service
from pkb.server.workarounds.handshake_subscriptions import HandshakeSubscriptions

MOST_URIS = 2000
_POLL_SECONDS = 0.15


def add_subscriptions(server: MCPServer[Service], service: Service, bus: SubscriptionBus) -> None:
    watcher = _ResourceWatcher(server, service, bus)
    server.middleware.extend([watcher, watcher.handshake_subscriptions])


class _ResourceWatcher(MethodMiddleware):
    def __init__(self, server: MCPServer[Service], service: Service, bus: SubscriptionBus) -> None:
        self.handshake_subscriptions = HandshakeSubscriptions(self._watch, self._unwatch)
        self._server = server
        self._service = service
        self._bus = bus
        self._subscriber_counts = Counter[str]()
        self._fingerprints: dict[str, int | None] = {}
        self._polling: asyncio.Task[None] | None = None
        service.on_close(self._stop_polling)

    async def on_subscriptions_listen(
        self,
        ctx: ServerRequestContext[Any],
        params: SubscriptionsListenRequestParams,
        call_next: MethodHandler[SubscriptionsListenRequestParams, SubscriptionsListenResult],
    ) -> SubscriptionsListenResult:
        uris = params.notifications.resource_subscriptions or []
        await self._watch(uris)
        try:
            return await call_next(ctx, params)  # It returns when the stream ends.
        finally:
            self._unwatch(uris)

    async def _watch(self, uris: list[str]) -> None:
        try:
            require("read")
        except PkbError as error:
            raise MCPError(INVALID_REQUEST, str(error)) from None
        if len(self._subscriber_counts) + len(uris) > MOST_URIS:
            raise MCPError(INVALID_REQUEST, f"The server follows at most {MOST_URIS} resources. Subscribe to a folder.")
        for uri in uris:
            if uri not in self._subscriber_counts:
                self._fingerprints[uri] = await self._fingerprint(uri)
        self._subscriber_counts.update(uris)
        if uris and (self._polling is None or self._polling.done()):
            # The task serves all subscribers, so it gets an empty context and not this caller's.
            self._polling = asyncio.create_task(self._poll(), context=contextvars.Context())

    def _unwatch(self, uris: list[str]) -> None:
        self._subscriber_counts -= Counter(uris)

    def _stop_polling(self) -> None:
        if self._polling:
            self._polling.cancel()

    async def _poll(self) -> None:
        seen_revision: object = None
        while self._subscriber_counts:
            with suppress(PkbError):
                revision = await self._service.run(lambda: self._service.kb.revision)
                if revision != seen_revision:
                    seen_revision = revision
                    await self._publish_changes()
            await asyncio.sleep(_POLL_SECONDS)
        self._fingerprints.clear()

    async def _publish_changes(self) -> None:
        for uri in list(self._subscriber_counts):
            fingerprint = await self._fingerprint(uri)
            if fingerprint != self._fingerprints.get(uri):
                self._fingerprints[uri] = fingerprint
                await self._bus.publish(ResourceUpdated(uri))
                await self.handshake_subscriptions.notify(uri)

    async def _fingerprint(self, uri: str) -> int | None:
        """A hash of the resource's content, or None if it cannot be read."""
        try:
            return hash(repr(await self._server.read_resource(uri)))
        except (ResourceError, MCPError):
            return None
