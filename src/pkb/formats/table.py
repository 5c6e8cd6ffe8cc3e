"""Lists the formats, and decides which one a file has. That is decided here and nowhere else."""

from collections.abc import Iterable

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
from pkb.formats.format import EMPTY_FILE_MESSAGE, HEAD_BYTES, Extracted, Format, RawFile
from pkb.formats.mail import emlx, mbox, message, msg, winmail
from pkb.formats.mail.maildir import is_in_maildir
from pkb.formats.names import displayed_format
from pkb.formats.note import note
from pkb.formats.pictures import picture
from pkb.formats.unsupported import is_never_read, suffix_of

# These have names because the functions below refer to them.
PICTURE = Format("image", "document", picture.SUFFIXES, picture.read, picture.has_signature)
_MAIL = Format("mail", "message", (".eml",), message.read, message.has_signature)
_MBOX = Format(
    "mbox", "message", (".mbox", ".mbx"), mbox.read, mbox.has_signature, split=mbox.message_spans, unwrap=mbox.unwrap
)
_PDF = Format("pdf", "document", (".pdf",), pdf.read, pdf.has_signature)
_OFFICE = Format("office", "document", office.SUFFIXES, office.read, office.has_signature)
_HTML = Format("html", "document", (".html", ".htm", ".xhtml", ".mht", ".mhtml"), web_page.read, web_page.has_signature)
# Old programs save plain text and CSV under the suffixes of Word and Excel. A real Office file has its signature.
_PLAIN = Format("text", "document", (".doc", ".rtf"), plain.read)

FORMATS = (
    Format("markdown", "note", note.MARKDOWN_SUFFIXES, note.read),
    Format("text", "note", (".txt",), note.read),
    Format("msg", "message", (".msg", ".oft"), msg.read, msg.has_signature, unwrap=msg.unwrap),
    Format(
        "emlx",
        "message",
        (".emlx",),
        emlx.read,
        emlx.has_signature,
        unwrap=emlx.unwrap,
        detached_folder=emlx.detached_folder,
    ),
    Format("tnef", "message", (), winmail.read, winmail.has_signature, unwrap=winmail.unwrap),
    _MBOX,
    _MAIL,
    _OFFICE,
    _PDF,
    PICTURE,
    Format("canvas", "document", (".canvas",), canvas.read, canvas.has_signature),
    Format("calendar", "document", (".ics", ".ical", ".ifb", ".vcs"), calendar.read, calendar.has_signature),
    # A .vcf is known by its signature alone, because files of genome data have that suffix too.
    Format("contacts", "document", (".vcard",), contacts.read, contacts.has_signature),
    Format(
        "chatgpt", "document", (), chatgpt.read, chatgpt.has_signature, split=json_array.split, unwrap=json_array.unwrap
    ),
    Format(
        "claude", "document", (), claude.read, claude.has_signature, split=json_array.split, unwrap=json_array.unwrap
    ),
    _HTML,
    Format("csv", "document", (".csv", ".tsv", ".xls", ".xlsx"), delimited.read),
    _PLAIN,
)
"""Every format. Add a new one here.

The order matters only where two formats claim one file: the first matching signature wins, and if no signature
matches, the last format with the file's suffix does.
"""

ANY_TEXT = Format("text", "document", (), plain.read, looks_like_text)
"""The format of a text file that no other format takes. It may be a log or data, so only its start is read."""

_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
# Two signatures prove too little without a known suffix: every zip file begins like a Word file, and all XML like a web
# page.
_FOR_UNKNOWN_SUFFIX = (*(format for format in FORMATS if format not in (_OFFICE, _HTML)), ANY_TEXT)


def format_by_path(path: str) -> Format | None:
    """Guesses a file's format from its path alone, before the file is opened."""
    by_suffix = _BY_SUFFIX.get(suffix_of(path))
    if by_suffix and by_suffix.kind == "note":
        return by_suffix
    # The name of a message in a Maildir ends in a host name, which can look like any suffix.
    return _MAIL if is_in_maildir(path) else by_suffix


