"""Reduces the MIME parts of a message to one text, a list of attachments, and a list of what could not be read."""

import re
from collections import defaultdict
from dataclasses import replace

from pkb.errors import InvalidInput
from pkb.formats.charsets import decode_html, decode_labelled, printable
from pkb.formats.format import AttachedFile
from pkb.formats.html import markdown_with_stand_ins
from pkb.formats.literals import MarkedUpText, converted, join_paragraphs
from pkb.formats.mail import smime
from pkb.formats.mail.attachments import attached_file
from pkb.formats.mail.headers import header_text
from pkb.formats.mail.mime import MimePart, parse_message
from pkb.formats.mail.outlook import storage, tnef
from pkb.formats.mail.outlook.conversion import to_eml
from pkb.formats.mail.outlook.mapi import MapiMessage
from pkb.formats.mail.outlook.rtf import CONVERTED_PARAMETER
from pkb.formats.text import Decoded

MAX_DEPTH = 30

_NO_TEXT = MarkedUpText("")
_PGP_AND_SMIME_CONTROL_TYPES = ("pgp-signature", "pkcs7-signature", "pgp-encrypted")
_MESSAGE_TYPES = ("message/rfc822", "message/global")
_FORWARDED_HEADERS = ("From", "Date", "Subject", "To", "Cc")
_ATTACHED_TEXT_TYPES = ("text/calendar", "text/vcard", "text/x-vcard", "text/csv", "text/rtf")
# An mbox escapes `From ` as `>From `, and some writers do so irreversibly. So the `>` is dropped from every copy of a
# message, to keep their texts equal.
_ESCAPED_FROM = re.compile(rb"^>+From ", re.M)
_URL = re.compile(r"https?://\S+")
_POINTS_TO_HTML = re.compile(r"html|browser", re.I)
_WORD = re.compile(r"\w+")
_AMOUNT = re.compile(r"\d[.,]\d\d(?!\d|[.,]\d)")
"""The end of an amount of money, such as the `4.99` of `34.99`, but no part of a date such as `1.02.2024`."""
# The same in the text of HTML, but not in a tag or a style sheet.
_AMOUNT_IN_HTML = re.compile(rb"\d[.,]\d\d(?!\d|[.,]\d)(?=[^<>{}]{0,200}<)")
_PGP_ARMOR = re.compile(r"^-----BEGIN PGP MESSAGE-----$", re.M)
_MAX_STUB_LENGTH = 600
"""A longer plain text is never taken for a mere pointer to the HTML part."""

_ENCRYPTED = "It is encrypted with {}, and pkb does not decrypt mail. Read it in your mail program."
_PROBLEMS_OF_TYPES = {
    "multipart/encrypted": _ENCRYPTED.format("PGP"),
    "application/x-microsoft-rpmsg-message": _ENCRYPTED.format("Microsoft's rights management"),
    "message/partial": "It is one piece of a message that was sent in several, and they are not put together.",
}
_TOO_DEEP = f"Parts that are nested more than {MAX_DEPTH} deep are not decoded."
_UNREADABLE_SIGNED = "It is signed with S/MIME, and its content cannot be unpacked. Read it in your mail program."


