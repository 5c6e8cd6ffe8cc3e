"""Finds the pages that only OCR can read: pictures, and text in a font that does not map its glyphs to letters."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.characters import Characters

_LONGEST_CAPTION = 600
"""A scan may have this many characters: the stamp of a signing service, or what a person wrote above a receipt."""
_MOST_INVISIBLE_WITHOUT_LAYER = 30
_LARGEST_LOGO = 0.05
"""Pictures that cover at most this fraction of a page with text do not make it a scan."""
# Fewer different characters in a row are symbols, such as bullets or the pieces of a bracket.
_SHORTEST_WORD = 5
_SAMPLE_STEP = 16
_SIGNS = re.compile("[!-@]{12,}")
_RARE_SIGNS = frozenset("!\"#$%&'*")
# A pattern is found several times faster if it begins with one character than with a repeat.
_PRIVATE = "[\ue000-\uf8ff\ufffd]"
_PRIVATE_WORD = re.compile(_PRIVATE * _SHORTEST_WORD)
_PRIVATE_USE_AREA = range(0xE000, 0xF900)
_REPLACEMENT_CHARACTER = 0xFFFD
_COMMON_LETTERS = b"aeinorst"
_LEAST_SHARE_OF_COMMON_LETTERS = 0.45


def is_scan(page: pdfium.PdfPage, characters: Characters, text: str) -> bool:
    if len(text) > _LONGEST_CAPTION:
        return False
    objects = map(partial(raw.FPDFPage_GetObject, page.raw), range(raw.FPDFPage_CountObjects(page)))
    covered = sum(map(_area_of_images, objects))
    if not (text and covered):
        return covered > 0
    width, height = page.get_size()
    return bool(covered > _LARGEST_LOGO * width * height) and not _has_text_layer(characters)


def _area_of_images(page_object: raw.FPDF_PAGEOBJECT) -> float:
    """The area of the images in an object.

    An image is a unit square, stretched by its own matrix and by those of the form objects around it.
    """
    kind = raw.FPDFPageObj_GetType(page_object)
    if kind == raw.FPDF_PAGEOBJ_IMAGE:
        area = 1.0
    elif kind == raw.FPDF_PAGEOBJ_FORM:
        count = raw.FPDFFormObj_CountObjects(page_object)
        inner = (raw.FPDFFormObj_GetObject(page_object, index) for index in range(count))
        area = sum(map(_area_of_images, inner))
    else:
        return 0
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(page_object, matrix)
    return area * float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _has_text_layer(characters: Characters) -> bool:
    """Whether the page has the invisible text that a scanner's own OCR lays over the picture."""
    objects = (raw.FPDFText_GetTextObject(characters.handle, index) for index in range(characters.count))
    modes = [raw.FPDFTextObj_GetTextRenderMode(text) for text in objects if text]
    return modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > _MOST_INVISIBLE_WITHOUT_LAYER


def without_gibberish(characters: Characters) -> str:
    """The page's text with a NUL for each character of gibberish, so that the others keep their offsets."""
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
    """The indexes at which long runs of unusual punctuation begin.

    macOS numbers the letters of a font from `!` on, and PDFium takes those numbers for ASCII.
    """
    if "#" not in text:
        return []
    runs = [run for run in _SIGNS.finditer(text) if len(_RARE_SIGNS.intersection(run[0])) >= _SHORTEST_WORD]
    return [characters.index_at(run.start()) for run in runs]


def _may_have_unmapped_words(characters: Characters, text: str) -> bool:
    """A quick test, on a sample of the characters, that spares most pages a look at each one."""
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
        is_no_letter = code in _PRIVATE_USE_AREA or code == _REPLACEMENT_CHARACTER
        is_unmapped = is_no_letter or raw.FPDFText_HasUnicodeMapError(handle, index)
        if is_unmapped or (renumbered and characters.font(index) in renumbered):
            by_font[characters.font(index)][index] = code
    return list(by_font.values())


def _has_words(codes: dict[int, int]) -> bool:
    """Whether some run of consecutive indexes has enough different codes to be a word."""
    # Along such a run, the difference between an index and its place in the list stays the same.
    runs = groupby(enumerate(codes), lambda pair: pair[1] - pair[0])
    return any(len({codes[index] for _, index in run}) >= _SHORTEST_WORD for _, run in runs)


def _is_legible(codes: Sequence[int]) -> bool:
    """Whether unmapped codes look like words when they are read as ASCII.

    PDFium gives such a character's number in its font. In many fonts, such as TeX's bitmaps, that is its ASCII code.
    """
    letters = bytes(code for code in codes if ord("a") <= code <= ord("z"))
    common = sum(map(letters.count, _COMMON_LETTERS))
    return len(letters) > len(codes) / 3 and common > _LEAST_SHARE_OF_COMMON_LETTERS * len(letters)
