"""Whether a load balancer should send requests here. Anyone may ask, so the answer is one word, and is kept a while."""

import math
import time
from contextlib import suppress
from typing import Literal

import anyio

from pkb.errors import PkbError
from pkb.server.service import Service

Word = Literal["ready", "indexing", "unavailable"]
_KEEP_SECONDS = 0.5
_PATIENCE_SECONDS = 4


class Readiness:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._asking = anyio.Lock()
        self._asked = -math.inf
        self._word: Word = "unavailable"
        self._was_complete = False

    async def status(self) -> Word:
        async with self._asking:
            if time.monotonic() - self._asked > _KEEP_SECONDS:
                self._word = "unavailable"
                with anyio.move_on_after(_PATIENCE_SECONDS), suppress(PkbError):
                    self._word = await anyio.to_thread.run_sync(self._probe, abandon_on_cancel=True)
                self._asked = time.monotonic()
            return self._word

    def _probe(self) -> Word:
        kb = self._service.kb
        kb.state.run("SELECT 1")
        status = kb.status()
        if not status.sources[0].available:
            return "unavailable"
        # Later work on the index comes to all replicas at once, and must not take them all out of service.
        self._was_complete |= not status.indexing
        return "ready" if self._was_complete else "indexing"
