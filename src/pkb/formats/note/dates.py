"""Parses dates as people and their programs write them in properties and file names.

An ambiguous one is not guessed.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from pkb.formats.local_time import in_local_zone

# English, German, French, Spanish, Italian, Portuguese, Dutch and Russian.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari январь января",
    "february februar février febrero febbraio fevereiro februari февраль февраля",
    "march märz mrz mars marzo março maart mrt март марта",
    "april avril abril aprile апрель апреля",
    "may mai mayo maggio maio mei май мая",
    "june juni juin junio giugno junho июнь июня",
    "july juli juillet julio luglio julho июль июля",
    "august août agosto augustus август августа",
    "september septembre septiembre settembre setembro сентябрь сентября",
    "october oktober octobre octubre ottobre outubro октябрь октября",
    "november novembre noviembre novembro ноябрь ноября",
    "december dezember décembre diciembre dicembre dezembro декабрь декабря",
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_MONTH = r"(?P<month>[^\W\d_]{3,10})\.?"
_ANY_YEAR = re.compile(_YEAR)
_YEAR_FIRST = re.compile(
    rf"""
    (?<!\d){_YEAR}
    (?: (?P<separator>[-_./ ])(?P<month>\d\d?)(?P=separator)(?P<day>\d\d?)(?!\d)     # 2024-03-05
      | (?P<basic_month>\d\d)(?P<basic_day>\d\d)(?:\d{{4}}|\d{{6}})?(?!\d)           # 20240305 or 202403050930
    )""",
    re.VERBOSE,
)
_YEAR_LAST = re.compile(
    rf"""
    (?<![^\W_])(?<!\d[-./])     # not within a word or a longer run of numbers
    (?P<first>\d\d?)(?P<separator>\.[ ]?|[-_/])(?P<second>\d\d?)(?P=separator){_YEAR}   # 05.03.2024 or 3/25/2024
    (?![-./]?\d)""",
    re.VERBOSE,
)
_IN_WORDS = [
    re.compile(rf"(?<![^\W_]){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_MONTH}[ _-]{_DAY}(?:, ?|[ _-]){_YEAR}",  # March 5th, 2024
        rf"{_DAY}(?:\. ?| of | de |[ _-]){_MONTH}(?:, ?| de |[ _-]){_YEAR}",  # 5. März 2024
        rf"{_YEAR}[ _-]{_MONTH}[ _-]{_DAY}",  # 2024-Mar-05
        rf"{_YEAR}[年년] ?(?P<month>\d\d?)[月월] ?{_DAY}[日일]",  # 2024年3月5日
    )
]
_UNIX_TIME = re.compile(r"(?P<seconds>1\d{9})(?:\.\d+)?|(?P<with_milliseconds>[1-3]\d{9})\d{3}", re.ASCII)


def date_of(value: str) -> date | None:
    """Returns the date in a property's value. Only ISO 8601 and Unix time keep their time of day."""
    with suppress(ValueError, OverflowError, OSError):
        if unix := _UNIX_TIME.fullmatch(value):
            return datetime.fromtimestamp(int(unix["seconds"] or unix["with_milliseconds"]), UTC)
        if ":" in value:
            return in_local_zone(datetime.fromisoformat(value))
    return day_in(value)


def day_in(text: str) -> date | None:
    """Returns a date that is written anywhere in the text. One with the year first is preferred."""
    if not _ANY_YEAR.search(text):
        return None
    days = (
        *map(_with_year_first, _YEAR_FIRST.finditer(text)),
        *map(_with_year_last, _YEAR_LAST.finditer(text)),
        *(_in_words(match) for form in _IN_WORDS for match in form.finditer(text)),
    )
    return next(filter(None, days), None)


def month_called(name: str) -> int | None:
    """Returns the number of the month whose name begins with `name`, which must be unique and three letters or more."""
    name = name.lower()
    months = [number for number, names in enumerate(_MONTH_NAMES, 1) if f" {name}" in f" {names}"]
    return months[0] if len(name) >= 3 and len(months) == 1 else None


def valid_day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _with_year_first(match: re.Match[str]) -> date | None:
    month, day = match["month"] or match["basic_month"], match["day"] or match["basic_day"]
    return valid_day(int(match["year"]), int(month), int(day))


def _with_year_last(match: re.Match[str]) -> date | None:
    """With dots, the day comes first. With other separators, a date that could be read both ways is refused."""
    first, separator, second, year = match.groups()
    day_first = valid_day(int(year), int(second), int(first))
    month_first = valid_day(int(year), int(first), int(second))
    is_ambiguous = day_first and month_first and day_first != month_first and "." not in separator
    return None if is_ambiguous else day_first or month_first


def _in_words(match: re.Match[str]) -> date | None:
    month = int(match["month"]) if match["month"].isdecimal() else month_called(match["month"])
    return valid_day(int(match["year"]), month, int(match["day"])) if month else None
