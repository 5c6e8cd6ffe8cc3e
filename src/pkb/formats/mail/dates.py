"""Finds when a message was written. Its `Date` header may have many forms, and is checked against `Received`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime
from itertools import chain

_RFC_5322_DATE = re.compile(r"\b\d\d? +[A-Z][a-z]{2} +\d{4} +\d\d?[:.]\d\d(?:[:.]\d\d)? +(?:[+-]\d{4}\b|GMT$)")
"""`5 Mar 2024 09:30:00 +0100`, which nearly all mail has."""
_MAX_DATE_LENGTH = 120
_MAX_HOPS = 10
_COMMENT = re.compile(r"\([^()]*\)?")
_TIME_AND_OFFSET = re.compile(
    r"""
    (?P<time>\d:\d\d(?:\.\d+)?(?:[ ]?[AP]M)?(?:[ ]\d{4})?)  # the end of the time, and the year if it follows
    [ ]?(?:[A-Z]{2,5}[ ]?)?                                 # the GMT of GMT+0200
    (?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"[^\W\d_]+")
_AM_OR_PM = re.compile(r"\d ?[AP]\.?M\b", re.I)
_YEAR_LAST = re.compile(r"(?<![\d:./-])\d\d?(?P<separator>[./-])\d\d?(?P=separator)\d{2,4}")
"""`03/04/2024` or `3.4.24`."""
_ZONE_LIST = """
    Z 0, UT 0, UTC 0, GMT 0, WET 0, WEST 1, WAT 1, BST 1 6, CET 1, MET 1, MEZ 1, CEST 2, MEST 2, MESZ 2, METDST 2,
    EET 2, SAST 2, CAT 2, EEST 3, MSK 3, IDT 3, EAT 3, TRT 3, MSD 4, PKT 5, IST 5.5 1 2, ICT 7, WIB 7, HKT 8, SGT 8,
    AWST 8, PHT 8, MYT 8, JST 9, KST 9, ACST 9.5, ACDT 10.5, AEST 10, AEDT 11, NZST 12, NZDT 13, BRST -2, NDT -2.5,
    NST -3.5, BRT -3, ART -3, ADT -3, AST -4 3, EDT -4, EST -5 10, CDT -5, CST -6 8, MDT -6, MST -7, PDT -7, PST -8,
    AKDT -8, AKST -9, HST -10"""
"""Hours from UTC. Where a name has several meanings, the commonest is first."""
_ZONES = {name: tuple(map(float, hours)) for name, *hours in map(str.split, _ZONE_LIST.split(","))}
_ANY_ZONE = (0, *(half_hours / 2 for half_hours in range(-24, 29)))
"""The offsets that a date without a zone may have: UTC by default, else any half hour from -12 to +14."""
_MAX_DELIVERY_DELAY = timedelta(days=14)
_YEAR = timedelta(days=366)


def sent_date(date: bytes, received: Sequence[bytes], delivered: bytes = b"") -> datetime | None:
    """Returns the time that a `Date` header most likely means, or else the time of arrival, or None.

    `received` are the values of the `Received` headers. `delivered` is the date that the mailbox has recorded. That may
    be only the time of an export, so it settles an ambiguous date but never replaces one.
    """
    stamps = (line.rpartition(b";")[2] for line in received[:_MAX_HOPS])
    arrival = next(filter(None, map(parse_date, stamps)), None)
    days = [times for times in _candidates(date) if _is_plausible(times[0], arrival)]
    likeliest = _likeliest(days)
    if likeliest and days == [[likeliest]]:  # The header can mean nothing else.
        return likeliest
    if reference := arrival or parse_date(delivered):
        near = (time for time in chain(*days) if abs(time - reference) < _MAX_DELIVERY_DELAY)
        if nearest := min(near, key=lambda time: abs(time - reference), default=None):
            return nearest
    return likeliest or arrival


def parse_date(value: bytes) -> datetime | None:
    """Returns the likeliest time that the value means, or None if its day is ambiguous or implausible."""
    likeliest = _likeliest(_candidates(value))
    return likeliest if likeliest and _is_plausible(likeliest, arrival=None) else None


