"""Counts the bytes downloaded from a mail account, and remembers when its server has asked for a pause.

Providers count by account, so all of this user's processes and indexes share one small file for each account.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from pkb.errors import using_own_files
from pkb.own_folders import private_folder, state_folder
from pkb.sources.base import Postponed, Throttled
from pkb.state.database import file_lock

MB = 2**20
_HOUR = 3600
_DAY = 24 * _HOUR
_SHARE_OF_OLD_MAIL = 0.9
"""The part of the budget that old mail may use. The rest is kept for new mail and for the user's downloads."""


class _Ledger(BaseModel):
    """The contents of an account's budget file."""

    downloaded: dict[int, int] = {}
    """The bytes downloaded in each hour, by the time at which that hour began."""
    paused_until: float = 0
    pause_reason: str = ""


class DownloadBudget:
    """An account's daily download limit. It covers the last 24 hours, as no provider says when its day begins."""

    def __init__(self, source: str, account: str, daily_mb: Callable[[], float]) -> None:
        self._file_name = f"{hashlib.sha256(account.lower().encode()).hexdigest()[:16]}.json"
        self._daily_mb = daily_mb
        self.setting = f"`sources.{source}.daily_mb`"

    @property
    def limit(self) -> float:
        """The daily limit in bytes. A `daily_mb` of 0 means that there is none."""
        daily_mb = self._daily_mb()
        return daily_mb * MB if daily_mb else math.inf

    @property
    def limit_of_old_mail(self) -> float:
        return self.limit * _SHARE_OF_OLD_MAIL

    def used(self) -> int:
        return sum(self._read().downloaded.values())

    def check_room(self, size: int) -> None:
        if self.used() + size > self.limit:
            cause = f"The daily budget of {self._daily_mb():,g} MB has no room for this message."
            raise Postponed(f"{cause} Try again tomorrow, or raise {self.setting}.")

    def spend(self, size: int) -> None:
        hour = int(time.time()) // _HOUR * _HOUR
        with self._changing() as ledger:
            ledger.downloaded[hour] = ledger.downloaded.get(hour, 0) + size

    def frees_up_at(self) -> float:
        """Returns the time at which the oldest download stops counting."""
        return min(self._read().downloaded, default=time.time()) + _HOUR + _DAY

    def paused_until(self) -> float | None:
        return self._read().paused_until or None

    def pause(self, answer: Throttled) -> Throttled:
        """Records the pause that the server asked for, and returns the error to show to the user."""
        with self._changing() as ledger:
            ledger.paused_until = time.time() + answer.seconds
            ledger.pause_reason = str(answer)
        return _pause_error(ledger)

    def check_not_paused(self) -> None:
        ledger = self._read()
        if ledger.paused_until:
            raise _pause_error(ledger)

    def _read(self) -> _Ledger:
        with self._locked() as path:
            return _load_ledger(path)

    @contextmanager
    def _changing(self) -> Iterator[_Ledger]:
        with self._locked() as path:
            ledger = _load_ledger(path)
            yield ledger
            path.write_text(ledger.model_dump_json(), "utf-8")

    @contextmanager
    def _locked(self) -> Iterator[Path]:
        path = private_folder(state_folder() / "budgets") / self._file_name
        with using_own_files(), file_lock(path.with_suffix(".lock")):
            yield path


def format_local_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M")


def _pause_error(ledger: _Ledger) -> Throttled:
    message = f"{ledger.pause_reason} pkb leaves it alone until {format_local_time(ledger.paused_until)}."
    return Throttled(message, ledger.paused_until - time.time())


def _load_ledger(path: Path) -> _Ledger:
    """Reads the ledger, leaving out what has expired or lies so far ahead that a wrong clock must have written it."""
    ledger, now = _Ledger(), time.time()
    with suppress(FileNotFoundError, ValidationError):
        ledger = _Ledger.model_validate_json(path.read_bytes())
    ledger.downloaded = {hour: size for hour, size in ledger.downloaded.items() if -_DAY < now - hour < _DAY + _HOUR}
    if not now < ledger.paused_until <= now + _DAY:
        ledger.paused_until, ledger.pause_reason = 0, ""
    return ledger
