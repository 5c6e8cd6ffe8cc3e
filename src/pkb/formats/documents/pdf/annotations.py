"""What people have added to a PDF, which is no part of its pages' text."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.strikes import Stroke, strokes_of


@dataclass
class Annotations:
    comments: list[str] = field(default_factory=list)
    """And what was typed into a form."""
    files: list[str] = field(default_factory=list)
    strokes: list[Stroke] = field(default_factory=list)


def read_annotations(page: pdfium.PdfPage) -> Annotations:
    found = Annotations()
    for annotation in _annotations(page):
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            continue
        if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            found.files.append(_string(raw.FPDFAttachment_GetName, raw.FPDFAnnot_GetFileAttachment(annotation)))
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            found.strokes += strokes_of(annotation)
        key = b"V" if kind == raw.FPDF_ANNOT_WIDGET else b"Contents"
        if (value := _string(raw.FPDFAnnot_GetStringValue, annotation, key)) not in ("", "Off"):
            found.comments.append(value)
    return found


def attached_names(document: pdfium.PdfDocument) -> list[str]:
    attached = (raw.FPDFDoc_GetAttachment(document, index) for index in range(document.count_attachments()))
    return [_string(raw.FPDFAttachment_GetName, attachment) for attachment in attached]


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
