"""Finds the Tesseract program, chooses its languages, and runs it."""

import locale
import os
import subprocess
import sys
from functools import cache
from typing import TYPE_CHECKING

from pkb.executables import find_program
from pkb.index.catalog import FailureCode, WorkerFailed
from pkb.index.ingest.ocr_words import OcrResult
from pkb.index.ingest.worker import ENDED_FROM_OUTSIDE
from pkb.macos import is_macos

if TYPE_CHECKING:
    from PIL.Image import Image

# Each language slows every page. Some packages install all that exist, which says nothing about the user.
_MAX_LANGUAGES = 5
_LANGUAGE_OF_LOCALE = {
    "ar": "ara", "cs": "ces", "da": "dan", "de": "deu", "el": "ell", "es": "spa", "fi": "fin", "fr": "fra",
    "he": "heb", "hi": "hin", "it": "ita", "ja": "jpn", "ko": "kor", "nb": "nor", "nl": "nld", "pl": "pol",
    "pt": "por", "ru": "rus", "sv": "swe", "tr": "tur", "uk": "ukr", "vi": "vie", "zh": "chi_sim",
}  # fmt: skip
_NOT_LANGUAGES = ("osd", "equ", "snum")
_MAC_PROGRAM_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin")
_WINDOWS_PROGRAM_FOLDERS = ("%PROGRAMFILES%", r"%LOCALAPPDATA%\Programs")


def tesseract_installed() -> bool:
    return find_tesseract() is not None


def find_tesseract() -> str | None:
    """Looks on PATH and then in the usual places.

    The Windows installer leaves PATH alone, and an app that the Dock starts has no package manager on its PATH.
    """
    usual = []
    if sys.platform == "win32":
        usual = [os.path.expandvars(rf"{root}\Tesseract-OCR\tesseract.exe") for root in _WINDOWS_PROGRAM_FOLDERS]
    elif is_macos():
        usual = [f"{folder}/tesseract" for folder in _MAC_PROGRAM_FOLDERS]
    present = (path for path in usual if os.path.isabs(path) and os.path.isfile(path))
    return find_program("tesseract") or next(present, None)


def can_turn_pages() -> bool:
    """Whether the data for detecting a page's orientation is installed."""
    return "osd" in _installed()


def recognise(grey: "Image", options: list[str], seconds: float) -> OcrResult:
    pgm = b"P5 %d %d 255\n" % grey.size + grey.tobytes()
    arguments = ["stdin", "stdout", "-l", "+".join(languages()), *options, "-c", "tessedit_create_tsv=1"]
    return OcrResult(_tesseract(arguments, pgm, seconds))


def languages() -> list[str]:
    installed = [name for name in _installed() if name not in _NOT_LANGUAGES]
    if not installed:
        raise WorkerFailed(
            FailureCode.UNREACHABLE, "Tesseract has no language data. Install some, such as tesseract-ocr-eng."
        )
    if len(installed) <= _MAX_LANGUAGES:
        return installed
    own = _LANGUAGE_OF_LOCALE.get(_own_locale()[:2].lower())
    return [name for name in installed if name in (own, "eng")] or installed[:_MAX_LANGUAGES]


def _own_locale() -> str:
    if sys.platform == "win32":  # There `getlocale` says "German_Germany".
        import ctypes

        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return locale.getlocale()[0] or ""


@cache
def _installed() -> list[str]:
    lines = _tesseract(["--list-langs"], image=b"", seconds=30).splitlines()
    return lines[1:]  # The first is a heading.


def _tesseract(arguments: list[str], image: bytes, seconds: float) -> str:
    if not (program := find_tesseract()):
        raise WorkerFailed(FailureCode.UNREACHABLE, "Tesseract is not installed. Install it to read scans.")
    try:
        return subprocess.run(
            [program, *arguments],
            input=image,
            capture_output=True,
            check=True,
            timeout=seconds,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        ).stdout.decode(errors="replace")
    except subprocess.CalledProcessError as error:
        code = FailureCode.INTERRUPTED if error.returncode in ENDED_FROM_OUTSIDE else FailureCode.DAMAGED
        raise WorkerFailed(code, f"Tesseract failed: {error.stderr.decode(errors='replace').strip()[-200:]}") from None
    except OSError as error:
        reason = f"Tesseract cannot be started ({error.strerror}). Install it to read scans."
        raise WorkerFailed(FailureCode.UNREACHABLE, reason) from None
