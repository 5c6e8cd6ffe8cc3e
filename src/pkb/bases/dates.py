"""The Date and Duration types of Bases, in local time. They follow JavaScript and Moment.js."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

from dateutil.relativedelta import relativedelta

from pkb.formats.local_time import at_unix_time, in_local_zone

_DATE = re.compile(
    r"""
    \d{4}-\d\d-\d\d
    (?P<time>
        [ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?
        (?:Z|[+-]\d\d(?::?\d\d)?)?
    )?""",
    re.ASCII | re.VERBOSE,
)
_AMOUNT = r"\d+(?:\.\d+)?"
_DURATION_PART = re.compile(rf"\s*(?P<amount>[+-]?{_AMOUNT}) ?(?P<unit>[A-Za-z]+)\s*", re.ASCII)
_ISO_DURATION = re.compile(rf"P(?P<date>(?:{_AMOUNT}[YMWD])*)(?:T(?P<time>(?:{_AMOUNT}[HMS])+))?", re.ASCII)
_DAY_MILLISECONDS = 86_400_000
_MONTH_DAYS = 146_097 / 4800
"""The average length of a month: 400 years have 146,097 days."""
_MAX_CALENDAR_DAYS = 700_000


@dataclass(frozen=True)
class Date:
    moment: datetime
    """A naive local time."""
    has_time: bool = True

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if written := _DATE.fullmatch(text):
            with suppress(ValueError, OverflowError, OSError):
                moment = datetime.fromisoformat(text)
                return cls.at(moment.timestamp()) if moment.tzinfo else cls(moment, has_time=bool(written["time"]))
        return None

    @classmethod
    def at(cls, seconds: float) -> Self:
        """Returns the date at a Unix time."""
        try:
            return cls(datetime.fromtimestamp(round(seconds, 3)))
        except OSError:
            return cls(in_local_zone(at_unix_time(seconds)).replace(tzinfo=None))

    @property
    def with_zone(self) -> datetime:
        return in_local_zone(self.moment)

    @property
    def milliseconds(self) -> float:
        """The milliseconds since 1970."""
        return float(round(self.with_zone.timestamp() * 1000))

    def without_time(self) -> "Date":
        return Date(self.moment.replace(hour=0, minute=0, second=0, microsecond=0), has_time=False)

    def plus(self, duration: "Duration") -> "Date":
        """Adds a duration. As in JavaScript, a month after 31 January is in March.

        Adding days keeps the time of day, even if the clocks change in between.
        """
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
    """A length of time. Months, days and milliseconds are kept apart, since the first two vary in length."""

    months: float = 0
    days: float = 0
    milliseconds: float = 0
    start: Date | None = field(default=None, compare=False)
    """The earlier date, if this is the difference of two dates. Any other duration is measured from today."""

    def __post_init__(self) -> None:
        """Refuses a duration that is not finite, or that has months and would run off the calendar."""
        days = abs(self.months) * _MONTH_DAYS + abs(self.days) + abs(self.milliseconds) / _DAY_MILLISECONDS
        if not days < (_MAX_CALENDAR_DAYS if self.months else math.inf):
            raise OverflowError

    @staticmethod
    def parse(text: str) -> "Duration | None":
        """Parses `1d`, `2 weeks`, `1h 30m` or `PT1H30M`."""
        if iso := _ISO_DURATION.fullmatch(text):
            # Outside ISO 8601, `M` is a month and `m` a minute.
            text = iso["date"].lower().replace("m", "M") + (iso["time"] or "").lower()
        total, position = Duration(), 0
        while position < len(text):
            part = _DURATION_PART.match(text, position)
            if not part or part["unit"] not in _UNITS:
                return None
            total = total.plus(_UNITS[part["unit"]].times(float(part["amount"])))
            position = part.end()
        return total if text else None

    def plus(self, other: "Duration") -> "Duration":
        return Duration(self.months + other.months, self.days + other.days, self.milliseconds + other.milliseconds)

    def times(self, factor: float) -> "Duration":
        return Duration(self.months * factor, self.days * factor, self.milliseconds * factor)

    def divided_by(self, divisor: float) -> "Duration":
        return Duration(self.months / divisor, self.days / divisor, self.milliseconds / divisor)

    @property
    def length(self) -> float:
        """The length in milliseconds."""
        return self._days() * _DAY_MILLISECONDS if self.months else self.days * _DAY_MILLISECONDS + self.milliseconds

    def measured_in(self, units: str) -> float | None:
        """Returns the length, with its fraction, in a plural unit such as `days`. Returns None for any other word."""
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
        """Returns a rough length such as `3 days`, by the thresholds of Moment.js's `humanize`."""
        days = abs(self.months * _MONTH_DAYS + self.days + self.milliseconds / _DAY_MILLISECONDS)
        if _round_half_up(days * 86_400) < 45:
            return "a few seconds"
        for amount, threshold, singular in (
            (days * 1440, 45, "a minute"),
            (days * 24, 22, "an hour"),
            (days, 26, "a day"),
            (days / _MONTH_DAYS, 11, "a month"),
        ):
            if _round_half_up(amount) < threshold:
                return _with_count(amount, singular)
        return _with_count(days / _MONTH_DAYS / 12, "a year")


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


def _with_count(amount: float, singular: str) -> str:
    count = _round_half_up(amount)
    return singular if count <= 1 else f"{count} {singular.split()[1]}s"


def _round_half_up(amount: float) -> int:
    return math.floor(amount + 0.5)
