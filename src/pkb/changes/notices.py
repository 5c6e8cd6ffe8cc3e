"""Formats the lists of names in the notices of changes."""

from collections.abc import Sequence

_MOST_LISTED = 10


def listed(names: Sequence[str]) -> str:
    """Quotes the first few names, and counts the rest."""
    others = len(names) - _MOST_LISTED
    return ", ".join(map(repr, names[:_MOST_LISTED])) + (f" and {others:,} more" if others > 0 else "")


def joined(*notices: str | None) -> str | None:
    return " ".join(filter(None, notices)) or None
