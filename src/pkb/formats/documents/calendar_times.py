"""Reads a calendar's dates, times and recurrence rules, and puts them in words.

A value that is not valid raises one of `BAD_VALUE`.
"""

import io
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from pkb.formats.documents.content_lines import Component
from pkb.formats.note.moment import MONTHS, WEEKDAYS

BAD_VALUE = (ValueError, OverflowError)

_DAYS = {name[:2].upper(): name for name in WEEKDAYS}
_MONTH_OF_NUMBER = {str(number): name for number, name in enumerate(MONTHS, 1)}
_ORDINALS = {"": "", "1": "the first ", "2": "the second ", "3": "the third ", "4": "the fourth ", "-1": "the last "}
_UNITS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_WORDED_PARTS = {"FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYDAY", "BYMONTH", "BYMONTHDAY"}
_ZONE_PROPERTIES = ("DTSTART", "RRULE", "RDATE", "TZOFFSETFROM", "TZOFFSETTO")
# Each occurrence of a zone's rule is computed, so one that recurs every second would never end.
_YEARLY = re.compile(r"(?:(?:FREQ=YEARLY|INTERVAL=1|(?:BYDAY|BYMONTH|BYMONTHDAY|UNTIL|COUNT|WKST)=[\w,+-]++);?)++")


class Moment(NamedTuple):
    """A day or a time in a calendar, with the name of its time zone."""

    value: date
    """A date or a datetime. The datetime is naive if it has no zone, or a zone that is not known."""
    zone: str = ""

    @property
    def day(self) -> date:
        return self.value.date() if isinstance(self.value, datetime) else self.value

    @property
    def is_all_day(self) -> bool:
        return not isinstance(self.value, datetime)

    @property
    def time(self) -> str:
        if not isinstance(self.value, datetime):
            return ""
        return self.value.time().isoformat("seconds" if self.value.second else "minutes")

    @property
    def zone_and_offset(self) -> str:
        offset = self.value.isoformat()[len("2000-01-01T00:00:00") :]
        return f"{self.zone} (UTC{offset})" if offset and self.zone != "UTC" else self.zone

    @property
    def weekday_and_day(self) -> str:
        return f"{WEEKDAYS[self.day.weekday()]} {self.day}"

    def __str__(self) -> str:
        return f"{self.weekday_and_day} {self.time} {self.zone_and_offset}".rstrip()

    def after(self, duration: str) -> "Moment":
        """Adds a duration. When the clocks change, days keep the time of day, and hours are hours that really pass."""
        from icalendar import vDuration

        whole: timedelta = vDuration.from_ical(duration)  # type: ignore[no-untyped-call]
        days = timedelta() if "PT" in duration else timedelta(days=whole.days)
        if not isinstance(self.value, datetime) or not self.value.tzinfo:
            return Moment(self.value + whole, self.zone)
        end = (self.value + days).astimezone(UTC) + (whole - days)
        return Moment(end.astimezone(self.value.tzinfo), self.zone)

    def in_zone_of(self, start: "Moment | None") -> "Moment":
        """Converts a time that is written in UTC to the zone of `start`."""
        if start and isinstance(start.value, datetime):
            return self.from_utc(start.value.tzinfo, start.zone)
        return self

    def from_utc(self, zone: tzinfo | None, name: str) -> "Moment":
        if zone and self.zone == "UTC" and isinstance(self.value, datetime):
            return Moment(self.value.astimezone(zone), name)
        return self


class TimeParser:
    """Parses the times of one calendar, with the zones that it defines."""

    def __init__(self, calendar: Component) -> None:
        self._definitions = {each.text("TZID"): each for each in calendar.children if each.name == "VTIMEZONE"}
        self._zones: dict[str, tzinfo | None] = {"": None}
        self._own_zone = calendar.text("X-WR-TIMEZONE")

    def parse(self, text: str, zone_name: str = "") -> Moment:
        if "T" not in text:
            return Moment(date.fromisoformat(text.removesuffix("Z")))
        value = datetime.fromisoformat(text).replace(microsecond=0)
        if value.tzinfo:
            return Moment(value.astimezone(UTC), "UTC")
        return Moment(value.replace(tzinfo=self._zone(zone_name)), zone_name)

    def as_shown(self, moment: Moment) -> Moment:
        """Converts a time in UTC to the calendar's own zone.

        Google writes single events in UTC, and names the zone in which it shows them.
        """
        return moment.from_utc(self._zone(self._own_zone), self._own_zone)

    def _zone(self, name: str) -> tzinfo | None:
        if name not in self._zones:
            self._zones[name] = _known_zone(name) or _defined_zone(self._definitions.get(name, Component("")))
        return self._zones[name]


