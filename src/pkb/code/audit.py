"""The record of every program run and every decision."""

import time
from datetime import datetime

from pkb.model import Result
from pkb.principal import current_principal
from pkb.state.database import Database


class Entry(Result):
    time: str
    principal: str
    event: str
    details: str


class Audit:
    def __init__(self, state: Database) -> None:
        self._state = state

    def record(self, event: str, details: str) -> None:
        self._state.run(
            "INSERT INTO audit (time, principal, event, details) VALUES (?, ?, ?, ?)",
            [time.time(), current_principal.get().name, event, details],
        )

    def latest(self, limit: int) -> list[Entry]:
        """Oldest first."""
        rows = self._state.run(
            "SELECT time, principal, event, details FROM audit ORDER BY number DESC LIMIT ?", [limit]
        )
        return [
            Entry(time=_local(moment), principal=principal, event=event, details=details)
            for moment, principal, event, details in reversed(rows)
        ]


def _local(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
