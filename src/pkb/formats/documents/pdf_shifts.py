"""Raised and lowered characters in numbers, which PDFium joins to them: `$12` and `99` are not `$1299`."""

import ctypes
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.inline import LOWERED, RAISED, marked

_SIGNS = "-+\u2010-\u2013\u2212"
# A number and what clings to it, as in `12.5`, `10-3` or `2n`. A digit that only follows a letter changes no value.
_NUMBER = re.compile(f"[0-9](?:[{_SIGNS}.,%()/⁄]{{0,2}}[0-9]|[{_SIGNS}(]?[A-Za-zα-ω])+")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
# As shares of the size of the letters on the line.
_SMALL = 0.9
_LEAST_SHIFT, _LEAST_SHIFT_OF_SMALL, _MOST_SHIFT = 0.15, 0.06, 0.9


class _Glyph(NamedTuple):
    """Places and directions are complex numbers, in points."""

    origin: complex
    direction: complex
    size: float


class Shifts:
    """Those of one page, by their offsets in its text."""

    def __init__(self, characters: pdfium.PdfTextPage, text: str) -> None:
        self._marks = dict(_marks(characters, text))
        self._offsets = sorted(self._marks)

    def __bool__(self) -> bool:
        return bool(self._marks)

    def marked(self, text: str, start: int = 0) -> str:
        """`text` stands at `start` in the page's text. The result is for `write_marked`."""
        first, last = (bisect_left(self._offsets, offset) for offset in (start, start + len(text)))
        if first == last:
            return text
        letters = list(text)
        for offset in self._offsets[first:last]:
            letters[offset - start] = marked(self._marks[offset], text[offset - start])
        return "".join(letters)


def _marks(characters: pdfium.PdfTextPage, text: str) -> Iterator[tuple[int, str]]:
    handle = characters.raw
    has_same_indexes = characters.count_chars() == len(text)
    wide = [] if has_same_indexes else [found.start() for found in _TWO_UNITS.finditer(text)]
    for number in _NUMBER.finditer(text):
        start, end = number.span()
        index = start
        if not has_same_indexes:
            index = raw.FPDFText_GetCharIndexFromTextIndex(handle, start + bisect_left(wide, start))
        # What was drawn in one go has one rectangle, and one baseline. That spares a look at nearly every number.
        if index >= 0 and raw.FPDFText_CountRects(handle, index, end - start) > 1:
            for place, mark in _marks_in(handle, index, number[0]):
                yield start + place, mark


def _marks_in(handle: raw.FPDF_TEXTPAGE, index: int, word: str) -> Iterator[tuple[int, str]]:
    """The first of its largest letters and digits stands on the line."""
    indexes = range(index, index + len(word))
    origins = [_origin(handle, index) for index in indexes]
    if len({origin.imag for origin in origins}) == 1:
        return
    glyphs = [_glyph(handle, index, origin) for index, origin in zip(indexes, origins, strict=True)]
    letters = [glyph for glyph, letter in zip(glyphs, word, strict=True) if letter.isalnum()]
    base = max(letters, key=lambda glyph: round(glyph.size, 1))
    for place, glyph in enumerate(glyphs):
        if mark := _mark(glyph, base):
            yield place, mark


def _origin(handle: raw.FPDF_TEXTPAGE, index: int) -> complex:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    return complex(x.value, y.value)


def _glyph(handle: raw.FPDF_TEXTPAGE, index: int, origin: complex) -> _Glyph:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    along = complex(matrix.a, matrix.b)
    if not along:
        return _Glyph(origin, 1, 0)
    stretch = abs(matrix.a * matrix.d - matrix.b * matrix.c) / abs(along)
    return _Glyph(origin, along / abs(along), raw.FPDFText_GetFontSize(handle, index) * stretch)


def _mark(glyph: _Glyph, base: _Glyph) -> str:
    shift = ((glyph.origin - base.origin) / base.direction).imag
    least = _LEAST_SHIFT_OF_SMALL if glyph.size < _SMALL * base.size else _LEAST_SHIFT
    is_parallel = abs(glyph.direction - base.direction) < 0.01
    if not (is_parallel and least * base.size < abs(shift) < _MOST_SHIFT * base.size):
        return ""
    return RAISED if shift > 0 else LOWERED
