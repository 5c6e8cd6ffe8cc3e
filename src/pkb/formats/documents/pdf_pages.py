"""The text of a PDF by page, spelled the way that people would type it."""

import ctypes
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.documents.pdf_columns import in_reading_order
from pkb.formats.documents.pdf_hyphens import join_broken_words
from pkb.formats.documents.pdf_scans import is_scan, without_gibberish
from pkb.formats.documents.pdf_shifts import Shifts
from pkb.formats.inline import write_marked
from pkb.formats.scripts import CHINESE_AND_JAPANESE, CJK_PUNCTUATION, KOREAN

_LIGATURE = "[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]"
_LIGATURES = re.compile(f"{_LIGATURE}{_LIGATURE}*")  # Found faster than with a `+`.
_TEX_ACCENT = re.compile("([¨ˆ˜ˇ˚])([a-zA-Z])")
_COMBINING = dict(zip("¨ˆ˜ˇ˚", "\u0308\u0302\u0303\u030c\u030a", strict=True))
_ALEF_LAM = re.compile("[آأإا]ل")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u064a]")
# PDFium drops the space where a line changes direction.
_CHANGE_OF_SCRIPT = re.compile(r"(?<=[A-Za-z])(?=[\u0370-\u064a])|(?<=[\u0370-\u064a])(?=[A-Za-z])")
_UNSPACED = CHINESE_AND_JAPANESE + CJK_PUNCTUATION
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_UNSPACED_WRAP = re.compile(f"\n(?<=.{{14}}[{_UNSPACED}]\n)(?=[{_UNSPACED}])")
_KOREAN_WRAP = re.compile(f"\n(?<=.{{14}}[{KOREAN}]\n)(?=[{KOREAN}])")
_KOREAN_SPACE_AT_LINE_END = re.compile(f" \n(?<=[{KOREAN}] \n)")


@dataclass
class Pages:
    texts: list[str] = field(default_factory=list)
    scanned: list[int] = field(default_factory=list)
    damaged: list[int] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The names of the files inside it."""


@dataclass
class _Page:
    text: str = ""
    needs_ocr: bool = False
    comments: list[str] = field(default_factory=list)
    """And what was typed into a form: neither is part of the page's text."""
    files: list[str] = field(default_factory=list)


def open_pdf(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InvalidInput("The PDF is protected by a password. Save a copy without one.") from None
        raise InvalidInput("The PDF is damaged or cut off. Save or download it again.") from None


def read_pages(data: bytes) -> Pages:
    pages, comments = Pages(), []
    with closing(open_pdf(data)) as document:
        for index in range(document.count_attachments()):
            pages.files.append(_string(raw.FPDFAttachment_GetName, raw.FPDFDoc_GetAttachment(document, index)))
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as page:
                    content = _read_page(page)
            except pdfium.PdfiumError:
                pages.damaged.append(number)
                content = _Page()
            if content.needs_ocr:
                pages.scanned.append(number)
            pages.texts.append(content.text)
            pages.files += content.files
            comments.append(content.comments)
    whole = zip(join_broken_words(pages.texts), comments, strict=True)
    pages.texts = [printable("\n".join([text, *notes])).strip() for text, notes in whole]
    return pages


def _read_page(page: pdfium.PdfPage) -> _Page:
    characters = page.get_textpage()
    drawn: str = characters.get_text_range()
    legible = without_gibberish(characters, drawn)
    text = _as_typed(_in_order(characters, legible))
    content = _Page(text, needs_ocr=legible != drawn or is_scan(page, characters, text.strip()))
    for annotation in _annotations(page):
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            content.files.append(_string(raw.FPDFAttachment_GetName, raw.FPDFAnnot_GetFileAttachment(annotation)))
        if kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            key = b"V" if kind == raw.FPDF_ANNOT_WIDGET else b"Contents"
            if (value := _string(raw.FPDFAnnot_GetStringValue, annotation, key)) not in ("", "Off"):
                content.comments.append(value)
    return content


def _in_order(characters: pdfium.PdfTextPage, drawn: str) -> str:
    """Each of these steps asks where characters are, and so needs them at the offsets that PDFium gave."""
    shifts = Shifts(characters, drawn)
    if not drawn.isascii() and _RIGHT_TO_LEFT.search(drawn):
        text = shifts.marked(_ALEF_LAM.sub(lambda pair: _lam_alef(characters, pair), drawn))
    elif by_columns := in_reading_order(characters, drawn, shifts):
        text = by_columns
    elif not drawn.isascii() and _UNSPACED_LETTER.search(drawn):
        text = "\n".join(_columns_from_the_right(characters, drawn, shifts))
    else:
        text = shifts.marked(drawn)
    return write_marked(text) if shifts else text


def _as_typed(text: str) -> str:
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text
    if _RIGHT_TO_LEFT.search(text):
        text = _CHANGE_OF_SCRIPT.sub(" ", text)
    if _UNSPACED_LETTER.search(text):
        text = _UNSPACED_WRAP.sub("", text)
    # Korean wraps inside words too. Only where the spaces at line ends were kept can the two be told apart.
    if _KOREAN_SPACE_AT_LINE_END.search(text):
        text = _KOREAN_WRAP.sub("", text)
    text = _TEX_ACCENT.sub(lambda found: unicodedata.normalize("NFC", found[2] + _COMBINING[found[1]]), text)
    return _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _box(characters: pdfium.PdfTextPage, offset: int) -> tuple[float, ...]:
    """Left, bottom, right and top of the character at `offset` in the page's text."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(characters, offset)
    return tuple(characters.get_charbox(index)) if index >= 0 else (0, 0, 0, 0)


def _lam_alef(characters: pdfium.PdfTextPage, pair: re.Match[str]) -> str:
    """PDFium reverses a right-to-left line letter by letter, also the two letters of one glyph."""
    alef, lam = _box(characters, pair.start()), _box(characters, pair.start() + 1)
    return pair[0][::-1] if alef == lam != _box(characters, pair.end()) else pair[0]


def _columns_from_the_right(characters: pdfium.PdfTextPage, text: str, shifts: Shifts) -> list[str]:
    """The lines of `text`. PDFium gives vertical ones from the left, and they are read from the right."""
    lines: list[str] = []
    offset = run_start = 0
    previous_left = None
    for line in text.split("\r\n"):
        first, last = _box(characters, offset), _box(characters, offset + max(len(line) - 1, 0))
        vertical = first[1] - last[1] > abs(first[0] - last[0])
        if not vertical or previous_left is None or first[0] <= previous_left:
            run_start = len(lines)
        lines.insert(run_start, shifts.marked(line, offset))
        previous_left = first[0] if vertical else None
        offset += len(line) + 2
    return lines


def _annotations(page: pdfium.PdfPage) -> Iterator[raw.FPDF_ANNOTATION]:
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        yield annotation
        raw.FPDFPage_CloseAnnot(annotation)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """PDFium is asked twice: for the size, and then for the text."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
