"""Reads one mail message (RFC 5322) into its headers, one text and its attachments."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pkb.formats.binary import looks_like_text
from pkb.formats.charsets import decode_labelled
from pkb.formats.format import AttachedFile, Details, Extracted, RawFile, wrong_format_error
from pkb.formats.literals import Markup
from pkb.formats.mail.attachments import with_unique_names
from pkb.formats.mail.body import BodyReader
from pkb.formats.mail.dates import parse_date, sent_date, why_rejected
from pkb.formats.mail.flags import MOZILLA_EXPUNGED, MOZILLA_PARTIAL, gmail_labels, header_flags, mozilla_status
from pkb.formats.mail.folders import GMAIL_JUNK, is_sent
from pkb.formats.mail.headers import addresses, header_text, message_ids
from pkb.formats.mail.maildir import maildir_flags
from pkb.formats.mail.mime import MimePart, parse_message
from pkb.formats.names import fold_name

_TRANSPORT_HEADERS = {"received", "return-path", "delivered-to", "x-mozilla-status", "x-gm-thrid"}
_MESSAGE_HEADERS = {"to", "subject", "date", "message-id", "mime-version"}
_MAX_PROBLEM_LENGTH = 2000
_CUT_OFF = "It ends in the middle of a part, so it seems to be cut off."
_OLD_MAC_MBOX = "Its lines end as in Mac OS 9, so its messages are read as one. Save it with Unix line ends."
_PARTIAL = "Thunderbird has downloaded only its start. Open it there to get the rest."


@dataclass
class ParsedMail:
    message_id: str | None
    references: list[str]
    """The ids of the messages that this one replies to, the oldest first."""
    subject: str
    sender: str
    to: list[str]
    cc: list[str]
    bcc: list[str]
    date: datetime | None
    text: str
    markup: Markup
    legacy_encoding: str | None
    attachments: list[AttachedFile]
    flags: list[str] | None
    labels: list[str]
    problems: list[str]
    junk: bool
    """Whether it is labelled Spam or Trash in a Google Takeout."""
    deleted: bool
    """Whether it was deleted in Thunderbird, which keeps it in the file until the folder is compacted."""


def has_signature(path: str, head: bytes) -> bool:
    """Whether the file begins with the headers of a message. That is true of an mbox too."""
    return _is_message(parse_message(head), head)


def read(
    file: RawFile, *, flags: list[str] | None = None, delivered: bytes = b"", problems: Sequence[str] = ()
) -> Extracted | None:
    """Reads a message. The keyword arguments are for a wrapping format, which knows more than the headers say."""
    mail = read_mail(file.data, file.encoding, delivered)
    has_headers = mail.sender or mail.subject or mail.date or mail.to or mail.message_id
    if not (has_headers or mail.attachments or looks_like_text(file.path, file.data)):
        raise wrong_format_error()
    if mail.deleted:
        return None
    if flags is None:
        flags = maildir_flags(file.path)
    if flags is None:
        flags = mail.flags
    details = Details(
        tags=mail.labels,
        sender=mail.sender,
        to=mail.to,
        cc=mail.cc,
        bcc=mail.bcc,
        attachments=[attachment.name for attachment in mail.attachments],
        is_junk=mail.junk or "deleted" in (flags or ()),
        is_sent=is_sent(file.path, mail.labels),
        flags=flags and [flag for flag in flags if flag != "deleted"],
        encoding=mail.legacy_encoding,
    )
    return Extracted(
        mail.text,
        title=mail.subject,
        date=mail.date,
        headings=(),
        problem=_join_problems([*problems, *mail.problems]),
        details=details,
        delivered=None if mail.date else parse_date(delivered),
        message_id=mail.message_id,
        references=mail.references,
        attachments=mail.attachments,
        markup=mail.markup,
    )


def read_mail(data: bytes, encoding: str | None = None, delivered: bytes = b"") -> ParsedMail:
    """Parses a message, and never fails: what cannot be understood is read as plain text."""
    message = parse_message(data)
    charset = _header_charset(message) or encoding or ""
    body = BodyReader(encoding or "")
    text, markup = body.read(message)
    message_id = _own_id(message)
    references = message_ids(message.header("references")) + message_ids(message.header("in-reply-to"))[:1]
    labels = gmail_labels(message)
    date = _date(message, delivered)
    problems = body.problems + _problems(message, data, is_dated=bool(date or parse_date(delivered)))
    return ParsedMail(
        message_id=message_id,
        references=[found for found in dict.fromkeys(references) if found != message_id],
        subject=header_text(message.header("subject"), charset),
        sender=", ".join(addresses(message.header("from") or message.header("sender"), charset)),
        to=addresses(b",".join(message.headers.get("to", ())), charset),
        cc=addresses(b",".join(message.headers.get("cc", ())), charset),
        bcc=addresses(b",".join(message.headers.get("bcc", ())), charset),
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


def _own_id(message: MimePart) -> str | None:
    """Returns the Message-ID, even if it lacks its angle brackets and its `@`."""
    written = message.header("message-id")
    ids = message_ids(written) or message_ids(b"<%b>" % written.strip(b"<>"))
    return ids[0] if ids else None


def _is_message(message: MimePart, head: bytes) -> bool:
    names = message.headers.keys()
    if names & _TRANSPORT_HEADERS and len(names) > 2 and b"@" in head:
        return True
    known = names & _MESSAGE_HEADERS
    if b"@" not in message.header("from"):
        return "from" in names and {"message-id", "date"} <= known
    # A YAML file can have `from:`, `to:` and `subject:` too, but not usually with a capital letter.
    return len(known) > 1 and (b"From" in head or "message-id" in known or bool(_date(message)))


def _date(message: MimePart, delivered: bytes = b"") -> datetime | None:
    return sent_date(message.header("date"), message.headers.get("received", ()), delivered)


def _header_charset(message: MimePart) -> str:
    """Returns the charset of the message's text, in which any raw 8-bit headers are written too."""
    if not message.head.isascii():
        for part in (message, *message.children()):
            if charset := part.parameter("charset"):
                return charset
    return ""


def _encoding_of_headers(message: MimePart, charset: str) -> str | None:
    """Returns the encoding of the first shown header that is not Unicode, if any."""
    if message.head.isascii():
        return None
    shown = (decode_labelled(message.header(name), charset) for name in ("subject", "from", "to", "cc", "bcc"))
    return next((header.legacy_encoding for header in shown if header.legacy_encoding), None)


def _problems(message: MimePart, data: bytes, *, is_dated: bool) -> list[str]:
    problems = []
    if (mozilla_status(message) or 0) & MOZILLA_PARTIAL:
        problems.append(_PARTIAL)
    elif message.is_cut_off:
        problems.append(_CUT_OFF)
    if data.startswith(b"From ") and b"\n" not in data and b"\r\rFrom " in data:
        problems.append(_OLD_MAC_MBOX)
    if not is_dated and (date := message.header("date")):
        written = header_text(date[:60])
        problems.append(f"Its date, {written!r}, is {why_rejected(date)}, so the message counts as undated.")
    return problems


def _join_problems(problems: list[str]) -> str | None:
    joined = " ".join(dict.fromkeys(problems))
    if len(joined) > _MAX_PROBLEM_LENGTH:
        return f"{joined[:_MAX_PROBLEM_LENGTH]}... (and more)"
    return joined or None
