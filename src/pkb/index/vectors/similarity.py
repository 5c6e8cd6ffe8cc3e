"""How near an item is in meaning to a query."""

from typing import NamedTuple


class Similarity(NamedTuple):
    """On a scale where unrelated texts have about 0, and equal ones 1."""

    best: float
    """That of the item's best passage."""
    whole: float
    start: int
    """Of that passage."""
    end: int
    passages: int
    """How many the item has."""
    seq: int
    """The change of the item that the vectors are of."""
