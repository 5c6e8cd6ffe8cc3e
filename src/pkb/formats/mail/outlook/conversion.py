"""Converts an Outlook item to an `.eml`, so that it is read and downloaded like any other message."""

import re
from collections.abc import Iterator
from email.header import Header
from email.utils import format_datetime, quote
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.mail import composing
from pkb.formats.mail.mime import parse_message
from pkb.formats.mail.outlook import rtf
from pkb.formats.mail.outlook.mapi import MapiAttachment, MapiMessage, Properties, Tag, charset_of

_DAMAGED = "Outlook's data in it is damaged or cut off, so parts may be missing."
# How to describe an item that is not mail, by the start of its message class. The classes with `microsoft` date from
# before MAPI, and a `winmail.dat` still uses them.
_NOT_MAIL = {
    ("ipm.appointment",): "an appointment. Its time and place",
    ("ipm.schedule.meeting", "ipm.microsoft schedule."): "about a meeting. Its time and place",
    ("ipm.contact",): "a contact. Its addresses and numbers",
    ("ipm.distlist",): "a group of contacts. Its members",
    ("ipm.task",): "a task. Its dates and state",
    ("report.", "ipm.microsoft mail.read receipt", "ipm.microsoft mail.non-delivery"): (
        "a receipt or a delivery report. Its times and results"
    ),
}
_TO, _CC, _BCC = 1, 2, 3
_RECIPIENTS = {"To": (_TO, Tag.DISPLAY_TO), "Cc": (_CC, Tag.DISPLAY_CC), "Bcc": (_BCC, Tag.DISPLAY_BCC)}
"""For each header: the recipient type, and the property that lists the names if there are no recipient rows."""
_RECIPIENT_KIND_BITS = 0xF
_THREADING = {"Message-ID": Tag.MESSAGE_ID, "In-Reply-To": Tag.IN_REPLY_TO, "References": Tag.REFERENCES}
_TIMES = (Tag.SUBMIT_TIME, Tag.DELIVERY_TIME, Tag.CREATION_TIME)
_EXCHANGE_BANNER = re.compile(r"\AMicrosoft Mail Internet Headers.*\n")
_SMTP_ADDRESS = re.compile(r"[^\s<>/][^\s<>]*")
_MEDIA_TYPE = re.compile(r"(?!multipart/)[\w.+-]+/[\w.+-]+", re.ASCII)
_BY_REFERENCE_METHODS = (2, 3, 4, 7)
"""The values of PidTagAttachMethod that make an attachment a link to a file."""


class Converted(NamedTuple):
    eml: bytes
    problems: list[str]
    """Tells the user what the item holds and the `.eml` does not."""


def to_eml(item: MapiMessage) -> Converted:
    problems: list[str] = []
    return Converted(_EmlWriter(item, item.charset, problems).message("This Outlook item"), problems)


