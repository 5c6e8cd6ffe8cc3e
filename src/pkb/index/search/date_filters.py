"""`after:`, `before:` and `modified:`. All days are those of local time."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta
from tantivy import FieldType, Query

from pkb.errors import InvalidInput
from pkb.formats.local_time import in_local_zone
from pkb.index.search.values import Condition, Values
from pkb.index.text.fields import schema

_PERIOD = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", re.ASCII)
_COMPARISON = re.compile(r"([<>]?=?)(.*)", re.DOTALL)
_DAY, _MONTH, _YEAR = relativedelta(days=1), relativedelta(months=1), relativedelta(years=1)


class _Period(NamedTuple):
    """In seconds. `end` is the first moment after it."""

    start: int
    end: int


def after_query(values: Values, condition: Condition) -> Query:
    return _between("moment", start_of_day(condition.value, "after"), None)


def before_query(values: Values, condition: Condition) -> Query:
    return _between("moment", None, start_of_day(condition.value, "before"))


def modified_query(values: Values, condition: Condition) -> Query:
    comparison = _COMPARISON.fullmatch(condition.value)
    assert comparison
    start, end = _period(comparison[2].strip('" '), "modified")
    bounds = {">": (end, None), ">=": (start, None), "<": (None, start), "<=": (None, end)}
    return _between("modified", *bounds.get(comparison[1], (start, end)))


def start_of_day(written: str, name: str) -> int:
    """A month or a year stands for its first day."""
    return _period(written, name, whole_days=True).start


def _period(written: str, name: str, *, whole_days: bool = False) -> _Period:
    """A year, a month, a day, or one second."""
    try:
        if written.lower() in ("today", "yesterday"):
            return _days(date.today() - timedelta(days=written.lower() == "yesterday"), _DAY)
        if match := _PERIOD.fullmatch(written):
            length = _DAY if match[3] else _MONTH if match[2] else _YEAR
            return _days(date(*(int(part or 1) for part in match.groups())), length)
        moment = datetime.fromisoformat(written)
        if whole_days or ":" not in written:
            return _days(moment.date(), _DAY)
        second = int(in_local_zone(moment).timestamp())
        return _Period(second, second + 1)
    except (ValueError, OverflowError, OSError):
        raise InvalidInput(f"{name}:{written} is not a date. Write it as {name}:2026-03-02.") from None


def _days(first: date, length: relativedelta) -> _Period:
    return _Period(_midnight(first), _midnight(first + length if first.year < date.max.year else date.max))


def _midnight(day: date) -> int:
    # Platforms know no local time at the ends of the calendar, which stand for "ever".
    return int(datetime.combine(day, time(), None if 1970 < day.year < 3000 else UTC).timestamp())


def _between(field: str, start: int | None, end: int | None) -> Query:
    return Query.range_query(schema(), field, FieldType.Integer, start, None if end is None else end - 1)
