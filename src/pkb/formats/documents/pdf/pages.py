"""Reads the text of each page of a PDF, and finds which pages are scanned or damaged."""

from contextlib import closing
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.documents.pdf.annotations import attached_names, read_annotations
from pkb.formats.documents.pdf.forms import filled_in_lines
from pkb.formats.documents.pdf.hyphens import join_broken_words
from pkb.formats.documents.pdf.line_direction import load_characters
from pkb.formats.documents.pdf.marks import find_marks
from pkb.formats.documents.pdf.scans import is_scan, without_gibberish
from pkb.formats.documents.pdf.text import page_text


@dataclass
class Pages:
    texts: list[str] = field(default_factory=list)
    scanned: list[int] = field(default_factory=list)
    """The numbers of the pages that need OCR. Pages count from 1."""
    damaged: list[int] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The names of the files that are attached to the PDF."""
    is_dynamic_form: bool = False


@dataclass
class _PageContent:
    text: str = ""
    needs_ocr: bool = False
    comments: list[str] = field(default_factory=list)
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
        document.init_forms()
        pages.is_dynamic_form = document.get_formtype() == raw.FORMTYPE_XFA_FULL
        pages.files += attached_names(document)
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as page:
                    content = _read_page(page)
            except pdfium.PdfiumError:
                pages.damaged.append(number)
                content = _PageContent()
            if content.needs_ocr:
                pages.scanned.append(number)
            pages.texts.append(content.text)
            pages.files += content.files
            comments.append(content.comments)
    whole = zip(join_broken_words(pages.texts), comments, strict=True)
    pages.texts = [printable("\n".join([text, *notes])).strip() for text, notes in whole]
    return pages


def _read_page(page: pdfium.PdfPage) -> _PageContent:
    characters, annotations = load_characters(page), read_annotations(page)
    legible = without_gibberish(characters)
    marks = find_marks(page, characters, legible, annotations.strikeout_lines)
    text = page_text(characters, legible, marks)
    needs_ocr = legible != characters.text or is_scan(page, characters, text.strip())
    comments = [*filled_in_lines(annotations.fields, characters.text_page), *annotations.comments]
    return _PageContent(text, needs_ocr, comments, annotations.files)
