"""The wording that the notices of changes share."""

from collections.abc import Sequence

_MOST_LISTED = 10


def listed(names: Sequence[str]) -> str:
    others = len(names) - _MOST_LISTED
    return ", ".join(map(repr, names[:_MOST_LISTED])) + (f" and {others:,} more" if others > 0 else "")


def joined(*notices: str | None) -> str | None:
    return " ".join(filter(None, notices)) or None
