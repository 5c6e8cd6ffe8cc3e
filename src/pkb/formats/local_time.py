"""Local time, also before 1970, where Windows knows none."""

import time
from datetime import UTC, datetime, timedelta, timezone


def in_local_zone(moment: datetime) -> datetime:
    """A moment without a zone is taken to be local."""
    try:
        return moment.astimezone()
    except OSError:
        standard = timezone(timedelta(seconds=-time.timezone))
        return moment.astimezone(standard) if moment.tzinfo else moment.replace(tzinfo=standard)


def at_unix_time(seconds: float) -> datetime:
    """In UTC."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
