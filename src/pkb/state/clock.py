"""The time by which stored things age. A machine's clock can be years off, and what is erased stays erased.

So a jump of over a week, in either direction, is believed only when the clock has run on from there for another week.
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
    time: float
    doubted: float | None = None
    """What the clock said when it was first seen to have jumped."""

    def after_reading(self, now: float) -> "_TrustedTime":
        if abs(now - self.time) <= _JUMP_SECONDS:
            return _TrustedTime(now)
        if self.doubted is None or not 0 <= now - self.doubted <= _LONGEST_DOUBT_SECONDS:
            return _TrustedTime(self.time, doubted=now)
        if now - self.doubted < _JUMP_SECONDS:
            return self
        return _TrustedTime(self.doubted).after_reading(now)


class RetentionClock:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stamp(self) -> float:
        """The time to record for what happens now. A clock that is behind would make it look old."""
        now = time.time()
        return max(now, self._trusted_time(self._saved(), now).time)

    def ago(self, days: float) -> float:
        """What was recorded before this is surely older than `days`."""
        now = time.time()
        return min(now, self._trusted_time(self._saved(), now).time) - days * DAY_SECONDS

    def tick(self) -> None:
        """Remember what the clock says. Call it before anything is erased for its age."""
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
        return _TrustedTime(*json.loads(bytes(rows[0][0]))) if rows else None

    def _trusted_time(self, saved: _TrustedTime | None, now: float) -> _TrustedTime:
        if not saved:
            [(latest,)] = self._database.run(_LATEST_STAMP)
            saved = _TrustedTime(min(latest or now, now))
        return saved.after_reading(now)
