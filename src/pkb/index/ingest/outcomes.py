"""What can come of reading a file."""

from typing import NamedTuple

from pkb.errors import NotFound
from pkb.index.catalog.entries import Entry


class Unread(NamedTuple):
    reason: str
    temporary: bool = False
    """Whether what is known of the file stays, and the next sync tries again."""


Outcome = list[Entry] | Unread | None
"""None where the file has gone."""


def outcome_of(error: OSError | NotFound) -> Outcome:
    if isinstance(error, FileNotFoundError | NotFound):
        return None
    cause = error.strerror if isinstance(error, OSError) else None
    return Unread(f"It is unavailable: {cause}." if cause else str(error), temporary=True)


def too_large(setting: str, most_mb: float) -> str:
    return f"It is larger than {most_mb:g} MB. Raise `limits.{setting}`."
