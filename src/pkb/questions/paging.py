"""Takes as many rows as fit one result."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class RowPage(NamedTuple, Generic[T]):
    rows: list[T]
    has_more: bool


def first_page(rows: Iterable[T], most_chars: int) -> RowPage[T]:
    """Returns the first rows that fit in `most_chars`, and at least one if there is any.

    If the page `has_more`, one further row has been consumed from `rows`.
    """
    taken: list[T] = []
    room = most_chars
    for row in rows:
        room -= len(str(row))
        if taken and room < 0:
            return RowPage(taken, has_more=True)
        taken.append(row)
    return RowPage(taken, has_more=False)
