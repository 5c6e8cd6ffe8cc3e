"""When a message was written: its `Date` header, in any of the ways that programs write it, checked by `Received`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

_STANDARD = re.compile(r"\b\d\d? +[A-Z][a-z]{2} +\d{4} +\d\d?[:.]\d\d(?:[:.]\d\d)? +(?:[+-]\d{4}\b|GMT$)")
_LONGEST = 120
_MOST_HOPS = 10
_COMMENT = re.compile(r"\([^()]*\)?")
_TIME_AND_OFFSET = re.compile(
    r"(\d:\d\d(?:\.\d+)?(?: ?[AP]M)?(?: \d{4})?) ?(?:[A-Z]{2,5} ?)?([+-])(\d\d?):?(\d\d)?(?!\d)", re.I
)
_WORD = re.compile(r"[^\W\d_]+")
_AM_OR_PM = re.compile(r"\d ?[AP]\.?M\b", re.I)
_YEAR_LAST = re.compile(r"(?<![\d:./-])\d\d?([./-])\d\d?\1\d{2,4}")
_ZONE_LIST = """
    Z 0, UT 0, UTC 0, GMT 0, WET 0, WEST 1, WAT 1, BST 1 6, CET 1, MET 1, MEZ 1, CEST 2, MEST 2, MESZ 2, METDST 2,
    EET 2, SAST 2, CAT 2, EEST 3, MSK 3, IDT 3, EAT 3, TRT 3, MSD 4, PKT 5, IST 5.5 1 2, ICT 7, WIB 7, HKT 8, SGT 8,
    AWST 8, PHT 8, MYT 8, JST 9, KST 9, ACST 9.5, ACDT 10.5, AEST 10, AEDT 11, NZST 12, NZDT 13, BRST -2, NDT -2.5,
    NST -3.5, BRT -3, ART -3, ADT -3, AST -4 3, EDT -4, EST -5 10, CDT -5, CST -6 8, MDT -6, MST -7, PDT -7, PST -8,
    AKDT -8, AKST -9, HST -10"""
"""Hours from UTC. Where a name has several meanings, the commonest is first."""
_ZONES = {name: tuple(map(float, hours)) for name, *hours in map(str.split, _ZONE_LIST.split(","))}
_ANY_ZONE = (0, *(half_hours / 2 for half_hours in range(-24, 29)))
_LONGEST_JOURNEY = timedelta(days=14)
_YEAR = timedelta(days=366)


def sent_date(date: bytes, received: Sequence[bytes], delivered: bytes = b"") -> datetime | None:
    """`received` are those headers. `delivered` may be only the time of an export, so it never overrules a date."""
    stamps = (line.rpartition(b";")[2] for line in received[:_MOST_HOPS])
    arrival = next(filter(None, map(parse_date, stamps)), None)
    days = [times for times in _readings(date) if _is_believable(times[0], arrival)]
    if len(days) == 1 and len(days[0]) == 1:
        return days[0][0]
    if witness := arrival or parse_date(delivered):
        times = (time for times in days for time in times if abs(time - witness) < _LONGEST_JOURNEY)
        if nearest := min(times, key=lambda time: abs(time - witness), default=None):
            return nearest
    return days[0][0] if len(days) == 1 else arrival


def parse_date(value: bytes) -> datetime | None:
    """None unless it names one day, and a possible one."""
    days = _readings(value)
    return days[0][0] if len(days) == 1 and _is_believable(days[0][0], None) else None


def _is_believable(date: datetime, arrival: datetime | None) -> bool:
    """A clock that was never set starts on New Year's Day. Imported mail arrives years after a date that is right."""
    is_new_year = (date.month, date.day) == (1, 1)
    if date.year <= 1970 or (date.year == 1980 and is_new_year):
        return False
    if not arrival:
        return date - datetime.now(UTC) < 5 * _YEAR
    if is_new_year or date.year < 1990:
        return abs(date - arrival) < _YEAR
    return date - arrival < 2 * _LONGEST_JOURNEY


def _readings(value: bytes) -> list[list[datetime]]:
    """For each day that it may name, the times that it may mean, the likeliest first."""
    text = value.strip()[:_LONGEST].decode("latin-1")
    if not text:
        return []
    if standard := _STANDARD.search(text):
        with suppress(ValueError):
            date = parsedate_to_datetime(standard[0])
            return [[date if date.tzinfo else date.replace(tzinfo=UTC)]]
    text, offsets = _split_zone(" ".join(_COMMENT.sub(" ", text).split()))
    zones = [timezone(timedelta(hours=hours)) for hours in offsets if abs(hours) < 24] or [UTC]
    if ":" not in text:  # A day without a time must stay that day where it is shown.
        return [[local.astimezone()] for local in _local_times(text) if 1970 < local.year < 3000]
    return [[local.replace(tzinfo=zone) for zone in zones] for local in _local_times(text)]


def _split_zone(text: str) -> tuple[str, tuple[float, ...]]:
    """The rest of it, and the offsets that it may have. dateutil would take `GMT+0200` for west of Greenwich."""
    names = [word.upper() for word in _WORD.findall(text) if word.upper() in _ZONES]
    offsets: tuple[float, ...] = _ZONES[names[0]] if names else _ANY_ZONE
    if found := _TIME_AND_OFFSET.search(text):
        time, sign, hours, minutes = found.groups("0")
        offset = int(hours) + int(minutes) / 60
        offsets = (-offset if sign == "-" else offset,)
        text = text.replace(found[0], time)
    return _WORD.sub(lambda word: "" if word[0].upper() in _ZONES else word[0], text), offsets


def _local_times(text: str) -> list[datetime]:
    numeric = _YEAR_LAST.search(text)
    if not numeric:
        orders = [False]
    elif numeric[1] == ".":
        orders = [True]
    else:
        orders = [False, True]
    times = [_local_time(text, day_first) for day_first in orders]
    return list(dict.fromkeys(filter(None, times)))


def _local_time(text: str, day_first: bool) -> datetime | None:
    from dateutil.parser import parse

    # It fills in what is missing from `default`, so a date is whole only if that makes no difference.
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)
    try:
        one, other = (parse(text, default=default, dayfirst=day_first, ignoretz=True) for default in defaults)
    except (ValueError, ArithmeticError):
        return _among_unknown_words(text)
    return one if one == other else None


def _among_unknown_words(text: str) -> datetime | None:
    """Such as a weekday in another language, or a zone that is spelled out. This parser knows no PM."""
    with suppress(ValueError, OverflowError, IndexError):
        if not _AM_OR_PM.search(text):
            return parsedate_to_datetime(text).replace(tzinfo=None)
    return None
