"""Struck text. A PDF does not mark it: a line is drawn across the letters, by the page or by an annotation."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.inline import STRUCK

# In points.
_THICKEST, _SHORTEST, _REACH = 4, 2.5, 6
# Above the baseline, as shares of the size of the letters. Underlines are lower, and the bars of formulas higher.
_LOWEST, _HIGHEST = 0.15, 0.46
_LEAST_COVERED = 0.6


class Stroke(NamedTuple):
    left: float
    right: float
    height: float


def drawn_strokes(page: pdfium.PdfPage) -> Iterator[Stroke]:
    """Its thin, level lines."""
    handle, bounds = page.raw, [ctypes.c_float() for _ in range(4)]
    for index in range(raw.FPDFPage_CountObjects(handle)):
        part = raw.FPDFPage_GetObject(handle, index)
        if raw.FPDFPageObj_GetType(part) == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetBounds(part, *bounds):
            left, bottom, right, top = (bound.value for bound in bounds)
            if top - bottom < _THICKEST and right - left > max(_SHORTEST, top - bottom):
                yield Stroke(left, right, (bottom + top) / 2)


def strokes_of(strike_out: raw.FPDF_ANNOTATION) -> Iterator[Stroke]:
    corners = raw.FS_QUADPOINTSF()
    for line in range(raw.FPDFAnnot_CountAttachmentPoints(strike_out)):
        raw.FPDFAnnot_GetAttachmentPoints(strike_out, line, corners)
        yield Stroke(min(corners.x1, corners.x2), max(corners.x1, corners.x2), (corners.y1 + corners.y3) / 2)


def strikes_in(characters: Characters, strokes: Iterable[Stroke]) -> dict[int, str]:
    """The marks, by their offsets."""
    return {offset: STRUCK for stroke in strokes for offset in _struck_by(characters, stroke)}


def _struck_by(characters: Characters, stroke: Stroke) -> range:
    """It begins and ends with its letters, unlike a line of a table or a chart that runs behind them."""
    first = _crossed_near(characters, stroke.left + 1, stroke.height)
    last = _crossed_near(characters, stroke.right - 1, stroke.height) if first is not None else None
    if first is None or last is None:
        return range(0)
    candidates = range(min(first, last), max(first, last) + 1)
    widths = {index: _width_under(characters, index, stroke) for index in candidates}
    struck = [index for index, width in widths.items() if width]
    if sum(widths.values()) < _LEAST_COVERED * (stroke.right - stroke.left):
        return range(0)
    start, end = characters.offset_of(struck[0]), characters.offset_of(struck[-1])
    is_one_line = start >= 0 and "\n" not in characters.text[start:end]
    return range(start, end + 1) if is_one_line else range(0)


def _crossed_near(characters: Characters, x: float, height: float) -> int | None:
    """PDFium finds a character by its ink, which for a full stop lies below the stroke."""
    index = int(raw.FPDFText_GetCharIndexAtPos(characters.handle, x, height, 2 * _REACH, _REACH))
    if index < 0:
        return None
    glyph = characters.glyph(index, characters.origin(index))
    is_crossed = _LOWEST * glyph.size < height - glyph.origin.imag < _HIGHEST * glyph.size
    return index if is_crossed and abs(glyph.direction - 1) < 0.01 else None


def _width_under(characters: Characters, index: int, stroke: Stroke) -> float:
    """0 unless the stroke passes its middle."""
    box = characters.box(index)
    is_under = stroke.left < (box.left + box.right) / 2 < stroke.right and box.bottom < stroke.height < box.top
    return float(box.right - box.left) if is_under else 0
