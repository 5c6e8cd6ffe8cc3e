"""The time by which stored things age. A machine's clock can be years off, and what is erased stays erased.

So a jump of over a week, in either direction, is believed only when the clock has run on from there for another week.
"""

import json
import time
from typing import NamedTuple

from pkb.state.database import Database

DAY_SECONDS = 86_400
_JUMP_SECONDS = 7 * DAY_SECONDS
_ANOTHER_JUMP_SECONDS = 60 * DAY_SECONDS
_WORTH_SAVING_SECONDS = 3600
_LATEST_STAMP = "SELECT max(time) FROM (SELECT time FROM changes UNION ALL SELECT time FROM audit) stamps"


class _Belief(NamedTuple):
    time: float
    doubted: float | None = None
    """What the clock said when it was first seen to have jumped."""

    def after_reading(self, now: float) -> "_Belief":
        if abs(now - self.time) <= _JUMP_SECONDS:
            return _Belief(now)
        if self.doubted is None or not 0 <= now - self.doubted <= _ANOTHER_JUMP_SECONDS:
            return _Belief(self.time, doubted=now)
        if now - self.doubted < _JUMP_SECONDS:
            return self
        return _Belief(self.doubted).after_reading(now)


class Clock:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stamp(self) -> float:
        """The time to record for what happens now. A clock that is behind would make it look old."""
        now = time.time()
        return max(now, self._belief(self._saved(), now).time)

    def ago(self, days: float) -> float:
        """What was recorded before this is surely older than `days`."""
        now = time.time()
        return min(now, self._belief(self._saved(), now).time) - days * DAY_SECONDS

    def tick(self) -> None:
        """Remember what the clock says. Call it before anything is erased for its age."""
        saved = self._saved()
        belief = self._belief(saved, time.time())
        if saved and saved.doubted == belief.doubted and abs(belief.time - saved.time) < _WORTH_SAVING_SECONDS:
            return
        self._database.run(
            "INSERT INTO records VALUES ('clock', '', '', 1, NULL, ?)"
            " ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value",
            [json.dumps(belief).encode()],
        )

    def _saved(self) -> _Belief | None:
        rows = self._database.run("SELECT value FROM records WHERE kind = 'clock' AND key = ''")
        return _Belief(*json.loads(bytes(rows[0][0]))) if rows else None

    def _belief(self, saved: _Belief | None, now: float) -> _Belief:
        if not saved:
            [(latest,)] = self._database.run(_LATEST_STAMP)
            saved = _Belief(min(latest or now, now))
        return saved.after_reading(now)
