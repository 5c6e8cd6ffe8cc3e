"""The values of mail headers: encoded words, addresses, ids and MIME parameters."""

import binascii
import re
from itertools import groupby
from urllib.parse import unquote_to_bytes

from pkb.formats.charsets import decode_labelled, printable

_ENCODED_WORD = re.compile(rb"=\?([\w.:-]+)(?:\*[\w-]*)?\?([bq])\?([^?]*)\?=", re.I)
_ENCODED_RUN = re.compile(rb"%b(?:\s*%b)*" % (_ENCODED_WORD.pattern, _ENCODED_WORD.pattern), re.I)
_NEEDS_DECODING = re.compile(rb"[^\t -~]|=\?")
_QUOTED = rb'"(?:[^"\\]|\\.)*+"'
_MAILBOX = re.compile(rb"(?:%b|%b|\([^()]*\)|<[^<>]*>|\\.|[^,;])++" % (_QUOTED, _ENCODED_WORD.pattern), re.I)
_PLAIN_MAILBOX = re.compile(rb"(?:[\w.-]++ )++<[\w.+-]++@[\w.-]++>|[\w.+-]++@[\w.-]++")
_GROUP_NAME = re.compile(rb'^[^"<>@(=:]*:')
_BRACKETED = re.compile(rb"<([^<>]*)>")
_COMMENT = re.compile(rb"\(([^()]*)\)")
_PARAMETER = re.compile(rb"[;\s]([\w-]+)(?:\*(\d{1,3}))?(\*)?\s*=\s*(%b|[^;]*)" % _QUOTED)
_ESCAPE = re.compile(rb'\\(["\\])')
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")
_MOST_PARAMETER_BYTES = 16_384


def header_text(value: bytes, charset: str = "") -> str:
    """On one line. Raw 8-bit text is taken to be in `charset`, the body's."""
    if not _NEEDS_DECODING.search(value):
        return " ".join(value.decode().split())
    pieces, position = [], 0
    for run in _ENCODED_RUN.finditer(value):
        pieces.append(_raw_text(value[position : run.start()], charset))
        # A character may be split between two words, so they are joined before they are decoded.
        for label, words in groupby(_ENCODED_WORD.findall(run[0]), key=lambda word: word[0].lower()):
            data = b"".join(
                from_base64(text) if kind in b"bB" else binascii.a2b_qp(text, header=True) for _, kind, text in words
            )
            pieces.append(decode_labelled(data, label.decode()).text)
        position = run.end()
    pieces.append(_raw_text(value[position:], charset))
    return " ".join(printable("".join(pieces)).split())


def addresses(value: bytes, charset: str = "") -> list[str]:
    """Each as `Name <address>`, or the bare address."""
    if not value or _PLAIN_MAILBOX.fullmatch(value):
        return [value.decode()] if value else []
    found = []
    surname = bytearray()
    for mailbox in _MAILBOX.finditer(value):
        entry = _GROUP_NAME.sub(b"", mailbox[0]).strip()
        if brackets := [*_BRACKETED.finditer(entry)]:
            name, address = bytes(surname) + entry[: brackets[-1].start()], brackets[-1][1]
        elif b"@" in entry:
            name, address = bytes(surname) + b" ".join(_COMMENT.findall(entry)), _COMMENT.sub(b"", entry)
        else:
            surname += entry + b", " if entry else b""  # Doe, Jane <jane@example.org>, without quotes
            continue
        surname.clear()
        who, where = header_text(_unquote(name), charset).strip("' ,"), header_text(address, charset)
        found.append(f"{who} <{where}>" if who and where and who != where else where or who)
    return [entry for entry in (*found, header_text(_unquote(bytes(surname[:-2])), charset)) if entry]


def name_and_address(mailbox: str) -> tuple[str | None, str | None]:
    """Of one of `addresses`. The address is in lower case, in which people's spellings of it agree."""
    name, bracket, address = mailbox.rpartition(" <")
    if bracket and address.endswith(">"):
        return name, address[:-1].lower()
    return (None, mailbox.lower()) if "@" in mailbox else (mailbox or None, None)


def message_ids(value: bytes) -> list[str]:
    ids = _BRACKETED.findall(value) or [word for word in value.split() if b"@" in word]
    return [text for found in ids if (text := printable(b"".join(found.split()).decode(errors="replace")))]


def parameters(value: bytes) -> dict[str, tuple[bytes, str]]:
    """Each one's bytes and their charset, if it names one, with the pieces of RFC 2231 put together."""
    if b"=" not in value:
        return {}
    plain: dict[str, tuple[bytes, str]] = {}
    extended: dict[str, tuple[bytes, str]] = {}
    pieces = _PARAMETER.findall(value, 0, _MOST_PARAMETER_BYTES)
    for key, number, star, text in sorted(pieces, key=lambda piece: int(piece[1] or 0)):
        name, text = key.decode().lower(), _unquote(text)
        if not number and not star:
            plain.setdefault(name, (text, ""))
            continue
        before, charset = extended.get(name, (b"", ""))
        if star and name not in extended and text.count(b"'") > 1:
            label, _, text = text.split(b"'", 2)
            charset = label.decode("latin-1")
        extended[name] = before + (unquote_to_bytes(text) if star else text), charset
    return plain | extended


def from_base64(data: bytes) -> bytes:
    """As much as is there, also of a part that was cut off."""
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
