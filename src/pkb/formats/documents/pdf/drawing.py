"""A page of a PDF as a picture."""

from collections.abc import Callable
from contextlib import closing
from typing import Literal, NamedTuple

import pypdfium2 as pdfium
from PIL import Image

from pkb.errors import InvalidInput
from pkb.formats.documents.pdf.pages import open_pdf

# PDFium rounds a size up, so a rounding error would add a pixel.
_JUST_UNDER_ONE = 1 - 1e-9


class Drawing(NamedTuple):
    image: Image.Image
    dpi: int


def count_pages(data: bytes) -> int:
    with closing(open_pdf(data)) as document:
        return len(document)


def draw_page(
    data: bytes, number: int, mode: Literal["L", "RGB"], scale_for: Callable[[float, float], float]
) -> Drawing:
    """`scale_for` takes the page's width and height in points, and gives the pixels to a point."""
    try:
        with closing(open_pdf(data)) as document:
            document.init_forms()
            page = document[number - 1]
            scale = scale_for(*page.get_size()) * _JUST_UNDER_ONE
            bitmap = page.render(scale=scale, grayscale=mode == "L")
            return Drawing(bitmap.to_pil().convert(mode), round(scale * 72))
    except (pdfium.PdfiumError, ValueError, ZeroDivisionError):
        raise InvalidInput(f"Page {number} of the PDF is damaged. Save or download it again.") from None
