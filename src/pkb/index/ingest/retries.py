"""When to look again at a remote source that has failed: soon at first, and then ever less often."""

import time

from pkb.sources.base import Source

FIRST_PAUSE_SECONDS = 2.0
_PAUSE_AFTER_REFUSAL_SECONDS = 60.0
"""Servers lock an account after a few wrong logins in a short time."""


class Retries:
    def __init__(self) -> None:
        self._pauses: dict[str, float] = {}
        self._since: dict[str, float] = {}

    def refused(self, source: Source) -> None:
        self._pauses[source.name] = max(self._pauses.get(source.name, 0), _PAUSE_AFTER_REFUSAL_SECONDS)

    def recovered(self, source: Source) -> None:
        self._pauses.pop(source.name, None)
        self._since.pop(source.name, None)

    def take_turn(self, source: Source) -> bool:
        """Asked again and again while `source` has a fault. From `refresh_seconds` on, its own timer does the rest."""
        pause, now = self._pauses.get(source.name, FIRST_PAUSE_SECONDS), time.monotonic()
        if pause >= source.settings.refresh_seconds or now < self._since.setdefault(source.name, now) + pause:
            return False
        self._pauses[source.name] = 2 * pause
        self._since.pop(source.name, None)
        return True
