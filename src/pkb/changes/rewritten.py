"""What a move or a rename has done to the files that refer to its subject."""

from typing import NamedTuple


class Rewritten(NamedTuple):
    """What a move or a rename has done to the files that refer to its subject."""

    paths: list[str]
    """The files whose content has changed, by their new paths."""
    notice: str | None = None
    """Says what could not be rewritten."""