class BodyReader:
    """Walks the parts of one message. `read` returns their text, and collects attachments and problems on the way.

    `encoding` is for text that names no charset.
    """

    def __init__(self, encoding: str) -> None:
        self.attachments: list[AttachedFile] = []
        self.legacy_encoding: str | None = None
        """The encoding of the first text that is not Unicode."""
        self._problems: list[str] = []
        self._missing: dict[str, list[str]] = defaultdict(list)
        """The names of the parts that have headers but no content, by the cause."""
        self._encoding = encoding
        self._plain_text = ""
        """The plain text part that was read last."""

    @property
    def problems(self) -> list[str]:
        missing = [f"Missing, because {cause}: {', '.join(names)}." for cause, names in self._missing.items()]
        return self._problems + missing

    def read(self, part: MimePart, depth: int = 0) -> MarkedUpText:
        if part.type in _PROBLEMS_OF_TYPES:
            self._problems.append(_PROBLEMS_OF_TYPES[part.type])
        if depth >= MAX_DEPTH:
            self._problems.append(_TOO_DEEP)
            return self._text(part)
        if children := part.children():
            if part.type == "multipart/alternative":
                return self._best_alternative(children, depth + 1)
            return join_paragraphs(self.read(child, depth + 1) for child in children)
        if part.type.endswith(_PGP_AND_SMIME_CONTROL_TYPES):
            return _NO_TEXT
        name = part.filename
        if cause := _why_missing(part):
            self._missing[cause].append(repr(name) if name else f"a part of the type {part.type}")
            return _NO_TEXT
        if part.type in _MESSAGE_TYPES:
            if name:
                self.attachments.append(attached_file(part, name))
            return self._forwarded(parse_message(part.content()), depth + 1)
        is_text = part.type.startswith(("text/", "message/", "multipart/")) and part.type not in _ATTACHED_TEXT_TYPES
        is_named_subpart = bool(name) and depth > 0
        if is_text and not is_named_subpart and not part.header("content-disposition").lower().startswith(b"attach"):
            return self._text(part)
        return self._file(attached_file(part, name), is_smime=_is_smime(part, name), depth=depth + 1)

    def _file(self, file: AttachedFile, *, is_smime: bool, depth: int) -> MarkedUpText:
        """Records an attachment. Returns text only if the file wraps the message's content, or is a message itself."""
        if file.data.startswith(tnef.SIGNATURE):
            return self._winmail(file, depth)
        if is_smime and not smime.is_signed(file.data):
            self._problems.append(_ENCRYPTED.format("S/MIME"))
        elif is_smime and (content := smime.signed_content(file.data)):
            return self.read(parse_message(content), depth)
        elif is_smime:
            self._problems.append(_UNREADABLE_SIGNED)
        self.attachments.append(file)
        return self._attached_message(file, depth)

    def _attached_message(self, file: AttachedFile, depth: int) -> MarkedUpText:
        """Reads an attached `.eml` or `.msg`.

        The text of an `.eml` is left out, since it is indexed as an attachment.
        """
        name = file.name.lower()
        if name.endswith(".eml"):
            self.read(parse_message(file.data), depth)  # This only collects its attachments.
        elif name.endswith(".msg") and file.data.startswith(storage.SIGNATURE):
            try:
                return self._forwarded(self._outlook_as_part(storage.parse_msg(file.data)), depth)
            except InvalidInput:
                self._problems.append(f"The attached message {file.name!r} is damaged, and is not read.")
        return _NO_TEXT

    def _winmail(self, file: AttachedFile, depth: int) -> MarkedUpText:
        """Reads a `winmail.dat`.

        Its text is dropped if the plain part before it has all the same words, as is usual.
        """
        item = tnef.parse_tnef(file.data)
        if item.is_damaged:
            self.attachments.append(file)
        plain_words = set(_WORD.findall(self._plain_text))
        piece = self.read(self._outlook_as_part(item), depth)
        return _NO_TEXT if plain_words and plain_words.issuperset(_WORD.findall(piece.text)) else piece

    def _outlook_as_part(self, item: MapiMessage) -> MimePart:
        eml, problems = to_eml(item)
        self._problems += problems
        return parse_message(eml)

    def _best_alternative(self, parts: list[MimePart], depth: int) -> MarkedUpText:
        """Picks the text of a `multipart/alternative`: the plain one, unless it is a stub or lacks amounts."""
        best, best_prose = _NO_TEXT, ""
        for part in sorted(parts, key=lambda part: part.type != "text/plain"):
            is_long = len(best_prose) > _MAX_STUB_LENGTH
            is_html = part.type == "text/html" and not part.filename
            if is_long and is_html and not _may_have_other_amounts(part, best_prose):
                continue
            piece = self.read(part, depth)  # An alternative that is not picked may still hold attachments.
            if not piece.text:
                continue
            prose = _URL.sub("", piece.text)
            if not best.text or _lacks_amounts(best_prose, prose) or (not is_long and _is_stub(best_prose, prose)):
                best, best_prose = piece, prose
        return best

    def _forwarded(self, message: MimePart, depth: int) -> MarkedUpText:
        before = len(self.attachments)
        body = self.read(message, depth)
        charset = message.parameter("charset")
        fields = {name: header_text(message.header(name.lower()), charset) for name in _FORWARDED_HEADERS}
        fields["Attachments"] = ", ".join(attachment.name for attachment in self.attachments[before:])
        head = "".join(f"\n{name}: {value}" for name, value in fields.items() if value)
        return join_paragraphs([MarkedUpText(f"---------- Forwarded message ----------{head}"), body])

    def _text(self, part: MimePart) -> MarkedUpText:
        decoded = _decoded(part, self._encoding)
        self.legacy_encoding = self.legacy_encoding or decoded.legacy_encoding
        if part.type == "text/html":
            return converted(markdown_with_stand_ins(decoded.text))
        text = printable(decoded.text)
        if part.parameter("format") == "flowed":
            text = _unflow(text, delete_space=part.parameter("delsp") == "yes")
        if "BEGIN PGP MESSAGE" in text and _PGP_ARMOR.search(text):
            self._problems.append(_ENCRYPTED.format("PGP"))
        self._plain_text = text
        text = text.lstrip("\n").rstrip()
        return converted(text) if part.parameter(CONVERTED_PARAMETER) else MarkedUpText(text)


