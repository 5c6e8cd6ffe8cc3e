"""Decodes a picture into the pixels that a person sees: upright, opaque and with 8 bits to a channel."""

import datetime
import io
import math
import pkgutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import numpy as np
from PIL import ExifTags, Image, ImageStat

from pkb.errors import InvalidInput, how_to_add_extra
from pkb.formats.format import wrong_format_error
from pkb.formats.pictures.signatures import codec_of
from pkb.formats.pictures.strips import cut_between_lines, is_tall

# These limits keep a worker's memory near 1 GB. A JPEG is decoded at a fraction of its size, unless it is progressive.
_MAX_MEGAPIXELS = 70
_MAX_MEGAPIXELS_OF = {"JPEG": 250, "WEBP": 50, "AVIF": 50}
# A side counts as at least this long: each row has a cost of its own, so a picture one pixel wide is not cheap.
_LEAST_SIDE = 100
_MOST_PIXELS_OF_TALL = 20_000_000
_LIGHT_GREY = 170
_TRANSPOSE_OF_EXIF_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class PictureFile:
    """An opened picture file. Opening it decodes no pixels. Only a TIFF has more than one page."""

    def __init__(self, data: bytes) -> None:
        with _failing_as_damaged():
            self._file = _open(data)
            frames: int = getattr(self._file, "n_frames", 1)
            self.pages = frames if self._file.format == "TIFF" else 1
            self.is_animated = frames > self.pages
            self._check_size()
            self.date = _date_taken(self._file)

    def page(self, number: int, mode: Literal["L", "RGB"], enough_pixels: int) -> Image.Image:
        """Decodes a page, without its metadata.

        Pages count from 1. The page is shrunk by the largest whole factor that leaves `enough_pixels`, because a whole
        factor is cheap.
        """
        file = self._file
        with _failing_as_damaged():
            self._seek_page(number)
            factor = _shrinking_factor(file, enough_pixels)
            file.draft(mode, (file.width // factor, file.height // factor))
            file.load()
            image = _opaque(_with_8_bits(file), mode)
            image = image.reduce(_shrinking_factor(image, enough_pixels))
            image = _upright(_with_square_pixels(image, file), file)
        image.info = {}
        return image

    def strips(self, number: int, enough_pixels: int) -> list[Image.Image]:
        """A page in grey, for finding text. A tall page is cut up, since shrinking it would lose its letters."""
        with _failing_as_damaged():
            self._seek_page(number)
        width, height = self._file.size
        if is_tall(width, height):
            enough_pixels = min(enough_pixels * height // width, _MOST_PIXELS_OF_TALL)
        return cut_between_lines(self.page(number, "L", enough_pixels))

    def _seek_page(self, number: int) -> None:
        if self.pages > 1:
            self._file.seek(number - 1)
            self._check_size()

    def _check_size(self) -> None:
        width, height = self._file.size
        limit = _MAX_MEGAPIXELS_OF.get(self._file.format or "", _MAX_MEGAPIXELS)
        if self._file.info.get("progressive"):
            limit = _MAX_MEGAPIXELS
        if max(width, _LEAST_SIDE) * max(height, _LEAST_SIDE) > limit * 1_000_000:
            raise InvalidInput(
                f"The picture is too large: {width:,} by {height:,} pixels, and the limit is {limit} megapixels. "
                "Save a smaller copy."
            )


def scaled(image: Image.Image, scale: float) -> Image.Image:
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.LANCZOS)


def _open(data: bytes) -> Image.Image:
    """Opens the file without `Image.open`.

    That function's limit on pixels would refuse a phone's JPEG, and can only be changed for the whole process.
    """
    codec = codec_of(data)
    if codec is None:
        raise wrong_format_error()
    try:
        opener = pkgutil.resolve_name(codec.opener)
    except ModuleNotFoundError:
        raise InvalidInput(
            f"Reading HEIC pictures needs an extra, and Python 3.14 or older. {how_to_add_extra('heic')}"
        ) from None
    file: Image.Image = opener(io.BytesIO(data))
    return file


@contextmanager
def _failing_as_damaged() -> Iterator[None]:
    """Turns Pillow's errors into `InvalidInput`, and silences its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InvalidInput, MemoryError, ImportError):
        raise
    except Image.DecompressionBombError:
        raise InvalidInput("The picture is too large: it has too many pixels. Save a smaller copy.") from None
    except Exception:  # Pillow's decoders raise a dozen kinds.
        raise InvalidInput("The picture is damaged or cut off. Save or download it again.") from None


def _date_taken(file: Image.Image) -> datetime.date | None:
    """The date in the EXIF data. The plain `DateTime` comes last, because an editor overwrites it."""
    with suppress(Exception):  # Damaged metadata is no reason to refuse the pixels.
        exif = file.getexif()
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized, ExifTags.Base.DateTime):
            with suppress(ValueError):
                return datetime.date.fromisoformat(str(tags.get(tag))[: len("2000:01:01")].replace(":", "-"))
    return None


def _shrinking_factor(image: Image.Image, enough_pixels: int) -> int:
    factor = math.isqrt(image.width * image.height // enough_pixels)
    return max(min(factor, *image.size), 1)


def _with_8_bits(image: Image.Image) -> Image.Image:
    """Scales 16-bit and floating-point values to 8 bits. Pillow would make all values above 255 white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    values *= 255 / (values.max() or 1)
    return Image.fromarray(values.clip(0, 255, out=values).astype(np.uint8))


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    """Puts a transparent picture on white, or on black if what it shows is light, as white letters are."""
    if image.mode == "LAB":
        image = image.getchannel("L")
    if not image.has_transparency_data:
        return image.convert(mode)
    image = image if image.mode == "RGBA" else image.convert("RGBA")
    alpha, colours = image.getchannel("A"), image.convert(mode)
    if alpha.getextrema() == (255, 255):
        return colours
    shown = ImageStat.Stat(colours.convert("L"), alpha)
    is_light = shown.count[0] > 0 and shown.mean[0] > _LIGHT_GREY
    backdrop = Image.new(mode, image.size, "black" if is_light else "white")
    backdrop.paste(colours, mask=alpha)
    return backdrop


def _with_square_pixels(image: Image.Image, file: Image.Image) -> Image.Image:
    """Stretches a fax, which has about half as many dots to the inch down the page as across it."""
    across, down = file.info.get("dpi", (1, 1))
    if file.format == "TIFF" and 1.5 * down < across < 2.5 * down:
        return image.resize((image.width, round(image.height * across / down)))
    return image


def _upright(image: Image.Image, file: Image.Image) -> Image.Image:
    """Applies the EXIF orientation. `ImageOps.exif_transpose` fails on EXIF data that it cannot write back."""
    with suppress(SyntaxError, ValueError, KeyError, OSError):
        return image.transpose(_TRANSPOSE_OF_EXIF_ORIENTATION[file.getexif()[ExifTags.Base.Orientation]])
    return image
