"""Limits the requests of each remote caller."""

import math
import time

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from pkb.server.http.callers import caller_of
from pkb.server.workarounds.refusals import Refusal

_BUCKET_SECONDS = 60


class RateLimit:
    """ASGI middleware. Each caller has a bucket with a minute's worth of requests, which fills up again evenly."""

    def __init__(self, app: ASGIApp, per_minute: int) -> None:
        self._app = app
        self._per_minute = per_minute
        self._full_at: dict[str, float] = {}
        """When the bucket of each caller will be full again."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = caller_of(Request(scope))
        if caller.remote and self._per_minute:
            self._spend(caller.name)
        await self._app(scope, receive, send)

    def _spend(self, name: str) -> None:
        now = time.monotonic()
        seconds_to_refill = max(self._full_at.get(name, now) - now, 0) + _BUCKET_SECONDS / self._per_minute
        wait = math.ceil(round(seconds_to_refill - _BUCKET_SECONDS, 6))  # Rounding drops the error of the sum.
        if wait > 0:
            message = f"Over {self._per_minute} requests a minute (`requests_per_minute`). Try again in {wait} s."
            raise Refusal(429, message, {"Retry-After": str(wait)})
        self._full_at[name] = now + seconds_to_refill
