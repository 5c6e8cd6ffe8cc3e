"""Reading a scanned page or a picture with Tesseract, where it is installed."""

import locale
import math
import os
import shutil
import subprocess
import time
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.pictures.signatures import codec_of
from pkb.index.catalog import Failed, FailureCode
from pkb.index.ingest.ocr_words import Reading
from pkb.index.ingest.worker import ENDED_FROM_OUTSIDE

if TYPE_CHECKING:
    from PIL.Image import Image

_DPI = 300
_LEAST_DPI = 70
_MAX_PIXELS = 16_000_000
# Tesseract's layouts. A search for columns parts a receipt's amounts from their names, so rows come first.
_ROWS, _ROWS_OF_ANY_SIZE, _COLUMNS = "6", "4", "3"
# Each language slows every page. Some packages install all that exist, which says nothing about the user.
_MAX_LANGUAGES = 5
_LANGUAGE_OF_LOCALE = {
    "ar": "ara", "cs": "ces", "da": "dan", "de": "deu", "el": "ell", "es": "spa", "fi": "fin", "fr": "fra",
    "he": "heb", "hi": "hin", "it": "ita", "ja": "jpn", "ko": "kor", "nb": "nor", "nl": "nld", "pl": "pol",
    "pt": "por", "ru": "rus", "sv": "swe", "tr": "tur", "uk": "ukr", "vi": "vie", "zh": "chi_sim",
}  # fmt: skip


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


def tesseract_installed() -> bool:
    return shutil.which("tesseract") is not None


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
    from pkb.formats.documents.pdf.drawing import draw_page

    def scale_for(width: float, height: float) -> float:
        return min(_DPI / 72, math.sqrt(_MAX_PIXELS / (width * height)))

    grey, dpi = draw_page(data, page, "L", scale_for)
    # Mode 1 also turns a page that was scanned sideways or upside down.
    mode = ["--psm", "1"] if "osd" in _installed() else []
    reading = _recognise(grey, ["--dpi", str(max(dpi, _LEAST_DPI)), *mode], seconds)
    problem = _illegible(f"At least page {page}", "move the file out of the source and back")
    return Recognised("\n\n".join(reading.paragraphs), problem if reading.is_mostly_guessed else None)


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
        f"Tesseract tried these languages: {', '.join(_languages())}. For another, install its language pack, "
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
    return _recognise(image, ["--dpi", str(_DPI), "--psm", layout], clock.seconds_left())


def _recognise(grey: "Image", options: list[str], seconds: float) -> Reading:
    pgm = b"P5 %d %d 255\n" % grey.size + grey.tobytes()
    arguments = ["stdin", "stdout", "-l", "+".join(_languages()), *options, "-c", "tessedit_create_tsv=1"]
    return Reading(_tesseract(arguments, pgm, seconds))


def _languages() -> list[str]:
    installed = [name for name in _installed() if name not in ("osd", "equ", "snum")]
    if not installed:
        raise Failed(
            FailureCode.UNREACHABLE, "Tesseract has no language data. Install some, such as tesseract-ocr-eng."
        )
    if len(installed) <= _MAX_LANGUAGES:
        return installed
    own = _LANGUAGE_OF_LOCALE.get((locale.getlocale()[0] or "")[:2].lower())
    return [name for name in installed if name in (own, "eng")] or installed[:_MAX_LANGUAGES]


@cache
def _installed() -> list[str]:
    return _tesseract(["--list-langs"], b"", 30).splitlines()[1:]


def _tesseract(arguments: list[str], image: bytes, seconds: float) -> str:
    try:
        return subprocess.run(
            ["tesseract", *arguments],
            input=image,
            capture_output=True,
            check=True,
            timeout=seconds,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        ).stdout.decode(errors="replace")
    except subprocess.CalledProcessError as error:
        code = FailureCode.INTERRUPTED if error.returncode in ENDED_FROM_OUTSIDE else FailureCode.DAMAGED
        raise Failed(code, f"Tesseract failed: {error.stderr.decode(errors='replace').strip()[-200:]}") from None
    except OSError as error:
        reason = f"Tesseract cannot be started ({error.strerror}). Install it to read scans."
        raise Failed(FailureCode.UNREACHABLE, reason) from None
