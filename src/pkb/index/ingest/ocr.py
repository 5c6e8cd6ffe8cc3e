"""Reading a scanned page or a picture with Tesseract, where it is installed."""

import locale
import math
import os
import shutil
import subprocess
import time
from functools import cache
from typing import TYPE_CHECKING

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


def tesseract_installed() -> bool:
    return shutil.which("tesseract") is not None


def read_scanned_page(data: bytes, page: int, seconds: float) -> str:
    """The text on `page`, counted from 1, of the PDF or picture in `data`."""
    read = _read_picture if codec_of(data) else _read_pdf_page
    try:
        return printable(read(data, page, seconds)).strip()
    except InvalidInput as error:
        raise Failed(FailureCode.DAMAGED, f"Page {page} cannot be drawn for Tesseract: {error}") from None
    except subprocess.TimeoutExpired:
        reason = (
            f"Tesseract did not finish it in {seconds:.3g} s. If that keeps happening, raise `limits.extract_seconds`."
        )
        raise Failed(FailureCode.INTERRUPTED, reason) from None


def _read_pdf_page(data: bytes, page: int, seconds: float) -> str:
    from pkb.formats.documents.pdf_drawing import draw_page

    def scale_for(width: float, height: float) -> float:
        return min(_DPI / 72, math.sqrt(_MAX_PIXELS / (width * height)))

    grey, dpi = draw_page(data, page, "L", scale_for)
    # Mode 1 also turns a page that was scanned sideways or upside down.
    mode = ["--psm", "1"] if "osd" in _installed() else []
    return _recognise(grey, ["--dpi", str(max(dpi, _LEAST_DPI)), *mode], seconds)


def _read_picture(data: bytes, page: int, seconds: float) -> str:
    """Tesseract's own way to find what is up needs more text than a receipt has, so each likely way is read."""
    from pkb.formats.pictures.cleaning import ENOUGH_PIXELS, ways_up
    from pkb.formats.pictures.decoding import Picture

    deadline = time.monotonic() + seconds

    def read(image: "Image", layout: str) -> Reading:
        options = ["--dpi", str(_DPI), "--psm", layout, "-c", "tessedit_create_tsv=1"]
        return Reading(_recognise(image, options, deadline - time.monotonic()))

    def has_time_for_more() -> bool:
        return deadline - time.monotonic() > seconds / 2

    tried = []
    for image in ways_up(Picture(data).page(page, "L", ENOUGH_PIXELS)):
        reading = read(image, _ROWS)
        tried.append((reading, image))
        if reading.is_sure or not has_time_for_more():
            break
    best, image = max(tried, key=lambda attempt: attempt[0].score)
    if not (best.text and has_time_for_more()):
        return best.text
    if best.may_have_columns:
        in_columns = read(image, _COLUMNS)
        return in_columns.text if in_columns.score > 0.9 * best.score else best.text
    # Plain rows skip letters much larger than the rest, as those of a total may be.
    return max(best, read(image, _ROWS_OF_ANY_SIZE), key=lambda reading: reading.score).text


def _recognise(grey: "Image", options: list[str], seconds: float) -> str:
    pgm = b"P5 %d %d 255\n" % grey.size + grey.tobytes()
    return _tesseract(["stdin", "stdout", "-l", "+".join(_languages()), *options], pgm, seconds)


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
