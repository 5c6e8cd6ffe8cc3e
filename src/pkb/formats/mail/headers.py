"""Decodes the values of header fields: encoded words, addresses, message ids and MIME parameters."""

import binascii
import re
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from pkb.formats.charsets import decode_labelled, printable

_ENCODED_WORD = re.compile(rb"=\?([\w.:-]+)(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=", re.IGNORECASE)
"""`=?utf-8?q?M=C3=BCller?=` (RFC 2047). Its groups are the charset, the encoding and the encoded text."""
_ENCODED_RUN = re.compile(rb"%b(?:\s*%b)*" % (_ENCODED_WORD.pattern, _ENCODED_WORD.pattern), re.IGNORECASE)
_NEEDS_DECODING = re.compile(rb"[^\t -~]|=\?")
_QUOTED = rb'"(?:[^"\\]|\\.)*+"'
_MAILBOX = re.compile(rb"(?:%b|%b|\([^()]*\)|<[^<>]*>|\\.|[^,;])++" % (_QUOTED, _ENCODED_WORD.pattern), re.IGNORECASE)
"""One entry of an address list: up to a `,` or `;` outside quotes, encoded words, comments and angle brackets."""
_PLAIN_MAILBOX = re.compile(rb"(?:[\w.-]++ )++<[\w.+-]++@[\w.-]++>|[\w.+-]++@[\w.-]++")
"""`Ada Byron <ada@example.org>` or a bare address, with nothing to decode."""
_GROUP_NAME = re.compile(rb'^[^"<>@(=:]*:')
"""The `Board:` of `Board: ada@example.org, bob@example.org;`."""
_BRACKETED = re.compile(rb"<([^<>]*)>")
_COMMENT = re.compile(rb"\(([^()]*)\)")
_PARAMETER = re.compile(
    rb"""
    [;\s](?P<name>[\w-]+)
    (?:\*(?P<section>\d{1,3}))?     # filename*1 continues filename*0 (RFC 2231).
    (?P<is_encoded>\*)?             # filename*=utf-8''M%%C3%%BCller.pdf
    \s*=\s*(?P<value>%b|[^;]*)
    """
    % _QUOTED,
    re.VERBOSE,
)
_ESCAPE = re.compile(rb'\\(["\\])')
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")
_MAX_PARAMETER_BYTES = 16_384


class Parameter(NamedTuple):
    """The value of a MIME parameter, such as `filename`."""

    value: bytes = b""
    charset: str = ""


def header_text(value: bytes, charset: str = "") -> str:
    """Decodes a header's value to one line of text. Raw 8-bit text is taken to be in `charset`, the body's."""
    if not _NEEDS_DECODING.search(value):
        return " ".join(value.decode().split())
    pieces, position = [], 0
    for run in _ENCODED_RUN.finditer(value):
        pieces.append(_raw_text(value[position : run.start()], charset))
        # A character may be split between two words, so they are joined before they are decoded.
        for label, words in groupby(_ENCODED_WORD.findall(run[0]), key=_charset_of_word):
            data = b"".join(_bytes_of_word(encoding, text) for _, encoding, text in words)
            pieces.append(decode_labelled(data, label.decode()).text)
        position = run.end()
    pieces.append(_raw_text(value[position:], charset))
    return " ".join(printable("".join(pieces)).split())


def _charset_of_word(word: tuple[bytes, bytes, bytes]) -> bytes:
    charset, _, _ = word
    return charset.lower()


def _bytes_of_word(encoding: bytes, text: bytes) -> bytes:
    return from_base64(text) if encoding in b"bB" else binascii.a2b_qp(text, header=True)


def addresses(value: bytes, charset: str = "") -> list[str]:
    """Splits an address list into mailboxes, each as `Name <address>` or as a bare address or name."""
    if not value:
        return []
    if _PLAIN_MAILBOX.fullmatch(value):
        return [value.decode()]
    mailboxes = []
    # An entry without an address begins the next one's name, as in `Doe, Jane <jane@example.org>` without quotes.
    name_parts: list[bytes] = []
    for found in _MAILBOX.finditer(value):
        entry = _GROUP_NAME.sub(b"", found[0]).strip()
        if brackets := [*_BRACKETED.finditer(entry)]:
            raw_name, raw_address = entry[: brackets[-1].start()], brackets[-1][1]
        elif b"@" in entry:  # jane@example.org (Jane Doe)
            raw_name, raw_address = b" ".join(_COMMENT.findall(entry)), _COMMENT.sub(b"", entry)
        else:
            if entry:
                name_parts.append(entry)
            continue
        name = header_text(_unquote(b", ".join([*name_parts, raw_name])), charset).strip("' ,")
        name_parts.clear()
        address = header_text(raw_address, charset)
        mailboxes.append(f"{name} <{address}>" if name and address and name != address else address or name)
    mailboxes.append(header_text(_unquote(b", ".join(name_parts)), charset))
    return [mailbox for mailbox in mailboxes if mailbox]


def name_and_address(mailbox: str) -> tuple[str | None, str | None]:
    """Splits one result of `addresses`. The address is put in lower case, so that its spellings compare equal."""
    name, bracket, address = mailbox.rpartition(" <")
    if bracket and address.endswith(">"):
        return name, address[:-1].lower()
    return (None, mailbox.lower()) if "@" in mailbox else (mailbox or None, None)


def message_ids(value: bytes) -> list[str]:
    """Returns the ids in a `Message-ID`, `References` or `In-Reply-To`, without their angle brackets."""
    ids = _BRACKETED.findall(value) or [word for word in value.split() if b"@" in word]
    return [text for found in ids if (text := printable(b"".join(found.split()).decode(errors="replace")))]


def parameters(value: bytes) -> dict[str, Parameter]:
    """Returns the parameters of a `Content-Type` or `Content-Disposition`, with RFC 2231's sections joined."""
    if b"=" not in value:
        return {}
    plain: dict[str, Parameter] = {}
    extended: dict[str, Parameter] = {}
    matches = _PARAMETER.finditer(value, 0, _MAX_PARAMETER_BYTES)
    for match in sorted(matches, key=lambda match: int(match["section"] or 0)):
        name, text = match["name"].decode().lower(), _unquote(match["value"])
        if not match["section"] and not match["is_encoded"]:
            plain.setdefault(name, Parameter(text))
            continue
        before, charset = extended.get(name, Parameter())
        if match["is_encoded"]:
            if name not in extended and text.count(b"'") > 1:
                label, _language, text = text.split(b"'", 2)
                charset = label.decode("latin-1")
            text = unquote_to_bytes(text)
        extended[name] = Parameter(before + text, charset)
    return plain | extended


def from_base64(data: bytes) -> bytes:
    """Decodes as much base64 as there is, even if it was cut off."""
    try:
        return binascii.a2b_base64(data)
    except binascii.Error:
        letters = _NOT_BASE64.sub(b"", data)
        return binascii.a2b_base64((letters[:-1] if len(letters) % 4 == 1 else letters) + b"==")


def _raw_text(data: bytes, charset: str) -> str:
    if data.isascii() and b"\x1b" not in data:
        return data.decode()
    return decode_labelled(data, charset).text


def _unquote(text: bytes) -> bytes:
    text = text.strip()
    is_quoted = text.startswith(b'"') and text.endswith(b'"')
    return _ESCAPE.sub(lambda escape: escape[1], text[1:-1]) if is_quoted else text
