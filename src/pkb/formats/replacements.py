"""Replaces some spans of a text, and leaves everything between them as it is."""

from collections.abc import Iterable
from typing import NamedTuple


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


def apply_replacements(text: str, replacements: Iterable[Replacement]) -> str:
    """Returns the text with the replacements applied. They may come in any order, but no two may overlap."""
    pieces, position = [], 0
    for start, end, new in sorted(replacements):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]