class _EmlWriter:
    def __init__(self, item: MapiMessage, charset: str, problems: list[str]) -> None:
        self._item = item
        self._charset = charset
        self._problems = problems

    def message(self, description: str) -> bytes:
        """Returns the `.eml`. `description` names the item in any problem."""
        if self._item.is_damaged:
            self._problems.append(_DAMAGED)
        message_class = self._text(Tag.MESSAGE_CLASS).lower()
        for prefixes, left_out in _NOT_MAIL.items():
            if message_class.startswith(prefixes):
                self._problems.append(f"{description} is {left_out} are not read. Open it in Outlook.")
        return self._headers() + b"MIME-Version: 1.0\n" + self._content(message_class)

    def _text(self, tag: Tag, properties: Properties | None = None) -> str:
        return (self._item.properties if properties is None else properties).text(tag, self._charset)

    def _headers(self) -> bytes:
        """Returns the headers that the message came with, and makes up the missing ones from its properties.

        The original ones are preferred because they have the sender's time zone, and no Exchange addresses.
        """
        received = parse_message(_EXCHANGE_BANNER.sub("", self._text(Tag.TRANSPORT_HEADERS)).encode() + b"\n")
        own = {name: value for name, value in self._headers_from_properties() if value}
        # The subject is the exception, since it can be edited in Outlook.
        replaced = ("subject",) if "Subject" in own else ()
        kept = composing.without_headers(received.head, "content-", "mime-version", *replaced)
        added = (name for name in own if name == "Subject" or name.lower() not in received.headers)
        return kept + "".join(f"{name}: {own[name]}\n" for name in added).encode()

    def _headers_from_properties(self) -> Iterator[tuple[str, str]]:
        yield "From", self._author()
        for name, (kind, names_tag) in _RECIPIENTS.items():
            yield name, ",\n ".join(filter(None, self._recipients(kind, names_tag)))
        yield "Subject", _encoded_words(self._text(Tag.SUBJECT))
        time = next(filter(None, map(self._item.properties.time, _TIMES)), None)
        yield "Date", format_datetime(time) if time else ""
        for name, tag in _THREADING.items():
            yield name, "\n ".join(self._text(tag).split())

    def _author(self) -> str:
        """Returns the `From`. The sender's address is not used if the sender wrote on behalf of someone else."""
        author, sender = self._text(Tag.AUTHOR_NAME), self._text(Tag.SENDER_NAME)
        tags = [Tag.AUTHOR_SMTP_ADDRESS, Tag.AUTHOR_ADDRESS]
        if not (author and sender) or author == sender:
            tags += [Tag.SENDER_SMTP_ADDRESS, Tag.SENDER_ADDRESS]
        return _mailbox(author or sender, [self._text(tag) for tag in tags])

    def _recipients(self, kind: int, names_tag: Tag) -> list[str]:
        if not self._item.recipients:
            return [_mailbox(name.strip(), []) for name in self._text(names_tag).split(";")]
        mailboxes = []
        for row in self._item.recipients:
            row_kind = row.number(Tag.RECIPIENT_TYPE) & _RECIPIENT_KIND_BITS or _TO
            if row_kind == kind:
                addresses = [self._text(Tag.SMTP_ADDRESS, row), self._text(Tag.ADDRESS, row)]
                mailboxes.append(_mailbox(self._text(Tag.DISPLAY_NAME, row), addresses))
        return mailboxes

    def _content(self, message_class: str) -> bytes:
        attachments = self._item.attachments
        if message_class.endswith(".multipartsigned") and len(attachments) == 1:
            # The signature would not survive a conversion, so Outlook keeps the original MIME as an attachment.
            signed = attachments[0].properties.binary(Tag.ATTACHMENT_DATA) or b""
            if parse_message(signed).children():
                return signed
        return composing.multipart("mixed", [self._body(), *filter(None, map(self._attachment, attachments))])

    def _body(self) -> bytes:
        properties, versions = self._item.properties, []
        if plain := self._text(Tag.BODY):
            versions.append(composing.text_part("text/plain", plain))
        if html := properties.text(Tag.HTML, charset_of(properties.number(Tag.INTERNET_CODE_PAGE)) or self._charset):
            versions.append(composing.text_part("text/html", html))
        # Outlook makes the plain text from the RTF, so the RTF, which is slow to unpack, is only the last resort.
        if not versions and (compressed := properties.binary(Tag.COMPRESSED_RTF)):
            versions.append(self._rtf_body(compressed))
        return composing.multipart("alternative", versions or [composing.text_part("text/plain", "")])

    def _rtf_body(self, compressed: bytes) -> bytes:
        try:
            body = rtf.read_body(compressed)
        except InvalidInput:
            body = rtf.RtfBody("text/plain", "", _DAMAGED)
        if body.problem:
            self._problems.append(body.problem)
        return composing.text_part(body.media_type, body.text)

    def _attachment(self, attachment: MapiAttachment) -> bytes | None:
        if inner := attachment.message:
            charset = inner.charset or self._charset
            description = f"The attached Outlook item {inner.properties.text(Tag.SUBJECT, charset)!r}"
            eml = _EmlWriter(inner, charset, self._problems).message(description)
            return b"Content-Type: message/rfc822\n\n" + eml
        properties = attachment.properties
        names = (self._text(tag, properties) for tag in (Tag.FILENAME, Tag.SHORT_FILENAME, Tag.DISPLAY_NAME))
        name = next(filter(None, names), "")
        data = properties.binary(Tag.ATTACHMENT_DATA)
        is_linked = properties.number(Tag.ATTACHMENT_METHOD) in _BY_REFERENCE_METHODS
        if data is None or (is_linked and not data):
            what = "is only a link to a file" if is_linked else "is an embedded object or is damaged"
            self._problems.append(f"The attachment {name or 'without a name'!r} {what}, and is not read.")
            return None
        named = _MEDIA_TYPE.match(self._text(Tag.MEDIA_TYPE, properties).lower())
        media_type = named[0] if named else "application/octet-stream"
        return composing.file_part(media_type, name, data, self._text(Tag.CONTENT_ID, properties))


def _mailbox(name: str, addresses: list[str]) -> str:
    """Returns `"Name" <address>` with the first SMTP address among `addresses`.

    An Exchange address such as `/O=FIRM/CN=ADA` tells a reader nothing, so with only that, the name stands alone.
    """
    address = next((found for found in [*addresses, name] if "@" in found and _SMTP_ADDRESS.fullmatch(found)), "")
    if not name or name == address:
        return f"<{address}>" if address else ""
    phrase = _encoded_words(name)
    return f'"{quote(name)}" <{address}>' if phrase == name else f"{phrase} <{address}>"


def _encoded_words(text: str) -> str:
    return text if text.isascii() and text.isprintable() else Header(" ".join(text.split()), "utf-8").encode()
