"""The functions for dates and durations."""

import re
import time

from pkb.bases.dates import Date, Duration
from pkb.bases.functions.signatures import FunctionTable
from pkb.bases.vault import Vault
from pkb.formats.note.moment import format_moment

_COMPACT = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:(?P<hour>\d\d)(?P<minute>\d\d))?")


def _now(vault: Vault) -> Date:
    return vault.now


def _today(vault: Vault) -> Date:
    return vault.now.without_time()


def _date(value: str | Date) -> Date | None:
    if isinstance(value, Date):
        return value
    if compact := _COMPACT.fullmatch(value):
        value = f"{compact['year']}-{compact['month']}-{compact['day']}"
        if compact["hour"]:
            value += f" {compact['hour']}:{compact['minute']}"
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


GLOBALS: FunctionTable = {"now": _now, "today": _today, "date": _date, "duration": _duration}
METHODS: FunctionTable = {"date": _day, "time": _time, "format": _format, "relative": _relative}
