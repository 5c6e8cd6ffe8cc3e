"""The characters of a PDF's page. PDFium knows each by an index, which is not always its offset in the page's text."""

import ctypes
import re
from bisect import bisect_left
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


class Glyph(NamedTuple):
    """Places and directions are complex numbers, in points."""

    origin: complex
    direction: complex
    size: float


class Characters:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.page = page.get_textpage()
        self.handle: raw.FPDF_TEXTPAGE = self.page.raw
        self.count: int = self.page.count_chars()
        self.text: str = self.page.get_text_range()
        self._has_same_indexes = self.count == len(self.text)
        wide = () if self._has_same_indexes else _TWO_UNITS.finditer(self.text)
        self._wide = [found.start() for found in wide]
        """The offsets of those that count twice, since PDFium's own text is UTF-16."""

    def index_at(self, offset: int) -> int:
        """Negative where there is none."""
        if self._has_same_indexes:
            return offset
        return int(raw.FPDFText_GetCharIndexFromTextIndex(self.handle, offset + bisect_left(self._wide, offset)))

    def offset_of(self, index: int) -> int:
        """Negative for one that is not in the text."""
        units = int(raw.FPDFText_GetTextIndexFromCharIndex(self.handle, index))
        return units - sum(offset + earlier < units for earlier, offset in enumerate(self._wide))

    def box(self, index: int) -> raw.FS_RECTF:
        """As high as its line, and as wide as its step."""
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
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self.handle, index, name, len(name), None)
        return name.value
