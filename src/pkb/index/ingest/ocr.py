"""Reads a scanned page or a picture with Tesseract, trying several ways and keeping the best result."""

import math
import subprocess
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.pictures.signatures import codec_of
from pkb.index.catalog import FailureCode, WorkerFailed
from pkb.index.ingest.ocr_words import OcrResult
from pkb.index.ingest.tesseract import can_turn_pages, languages, recognise

if TYPE_CHECKING:
    from PIL.Image import Image

_DPI = 300
_LEAST_DPI = 70
_MAX_PIXELS = 16_000_000
_POINTS_PER_INCH = 72
# Tesseract's page segmentation modes. Looking for columns parts a receipt's amounts from their names, so rows are
# tried first.
_ROWS = "6"
_ROWS_OF_ANY_SIZE = "4"
_COLUMNS = "3"
_COLUMNS_ANY_WAY_UP = "1"
_CLEARLY_WORSE = 0.9
_CLEARLY_BETTER = 1.1
"""Two scores whose ratio lies between these count as a tie."""


class Recognised(NamedTuple):
    text: str
    problem: str | None = None


class _Strip(NamedTuple):
    """The result for one strip of a picture. A long picture is cut into several."""

    reading: OcrResult
    was_upside_down: bool
    is_illegible: bool


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def has_time_for_more(self) -> bool:
        """Whether another attempt may begin: at most half of the time has been used."""
        return self.seconds_left() > self._seconds / 2


def read_scanned_page(data: bytes, page: int, seconds: float) -> Recognised:
    """Returns the text on `page`, counted from 1, of the PDF or picture in `data`."""
    read = _read_picture if codec_of(data) else _read_pdf_page
    try:
        text, problem = read(data, page, seconds)
    except InvalidInput as error:
        raise WorkerFailed(FailureCode.DAMAGED, f"Page {page} cannot be drawn for Tesseract: {error}") from None
    except subprocess.TimeoutExpired:
        reason = (
            f"Tesseract did not finish it in {seconds:.3g} s. If that keeps happening, raise `limits.extract_seconds`."
        )
        raise WorkerFailed(FailureCode.INTERRUPTED, reason) from None
    return Recognised(printable(text).strip(), problem)


def _read_pdf_page(data: bytes, page: int, seconds: float) -> Recognised:
    from pkb.formats.documents.pdf.rendering import render_for_ocr

    def scale_for(width: float, height: float) -> float:
        return min(_DPI / _POINTS_PER_INCH, math.sqrt(_MAX_PIXELS / (width * height)))

    deadline = _Deadline(seconds)
    parts = [_read_drawing(grey, dpi, deadline) for grey, dpi in render_for_ocr(data, page, scale_for)]
    text = "\n\n".join(text for text, _ in parts if text)
    problem = _illegible(f"At least page {page}", "move the file out of the source and back")
    return Recognised(text, problem if any(is_illegible for _, is_illegible in parts) else None)


def _read_drawing(grey: "Image", dpi: int, deadline: _Deadline) -> tuple[str, bool]:
    """Reads a rendered page as a scan, and if in doubt as a photo too. Returns its text and whether it is illegible."""
    mode = ["--psm", _COLUMNS_ANY_WAY_UP] if can_turn_pages() else []
    as_scan = recognise(grey, ["--dpi", str(max(dpi, _LEAST_DPI)), *mode], deadline.seconds_left())
    is_clear_prose = as_scan.may_have_columns and as_scan.is_sure
    if not is_clear_prose and deadline.has_time_for_more():
        with suppress(subprocess.TimeoutExpired):
            as_photo = _read_strip(grey, deadline)
            if _is_photo_better(as_photo.reading, as_scan):
                return as_photo.reading.text, as_photo.is_illegible
    return "\n\n".join(as_scan.paragraphs), as_scan.is_mostly_guessed


def _is_photo_better(as_photo: OcrResult, as_scan: OcrResult) -> bool:
    """Whether a page was read better as a photo, as that of a receipt may be.

    Reading it as a scan keeps faint words and paragraphs, so the scan wins a tie.
    """
    if as_scan.text and as_photo.score < _CLEARLY_WORSE * as_scan.score:
        return False
    if not as_scan.is_sure or as_photo.score > _CLEARLY_BETTER * as_scan.score:
        return True
    has_amounts = as_photo.named_amounts > 0
    return has_amounts and (as_photo.named_amounts, as_photo.score) > (as_scan.named_amounts, as_scan.score)


def _read_picture(data: bytes, page: int, seconds: float) -> Recognised:
    from pkb.formats.pictures.cleaning import ENOUGH_PIXELS
    from pkb.formats.pictures.decoding import PictureFile

    deadline = _Deadline(seconds)
    strips = [_read_strip(grey, deadline) for grey in PictureFile(data).strips(page, ENOUGH_PIXELS)]
    if max(strips, key=lambda strip: strip.reading.upright_score).was_upside_down:
        strips.reverse()
    text = "\n".join(filter(None, (strip.reading.text for strip in strips)))
    problem = _illegible("It", "turn the source's `pictures` off and on")
    return Recognised(text, problem if any(strip.is_illegible for strip in strips) else None)


def _illegible(what: str, way_to_read_again: str) -> str:
    return (
        f"{what} seems to hold text that OCR could not read, or read wrongly. `view_image` shows it. "
        f"Tesseract tried these languages: {', '.join(languages())}. For another, install its language pack, "
        f"then {way_to_read_again}, with a `pkb sync` after each."
    )


def _read_strip(grey: "Image", deadline: _Deadline) -> _Strip:
    """Reads a picture in each likely orientation, since Tesseract needs more text than a receipt has to detect it."""
    from pkb.formats.pictures.cleaning import detect_text_thoroughly, likely_orientations, look_like_text

    seen = detect_text_thoroughly(grey)
    tried = {}
    for way in likely_orientations(grey, seen):
        reading = _read_words(way.image, _ROWS, deadline)
        tried[reading] = way
        if reading.is_sure or not deadline.has_time_for_more():
            break
    best = max(tried, key=lambda reading: (reading.upright_score, reading.score))
    way = tried[best]
    if best.text and deadline.has_time_for_more():
        best = _in_best_layout(way.image, best, deadline)
    # Where hardly a letter was read, any of the ways may be the right one.
    readings = [best] if best.upright_score > best.letters / 3 else list(tried)
    is_illegible = any(reading.is_mostly_guessed and look_like_text(seen, reading.letters) for reading in readings)
    return _Strip(best, way.was_upside_down, is_illegible)


def _in_best_layout(image: "Image", in_rows: OcrResult, deadline: _Deadline) -> OcrResult:
    if in_rows.may_have_columns:
        in_columns = _read_words(image, _COLUMNS, deadline)
        return in_columns if in_columns.score > _CLEARLY_WORSE * in_rows.score else in_rows
    # Plain rows skip letters much larger than the rest, as those of a total may be. The other mode reads those, but
    # sometimes parts the amounts from their names.
    in_any_size = _read_words(image, _ROWS_OF_ANY_SIZE, deadline)
    if in_any_size.named_amounts < in_rows.named_amounts / 2:
        return in_rows
    return max(in_rows, in_any_size, key=lambda reading: reading.score)


def _read_words(image: "Image", layout: str, deadline: _Deadline) -> OcrResult:
    return recognise(image, ["--dpi", str(_DPI), "--psm", layout], deadline.seconds_left())
