"""A page of a PDF as a picture."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Literal, NamedTuple

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from pkb.errors import InvalidInput
from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.pages import open_pdf
from pkb.formats.documents.pdf.scans import without_gibberish

# PDFium rounds a size up, so a rounding error would add a pixel.
_JUST_UNDER_ONE = 1 - 1e-9

Scale = Callable[[float, float], float]
"""From a page's width and height in points, to the pixels for each point."""


class Drawing(NamedTuple):
    image: Image.Image
    dpi: int


def count_pages(data: bytes) -> int:
    with closing(open_pdf(data)) as document:
        return len(document)


def draw_page(data: bytes, number: int, mode: Literal["L", "RGB"], scale_for: Scale) -> Drawing:
    with _page(data, number) as page:
        return _draw(page, mode, scale_for)


def draw_for_ocr(data: bytes, number: int, scale_for: Scale) -> Drawing:
    """Without the text that is known already, so that no amount is read twice."""
    with _page(data, number) as page:
        characters = Characters(page)
        if without_gibberish(characters) == characters.text:
            for part in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
                raw.FPDFTextObj_SetTextRenderMode(part, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        return _draw(page, "L", scale_for)


@contextmanager
def _page(data: bytes, number: int) -> Iterator[pdfium.PdfPage]:
    try:
        with closing(open_pdf(data)) as document:
            document.init_forms()
            yield document[number - 1]
    except (pdfium.PdfiumError, ValueError, ZeroDivisionError):
        raise InvalidInput(f"Page {number} of the PDF is damaged. Save or download it again.") from None


def _draw(page: pdfium.PdfPage, mode: Literal["L", "RGB"], scale_for: Scale) -> Drawing:
    scale = scale_for(*page.get_size()) * _JUST_UNDER_ONE
    bitmap = page.render(scale=scale, grayscale=mode == "L")
    return Drawing(bitmap.to_pil().convert(mode), round(scale * 72))
