"""The text of a PDF by page, spelled the way that people would type it."""

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.scripts import CHINESE_AND_JAPANESE, CJK_PUNCTUATION, KOREAN

# PDFium puts U+FFFE in place of a hyphen and the line end after it.
_BROKEN_WORD = re.compile(r"\ufffe(\w*)")
_LAST_WORD = re.compile(r"\w*$")
_LIGATURES = re.compile("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+")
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
# A scanning app stamps its name on the picture of the page.
_LONGEST_STAMP = 30


@dataclass
class Pages:
    texts: list[str] = field(default_factory=list)
    scanned: list[int] = field(default_factory=list)
    damaged: list[int] = field(default_factory=list)


def open_pdf(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InvalidInput("The PDF is protected by a password. Save a copy without one.") from None
        raise InvalidInput("The PDF is damaged or cut off. Save or download it again.") from None


def read_pages(data: bytes) -> Pages:
    pages = Pages()
    with closing(open_pdf(data)) as document:
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as page:
                    text = _page_text(page)
                    if _is_scan(page, text.strip()):
                        pages.scanned.append(number)
                    pages.texts.append("\n".join([text, *_annotations(page)]))
            except pdfium.PdfiumError:
                pages.damaged.append(number)
                pages.texts.append("")
    pages.texts = [printable(text).strip() for text in _join_broken_words(pages.texts)]
    return pages


def _page_text(page: pdfium.PdfPage) -> str:
    characters = page.get_textpage()
    text: str = characters.get_text_range()
    if text.isascii():
        return text
    if "ل" in text:
        text = _ALEF_LAM.sub(lambda pair: _lam_alef(characters, pair), text)
    if _RIGHT_TO_LEFT.search(text):
        text = _CHANGE_OF_SCRIPT.sub(" ", text)
    if _UNSPACED_LETTER.search(text):
        text = _UNSPACED_WRAP.sub("", "\n".join(_columns_from_the_right(characters, text)))
    text = text.replace("\r\n", "\n").replace("\xad\n", "").replace("\xad", "")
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


def _columns_from_the_right(characters: pdfium.PdfTextPage, text: str) -> list[str]:
    """The lines of `text`. PDFium gives vertical ones from the left, and they are read from the right."""
    lines: list[str] = []
    offset = run_start = 0
    previous_left = None
    for line in text.split("\r\n"):
        first, last = _box(characters, offset), _box(characters, offset + max(len(line) - 1, 0))
        vertical = first[1] - last[1] > abs(first[0] - last[0])
        if not vertical or previous_left is None or first[0] <= previous_left:
            run_start = len(lines)
        lines.insert(run_start, line)
        previous_left = first[0] if vertical else None
        offset += len(line) + 2
    return lines


def _join_broken_words(texts: list[str]) -> list[str]:
    """The rest of the document shows whether a hyphen at a line end belongs to the word."""
    if not any("\ufffe" in text for text in texts):
        return texts
    words = {word.strip(".,;:!?()“”\"'") for word in set(" ".join(texts).lower().split())}

    def join(found: re.Match[str]) -> str:
        before = _LAST_WORD.findall(found.string[max(found.start() - 30, 0) : found.start()])[0]
        left, right = before.lower(), found[1].lower()
        compound = (
            f"{left}-{right}" in words
            or (len(left) > 3 and len(right) > 3 and left in words and right in words)
            or not (found[1][:1].islower() or (before + found[1]).isupper())
        )
        return f"-{found[1]}" if compound and left + right not in words else found[1]

    return [_BROKEN_WORD.sub(join, text) for text in texts]


def _is_scan(page: pdfium.PdfPage, text: str) -> bool:
    if len(text) > _LONGEST_STAMP:
        return False
    boxes = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2 if text else boxes)


def _annotations(page: pdfium.PdfPage) -> Iterator[str]:
    """Comments, and what was typed into a form: neither is part of the page's text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            key = b"V" if kind == raw.FPDF_ANNOT_WIDGET else b"Contents"
            size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
            buffer = (ctypes.c_ushort * (size // 2))()
            raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
            if (value := bytes(buffer)[:-2].decode("utf-16-le", "replace")) not in ("", "Off"):
                yield value
        raw.FPDFPage_CloseAnnot(annotation)
