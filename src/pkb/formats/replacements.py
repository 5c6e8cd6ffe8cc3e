"""Changing some parts of a text, and nothing between them."""

from collections.abc import Iterable
from typing import NamedTuple


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


def replaced(text: str, replacements: Iterable[Replacement]) -> str:
    """They may come in any order, but no two may overlap."""
    pieces, position = [], 0
    for start, end, new in sorted(replacements):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]
