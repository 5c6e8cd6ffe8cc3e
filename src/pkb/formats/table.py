"""The table of formats. A file's type is decided here and nowhere else."""

from pkb.errors import InvalidInput
from pkb.formats.binary import looks_like_text
from pkb.formats.documents import (
    calendar,
    canvas,
    chatgpt,
    claude,
    contacts,
    delimited,
    json_array,
    office,
    plain,
    web_page,
)
from pkb.formats.documents.pdf import pdf
from pkb.formats.format import EMPTY, HEAD_BYTES, Extracted, Format, RawFile
from pkb.formats.mail import emlx, mbox, message, msg, winmail
from pkb.formats.mail.maildir import is_in_maildir
from pkb.formats.names import shown_format
from pkb.formats.note import note
from pkb.formats.pictures import picture
from pkb.formats.unread import is_never_read, suffix_of

PICTURE = Format("image", "document", picture.SUFFIXES, picture.read, picture.has_signature)
_MAIL = Format("mail", "message", (".eml",), message.read, message.has_signature)
_PDF = Format("pdf", "document", (".pdf",), pdf.read, pdf.has_signature)
_OFFICE = Format("office", "document", office.SUFFIXES, office.read, office.has_signature)
_HTML = Format("html", "document", (".html", ".htm", ".xhtml", ".mht", ".mhtml"), web_page.read, web_page.has_signature)
# Old programs save plain text and CSV under the suffixes of Word and Excel. A real one has its signature.
_PLAIN = Format("text", "document", (".doc", ".rtf"), plain.read)

FORMATS = (
    Format("markdown", "note", note.MARKDOWN_SUFFIXES, note.read),
    Format("text", "note", (".txt",), note.read),
    Format("msg", "message", (".msg", ".oft"), msg.read, msg.has_signature, unwrap=msg.unwrap),
    Format("emlx", "message", (".emlx",), emlx.read, emlx.has_signature, None, emlx.unwrap, emlx.detached_in),
    Format("tnef", "message", (), winmail.read, winmail.has_signature, unwrap=winmail.unwrap),
    Format("mbox", "message", (".mbox", ".mbx"), mbox.read, mbox.has_signature, mbox.message_spans, mbox.unwrap),
    _MAIL,
    _OFFICE,
    _PDF,
    PICTURE,
    Format("canvas", "document", (".canvas",), canvas.read, canvas.has_signature),
    Format("calendar", "document", (".ics", ".ical", ".ifb", ".vcs"), calendar.read, calendar.has_signature),
    Format("contacts", "document", (".vcard",), contacts.read, contacts.has_signature),  # Genomes are .vcf too.
    Format("chatgpt", "document", (), chatgpt.read, chatgpt.has_signature, json_array.split, json_array.unwrap),
    Format("claude", "document", (), claude.read, claude.has_signature, json_array.split, json_array.unwrap),
    _HTML,
    Format("csv", "document", (".csv", ".tsv", ".xls", ".xlsx"), delimited.read),
    _PLAIN,
)
"""The first whose signature a file has is the one. A suffix belongs to the last that has it."""

ANY_TEXT = Format("text", "document", (), plain.read, looks_like_text)
"""For a file that no other format takes. It may be a log or data, so only its start is read."""

_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
# Every zip file begins like a Word file, and all XML like a web page.
_NEEDING_NO_NAME = (*(format for format in FORMATS if format not in (_OFFICE, _HTML)), ANY_TEXT)


def format_named(path: str) -> Format | None:
    """What a file seems to be before it is opened. In a Maildir, a name ends in that of a host, and in no suffix."""
    named = _BY_SUFFIX.get(suffix_of(path))
    is_note = named and named.kind == "note"
    return _MAIL if not is_note and is_in_maildir(path) else named


def recognise(path: str, head: bytes) -> Format | None:
    """The name tells the kind, and the content the format, because names are often wrong."""
    if is_in_maildir(path) and message.has_signature(path, head):
        return _MAIL
    named = _BY_SUFFIX.get(suffix_of(path))
    candidates = [format for format in FORMATS if format.kind == named.kind] if named else _NEEDING_NO_NAME
    found = next((format for format in candidates if format.has_signature(path, head)), named)
    is_mbox = found and found.kind == "message" and found.split
    if is_mbox and named and not named.split and len(list(mbox.message_spans(head))) <= 1:
        return named  # Some programs keep the `From ` line of an mbox when they save a single message.
    return found


def recognise_attachment(name: str, data: bytes) -> Format | None:
    """It is one document, whatever it would be as a file. Senders name files carelessly."""
    head = data[:HEAD_BYTES]
    if is_never_read(name):
        return None
    found = recognise(name, head)
    if found and found.kind == "document" and not found.split and found is not ANY_TEXT:
        return found
    if _PDF.has_signature(name, head):
        return _PDF
    if not (looks_like_text(name, head) or is_note(name)):
        return None
    return _OFFICE if _OFFICE.has_signature(name, head) else _PLAIN


def container_called(name: str) -> Format:
    return next(format for format in FORMATS if format.split and format.name == name)


def read(format: Format, file: RawFile) -> Extracted | None:
    """Only a note may be empty."""
    if format.kind == "note":
        check_is_text(file.path, file.data)
    elif not file.data or (format.kind == "message" and file.data.isspace()):
        raise InvalidInput(EMPTY)
    return format.read(file)


def check_is_text(path: str, data: bytes) -> None:
    """For a file with the name of a note. A real one may begin with a signature, or hold NULs after a crash."""
    head = data[:HEAD_BYTES]
    if b"\0" not in head and not pdf.has_objects(head):
        return
    for format, what in ((_PDF, "a PDF"), (PICTURE, "a picture"), (_OFFICE, "an Office file or an archive")):
        if format.has_signature(path, head):
            raise InvalidInput(f"It is {what} under the name of a note. Give it its own suffix to have it read.")


def part_of(file: RawFile, container: str | None, attachment: str | None) -> bytes | None:
    """One item as a file of its own: that attachment of the message in `file`, or else what `file` holds."""
    format = container_called(container) if container else recognise(file.path, file.data[:HEAD_BYTES])
    if not format:
        return None
    if attachment is None:
        return format.unwrap(file)
    found = format.read(file) or Extracted("")
    return next((attached.data for attached in found.attachments if attached.name == attachment), None)


def detached_in(path: str) -> str | None:
    """The folder in which a file's program keeps parts of it."""
    named = format_named(path)
    return named.detached_in(path) if named else None


def is_note(path: str) -> bool:
    named = format_named(path)
    return named is not None and named.kind == "note"


def is_document(path: str) -> bool:
    named = format_named(path)
    return named is not None and named.kind == "document"


def is_conversation(format_name: str | None) -> bool:
    """Whether an item of this format is one object in the JSON array of an export, and no file of its own."""
    return shown_format("document", format_name) == "chat"


def is_picture(path: str) -> bool:
    return format_named(path) is PICTURE
