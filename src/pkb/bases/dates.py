"""Dates and durations, in local time."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

from dateutil.relativedelta import relativedelta

from pkb.formats.local_time import at_unix_time, in_local_zone

_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?", re.ASCII)
_AMOUNT = r"\d+(?:\.\d+)?"
_PART = re.compile(rf"\s*([+-]?{_AMOUNT}) ?([A-Za-z]+)\s*", re.ASCII)
_ISO_DURATION = re.compile(rf"P((?:{_AMOUNT}[YMWD])*)(?:T((?:{_AMOUNT}[HMS])+))?", re.ASCII)
_DAY_MILLISECONDS = 86_400_000
_MONTH_DAYS = 146_097 / 4800
_MOST_CALENDAR_DAYS = 700_000


@dataclass(frozen=True)
class Date:
    moment: datetime
    has_time: bool = True

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if written := _DATE.fullmatch(text):
            with suppress(ValueError, OverflowError, OSError):
                moment = datetime.fromisoformat(text)
                local = in_local_zone(moment).replace(tzinfo=None) if moment.tzinfo else moment
                return cls(local, has_time=bool(written[1]))
        return None

    @classmethod
    def at(cls, seconds: float) -> Self:
        try:
            return cls(datetime.fromtimestamp(round(seconds, 3)))
        except OSError:
            return cls(in_local_zone(at_unix_time(seconds)).replace(tzinfo=None))

    @property
    def with_zone(self) -> datetime:
        return in_local_zone(self.moment)

    @property
    def milliseconds(self) -> float:
        """Since 1970."""
        return float(round(self.with_zone.timestamp() * 1000))

    def without_time(self) -> "Date":
        return Date(self.moment.replace(hour=0, minute=0, second=0, microsecond=0), has_time=False)

    def plus(self, duration: "Duration") -> "Date":
        """As in JavaScript, a month after 31 January is in March. Days keep the time of day when the clocks change."""
        months = int(duration.months)
        days = duration.days + (duration.months - months) * _MONTH_DAYS
        first_of_month = self.moment.replace(day=1) + relativedelta(months=months)
        moved = Date(first_of_month + timedelta(self.moment.day - 1 + days), self.has_time or days % 1 != 0)
        return Date.at((moved.milliseconds + duration.milliseconds) / 1000) if duration.milliseconds else moved

    def since(self, start: "Date") -> "Duration":
        return Duration(milliseconds=self.milliseconds - start.milliseconds, start=start)

    def __str__(self) -> str:
        return self.moment.isoformat(timespec="seconds") if self.has_time else self.moment.date().isoformat()


@dataclass(frozen=True)
class Duration:
    months: float = 0
    days: float = 0
    milliseconds: float = 0
    start: Date | None = field(default=None, compare=False)
    """Of the time between two dates. Any other is measured from now."""

    def __post_init__(self) -> None:
        """Months are measured on the calendar, which has an end."""
        days = abs(self.months) * _MONTH_DAYS + abs(self.days) + abs(self.milliseconds) / _DAY_MILLISECONDS
        if not days < (_MOST_CALENDAR_DAYS if self.months else math.inf):
            raise OverflowError

    @staticmethod
    def parse(text: str) -> "Duration | None":
        """`1d`, `2 weeks`, `1h 30m` or `PT1H30M`."""
        if iso := _ISO_DURATION.fullmatch(text):
            text = iso[1].lower().replace("m", "M") + (iso[2] or "").lower()
        total, position = Duration(), 0
        while (part := _PART.match(text, position)) and (unit := _UNITS.get(part[2])):
            total, position = total.plus(unit.times(float(part[1]))), part.end()
        return total if text and position == len(text) else None

    def plus(self, other: "Duration") -> "Duration":
        return Duration(self.months + other.months, self.days + other.days, self.milliseconds + other.milliseconds)

    def times(self, factor: float) -> "Duration":
        return Duration(self.months * factor, self.days * factor, self.milliseconds * factor)

    def over(self, divisor: float) -> "Duration":
        return Duration(self.months / divisor, self.days / divisor, self.milliseconds / divisor)

    @property
    def length(self) -> float:
        """In milliseconds."""
        return self._days() * _DAY_MILLISECONDS if self.months else self.days * _DAY_MILLISECONDS + self.milliseconds

    def measured_in(self, units: str) -> float | None:
        """With its fraction. None unless `units` is a plural such as `days`."""
        unit = _UNITS.get(units)
        if unit is None or units in ("s", "ms") or not units.endswith("s"):
            return None
        if unit.months:
            return self._months() / unit.months
        return self._days() / unit.days if unit.days else self.length / unit.milliseconds

    def _days(self) -> float:
        if not (self.start or self.months):
            return self.length / _DAY_MILLISECONDS
        start, end = self._ends()
        return (end - start) / timedelta(1)

    def _months(self) -> float:
        start, end = self._ends()
        between = relativedelta(end, start)
        whole: int = 12 * between.years + between.months
        reached: datetime = start + relativedelta(months=whole)
        following: datetime = start + relativedelta(months=whole + (1 if end >= start else -1))
        return whole + (end - reached) / abs(following - reached)

    def _ends(self) -> tuple[datetime, datetime]:
        start = self.start or Date(datetime.now()).without_time()
        after_months = Date(start.moment + relativedelta(months=int(self.months)))
        return start.moment, after_months.plus(replace(self, months=self.months - int(self.months))).moment

    def __str__(self) -> str:
        """Roughly, by the thresholds of Moment.js."""
        days = abs(self.months * _MONTH_DAYS + self.days + self.milliseconds / _DAY_MILLISECONDS)
        if _rounded(days * 86_400) < 45:
            return "a few seconds"
        for amount, below, one in (
            (days * 1440, 45, "a minute"),
            (days * 24, 22, "an hour"),
            (days, 26, "a day"),
            (days / _MONTH_DAYS, 11, "a month"),
        ):
            if _rounded(amount) < below:
                return _counted(amount, one)
        return _counted(days / _MONTH_DAYS / 12, "a year")


_UNITS = {
    spelling: unit
    for letter, word, unit in (
        ("y", "year", Duration(months=12)),
        ("M", "month", Duration(months=1)),
        ("w", "week", Duration(days=7)),
        ("d", "day", Duration(days=1)),
        ("h", "hour", Duration(milliseconds=3_600_000)),
        ("m", "minute", Duration(milliseconds=60_000)),
        ("s", "second", Duration(milliseconds=1000)),
        ("ms", "millisecond", Duration(milliseconds=1)),
    )
    for spelling in (letter, word, f"{word}s")
}


def _counted(amount: float, one: str) -> str:
    count = _rounded(amount)
    return one if count <= 1 else f"{count} {one.split()[1]}s"


def _rounded(amount: float) -> int:
    return math.floor(amount + 0.5)
