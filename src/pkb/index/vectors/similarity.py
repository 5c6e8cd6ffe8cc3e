"""How near an item is in meaning to a query. It has a module of its own so that ranking need not import numpy."""

from typing import NamedTuple

from pkb.formats.note.markdown import Span


class Similarity(NamedTuple):
    """`best` and `whole` are on a scale where unrelated texts have about 0, and equal ones 1."""

    best: float
    """The similarity of the item's best passage."""
    whole: float
    """The similarity of the mean of its passages."""
    spans: list[Span]
    """The span of the best passage. If no other item was compared, those of the next best follow."""
    passages: int
    """How many the item has."""
    is_sketch: bool
    """Whether its only passage is a sketch, which spans the item but tells only of its opening."""
    seq: int
    """The change of the item that the vectors were computed for."""
