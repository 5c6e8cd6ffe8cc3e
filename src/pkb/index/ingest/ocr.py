"""Reading a scanned page or a picture with Tesseract, where it is installed."""

import math
import subprocess
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.pictures.signatures import codec_of
from pkb.index.catalog import Failed, FailureCode
from pkb.index.ingest.ocr_words import Reading
from pkb.index.ingest.tesseract import can_turn_pages, languages, recognise

if TYPE_CHECKING:
    from PIL.Image import Image

_DPI = 300
_LEAST_DPI = 70
_MAX_PIXELS = 16_000_000
# Tesseract's layouts. A search for columns parts a receipt's amounts from their names, so rows come first.
_ROWS, _ROWS_OF_ANY_SIZE, _COLUMNS = "6", "4", "3"


class Recognised(NamedTuple):
    text: str
    problem: str | None = None


class _Strip(NamedTuple):
    reading: Reading
    was_upside_down: bool
    is_illegible: bool


class _Clock:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def has_time_for_more(self) -> bool:
        return self.seconds_left() > self._seconds / 2


def read_scanned_page(data: bytes, page: int, seconds: float) -> Recognised:
    """The text on `page`, counted from 1, of the PDF or picture in `data`."""
    read = _read_picture if codec_of(data) else _read_pdf_page
    try:
        text, problem = read(data, page, seconds)
    except InvalidInput as error:
        raise Failed(FailureCode.DAMAGED, f"Page {page} cannot be drawn for Tesseract: {error}") from None
    except subprocess.TimeoutExpired:
        reason = (
            f"Tesseract did not finish it in {seconds:.3g} s. If that keeps happening, raise `limits.extract_seconds`."
        )
        raise Failed(FailureCode.INTERRUPTED, reason) from None
    return Recognised(printable(text).strip(), problem)


def _read_pdf_page(data: bytes, page: int, seconds: float) -> Recognised:
    from pkb.formats.documents.pdf.drawing import draw_for_ocr

    def scale_for(width: float, height: float) -> float:
        return min(_DPI / 72, math.sqrt(_MAX_PIXELS / (width * height)))

    clock = _Clock(seconds)
    parts = [_read_drawing(grey, dpi, clock) for grey, dpi in draw_for_ocr(data, page, scale_for)]
    text = "\n\n".join(text for text, _ in parts if text)
    problem = _illegible(f"At least page {page}", "move the file out of the source and back")
    return Recognised(text, problem if any(is_illegible for _, is_illegible in parts) else None)


def _read_drawing(grey: "Image", dpi: int, clock: _Clock) -> tuple[str, bool]:
    """Its text, and whether it is illegible."""
    # Mode 1 also turns a page that was scanned sideways or upside down.
    mode = ["--psm", "1"] if can_turn_pages() else []
    as_scan = recognise(grey, ["--dpi", str(max(dpi, _LEAST_DPI)), *mode], clock.seconds_left())
    is_clear_prose = as_scan.may_have_columns and as_scan.is_sure
    if not is_clear_prose and clock.has_time_for_more():
        with suppress(subprocess.TimeoutExpired):
            as_photo = _read_strip(grey, clock)
            if _is_photo_better(as_photo.reading, as_scan):
                return as_photo.reading.text, as_photo.is_illegible
    return "\n\n".join(as_scan.paragraphs), as_scan.is_mostly_guessed


def _is_photo_better(as_photo: Reading, as_scan: Reading) -> bool:
    """A page may be a photo or a receipt. The reading of a scan keeps faint words and paragraphs, so it wins a tie."""
    if as_scan.text and as_photo.score < 0.9 * as_scan.score:
        return False
    if not as_scan.is_sure or as_photo.score > 1.1 * as_scan.score:
        return True
    has_amounts = as_photo.named_amounts > 0
    return has_amounts and (as_photo.named_amounts, as_photo.score) > (as_scan.named_amounts, as_scan.score)


def _read_picture(data: bytes, page: int, seconds: float) -> Recognised:
    from pkb.formats.pictures.cleaning import ENOUGH_PIXELS
    from pkb.formats.pictures.decoding import Picture

    clock = _Clock(seconds)
    strips = [_read_strip(grey, clock) for grey in Picture(data).strips(page, ENOUGH_PIXELS)]
    if max(strips, key=lambda strip: strip.reading.merit).was_upside_down:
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


def _read_strip(grey: "Image", clock: _Clock) -> _Strip:
    """Tesseract's own way to find what is up needs more text than a receipt has, so each likely way is read."""
    from pkb.formats.pictures.cleaning import look_like_text, sightings_in, ways_up

    seen = sightings_in(grey)
    tried = []
    for way in ways_up(grey, seen):
        reading = _read_words(way.image, _ROWS, clock)
        tried.append((reading, way))
        if reading.is_sure or not clock.has_time_for_more():
            break
    best, way = max(tried, key=lambda attempt: (attempt[0].merit, attempt[0].score))
    if best.text and clock.has_time_for_more():
        best = _in_best_layout(way.image, best, clock)
    # Where hardly a letter was read, any of the ways may be the right one.
    readings = [best] if best.merit > best.letters / 3 else [reading for reading, _ in tried]
    is_illegible = any(reading.is_mostly_guessed and look_like_text(seen, reading.letters) for reading in readings)
    return _Strip(best, way.was_upside_down, is_illegible)


def _in_best_layout(image: "Image", in_rows: Reading, clock: _Clock) -> Reading:
    if in_rows.may_have_columns:
        in_columns = _read_words(image, _COLUMNS, clock)
        return in_columns if in_columns.score > 0.9 * in_rows.score else in_rows
    # Plain rows skip letters much larger than the rest, as those of a total may be.
    return max(in_rows, _read_words(image, _ROWS_OF_ANY_SIZE, clock), key=lambda reading: reading.score)


def _read_words(image: "Image", layout: str, clock: _Clock) -> Reading:
    return recognise(image, ["--dpi", str(_DPI), "--psm", layout], clock.seconds_left())
