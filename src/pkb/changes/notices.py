"""Formats the lists of names in the notices of changes."""

from collections.abc import Sequence

_MOST_LISTED = 10


def listed(names: Sequence[str]) -> str:
    """Quotes the first few names, and counts the rest."""
    shown = ", ".join(map(repr, names[:_MOST_LISTED]))
    others = len(names) - _MOST_LISTED
    return f"{shown} and {others:,} more" if others > 0 else shown


def joined(*notices: str | None) -> str | None:
    return " ".join(filter(None, notices)) or None
