"""Loads the characters of a page so that the rows of a table stay rows.

A character that is drawn by itself has no direction, so PDFium gives it that of the page. It guesses that from how much
of the page's width has text, and takes a table with wide gaps for vertical writing. A cell of one digit then leaves its
row, and `11` may be cut in two.
"""

import ctypes
import re
from itertools import islice

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import Characters

_PROSE = re.compile(r"\n[^\n0-9]{70,}+\n[^\n0-9]{70,}+\n")
"""Two long lines with no digit. They cover most of the width, so the page is spared a closer look."""
_LONE_CHARACTER = re.compile(r"(?<=\S)(?P<gap> |\r\n)\S(?!\S)")
_MOST_CHECKED = 20
# In points.
_LEVEL_WITHIN = 1
_LEAST_LINE_HEIGHT = 5
_WIDER_THAN_ANY_PAGE = 100_000
_SPACE = (ctypes.c_ushort * 2)(ord(" "), 0)


def load_characters(page: pdfium.PdfPage) -> Characters:
    characters = Characters(page)
    if _PROSE.search(characters.text):
        return characters
    lone = islice(_LONE_CHARACTER.finditer(characters.text), _MOST_CHECKED)
    if not any(_is_on_wrong_line(characters, each) for each in lone):
        return characters
    _cover_with_space(page)
    return Characters(page)


def _is_on_wrong_line(characters: Characters, lone: re.Match[str]) -> bool:
    """Whether a character begins a line though it stands beside the one before, or the other way round."""
    before, own = characters.index_at(lone.start() - 1), characters.index_at(lone.end() - 1)
    step = characters.origin(own) - characters.origin(before)
    if lone["gap"] == " ":
        return step.real < -_LEAST_LINE_HEIGHT and step.imag < -_LEAST_LINE_HEIGHT
    return step.real > 0 and abs(step.imag) < _LEVEL_WITHIN


def _cover_with_space(page: pdfium.PdfPage) -> None:
    """Adds a space whose outline covers the whole page, in memory only. PDFium has no setting for the direction."""
    space = raw.FPDFPageObj_NewTextObj(page.pdf.raw, b"Helvetica", 1)
    raw.FPDFText_SetText(space, _SPACE)
    raw.FPDFTextObj_SetTextRenderMode(space, raw.FPDF_TEXTRENDERMODE_STROKE)
    raw.FPDFPageObj_SetStrokeWidth(space, _WIDER_THAN_ANY_PAGE)
    raw.FPDFPageObj_Transform(space, 1, 0, 0, 1, 0, 0)  # This makes PDFium measure the object again.
    raw.FPDFPage_InsertObject(page.raw, space)
