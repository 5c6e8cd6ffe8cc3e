"""Telling the pages of a PDF that only OCR can read: pictures, and text in a font that does not name its letters."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import Characters

# What a signing service stamps on the picture of a page, or a person writes above a receipt.
_LONGEST_CAPTION = 600
_LONGEST_NAME = 30
_LARGEST_LOGO = 0.05
# Fewer different characters in a row are symbols, such as bullets or the pieces of a bracket.
_SHORTEST_WORD = 5
_SAMPLE_STEP = 16
_SIGNS = re.compile("[!-@]{12,}")
_RARE_SIGNS = frozenset("!\"#$%&'*")
# A pattern is found several times faster if it begins with one character than with a repeat.
_PRIVATE = "[\ue000-\uf8ff\ufffd]"
_PRIVATE_WORD = re.compile(_PRIVATE * _SHORTEST_WORD)


def is_scan(page: pdfium.PdfPage, characters: Characters, text: str) -> bool:
    if len(text) > _LONGEST_CAPTION:
        return False
    objects = map(partial(raw.FPDFPage_GetObject, page.raw), range(raw.FPDFPage_CountObjects(page)))
    covered = sum(map(_area_of_images, objects))
    if not (text and covered):
        return covered > 0
    width, height = page.get_size()
    return bool(covered > _LARGEST_LOGO * width * height) and not _has_text_layer(characters)


def _area_of_images(part: raw.FPDF_PAGEOBJECT) -> float:
    """An image is a unit square, stretched by its own matrix and by those of the forms that it is in."""
    kind = raw.FPDFPageObj_GetType(part)
    if kind == raw.FPDF_PAGEOBJ_IMAGE:
        area = 1.0
    elif kind == raw.FPDF_PAGEOBJ_FORM:
        inner = (raw.FPDFFormObj_GetObject(part, index) for index in range(raw.FPDFFormObj_CountObjects(part)))
        area = sum(map(_area_of_images, inner))
    else:
        return 0
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(part, matrix)
    return area * float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _has_text_layer(characters: Characters) -> bool:
    """A scanner's own OCR lays invisible text over the picture."""
    objects = (raw.FPDFText_GetTextObject(characters.handle, index) for index in range(characters.count))
    modes = [raw.FPDFTextObj_GetTextRenderMode(text) for text in objects if text]
    return modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > _LONGEST_NAME


def without_gibberish(characters: Characters) -> str:
    """With NUL for each character of it, so that the others keep their offsets."""
    text = characters.text
    renumbered = {characters.font(index) for index in _runs_of_signs(characters, text)}
    if not (renumbered or _may_have_unmapped_words(characters, text)):
        return text
    letters = list(text)
    for codes in _doubtful_codes(characters, renumbered):
        if _has_words(codes) and not _is_legible(list(codes.values())):
            for offset in map(characters.offset_of, codes):
                if 0 <= offset < len(letters):
                    letters[offset] = "\0"
    return "".join(letters)


def _runs_of_signs(characters: Characters, text: str) -> list[int]:
    """Their indexes. macOS numbers a font's letters from `!` on, and PDFium takes those numbers for ASCII."""
    if "#" not in text:
        return []
    runs = [run for run in _SIGNS.finditer(text) if len(_RARE_SIGNS.intersection(run[0])) >= _SHORTEST_WORD]
    return [characters.index_at(run.start()) for run in runs]


def _may_have_unmapped_words(characters: Characters, text: str) -> bool:
    is_unmapped = partial(raw.FPDFText_HasUnicodeMapError, characters.handle)
    sampled = filter(is_unmapped, range(0, characters.count - 2, _SAMPLE_STEP))
    if any(is_unmapped(index + 1) and is_unmapped(index + 2) for index in sampled):
        return True
    return not text.isascii() and bool(_PRIVATE_WORD.search(text))


def _doubtful_codes(characters: Characters, renumbered: set[bytes]) -> list[dict[int, int]]:
    """For each font, the codes that may be no letters, by their indexes in the page."""
    handle = characters.handle
    by_font: dict[bytes, dict[int, int]] = defaultdict(dict)
    for index in range(characters.count):
        code = raw.FPDFText_GetUnicode(handle, index)
        is_unmapped = 0xE000 <= code <= 0xF8FF or code == 0xFFFD or raw.FPDFText_HasUnicodeMapError(handle, index)
        if is_unmapped or (renumbered and characters.font(index) in renumbered):
            by_font[characters.font(index)][index] = code
    return list(by_font.values())


def _has_words(codes: dict[int, int]) -> bool:
    runs = groupby(enumerate(codes), lambda pair: pair[1] - pair[0])
    return any(len({codes[index] for _, index in run}) >= _SHORTEST_WORD for _, run in runs)


def _is_legible(codes: Sequence[int]) -> bool:
    """PDFium gives such a character's number in its font. In many fonts, as in TeX's bitmaps, that is its ASCII."""
    letters = bytes(code for code in codes if ord("a") <= code <= ord("z"))
    common = sum(map(letters.count, b"aeinorst"))
    return len(letters) > len(codes) / 3 and common > 0.45 * len(letters)
