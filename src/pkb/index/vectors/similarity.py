"""How near an item is in meaning to a query."""

from typing import NamedTuple

from pkb.formats.note.markdown import Span


class Similarity(NamedTuple):
    """On a scale where unrelated texts have about 0, and equal ones 1."""

    best: float
    """That of the item's best passage."""
    whole: float
    spans: list[Span]
    """Where that passage is. If no other item was compared, the next best follow."""
    passages: int
    """How many the item has."""
    is_sketch: bool
    """Then it has one, which spans the item but tells only of its opening."""
    seq: int
    """The change of the item that the vectors are of."""
