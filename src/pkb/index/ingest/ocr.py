"""Reading a scanned page with Tesseract, where it is installed."""

import locale
import os
import shutil
import subprocess
from functools import cache

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.pictures.signatures import codec_of
from pkb.index.catalog import Failed, FailureCode
from pkb.index.ingest.worker import ENDED_FROM_OUTSIDE

_DPI = 300
_LEAST_DPI = 70
_MAX_PIXELS = 16_000_000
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
    from pkb.formats.documents.pdf_drawing import draw_page
    from pkb.formats.pictures.decoding import Picture

    try:
        if codec_of(data):
            grey, dpi = Picture(data).page(page, "L", _MAX_PIXELS // 4), _DPI
        else:
            grey, dpi = draw_page(data, page, "L", lambda w, h: min(_DPI / 72, (_MAX_PIXELS / (w * h)) ** 0.5))
    except InvalidInput as error:
        raise Failed(FailureCode.DAMAGED, f"Page {page} cannot be drawn for Tesseract: {error}") from None
    image = b"P5 %d %d 255\n" % grey.size + grey.tobytes()
    arguments = ["stdin", "stdout", "--dpi", str(max(dpi, _LEAST_DPI)), "-l", "+".join(_languages())]
    # Mode 1 also turns a page that was scanned sideways or upside down.
    mode = ["--psm", "1"] if "osd" in _installed() else []
    return printable(_tesseract([*arguments, *mode], image, seconds)).strip()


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
    except subprocess.TimeoutExpired:
        reason = (
            f"Tesseract did not finish it in {seconds:.3g} s. If that keeps happening, raise `limits.extract_seconds`."
        )
        raise Failed(FailureCode.INTERRUPTED, reason) from None
    except subprocess.CalledProcessError as error:
        code = FailureCode.INTERRUPTED if error.returncode in ENDED_FROM_OUTSIDE else FailureCode.DAMAGED
        raise Failed(code, f"Tesseract failed: {error.stderr.decode(errors='replace').strip()[-200:]}") from None
    except OSError as error:
        reason = f"Tesseract cannot be started ({error.strerror}). Install it to read scans."
        raise Failed(FailureCode.UNREACHABLE, reason) from None