def recognise(path: str, head: bytes) -> Format | None:
    """Decides a file's format from its path and its first `HEAD_BYTES`. Returns None if no format reads it.

    Suffixes are often wrong, so a suffix only fixes the kind: note, document or message. Among the formats of that
    kind, a matching signature overrules the suffix.
    """
    if is_in_maildir(path) and message.has_signature(path, head):
        return _MAIL
    by_suffix = _BY_SUFFIX.get(suffix_of(path))
    if by_suffix is None:
        return _by_signature(_FOR_UNKNOWN_SUFFIX, path, head)
    same_kind = [format for format in FORMATS if format.kind == by_suffix.kind]
    by_signature = _by_signature(same_kind, path, head)
    if by_signature is _MBOX and by_suffix is not _MBOX and len(list(mbox.message_spans(head))) <= 1:
        return by_suffix  # Some programs keep the `From ` line of an mbox when they save a single message.
    return by_signature or by_suffix


def _by_signature(candidates: Iterable[Format], path: str, head: bytes) -> Format | None:
    return next((format for format in candidates if format.has_signature(path, head)), None)


def recognise_attachment(name: str, data: bytes) -> Format | None:
    """Decides an attachment's format. It is always read as one document, never as a note, a message or a container.

    Senders name files carelessly, so a PDF or a text is recognised under any name.
    """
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


def container_format(name: str) -> Format:
    """Returns the container format with this `Format.name`."""
    return next(format for format in FORMATS if format.split and format.name == name)


def read(format: Format, file: RawFile) -> Extracted | None:
    """Reads one item with `format`, after refusing a note that is binary and any other file that is empty."""
    if format.kind == "note":
        check_is_text(file.path, file.data)
    elif not file.data or (format.kind == "message" and file.data.isspace()):
        raise InvalidInput(EMPTY_FILE_MESSAGE)
    return format.read(file)


def check_is_text(path: str, data: bytes) -> None:
    """Raises InvalidInput if a file with the suffix of a note is really a PDF, a picture or an Office file.

    Neither a signature nor a NUL is proof by itself: a real note may begin like a signature, or hold NULs after a
    crash.
    """
    head = data[:HEAD_BYTES]
    if b"\0" not in head and not pdf.has_objects(head):
        return
    for format, what in ((_PDF, "a PDF"), (PICTURE, "a picture"), (_OFFICE, "an Office file or an archive")):
        if format.has_signature(path, head):
            raise InvalidInput(f"It is {what} under the name of a note. Give it its own suffix to have it read.")


def item_bytes(file: RawFile, container: str | None, attachment: str | None) -> bytes | None:
    """Returns the bytes to download for an item: its named `attachment`, or else the item as a file of its own.

    `container` is the name of the container format that `file` was cut from, if any.
    """
    format = container_format(container) if container else recognise(file.path, file.data[:HEAD_BYTES])
    if not format:
        return None
    if attachment is None:
        return format.unwrap(file)
    found = format.read(file) or Extracted("")
    return next((attached.data for attached in found.attachments if attached.name == attachment), None)


def detached_folder(path: str) -> str | None:
    """Returns the folder that holds the detached parts of the file at `path`, if its format has one."""
    named = format_by_path(path)
    return named.detached_folder(path) if named else None


def is_note(path: str) -> bool:
    named = format_by_path(path)
    return named is not None and named.kind == "note"


def is_document(path: str) -> bool:
    named = format_by_path(path)
    return named is not None and named.kind == "document"


def is_conversation(format_name: str | None) -> bool:
    """Whether an item of this format is one chat in an exported JSON array, and so no file of its own."""
    return displayed_format("document", format_name) == "chat"


def is_picture(path: str) -> bool:
    return format_by_path(path) is PICTURE
