"""As many rows as fit one result."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Page(NamedTuple, Generic[T]):
    rows: list[T]
    has_more: bool


def first_page(rows: Iterable[T], most_chars: int) -> Page[T]:
    """It has at least one row, if there is any. One more is taken from `rows` than it holds."""
    taken: list[T] = []
    for row in rows:
        most_chars -= len(str(row))
        if taken and most_chars < 0:
            return Page(taken, has_more=True)
        taken.append(row)
    return Page(taken, has_more=False)
