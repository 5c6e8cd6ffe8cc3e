"""Tells a load balancer whether to send requests here.

Anyone may ask without a token, so the answer is a single word, and is cached for a moment.
"""

import math
import time
from contextlib import suppress
from typing import Literal

import anyio

from pkb.errors import PkbError
from pkb.server.service import Service

_Status = Literal["ready", "indexing", "unavailable"]
_CACHE_SECONDS = 0.5
_TIMEOUT_SECONDS = 4


class Readiness:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._probing = anyio.Lock()
        self._probed_at = -math.inf
        self._status: _Status = "unavailable"
        self._was_complete = False

    async def status(self) -> _Status:
        async with self._probing:
            if time.monotonic() - self._probed_at > _CACHE_SECONDS:
                self._status = "unavailable"
                with anyio.move_on_after(_TIMEOUT_SECONDS), suppress(PkbError):
                    self._status = await anyio.to_thread.run_sync(self._probe, abandon_on_cancel=True)
                self._probed_at = time.monotonic()
            return self._status

    def _probe(self) -> _Status:
        kb = self._service.kb
        kb.state.run("SELECT 1")
        status = kb.status()
        if not status.sources[0].available:
            return "unavailable"
        # Later work on the index comes to all replicas at once, and must not take them all out of service.
        if not status.indexing:
            self._was_complete = True
        return "ready" if self._was_complete else "indexing"
