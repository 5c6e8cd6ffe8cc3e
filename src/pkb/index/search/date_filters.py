"""The filters `after:`, `before:` and `modified:`. All days are those of local time."""

import re
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from dateutil.relativedelta import relativedelta
from tantivy import FieldType, Query

from pkb.errors import InvalidInput
from pkb.formats.local_time import in_local_zone
from pkb.index.search.conditions import Condition, FacetValues
from pkb.index.text.fields import schema

_PERIOD = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", re.ASCII)
_COMPARISON = re.compile(r"(?P<operator>[<>]?=?)(?P<period>.*)", re.DOTALL)
_DAY, _MONTH, _YEAR = relativedelta(days=1), relativedelta(months=1), relativedelta(years=1)


class _Period(NamedTuple):
    """A span of time in Unix seconds. `end` is the first second after it."""

    start: int
    end: int


def after_query(values: FacetValues, condition: Condition) -> Query:
    return _between("moment", start_of_day(condition.value, "after"), None)


def before_query(values: FacetValues, condition: Condition) -> Query:
    return _between("moment", None, start_of_day(condition.value, "before"))


def modified_query(values: FacetValues, condition: Condition) -> Query:
    comparison = _COMPARISON.fullmatch(condition.value)
    assert comparison
    start, end = _period(comparison["period"].strip('" '), "modified")
    bounds = {">": (end, None), ">=": (start, None), "<": (None, start), "<=": (None, end)}
    return _between("modified", *bounds.get(comparison["operator"], (start, end)))


def start_of_day(written: str, name: str) -> int:
    """Returns the Unix time at which a day begins, or a month or a year. An error calls the argument `name`."""
    return _period(written, name, whole_days=True).start


def _period(written: str, name: str, *, whole_days: bool = False) -> _Period:
    """Parses a year, a month, a day, or a time, which is a period of one second."""
    try:
        if written.lower() == "today":
            return _days(date.today(), _DAY)
        if written.lower() == "yesterday":
            return _days(date.today() - _DAY, _DAY)
        if match := _PERIOD.fullmatch(written):
            year, month, day = match.groups()
            first = date(int(year), int(month or 1), int(day or 1))
            if day:
                return _days(first, _DAY)
            return _days(first, _MONTH if month else _YEAR)
        moment = datetime.fromisoformat(written)
        if whole_days or ":" not in written:
            return _days(moment.date(), _DAY)
        second = int(in_local_zone(moment).timestamp())
        return _Period(second, second + 1)
    except (ValueError, OverflowError, OSError):
        raise InvalidInput(f"{name}:{written} is not a date. Write it as {name}:2026-03-02.") from None


def _days(first: date, length: relativedelta) -> _Period:
    following = first + length if first.year < date.max.year else date.max
    return _Period(_midnight(first), _midnight(following))


def _midnight(day: date) -> int:
    # Platforms know no local time at the ends of the calendar, which stand for "ever".
    zone = None if 1970 < day.year < 3000 else UTC
    return int(datetime.combine(day, time(), zone).timestamp())


def _between(field: str, start: int | None, end: int | None) -> Query:
    """Matches the items whose `field` is at least `start` and less than `end`."""
    return Query.range_query(schema(), field, FieldType.Integer, start, None if end is None else end - 1)
