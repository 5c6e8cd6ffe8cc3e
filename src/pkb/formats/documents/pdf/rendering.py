"""Renders a page of a PDF as a picture, for viewing and for OCR."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import combinations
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
_POINTS_PER_INCH = 72
_WHITE = 255
_MOST_PASTED = 8
_PADDING_PIXELS = 2

Scale = Callable[[float, float], float]
"""Takes a page's width and height in points, and returns the number of pixels for each point."""


class RenderedPage(NamedTuple):
    image: Image.Image
    dpi: int


class _Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def padded(self) -> "_Box":
        pad = _PADDING_PIXELS
        return _Box(self.left - pad, self.top - pad, self.right + pad, self.bottom + pad)

    def touches(self, other: "_Box") -> bool:
        left, top, right, bottom = self.padded()
        return left < other.right and other.left < right and top < other.bottom and other.top < bottom


def count_pages(data: bytes) -> int:
    with closing(open_pdf(data)) as document:
        return len(document)


def render_page(data: bytes, number: int, mode: Literal["L", "RGB"], scale_for: Scale) -> RenderedPage:
    with _page(data, number) as page:
        return _draw(page, mode, scale_for)


def render_for_ocr(data: bytes, number: int, scale_for: Scale) -> list[RenderedPage]:
    """Renders a page in grey, without the text that is known already, so that no amount is read twice.

    If it only shows a few pasted pictures, each of them is returned on its own.
    """
    with _page(data, number) as page:
        characters = Characters(page)
        if without_gibberish(characters) == characters.text:
            for text_object in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
                raw.FPDFTextObj_SetTextRenderMode(text_object, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        whole = _draw(page, "L", scale_for)
        boxes = list(_boxes_of_pictures(page, whole.image))
    if not _are_pasted(boxes, whole.image):
        return [whole]
    return [whole._replace(image=whole.image.crop(box)) for box in boxes]


def _boxes_of_pictures(page: pdfium.PdfPage, drawn: Image.Image) -> Iterator[_Box]:
    """The box of each picture that is on the page, in the pixels of `drawn`."""
    converter = pdfium.PdfPosConv(page, (0, 0, *drawn.size, 0))
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = picture.get_bounds()
        across, down = zip(converter.to_bitmap(left, bottom), converter.to_bitmap(right, top), strict=True)
        box = _Box(max(min(across), 0), max(min(down), 0), min(max(across), drawn.width), min(max(down), drawn.height))
        if box.left < box.right and box.top < box.bottom:
            yield box


def _are_pasted(boxes: Sequence[_Box], drawn: Image.Image) -> bool:
    """Whether the pictures lie apart on a page that shows nothing else.

    Pictures that touch may be one scan, because a scanner may store a page as strips or layers.
    """
    if not 0 < len(boxes) <= _MOST_PASTED or any(one.touches(other) for one, other in combinations(boxes, 2)):
        return False
    rest = drawn.copy()
    for box in boxes:
        rest.paste(_WHITE, box.padded())
    return rest.getextrema() == (_WHITE, _WHITE)


@contextmanager
def _page(data: bytes, number: int) -> Iterator[pdfium.PdfPage]:
    try:
        with closing(open_pdf(data)) as document:
            document.init_forms()
            yield document[number - 1]
    except (pdfium.PdfiumError, ValueError, ZeroDivisionError):
        raise InvalidInput(f"Page {number} of the PDF is damaged. Save or download it again.") from None


def _draw(page: pdfium.PdfPage, mode: Literal["L", "RGB"], scale_for: Scale) -> RenderedPage:
    scale = scale_for(*page.get_size()) * _JUST_UNDER_ONE
    bitmap = page.render(scale=scale, grayscale=mode == "L")
    return RenderedPage(bitmap.to_pil().convert(mode), round(scale * _POINTS_PER_INCH))