def _decoded(part: MimePart, encoding: str) -> Decoded:
    if b">From " in part.body:
        part = replace(part, body=_ESCAPED_FROM.sub(b"From ", part.body))
    # Line ends and trailing blank lines differ between copies, and could sway the guess of a charset.
    data, charset = part.content(), part.parameter("charset")
    if b"\0" not in data and not charset.startswith("utf-16"):
        data = data.replace(b"\r\n", b"\n").rstrip()
    if part.type == "text/html":
        return decode_html(data, charset, encoding)
    return decode_labelled(data, charset or encoding)


def _why_missing(part: MimePart) -> str | None:
    if part.is_detached:
        return "Apple Mail has not downloaded it, or its `Attachments` folder is not in the source"
    if part.type == "text/x-moz-deleted" or "x-mozilla-altered" in part.headers:
        return "it was detached or deleted in Thunderbird"
    if part.type == "message/external-body":
        return "the message only says where it is kept"
    return None


def _is_smime(part: MimePart, name: str) -> bool:
    """Whether the part wraps the message's content. A `.p7m` of another name is just a signed or encrypted file."""
    return name.lower() == "smime.p7m" if name else part.type.endswith("pkcs7-mime")


def _may_have_other_amounts(html: MimePart, plain: str) -> bool:
    """A quick `_lacks_amounts` on the raw HTML, which is many times faster than converting it."""
    return any(amount.decode() not in plain for amount in _AMOUNT_IN_HTML.findall(html.content()))


def _lacks_amounts(plain: str, rich: str) -> bool:
    """Whether `rich` has an amount that `plain` lacks. A shop may put the table of an order in the HTML alone."""
    return any(amount not in plain for amount in _AMOUNT.findall(rich))


def _is_stub(plain: str, rich: str) -> bool:
    """Whether `plain` only stands in for `rich`: it is far shorter, or mentions HTML and has words of its own."""
    if len(rich) > 2 * len(plain):
        return True
    words = _WORD.findall(plain) if _POINTS_TO_HTML.search(plain) else []
    return sum(word in rich for word in words) < len(words) * 0.8


def _unflow(text: str, *, delete_space: bool) -> str:
    """Joins the lines of `format=flowed` text (RFC 3676).

    A line that ends in a space continues in the next, if that has the same quote depth.
    """
    pieces = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        if depth != open_depth or content == "-- ":
            # A `>` that the writer typed keeps the space before it (space-stuffing), or it would mark a quote.
            space = " " if (depth and content) or content.startswith(">") else ""
            pieces.append("\n" + ">" * depth + space)
        flows = content.endswith(" ") and content != "-- "
        pieces.append(content[:-1] if flows and delete_space else content)
        open_depth = depth if flows else None
    return "".join(pieces)
