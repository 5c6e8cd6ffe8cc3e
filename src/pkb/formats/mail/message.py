"""A mail message as its headers, one text and its attachments."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pkb.formats.binary import looks_like_text
from pkb.formats.charsets import decode_labelled
from pkb.formats.format import AttachedFile, Details, Extracted, RawFile, misnamed
from pkb.formats.literals import Markup
from pkb.formats.mail.attachments import with_unique_names
from pkb.formats.mail.body import Body
from pkb.formats.mail.dates import parse_date, sent_date
from pkb.formats.mail.flags import MOZILLA_EXPUNGED, MOZILLA_PARTIAL, gmail_labels, header_flags, mozilla_status
from pkb.formats.mail.folders import GMAIL_JUNK, is_sent
from pkb.formats.mail.headers import addresses, header_text, message_ids
from pkb.formats.mail.maildir import maildir_flags
from pkb.formats.mail.mime import Part, parse_message
from pkb.formats.names import fold_name

_TRANSPORT_HEADERS = {"received", "return-path", "delivered-to", "x-mozilla-status", "x-gm-thrid"}
_MESSAGE_HEADERS = {"to", "subject", "date", "message-id", "mime-version"}
_LONGEST_PROBLEM = 2000
_CUT_OFF = "It ends in the middle of a part, so it seems to be cut off."
_OLD_MAC_MBOX = "Its lines end as in Mac OS 9, so its messages are read as one. Save it with Unix line ends."
_PARTIAL = "Thunderbird has downloaded only its start. Open it there to get the rest."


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
    markup: Markup
    legacy_encoding: str | None
    attachments: list[AttachedFile]
    flags: list[str] | None
    labels: list[str]
    problems: list[str]
    junk: bool
    """Labelled Spam or Trash in a Google Takeout."""
    deleted: bool
    """Deleted in Thunderbird, which keeps it in the file until the folder is compacted."""


def has_signature(path: str, head: bytes) -> bool:
    """Also true of an mbox, which begins with a message."""
    return _is_message(parse_message(head), head)


def read(
    file: RawFile, *, flags: list[str] | None = None, delivered: bytes = b"", problems: Sequence[str] = ()
) -> Extracted | None:
    """The keywords are for a format that wraps a message, and knows more of it than its headers say."""
    mail = read_mail(file.data, file.encoding, delivered)
    has_headers = mail.sender or mail.subject or mail.date or mail.to or mail.message_id
    if not (has_headers or mail.attachments or looks_like_text(file.path, file.data)):
        raise misnamed()
    if mail.deleted:
        return None
    flags = next((known for known in (flags, maildir_flags(file.path), mail.flags) if known is not None), None)
    details = Details(
        tags=mail.labels,
        sender=mail.sender,
        to=mail.to,
        cc=mail.cc,
        attachments=[attachment.name for attachment in mail.attachments],
        is_junk=mail.junk or "deleted" in (flags or ()),
        is_sent=is_sent(file.path, mail.labels),
        flags=flags and [flag for flag in flags if flag != "deleted"],
        encoding=mail.legacy_encoding,
    )
    return Extracted(
        mail.text,
        mail.subject,
        mail.date,
        headings=(),
        problem=_in_short([*problems, *mail.problems]),
        details=details,
        delivered=None if mail.date else parse_date(delivered),
        message_id=mail.message_id,
        references=mail.references,
        attachments=mail.attachments,
        markup=mail.markup,
    )


def read_mail(data: bytes, encoding: str | None = None, delivered: bytes = b"") -> Mail:
    """Never fails: what cannot be understood is read as plain text."""
    message = parse_message(data)
    charset = _header_charset(message) or encoding or ""
    body = Body(encoding or "")
    text, markup = body.read(message)
    own_id = message.header("message-id")
    message_id = next(iter(message_ids(own_id) or message_ids(b"<%b>" % own_id.strip(b"<>"))), None)
    references = message_ids(message.header("references")) + message_ids(message.header("in-reply-to"))[:1]
    labels = gmail_labels(message)
    date = _date(message, delivered)
    problems = body.problems + _problems(message, data, is_dated=bool(date or parse_date(delivered)))
    return Mail(
        message_id=message_id,
        references=[found for found in dict.fromkeys(references) if found != message_id],
        subject=header_text(message.header("subject"), charset),
        sender=", ".join(addresses(message.header("from") or message.header("sender"), charset)),
        to=addresses(b",".join(message.headers.get("to", ())), charset),
        cc=addresses(b",".join(message.headers.get("cc", ())), charset),
        date=date,
        text=text,
        markup=markup,
        legacy_encoding=body.legacy_encoding or _encoding_of_headers(message, charset),
        attachments=with_unique_names(body.attachments),
        flags=header_flags(message, labels),
        labels=labels,
        problems=problems,
        junk=not GMAIL_JUNK.isdisjoint(map(fold_name, labels)),
        deleted=bool((mozilla_status(message) or 0) & MOZILLA_EXPUNGED),
    )


def _is_message(message: Part, head: bytes) -> bool:
    names = message.headers.keys()
    if names & _TRANSPORT_HEADERS and len(names) > 2 and b"@" in head:
        return True
    known = names & _MESSAGE_HEADERS
    if b"@" not in message.header("from"):
        return "from" in names and {"message-id", "date"} <= known
    # Settings in YAML have the same shape, but not the capital letter.
    return len(known) > 1 and (b"From" in head or "message-id" in known or bool(_date(message)))


def _date(message: Part, delivered: bytes = b"") -> datetime | None:
    return sent_date(message.header("date"), message.headers.get("received", ()), delivered)


def _header_charset(message: Part) -> str:
    """Raw 8-bit headers are written in the charset of the text."""
    if not message.head.isascii():
        for part in (message, *message.children()):
            if charset := part.parameter("charset"):
                return charset
    return ""


def _encoding_of_headers(message: Part, charset: str) -> str | None:
    if message.head.isascii():
        return None
    shown = (decode_labelled(message.header(name), charset) for name in ("subject", "from", "to", "cc"))
    return next((header.legacy_encoding for header in shown if header.legacy_encoding), None)


def _problems(message: Part, data: bytes, *, is_dated: bool) -> list[str]:
    problems = []
    if (mozilla_status(message) or 0) & MOZILLA_PARTIAL:
        problems.append(_PARTIAL)
    elif message.is_cut_off:
        problems.append(_CUT_OFF)
    if data.startswith(b"From ") and b"\n" not in data and b"\r\rFrom " in data:
        problems.append(_OLD_MAC_MBOX)
    if not is_dated and (date := message.header("date")):
        problems.append(f"Its date, {header_text(date[:60])!r}, is unclear or impossible, so it has that of its file.")
    return problems


def _in_short(problems: list[str]) -> str | None:
    told = " ".join(dict.fromkeys(problems))
    if len(told) > _LONGEST_PROBLEM:
        return f"{told[:_LONGEST_PROBLEM]}... (and more)"
    return told or None
