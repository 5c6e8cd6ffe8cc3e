"""Encodes a picture, or a page of a PDF, at a size that a model can be shown."""

import io
from typing import TYPE_CHECKING, NamedTuple

from pkb.errors import InvalidInput, NotFound
from pkb.formats.documents.pdf import pdf
from pkb.formats.pictures.signatures import codec_of

if TYPE_CHECKING:
    from PIL import Image

_LONG_SIDE = 1568
# A receipt or a scrolled screenshot may be longer, because it would be too narrow to read.
_LEGIBLE_WIDTH = 600
_LONGEST_SIDE = 7800
# In base64, this is under 750,000 bytes, with room for the text that goes with the picture.
_MAX_BYTES = 555_000
_SHRINKING_STEP = 0.8


class EncodedPage(NamedTuple):
    data: bytes
    media_type: str
    width: int
    height: int
    pages: int
    """How many pages the whole file has."""


def encode_page(data: bytes, page: int) -> EncodedPage:
    """Encodes one page, counting from 1. The result is drawn anew, so none of the file's metadata is in it."""
    if codec_of(data):
        return _encoded(*_page_of_picture(data, page))
    if pdf.has_signature(".pdf", data):
        return _encoded(*_page_of_pdf(data, page))
    raise InvalidInput("It is neither a PDF nor a PNG, JPEG, WebP, TIFF, GIF, BMP, AVIF or HEIC picture.")


def _page_of_picture(data: bytes, number: int) -> tuple["Image.Image", int]:
    from pkb.formats.pictures.decoding import PictureFile, scaled

    picture = PictureFile(data)
    _check_page(number, picture.pages)
    image = picture.page(number, "RGB", _LEGIBLE_WIDTH * _LONGEST_SIDE)
    return scaled(image, min(_fitting_scale(*image.size), 1)), picture.pages


def _page_of_pdf(data: bytes, number: int) -> tuple["Image.Image", int]:
    from pkb.formats.documents.pdf.rendering import count_pages, render_page

    pages = count_pages(data)
    _check_page(number, pages)
    return render_page(data, number, "RGB", _fitting_scale).image, pages


def _check_page(number: int, pages: int) -> None:
    if not 1 <= number <= pages:
        has = "only one page" if pages == 1 else f"pages 1 to {pages}"
        raise NotFound(f"There is no page {number}: it has {has}.")


def _fitting_scale(width: float, height: float) -> float:
    short, long = sorted((width, height))
    legible = min(_LEGIBLE_WIDTH / short, _LONGEST_SIDE / long)
    return max(_LONG_SIDE / long, legible)


def _encoded(image: "Image.Image", pages: int) -> EncodedPage:
    """Encodes as PNG if that is small enough, as for most pages and screenshots, and otherwise as JPEG."""
    from pkb.formats.pictures.decoding import scaled

    for format, options in (("png", {}), ("jpeg", {"quality": 85}), ("jpeg", {"quality": 65})):
        buffer = io.BytesIO()
        image.save(buffer, format, **options)
        if buffer.tell() <= _MAX_BYTES:
            return EncodedPage(buffer.getvalue(), f"image/{format}", image.width, image.height, pages)
    return _encoded(scaled(image, _SHRINKING_STEP), pages)
