"""Computes the dates of a recurring task's next occurrence, by the rules of the Tasks plugin."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

from dateutil import rrule
from dateutil.relativedelta import relativedelta

from pkb.formats.note.moment import MONTHS, WEEKDAYS

_WEEKDAYS = dict(zip(map(str.lower, WEEKDAYS), rrule.weekdays, strict=True))
_MONTHS = {name.lower(): number for number, name in enumerate(MONTHS, 1)}
_WORKING_DAYS = (rrule.MO, rrule.TU, rrule.WE, rrule.TH, rrule.FR)
_ORDINAL_WORDS = {"first": "1st", "second": "2nd", "third": "3rd"}
_MOST_WEEKS_IN_MONTH = 5
_MOST_DAYS_IN_MONTH = 31

_INTERVAL = re.compile(r"(?:(?P<count>[1-9][0-9]{0,5}) )?(?P<unit>day|week|month|year)s?")
_DAY_OF_MONTH = re.compile(
    rf"(?:the )?(?:(?P<number>[1-9][0-9]?)(?:st|nd|rd|th)(?P<from_end> last)?|last)"
    rf"(?: (?P<weekday>{'|'.join(_WEEKDAYS)}))?"
)
_LIST_SEPARATOR = re.compile(r" ?, ?(?:and )?| and ")

_RuleArguments = dict[str, Any]
"""Keyword arguments for `rrule`."""


class NoNextOccurrence(Exception):
    """The next occurrence cannot be computed. The message is a clause that gives the reason, for a notice."""


class UnknownRule(NoNextOccurrence):
    def __init__(self) -> None:
        super().__init__("its rule is not one that pkb knows, such as 'every 2 weeks' or 'every month on the last'")


def next_dates(rule: str, dates: Mapping[str, date], today: date) -> dict[str, date]:
    """Moves the first of `dates` on by the rule. The others keep their distance from it in days."""
    words = " ".join(_ORDINAL_WORDS.get(word, word) for word in rule.lower().split())
    reference = next(iter(dates.values()), today)
    start = today if words.endswith(" when done") else reference
    try:
        shift = _next_day(words.removesuffix(" when done"), start) - reference
        return {key: day + shift for key, day in dates.items()}
    except (OverflowError, ValueError):
        raise NoNextOccurrence("its dates would be outside the calendar") from None


def _next_day(rule: str, start: date) -> date:
    if not rule.startswith("every "):
        raise UnknownRule
    period, _, days = rule.removeprefix("every ").partition(" on ")
    interval = _INTERVAL.fullmatch(period)
    if interval and not days:
        # A month after the 31st is the end of a shorter month, which `rrule` would skip.
        later: date = start + relativedelta(**{f"{interval['unit']}s": int(interval["count"] or 1)})
        return later
    arguments = _interval_on_days(interval, days) if interval else _named_period(period, days)
    midnight = datetime.combine(start, time.min)
    following: datetime | None = rrule.rrule(dtstart=midnight, wkst=rrule.MO, **arguments).after(midnight)
    if following is None:
        raise NoNextOccurrence("no later day fits its rule")
    return following.date()


def _interval_on_days(interval: re.Match[str], days: str) -> _RuleArguments:
    """Reads a rule such as `every 3 weeks on Friday` or `every month on the last`."""
    count = int(interval["count"] or 1)
    if interval["unit"] == "week":
        return {"freq": rrule.WEEKLY, "interval": count, "byweekday": _look_up(days, _WEEKDAYS)}
    if interval["unit"] == "month":
        return {"freq": rrule.MONTHLY, "interval": count, **_days_of_month(days)}
    raise UnknownRule


def _named_period(period: str, days: str) -> _RuleArguments:
    """Reads a rule such as `every weekday`, `every Sunday` or `every April and December on the 1st`."""
    if days:
        return {"freq": rrule.YEARLY, "bymonth": _look_up(period, _MONTHS), **_days_of_month(days)}
    if period == "weekday":
        return {"freq": rrule.WEEKLY, "byweekday": _WORKING_DAYS}
    if period.startswith(tuple(_MONTHS)):
        return {"freq": rrule.YEARLY, "bymonth": _look_up(period, _MONTHS)}
    return {"freq": rrule.WEEKLY, "byweekday": _look_up(period, _WEEKDAYS)}


def _days_of_month(days: str) -> _RuleArguments:
    """Reads a list such as `the 1st and 24th` or `the 2nd last Friday`."""
    numbers, weekdays = [], []
    for written in _LIST_SEPARATOR.split(days):
        day = _DAY_OF_MONTH.fullmatch(written)
        if not day:
            raise UnknownRule
        number = int(day["number"] or 1)
        if number > (_MOST_WEEKS_IN_MONTH if day["weekday"] else _MOST_DAYS_IN_MONTH):
            raise UnknownRule
        if day["from_end"] or not day["number"]:
            number = -number
        if day["weekday"]:
            weekdays.append(_WEEKDAYS[day["weekday"]](number))
        else:
            numbers.append(number)
    if numbers and weekdays:  # `the 1st and 3rd Monday` can be read in two ways.
        raise UnknownRule
    return {"byweekday": weekdays} if weekdays else {"bymonthday": numbers}


def _look_up(names: str, known: Mapping[str, object]) -> list[object]:
    """Returns the value of each name in a list such as `Tuesday, Friday`."""
    try:
        return [known[name] for name in _LIST_SEPARATOR.split(names)]
    except KeyError:
        raise UnknownRule from None
