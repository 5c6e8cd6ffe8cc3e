"""An HTTP server that idle sockets cannot wear out.

uvicorn waits for ever for a request that does not come, and accepts sockets until no file can be opened any more.
"""

import asyncio
import socket
import sys
import time
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

HEAD_SECONDS = 10
"""For a request's head to arrive, and between two parts of its body."""
_MOST_CONNECTIONS = 10_000
_ACCEPTED_AT_ONCE = 8
_WAITING_TO_BE_ACCEPTED = 2048


class GuardedServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, **settings: Any) -> None:
        quiet: dict[str, Any] = {"ws": "none", "log_config": None, "access_log": False}
        super().__init__(uvicorn.Config(app, http=_HttpConnection, backlog=_ACCEPTED_AT_ONCE, **quiet, **settings))

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio takes `backlog` for both numbers.
        for listener in sockets or ():
            listener.listen(_WAITING_TO_BE_ACCEPTED)


class _HttpConnection(H11Protocol):
    _heard = 0.0
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        if len(self.connections) > _most_connections():
            # The newest is among them, so it goes itself if all others are being answered.
            waiting = [each for each in self.connections if isinstance(each, _HttpConnection) and each._awaits_client]
            min(waiting, key=lambda each: each._heard).transport.abort()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._is_in_request and not self.cycle.more_body:
            self._stop_timer()
        # More of a head gains no time, or a byte now and then would hold the socket.
        elif self._is_in_request or not self._timer:
            self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    @property
    def _is_in_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _awaits_client(self) -> bool:
        is_busy = self._is_in_request and (not self.cycle.more_body or self.flow.read_paused)
        return not (is_busy or self.transport.is_closing() or self.transport.get_write_buffer_size())

    def _start_timer(self) -> None:
        self._stop_timer()
        self._heard = time.monotonic()
        self._timer = self.loop.call_later(HEAD_SECONDS, self._time_out)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _time_out(self) -> None:
        if self._awaits_client:
            self.transport.close()
        else:
            self._start_timer()


def _most_connections() -> int:
    """The other descriptors are for the index, the notes and the databases."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _MOST_CONNECTIONS if allowed == resource.RLIM_INFINITY else min(allowed // 2, _MOST_CONNECTIONS)
