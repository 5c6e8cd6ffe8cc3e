"""The characters of a page, with their positions and fonts.

An "index" is PDFium's number for a character. An "offset" is its place in `Characters.text`. They may differ.
"""

import ctypes
import re
from bisect import bisect_left
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

_SURROGATE_PAIR_IN_UTF16 = re.compile("[\U00010000-\U0010ffff]")
_FONT_NAME_BYTES = 128
SAME_DIRECTION = 0.01
"""Two glyphs count as parallel if their directions differ by less than this."""


class Glyph(NamedTuple):
    """How a character is drawn. Points and directions are complex numbers, x + yj, so dividing rotates them."""

    origin: complex
    direction: complex
    """The direction of writing, with a length of 1. Level text has 1 + 0j."""
    size: float


class Characters:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.text_page = page.get_textpage()
        self.handle: raw.FPDF_TEXTPAGE = self.text_page.raw
        self.count: int = self.text_page.count_chars()
        self.text: str = self.text_page.get_text_range()
        self._has_same_indexes = self.count == len(self.text)
        pairs = () if self._has_same_indexes else _SURROGATE_PAIR_IN_UTF16.finditer(self.text)
        self._pair_offsets = [found.start() for found in pairs]
        """The offsets of the characters that count twice in PDFium's own text, which is UTF-16."""

    def index_at(self, offset: int) -> int:
        """The index of the character at an offset, or a negative number if there is none."""
        if self._has_same_indexes:
            return offset
        earlier_pairs = bisect_left(self._pair_offsets, offset)
        return int(raw.FPDFText_GetCharIndexFromTextIndex(self.handle, offset + earlier_pairs))

    def offset_of(self, index: int) -> int:
        """The offset of the character with an index, or a negative number if it is not in the text."""
        units = int(raw.FPDFText_GetTextIndexFromCharIndex(self.handle, index))
        earlier_pairs = [offset for count, offset in enumerate(self._pair_offsets) if offset + count < units]
        return units - len(earlier_pairs)

    def loose_box(self, index: int) -> raw.FS_RECTF:
        """The box that is as high as the character's line and as wide as its advance, whatever its shape."""
        box = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self.handle, index, box)
        return box

    def origin(self, index: int) -> complex:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self.handle, index, x, y)
        return complex(x.value, y.value)

    def glyph(self, index: int, origin: complex) -> Glyph:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self.handle, index, matrix)
        along = complex(matrix.a, matrix.b)
        if not along:
            return Glyph(origin, 1, 0)
        stretch = abs(matrix.a * matrix.d - matrix.b * matrix.c) / abs(along)
        return Glyph(origin, along / abs(along), raw.FPDFText_GetFontSize(self.handle, index) * stretch)

    def font(self, index: int) -> bytes:
        name = ctypes.create_string_buffer(_FONT_NAME_BYTES)
        raw.FPDFText_GetFontInfo(self.handle, index, name, len(name), None)
        return name.value
