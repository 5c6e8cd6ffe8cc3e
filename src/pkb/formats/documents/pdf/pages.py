"""The pages of a PDF: their text, and which of them are scanned or damaged."""

from contextlib import closing
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.errors import InvalidInput
from pkb.formats.charsets import printable
from pkb.formats.documents.pdf.annotations import attached_names, read_annotations
from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.forms import filled_in
from pkb.formats.documents.pdf.hyphens import join_broken_words
from pkb.formats.documents.pdf.marks import marks_of
from pkb.formats.documents.pdf.scans import is_scan, without_gibberish
from pkb.formats.documents.pdf.text import page_text


@dataclass
class Pages:
    texts: list[str] = field(default_factory=list)
    scanned: list[int] = field(default_factory=list)
    damaged: list[int] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The names of the files inside it."""
    is_dynamic_form: bool = False


@dataclass
class _Page:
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
    characters, annotations = Characters(page), read_annotations(page)
    legible = without_gibberish(characters)
    marks = marks_of(page, characters, legible, annotations.strokes)
    text = page_text(characters, legible, marks)
    needs_ocr = legible != characters.text or is_scan(page, characters, text.strip())
    comments = [*filled_in(annotations.fields, characters.page), *annotations.comments]
    return _Page(text, needs_ocr, comments, annotations.files)
