"""The audit log, which records every program that a script ran and every decision about one."""

from datetime import datetime

from pkb.model import Result
from pkb.principal import current_principal
from pkb.state.clock import RetentionClock
from pkb.state.database import Database


class AuditEntry(Result):
    time: str
    principal: str
    event: str
    details: str


class Audit:
    """Keeps entries for `days`, or for ever if that is 0."""

    def __init__(self, state: Database, days: float) -> None:
        self._state = state
        self._clock = RetentionClock(state)
        self._days = days

    def record(self, event: str, details: str) -> None:
        self._state.run(
            "INSERT INTO audit (time, principal, event, details) VALUES (?, ?, ?, ?)",
            [self._clock.event_time(), current_principal.get().name, event, details],
        )

    def expire(self) -> None:
        if self._days:
            self._clock.tick()
            self._state.run("DELETE FROM audit WHERE time < ?", [self._clock.ago(self._days)])

    def latest(self, limit: int) -> list[AuditEntry]:
        """Returns the latest entries, the oldest of them first."""
        oldest = self._clock.ago(self._days) if self._days else 0.0
        rows = self._state.run(
            "SELECT time, principal, event, details FROM audit WHERE time >= ? ORDER BY number DESC LIMIT ?",
            [oldest, limit],
        )
        return [
            AuditEntry(time=_local_time(moment), principal=principal, event=event, details=details)
            for moment, principal, event, details in reversed(rows)
        ]


def _local_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
