"""The clock by which stored things expire. It guards against a system clock that is years off, as erasing is final.

A jump of over a week, in either direction, is trusted only once the clock has run on from there for another week.
"""

import json
import time
from typing import NamedTuple

from pkb.state.database import Database

DAY_SECONDS = 86_400
_JUMP_SECONDS = 7 * DAY_SECONDS
_LONGEST_DOUBT_SECONDS = 60 * DAY_SECONDS
_SAVE_INTERVAL_SECONDS = 3600
_LATEST_STAMP = "SELECT max(time) FROM (SELECT time FROM changes UNION ALL SELECT time FROM audit) stamps"


class _TrustedTime(NamedTuple):
    """The last reading of the system clock that is trusted. It is stored as a JSON array."""

    time: float
    doubted: float | None = None
    """What the system clock said when it was first seen to have jumped. None if no jump is in doubt."""

    def after_reading(self, now: float) -> "_TrustedTime":
        """Returns what is trusted once the system clock has said `now`."""
        if abs(now - self.time) <= _JUMP_SECONDS:
            return _TrustedTime(now)
        if self.doubted is None or not 0 <= now - self.doubted <= _LONGEST_DOUBT_SECONDS:
            return _TrustedTime(self.time, doubted=now)  # A first jump, or another one after the doubted one.
        if now - self.doubted < _JUMP_SECONDS:
            return self
        return _TrustedTime(self.doubted).after_reading(now)


class RetentionClock:
    def __init__(self, database: Database) -> None:
        self._database = database

    def event_time(self) -> float:
        """Returns the time to record for an event. A system clock that is behind would make the event look old."""
        now = time.time()
        return max(now, self._trusted_time(self._saved(), now).time)

    def ago(self, days: float) -> float:
        """Returns a cutoff: whatever was recorded before it is certainly older than `days`."""
        now = time.time()
        return min(now, self._trusted_time(self._saved(), now).time) - days * DAY_SECONDS

    def tick(self) -> None:
        """Saves the reading of the system clock. Call it before anything is erased for its age."""
        saved = self._saved()
        trusted = self._trusted_time(saved, time.time())
        if saved and saved.doubted == trusted.doubted and abs(trusted.time - saved.time) < _SAVE_INTERVAL_SECONDS:
            return
        self._database.run(
            "INSERT INTO records VALUES ('clock', '', '', 1, NULL, ?)"
            " ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value",
            [json.dumps(trusted).encode()],
        )

    def _saved(self) -> _TrustedTime | None:
        rows = self._database.run("SELECT value FROM records WHERE kind = 'clock' AND key = ''")
        if not rows:
            return None
        [(value,)] = rows
        return _TrustedTime(*json.loads(bytes(value)))

    def _trusted_time(self, saved: _TrustedTime | None, now: float) -> _TrustedTime:
        if not saved:
            [(latest,)] = self._database.run(_LATEST_STAMP)
            saved = _TrustedTime(min(latest or now, now))
        return saved.after_reading(now)
