"""Finds raised and lowered characters in numbers. PDFium would read `$12` and a raised `99` as `$1299`."""

import re
from collections.abc import Iterable, Iterator

from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import SAME_DIRECTION, Characters, Glyph
from pkb.formats.inline_marks import LOWERED, RAISED

_SIGNS = "-+\u2010-\u2013\u2212"
# A number and what clings to it, as in `12.5`, `10-3` or `2n`. A digit that only follows a letter changes no value.
_NUMBER = re.compile(f"[0-9](?:[{_SIGNS}.,%()/⁄]{{0,2}}[0-9]|[{_SIGNS}(]?[A-Za-zα-ω])+")
# These are fractions of the size of the letters on the baseline.
_SMALL = 0.9
_LEAST_SHIFT = 0.15
_LEAST_SHIFT_OF_SMALL = 0.06
_MOST_SHIFT = 0.9


def numbers_in_pieces(characters: Characters, text: str) -> Iterator[re.Match[str]]:
    """The numbers that were not drawn in one go.

    A number that was has one rectangle and one baseline. So nearly every number needs no closer look.
    """
    for number in _NUMBER.finditer(text):
        index = characters.index_at(number.start())
        if index >= 0 and raw.FPDFText_CountRects(characters.handle, index, len(number[0])) > 1:
            yield number


def find_raised_and_lowered(characters: Characters, numbers: Iterable[re.Match[str]]) -> dict[int, str]:
    """The marks of the characters in `numbers`, by their offsets."""
    return {offset: mark for number in numbers for offset, mark in _marks_in(characters, number) if mark}


def _marks_in(characters: Characters, number: re.Match[str]) -> Iterator[tuple[int, str]]:
    """The offset and mark of each character of a number. The first of its largest characters sets the baseline."""
    first = characters.index_at(number.start())
    indexes = range(first, first + len(number[0]))
    origins = list(map(characters.origin, indexes))
    if len({origin.imag for origin in origins}) == 1:
        return
    glyphs = list(map(characters.glyph, indexes, origins))
    letters = [glyph for glyph, letter in zip(glyphs, number[0], strict=True) if letter.isalnum()]
    base = max(letters, key=lambda glyph: round(glyph.size, 1))
    for offset, glyph in enumerate(glyphs, number.start()):
        yield offset, _mark(glyph, base)


def _mark(glyph: Glyph, base: Glyph) -> str:
    shift = ((glyph.origin - base.origin) / base.direction).imag
    least = _LEAST_SHIFT_OF_SMALL if glyph.size < _SMALL * base.size else _LEAST_SHIFT
    is_parallel = abs(glyph.direction - base.direction) < SAME_DIRECTION
    if not (is_parallel and least * base.size < abs(shift) < _MOST_SHIFT * base.size):
        return ""
    return RAISED if shift > 0 else LOWERED
