"""Finds struck text. A PDF does not flag it: the page or an annotation just draws a line across the letters."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import SAME_DIRECTION, Characters
from pkb.formats.inline_marks import STRUCK

_THICKEST_LINE = 4
_SHORTEST_LINE = 2.5
_SEARCH_TOLERANCE = 6
# Heights above the baseline, as fractions of the font size. Underlines are lower, and the bars of formulas higher.
_LOWEST = 0.15
_HIGHEST = 0.46
_LEAST_COVERED = 0.6
"""The fraction of a line's length that must lie on characters."""


class HorizontalLine(NamedTuple):
    left: float
    right: float
    y: float


def drawn_lines(page: pdfium.PdfPage) -> Iterator[HorizontalLine]:
    """The thin horizontal lines that the page draws."""
    handle, bounds = page.raw, [ctypes.c_float() for _ in range(4)]
    for index in range(raw.FPDFPage_CountObjects(handle)):
        page_object = raw.FPDFPage_GetObject(handle, index)
        is_path = raw.FPDFPageObj_GetType(page_object) == raw.FPDF_PAGEOBJ_PATH
        if is_path and raw.FPDFPageObj_GetBounds(page_object, *bounds):
            left, bottom, right, top = (bound.value for bound in bounds)
            if top - bottom < _THICKEST_LINE and right - left > max(_SHORTEST_LINE, top - bottom):
                yield HorizontalLine(left, right, (bottom + top) / 2)


def strikeout_lines(strike_out: raw.FPDF_ANNOTATION) -> Iterator[HorizontalLine]:
    """The lines of a strikeout annotation, one for each line of text that it covers."""
    corners = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(strike_out)):
        raw.FPDFAnnot_GetAttachmentPoints(strike_out, index, corners)
        yield HorizontalLine(min(corners.x1, corners.x2), max(corners.x1, corners.x2), (corners.y1 + corners.y3) / 2)


def find_struck(characters: Characters, lines: Iterable[HorizontalLine]) -> dict[int, str]:
    """The marks of the characters that the lines strike, by their offsets."""
    return {offset: STRUCK for line in lines for offset in _struck_by(characters, line)}


def _struck_by(characters: Characters, line: HorizontalLine) -> range:
    """The offsets of the characters that a line strikes.

    A strikethrough begins and ends with its letters, unlike a line of a table or a chart that runs behind them.
    """
    first = _crossed_near(characters, line.left + 1, line.y)
    last = _crossed_near(characters, line.right - 1, line.y) if first is not None else None
    if first is None or last is None:
        return range(0)
    candidates = range(min(first, last), max(first, last) + 1)
    widths = {index: _width_under(characters, index, line) for index in candidates}
    struck = [index for index, width in widths.items() if width]
    if sum(widths.values()) < _LEAST_COVERED * (line.right - line.left):
        return range(0)
    start, end = characters.offset_of(struck[0]), characters.offset_of(struck[-1])
    is_one_line = start >= 0 and "\n" not in characters.text[start:end]
    return range(start, end + 1) if is_one_line else range(0)


def _crossed_near(characters: Characters, x: float, y: float) -> int | None:
    """The index of a level character near a point, if a line at that height would strike it.

    PDFium finds a character by its shape, and a full stop lies below the line, so the search has a tolerance.
    """
    index = int(raw.FPDFText_GetCharIndexAtPos(characters.handle, x, y, 2 * _SEARCH_TOLERANCE, _SEARCH_TOLERANCE))
    if index < 0:
        return None
    glyph = characters.glyph(index, characters.origin(index))
    is_crossed = _LOWEST * glyph.size < y - glyph.origin.imag < _HIGHEST * glyph.size
    return index if is_crossed and abs(glyph.direction - 1) < SAME_DIRECTION else None


def _width_under(characters: Characters, index: int, line: HorizontalLine) -> float:
    """The width of a character if the line passes over its middle, and otherwise 0."""
    box = characters.loose_box(index)
    is_under = line.left < (box.left + box.right) / 2 < line.right and box.bottom < line.y < box.top
    return float(box.right - box.left) if is_under else 0