def period(start: Moment, end: Moment | None) -> str:
    if start.is_all_day and (not end or end.is_all_day):
        return _whole_days(start.day, end.day if end else start.day)
    if not end or end == start:
        return str(start)
    if start.time and end.time and (start.day, start.zone_and_offset) == (end.day, end.zone_and_offset):
        return f"{start.weekday_and_day} {start.time} to {end.time} {end.zone_and_offset}".rstrip()
    return f"{start} to {end}"


def _whole_days(first: date, after_last: date) -> str:
    days = (after_last - first).days
    if days <= 1:
        return f"{Moment(first)}, all day"
    return f"{Moment(first)} to {Moment(after_last - timedelta(days=1))}, all day ({days} days)"


def recurrence(rule: str, start: Moment | None, parser: TimeParser) -> str:
    """Describes a recurrence rule: in words if it is simple, and always with the rule itself."""
    assignments = (part.partition("=") for part in rule.upper().split(";") if part)
    parts = {name: value for name, _, value in assignments}
    if parts.keys() <= _WORDED_PARTS:
        with suppress(KeyError, *BAD_VALUE):
            return f"{_in_words(parts, start, parser)} ({rule})"
    return f"by the rule {rule}"


def _in_words(parts: dict[str, str], start: Moment | None, parser: TimeParser) -> str:
    unit, interval = _UNITS[parts["FREQ"]], int(parts.get("INTERVAL", "1"))
    words = f"every {unit}" if interval == 1 else f"every {interval} {unit}s"
    if "BYDAY" in parts:
        words += " on " + ", ".join(map(_day_of_week, parts["BYDAY"].split(",")))
    if "BYMONTHDAY" in parts:
        words += " if it is " if "BYDAY" in parts else " on "
        words += ", ".join(map(_day_of_month, parts["BYMONTHDAY"].split(",")))
    if "BYMONTH" in parts:
        words += " in " + ", ".join(_MONTH_OF_NUMBER[month] for month in parts["BYMONTH"].split(","))
    if "COUNT" in parts:
        words += ", once" if parts["COUNT"] == "1" else f", {int(parts['COUNT'])} times"
    if "UNTIL" in parts:
        words += f", until {parser.parse(parts['UNTIL']).in_zone_of(start)}"
    return words


def _day_of_week(written: str) -> str:
    """Puts `MO` or `-1SU` in words."""
    ordinal, day = written[:-2], written[-2:]
    return _ORDINALS[ordinal.lstrip("+")] + _DAYS[day]


def _day_of_month(written: str) -> str:
    day = int(written)
    if day > 0:
        return f"day {day}"
    return "the last day" if day == -1 else f"day {-day} from the end"


def _known_zone(name: str) -> tzinfo | None:
    """The zone with that IANA or Windows name. A leading slash is dropped, because it makes the library guess."""
    from icalendar.timezone import tzp

    try:
        return tzp.timezone(name.lstrip("/"))
    except (OSError, ValueError):
        return None


def _defined_zone(definition: Component) -> tzinfo | None:
    """The zone that a VTIMEZONE defines, or None if it is not valid.

    `icalendar` is not used: it would cache the zone by name for all later files, and Outlook gives different zones the
    same name.
    """
    from dateutil.tz import tzical

    rules = [rule.text for part in definition.children for rule in part.all("RRULE")]
    if not all(map(_YEARLY.fullmatch, rules)):
        return None
    lines = ["BEGIN:VTIMEZONE", "TZID:defined"]
    for part in definition.children:
        wanted = [f"{each.name}:{each.text}" for each in part.properties if each.name in _ZONE_PROPERTIES]
        lines += [f"BEGIN:{part.name}", *wanted, f"END:{part.name}"]
    try:
        zone: tzinfo | None = tzical(io.StringIO("\n".join([*lines, "END:VTIMEZONE"]))).get()
        datetime(1, 1, 2, tzinfo=zone).utcoffset()  # Some faults of a definition only show when it is used.
    except Exception:
        return None
    return zone
