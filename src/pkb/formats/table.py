"""The table of formats. A file's type is decided here and nowhere else."""

import re

from pkb.errors import InvalidInput
from pkb.formats.documents import office, pdf, plain, web_page
from pkb.formats.format import EMPTY, HEAD_BYTES, Extracted, Format, RawFile
from pkb.formats.mail import mbox, message
from pkb.formats.note import note

_OFFICE = Format("office", "document", office.SUFFIXES, office.read, office.has_signature)
_PDF = Format("pdf", "document", (".pdf",), pdf.read, pdf.has_signature)
# Old programs save plain text and CSV under the suffixes of Word and Excel. A real one has its signature.
_PLAIN = Format("text", "document", (".doc", ".rtf"), plain.read)

FORMATS = (
    Format("markdown", "note", note.MARKDOWN_SUFFIXES, note.read),
    Format("text", "note", (".txt",), note.read),
    _OFFICE,
    _PDF,
    Format("html", "document", (".html", ".htm", ".xhtml"), web_page.read, web_page.has_signature),
    Format("csv", "document", (".csv", ".tsv", ".xls", ".xlsx"), plain.read_table),
    _PLAIN,
    Format("mbox", "message", (".mbox", ".mbx"), mbox.read, mbox.has_signature, mbox.message_spans, mbox.unwrap),
    Format("mail", "message", (".eml",), message.read, message.has_signature),
)
"""Of those of one kind, the first whose signature a file has is the one."""

_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
_NEVER_MAIL = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".heic", ".avif", ".bmp", ".tif", ".tiff", ".psd", ".dng"),
    *(".mp3", ".m4a", ".wav", ".flac", ".ogg", ".mp4", ".mov", ".mkv", ".avi", ".webm"),
    *(".zip", ".gz", ".xz", ".7z", ".iso", ".dmg", ".exe", ".base", ".canvas", ".json", ".css", ".js"),
)
_PICTURES_IN_TEXT = (".svg", ".eps", ".ps")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a]")


def format_named(path: str) -> Format | None:
    """What a file seems to be before it is opened."""
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(dot + suffix.lower())


def recognise(path: str, head: bytes) -> Format | None:
    """The name tells the kind, and the content the format, because names are often wrong. Mail needs no name."""
    named = format_named(path)
    kind = named.kind if named else "message"
    found = next((format for format in FORMATS if format.kind == kind and format.has_signature(path, head)), named)
    if found and found.split and named and not named.split and len(list(found.split(head))) <= 1:
        return named  # Some programs keep the `From ` line of an mbox when they save a single message.
    return found


def recognise_attachment(name: str, data: bytes) -> Format | None:
    """Senders name files carelessly, and attach text of any kind."""
    head = data[:HEAD_BYTES]
    if is_document(name):
        return recognise(name, head)
    if _PDF.has_signature(name, head):
        return _PDF
    is_text = bool(data) and not name.lower().endswith(_PICTURES_IN_TEXT) and not _BINARY.search(data, 0, 4096)
    if not (is_text or is_note(name)):
        return None
    return _OFFICE if _OFFICE.has_signature(name, head) else _PLAIN


def container_called(name: str) -> Format:
    return next(format for format in FORMATS if format.split and format.name == name)


def read(format: Format, file: RawFile) -> Extracted | None:
    """Only a note may be empty."""
    if format.kind != "note" and (not file.data or (format.kind == "message" and file.data.isspace())):
        raise InvalidInput(EMPTY)
    return format.read(file)


def is_note(path: str) -> bool:
    named = format_named(path)
    return named is not None and named.kind == "note"


def is_document(path: str) -> bool:
    named = format_named(path)
    return named is not None and named.kind == "document"


def may_be_mail(path: str) -> bool:
    """Whether a file that has no format's suffix is worth opening."""
    return not path.lower().endswith(_NEVER_MAIL)


def is_office_lock(path: str) -> bool:
    """Word and Excel keep one beside each file that is open."""
    return is_document(path) and path.rpartition("/")[2].startswith("~$")
