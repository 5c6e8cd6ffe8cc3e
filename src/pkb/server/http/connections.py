"""A uvicorn server that closes idle connections, and limits their number.

By itself, uvicorn waits for ever for a request that does not come, and accepts sockets until the process
can open no more files.
"""

import asyncio
import socket
import sys
import time
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

_REQUEST_SECONDS = 10
"""How long a client may take to send a request's head, and how long it may pause within the body."""
_MOST_CONNECTIONS = 10_000
_ACCEPTED_AT_ONCE = 8
_WAITING_TO_BE_ACCEPTED = 2048


class IdleClosingServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, **settings: Any) -> None:
        quiet: dict[str, Any] = {"ws": "none", "log_config": None, "access_log": False}
        super().__init__(uvicorn.Config(app, http=_HttpConnection, backlog=_ACCEPTED_AT_ONCE, **quiet, **settings))

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        for listener in sockets or ():
            # Connections inherit this. Without it, each answer waits 40 ms between its head and its body.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await super().startup(sockets)
        for listener in sockets or ():
            # asyncio uses `backlog` both for the sockets that it accepts at once and for those that may wait.
            listener.listen(_WAITING_TO_BE_ACCEPTED)


class _HttpConnection(H11Protocol):
    idle_since = 0.0
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        if len(self.connections) > _most_connections():
            # Close the one that has been idle longest. That is this new one if all others are being answered.
            waiting = [each for each in self.connections if isinstance(each, _HttpConnection) and each.awaits_client]
            min(waiting, key=lambda each: each.idle_since).transport.abort()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._is_in_request and not self.cycle.more_body:
            self._stop_timer()
        # Only more of a body restarts the timer. If more of a head did, a byte now and then would hold the socket.
        elif self._is_in_request or not self._timer:
            self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    @property
    def _is_in_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def awaits_client(self) -> bool:
        is_busy = self._is_in_request and (not self.cycle.more_body or self.flow.read_paused)
        return not (is_busy or self.transport.is_closing() or self.transport.get_write_buffer_size())

    def _start_timer(self) -> None:
        self._stop_timer()
        self.idle_since = time.monotonic()
        self._timer = self.loop.call_later(_REQUEST_SECONDS, self._time_out)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _time_out(self) -> None:
        if self.awaits_client:
            self.transport.close()
        else:
            self._start_timer()


def _most_connections() -> int:
    """Half of the process's file descriptors. The others are for the index, the notes and the databases."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _MOST_CONNECTIONS if allowed == resource.RLIM_INFINITY else min(allowed // 2, _MOST_CONNECTIONS)
