"""Computes the dates of a recurring task's next occurrence, by the rules of the Tasks plugin."""

import re
from collections.abc import Mapping
from datetime import date

from dateutil.relativedelta import relativedelta

_INTERVAL = re.compile(
    r"every(?: (?P<count>[1-9][0-9]{0,5}))? (?P<unit>day|week|month|year)s?(?P<when_done> when done)?"
)


class NoNextOccurrence(Exception):
    """The next occurrence cannot be computed. The message is a clause that gives the reason, for a notice."""


def next_dates(rule: str, dates: Mapping[str, date], today: date) -> dict[str, date]:
    """Moves the first of `dates` on by the rule. The others keep their distance from it in days."""
    interval = _INTERVAL.fullmatch(" ".join(rule.lower().split()))
    if not interval:
        raise NoNextOccurrence(f"{rule[:100]!r} is not a plain interval such as 'every 2 weeks'")
    step = relativedelta(**{f"{interval['unit']}s": int(interval["count"] or 1)})
    reference = next(iter(dates.values()), today)
    start = today if interval["when_done"] else reference
    try:
        shift = start + step - reference
        return {key: day + shift for key, day in dates.items()}
    except (OverflowError, ValueError):
        raise NoNextOccurrence("its dates would be outside the calendar") from None
