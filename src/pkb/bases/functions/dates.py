"""The functions for dates and durations."""

import re
import time

from pkb.bases.dates import Date, Duration
from pkb.bases.functions.signatures import Table
from pkb.bases.vault import Vault
from pkb.formats.note.moment import format_moment

_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d))?")


def _now(vault: Vault) -> Date:
    return vault.now


def _today(vault: Vault) -> Date:
    return vault.now.without_time()


def _date(value: str | Date) -> Date | None:
    if isinstance(value, Date):
        return value
    if compact := _COMPACT.fullmatch(value):
        value = compact.expand(r"\1-\2-\3 \4:\5" if compact[4] else r"\1-\2-\3")
    return Date.parse(value)


def _duration(value: str | Duration) -> Duration | None:
    return Duration.parse(value) if isinstance(value, str) else value


def _day(date: Date) -> Date:
    return date.without_time()


def _time(date: Date) -> str:
    return f"{date.moment:%H:%M:%S}"


def _format(date: Date, pattern: str) -> str:
    return format_moment(date.with_zone, pattern)


def _relative(date: Date) -> str:
    ahead = date.since(Date.at(time.time()))
    return f"in {ahead}" if ahead.length > 0 else f"{ahead} ago"


GLOBALS: Table = {"now": _now, "today": _today, "date": _date, "duration": _duration}
METHODS: Table = {"date": _day, "time": _time, "format": _format, "relative": _relative}
