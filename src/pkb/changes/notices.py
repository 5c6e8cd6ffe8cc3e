"""The wording that the notices of several kinds of changes share."""

from collections.abc import Sequence

ONLY_NOTES_ARE_KEPT = (
    "pkb keeps copies only of notes, canvases and bases. If another program changed or deleted other files, "
    "such as pictures or PDFs, pkb can neither list that nor bring them back."
)
_MOST_LISTED = 10


def listed(names: Sequence[str]) -> str:
    """Quotes the first few names, and counts the rest."""
    shown = ", ".join(map(repr, names[:_MOST_LISTED]))
    others = len(names) - _MOST_LISTED
    return f"{shown} and {others:,} more" if others > 0 else shown
