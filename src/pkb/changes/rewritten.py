"""What a move or a rename has done to the files that refer to its subject."""

from typing import NamedTuple


class Rewritten(NamedTuple):
    paths: list[str]
    """Those whose bytes have changed, under their new names."""
    notice: str | None = None
    """What could not be rewritten."""
