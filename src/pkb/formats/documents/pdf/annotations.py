"""Reads the annotations of a page, which are no part of its text: comments, form fields, files and strikeouts."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from pypdfium2 import raw

from pkb.formats.documents.pdf.forms import FormField
from pkb.formats.documents.pdf.strikethrough import HorizontalLine, strikeout_lines

_TYPED_OR_CHOSEN = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


@dataclass
class Annotations:
    comments: list[str] = field(default_factory=list)
    fields: list[FormField] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    strikeout_lines: list[HorizontalLine] = field(default_factory=list)


def read_annotations(page: pdfium.PdfPage) -> Annotations:
    found = Annotations()
    for annotation in _annotations(page):
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            continue
        if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            found.files.append(_string(raw.FPDFAttachment_GetName, raw.FPDFAnnot_GetFileAttachment(annotation)))
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            found.strikeout_lines += strikeout_lines(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            found.fields.append(_form_field(page, annotation))
        elif text := _entry(annotation, b"Contents"):
            is_typed_on_page = kind == raw.FPDF_ANNOT_FREETEXT
            found.comments.append(text if is_typed_on_page else _as_comment(annotation, text))
    return found


def _as_comment(annotation: raw.FPDF_ANNOTATION, text: str) -> str:
    """Labels a reader's comment, which would otherwise pass for the document's own words."""
    author = _entry(annotation, b"T")
    return f"Comment by {author}: {text}" if author else f"Comment: {text}"


def attached_names(document: pdfium.PdfDocument) -> list[str]:
    """The names of the files that are attached to the document as a whole."""
    attached = (raw.FPDFDoc_GetAttachment(document, index) for index in range(document.count_attachments()))
    return [_string(raw.FPDFAttachment_GetName, attachment) for attachment in attached]


def _form_field(page: pdfium.PdfPage, widget: raw.FPDF_ANNOTATION) -> FormField:
    """Reads the field that a widget annotation shows.

    The form is asked first, since it knows what the widget inherits from its field. A page that was copied out of a
    form has no form, so the widget's own entries come next.
    """
    form = page.formenv.raw if page.formenv else None
    description = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    name = description or _string(raw.FPDFAnnot_GetFormFieldName, form, widget) or _entry(widget, b"T")
    is_typed = raw.FPDFAnnot_GetFormFieldType(form, widget) in _TYPED_OR_CHOSEN or _entry(widget, b"FT") in ("Tx", "Ch")
    state_of_box = "" if is_typed else _entry(widget, b"AS")
    value = state_of_box or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget) or _entry(widget, b"V")
    edges = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(widget, edges)
    left, right = sorted([edges.left, edges.right])
    bottom, top = sorted([edges.bottom, edges.top])
    return FormField(name, "" if value == "Off" else value, bool(state_of_box), left, bottom, right, top)


def _entry(annotation: raw.FPDF_ANNOTATION, key: bytes) -> str:
    """An entry of the annotation's dictionary (ISO 32000).

    `T` is a comment's author or a field's name. `FT` is a field's type (`Tx` for text, `Ch` for a choice), `V` its
    value and `AS` a box's state.
    """
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _annotations(page: pdfium.PdfPage) -> Iterator[raw.FPDF_ANNOTATION]:
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        yield annotation
        raw.FPDFPage_CloseAnnot(annotation)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Calls a PDFium function that gives UTF-16 text: once for the size, and once for the text and its final NUL."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