def why_rejected(value: bytes) -> str:
    """Says what is wrong with a value for which `parse_date` returns None."""
    likeliest = _likeliest(_candidates(value))
    if likeliest is None:
        return "unclear or impossible"
    if likeliest > datetime.now(UTC):
        return "years in the future"
    return "so early that the sender's clock was probably not set"


def _is_plausible(date: datetime, arrival: datetime | None) -> bool:
    """Whether a message that arrived at `arrival` can have been written at `date`.

    A clock that was never set starts on New Year's Day, so such dates are doubted. Others may lie long before the
    arrival, because imported mail arrives years late.
    """
    is_new_year = (date.month, date.day) == (1, 1)
    if date.year <= 1970 or (date.year == 1980 and is_new_year):
        return False
    if not arrival:
        return date - datetime.now(UTC) < 5 * _YEAR
    if is_new_year or date.year < 1990:
        return abs(date - arrival) < _YEAR
    return date - arrival < 2 * _MAX_DELIVERY_DELAY


def _candidates(value: bytes) -> list[list[datetime]]:
    """Returns a list for each day that the value may name, with a time for each zone that it may be in.

    The likeliest time comes first.
    """
    text = value.strip()[:_MAX_DATE_LENGTH].decode("latin-1")
    if not text:
        return []
    if standard := _RFC_5322_DATE.search(text):
        with suppress(ValueError):
            date = parsedate_to_datetime(standard[0])
            return [[date if date.tzinfo else date.replace(tzinfo=UTC)]]
    text, offsets = _split_zone(" ".join(_COMMENT.sub(" ", text).split()))
    zones = [timezone(timedelta(hours=hours)) for hours in offsets if abs(hours) < 24] or [UTC]
    if ":" not in text:  # A day without a time must stay that day where it is shown.
        return [[local.astimezone()] for local in _local_times(text) if 1970 < local.year < 3000]
    return [[local.replace(tzinfo=zone) for zone in zones] for local in _local_times(text)]


def _likeliest(days: list[list[datetime]]) -> datetime | None:
    """Returns the likeliest time among the `_candidates`, or None unless they name exactly one day."""
    return days[0][0] if len(days) == 1 else None


def _split_zone(text: str) -> tuple[str, tuple[float, ...]]:
    """Returns the text without its time zone, and the offsets in hours that the zone may have.

    This is not left to dateutil, which takes `GMT+0200` for west of Greenwich.
    """
    names = [word.upper() for word in _WORD.findall(text) if word.upper() in _ZONES]
    offsets: tuple[float, ...] = _ZONES[names[0]] if names else _ANY_ZONE
    if found := _TIME_AND_OFFSET.search(text):
        time, sign, hours, minutes = found.groups("0")
        offset = int(hours) + int(minutes) / 60
        offsets = (-offset if sign == "-" else offset,)
        text = text.replace(found[0], time)
    return _WORD.sub(lambda word: "" if word[0].upper() in _ZONES else word[0], text), offsets


def _local_times(text: str) -> list[datetime]:
    """Returns the times that a text without a zone may mean. `03/04/2024` has two, but dots put the day first."""
    numeric = _YEAR_LAST.search(text)
    if not numeric:
        times = [_local_time(text, day_first=False)]
    elif numeric["separator"] == ".":
        times = [_local_time(text, day_first=True)]
    else:
        times = [_local_time(text, day_first=False), _local_time(text, day_first=True)]
    return list(dict.fromkeys(filter(None, times)))


def _local_time(text: str, *, day_first: bool) -> datetime | None:
    from dateutil.parser import parse

    # dateutil fills in missing parts from `default`, so a date is complete only if two defaults give the same result.
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)
    try:
        one, other = (parse(text, default=default, dayfirst=day_first, ignoretz=True) for default in defaults)
    except (ValueError, ArithmeticError):
        return _parse_leniently(text)
    return one if one == other else None


def _parse_leniently(text: str) -> datetime | None:
    """Parses a date among words that dateutil refuses, such as a foreign weekday or a spelled-out zone.

    The standard library's parser ignores PM, so it is not used on a text that has AM or PM.
    """
    with suppress(ValueError, OverflowError, IndexError):
        if not _AM_OR_PM.search(text):
            return parsedate_to_datetime(text).replace(tzinfo=None)
    return None
