"""A mail message as its headers, one Markdown text and its attachments."""

import mimetypes
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

from pkb.formats.charsets import decode_labelled, printable
from pkb.formats.format import AttachedFile, Details, Extracted, RawFile
from pkb.formats.html import decode_html, html_to_markdown
from pkb.formats.mail.headers import addresses, header_date, header_text, message_ids
from pkb.formats.mail.mime import Part, parse_message

_TRANSPORT_HEADERS = {"received", "return-path", "delivered-to", "x-mozilla-status", "x-gm-thrid"}
_MESSAGE_HEADERS = {"to", "subject", "date", "message-id", "mime-version"}
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "pgp-encrypted")
_FORWARDED = ("message/rfc822", "message/global")
_FILES_OF_TEXT = ("text/calendar", "text/vcard", "text/x-vcard", "text/csv", "text/rtf")
_SUFFIXES = {
    "message/rfc822": ".eml",
    "text/calendar": ".ics",
    "text/vcard": ".vcf",
    "text/x-vcard": ".vcf",
    "text/rtf": ".rtf",
    "application/rtf": ".rtf",
    "application/epub+zip": ".epub",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}
# Some mbox writers escape in a way that cannot be undone, so no copy of a message keeps these marks.
_ESCAPED_FROM = re.compile(rb"^>+From ", re.M)
_URL = re.compile(r"https?://\S+")
_POINTS_TO_HTML = re.compile(r"html|browser", re.I)
_UNSAFE_IN_NAME = re.compile(r"[/\\\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_EXPUNGED = re.compile(rb"[0-9a-f]{3}[89a-f]", re.I)  # bit 0x0008
_LONGEST_STUB = 600
_MAX_DEPTH = 30


@dataclass
class Mail:
    message_id: str | None
    references: list[str]
    """The oldest ancestor first."""
    subject: str
    sender: str
    to: list[str]
    cc: list[str]
    date: datetime | None
    text: str
    attachments: list[AttachedFile] = field(default_factory=list)
    junk: bool = False
    """Labelled Spam or Trash in a Google Takeout."""
    deleted: bool = False
    """Deleted in Thunderbird, which keeps it in the file until the folder is compacted."""


def has_signature(path: str, head: bytes) -> bool:
    """Also true of an mbox, which begins with a message."""
    return _is_message(parse_message(head), head)


def read(file: RawFile) -> Extracted | None:
    mail = read_mail(file.data)
    if mail.deleted:
        return None
    attached = [attachment.name for attachment in mail.attachments]
    return Extracted(
        mail.text,
        mail.subject,
        mail.date,
        headings=(),
        details=Details(sender=mail.sender, to=mail.to, cc=mail.cc, attachments=attached, is_junk=mail.junk),
        message_id=mail.message_id,
        references=mail.references,
        attachments=mail.attachments,
    )


def attachment_in(data: bytes, name: str) -> bytes | None:
    return next((file.data for file in read_mail(data).attachments if file.name == name), None)


def read_mail(data: bytes) -> Mail:
    """Never fails: what cannot be understood is read as plain text."""
    return _mail(parse_message(data), data)


def _is_message(message: Part, head: bytes) -> bool:
    names = message.headers.keys()
    if names & _TRANSPORT_HEADERS and len(names) > 2 and b"@" in head:
        return True
    known = names & _MESSAGE_HEADERS
    if b"@" not in message.header("from"):
        return "from" in names and {"message-id", "date"} <= known
    # Settings in YAML have the same shape, but not the capital letter.
    return len(known) > 1 and (b"From" in head or "message-id" in known or bool(_date(message)))


def _mail(message: Part, data: bytes) -> Mail:
    charset = _header_charset(message, data)
    attachments: list[AttachedFile] = []
    text = _read(message, attachments, 0)
    own_id = message.header("message-id")
    message_id = next(iter(message_ids(own_id) or message_ids(b"<%b>" % own_id.strip(b"<>"))), None)
    references = message_ids(message.header("references")) + message_ids(message.header("in-reply-to"))[:1]
    labels = {label.strip() for label in header_text(message.header("x-gmail-labels")).split(",")}
    return Mail(
        message_id=message_id,
        references=[found for found in dict.fromkeys(references) if found != message_id],
        subject=header_text(message.header("subject"), charset),
        sender=", ".join(addresses(message.header("from") or message.header("sender"), charset)),
        to=addresses(b",".join(message.headers.get("to", ())), charset),
        cc=addresses(b",".join(message.headers.get("cc", ())), charset),
        date=_date(message),
        text=text,
        attachments=_with_unique_names(attachments),
        junk=not labels.isdisjoint(("Spam", "Trash")),
        deleted=_EXPUNGED.fullmatch(message.header("x-mozilla-status")) is not None,
    )


def _date(message: Part) -> datetime | None:
    received = (line.rpartition(b";")[2] for line in message.headers.get("received", ()))
    return header_date(message.header("date")) or next(filter(None, map(header_date, received)), None)


def _header_charset(message: Part, data: bytes) -> str:
    """Raw 8-bit headers are written in the charset of the text."""
    if not data[: len(data) - len(message.body)].isascii():
        for part in (message, *message.children()):
            if charset := part.parameter("charset"):
                return charset
    return ""


def _read(part: Part, attachments: list[AttachedFile], depth: int) -> str:
    """The text of `part`. Its files are added to `attachments`."""
    if depth < _MAX_DEPTH and (children := part.children()):
        if part.type == "multipart/alternative":
            return _best_alternative(children, attachments, depth + 1)
        return "\n\n".join(filter(None, [_read(child, attachments, depth + 1) for child in children]))
    if part.type.endswith(_SIGNATURES):
        return ""
    name = part.filename
    if depth < _MAX_DEPTH and part.type in _FORWARDED:
        if name:
            attachments.append(_attachment(part, name))
        return _forwarded(parse_message(part.content()), attachments, depth + 1)
    is_text = part.type.startswith(("text/", "message/", "multipart/")) and part.type not in _FILES_OF_TEXT
    if is_text and not (name and depth) and not part.header("content-disposition").lower().startswith(b"attach"):
        return _text(part)
    attachments.append(_attachment(part, name))
    return ""


def _best_alternative(parts: list[Part], attachments: list[AttachedFile], depth: int) -> str:
    """The first, which is the plain one, unless it only stands in for another."""
    best = words = ""
    for part in sorted(parts, key=lambda part: part.type != "text/plain"):
        if len(words) > _LONGEST_STUB and part.type == "text/html" and not part.filename:
            continue
        text = _read(part, attachments, depth)  # a branch that is not shown may still hold files
        if text and len(words) <= _LONGEST_STUB and (not best or _stands_in(words, _URL.sub("", text))):
            best, words = text, _URL.sub("", text)
    return best


def _stands_in(plain: str, rich: str) -> bool:
    if len(rich) > 2 * len(plain):
        return True
    words = re.findall(r"\w+", plain) if _POINTS_TO_HTML.search(plain) else []
    return sum(word in rich for word in words) < len(words) * 0.8


def _forwarded(message: Part, attachments: list[AttachedFile], depth: int) -> str:
    before = len(attachments)
    text = _read(message, attachments, depth)
    charset = message.parameter("charset")
    fields = {n: header_text(message.header(n.lower()), charset) for n in ("From", "Date", "Subject", "To", "Cc")}
    fields["Attachments"] = ", ".join(attachment.name for attachment in attachments[before:])
    head = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    return f"---------- Forwarded message ----------\n{head}\n{text}".rstrip()


def _text(part: Part) -> str:
    if b">From " in part.body:
        part = replace(part, body=_ESCAPED_FROM.sub(b"From ", part.body))
    # Line ends and trailing blank lines differ between copies, and could sway the guess of a charset.
    data, charset = part.content(), part.parameter("charset")
    if b"\0" not in data and not charset.startswith("utf-16"):
        data = data.replace(b"\r\n", b"\n").rstrip()
    if part.type == "text/html":
        return html_to_markdown(decode_html(data, charset))
    text = printable(decode_labelled(data, charset))
    if part.parameter("format") == "flowed":
        text = _unflow(text, delete_space=part.parameter("delsp") == "yes")
    return text.lstrip("\n").rstrip()


def _unflow(text: str, *, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next one of the same quote depth."""
    pieces = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        if depth != open_depth or content == "-- ":
            pieces.append("\n" + ">" * depth + " " * bool(depth and content))
        flows = content.endswith(" ") and content != "-- "
        pieces.append(content[:-1] if flows and delete_space else content)
        open_depth = depth if flows else None
    return "".join(pieces)


def _attachment(part: Part, name: str) -> AttachedFile:
    data = part.content()
    name = _UNSAFE_IN_NAME.sub("_", name).strip(". ")
    if "." not in name:
        suffix = ".pdf" if data.startswith(b"%PDF-") else _suffix(part.type)
        name = (name or "attachment") + (suffix or ("" if name else ".bin"))
    return AttachedFile(name, data)


def _suffix(media_type: str) -> str | None:
    if media_type == "application/octet-stream":
        return None
    return _SUFFIXES.get(media_type) or _builtin_types().guess_extension(media_type, strict=False)


@cache
def _builtin_types() -> mimetypes.MimeTypes:
    """Without the system's own table, so that a name is the same on every machine."""
    return mimetypes.MimeTypes()


def _with_unique_names(attachments: list[AttachedFile]) -> list[AttachedFile]:
    copies: dict[str, int] = {}
    renamed = []
    for name, data in attachments:
        key = name.casefold()
        stem, dot, suffix = name.rpartition(".") if "." in key else (name, "", "")
        while name.casefold() in copies:
            copies[key] += 1
            name = f"{stem} ({copies[key]}){dot}{suffix}"
        copies[name.casefold()] = 1
        renamed.append(AttachedFile(name, data))
    return renamed
