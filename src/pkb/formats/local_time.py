"""Conversions of time that also work before 1970, where those of the standard library fail on Windows."""

import time
from datetime import UTC, datetime, timedelta, timezone


def in_local_zone(moment: datetime) -> datetime:
    """Like `moment.astimezone()`: converts to local time, and takes a naive `moment` to be local already."""
    try:
        local = moment.astimezone()
    except OSError:
        standard = timezone(timedelta(seconds=-time.timezone))
        return moment.astimezone(standard) if moment.tzinfo else moment.replace(tzinfo=standard)
    # Python 3.11 moves a time that the clocks skip backwards. Where they skip midnight, that is into the day before.
    if moment.tzinfo is None and local.hour != moment.hour:
        return max(local, moment.replace(fold=1).astimezone())
    return local


def at_unix_time(seconds: float) -> datetime:
    """Like `datetime.fromtimestamp(seconds, UTC)`."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
