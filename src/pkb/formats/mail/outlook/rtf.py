"""Reads Outlook's RTF body, which is either real RTF, or encapsulates the original HTML or plain text (MS-OXRTFEX).

An ordinary RTF reader sees only a rendering of what is encapsulated, without its tables, and misreads it if it is in
UTF-8. So the original is extracted here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.charsets import decode_labelled
from pkb.formats.documents import office
from pkb.formats.format import RawFile
from pkb.formats.mail.outlook.mapi import charset_of

CONVERTED_PARAMETER = "x-pkb-converted"
"""A `Content-Type` parameter that marks a `text/plain` part as Markdown, which was converted from RTF."""

_ENCAPSULATES = re.compile(rb"\\from(html|text)")
_CODE_PAGE = re.compile(rb"\\ansicpg(\d{1,5})")
_FONT = re.compile(rb"\{\\f(\d{1,9})\b[^{};]{0,80}?\\fcharset(\d{1,3})")
_TOKEN = re.compile(
    rb"""
    (?P<optional>\\\*)?\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,9})?[ ]?  # a control word: \par, \f2 or \*\htmltag64
    | \\'(?P<byte>[0-9a-fA-F]{2})
    | \\(?P<symbol>.)
    | (?P<brace>[{}])
    | (?P<text>[^\\{}\r\n]+)
    """,
    re.VERBOSE | re.DOTALL,
)
_HEADER_BYTES = 200
# The code page for each value of `\fcharset`.
_FONT_CODE_PAGES = {
    0: 1252,
    128: 932,
    129: 949,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
}
_NOT_TEXT = (b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict")
_CHARACTERS = {
    **dict.fromkeys((b"par", b"line", b"\n", b"\r"), "\n"),
    b"tab": "\t",
    b"~": "\xa0",
    b"_": "‑",
    b"bullet": "•",
    b"endash": "–",
    b"emdash": "—",
    b"lquote": "‘",
    b"rquote": "’",
    b"ldblquote": "“",
    b"rdblquote": "”",
}
_UTF_16 = 1200


@dataclass
class _Group:
    """The state within a pair of braces."""

    code_page: int
    is_skipped: bool = False
    is_rendering: bool = False
    r"""Whether the text is only there for RTF readers (`\htmlrtf`), and was not in the original."""
    fallback_length: int = 1
    r"""How many characters follow each `\u`, for readers that know no Unicode."""


class RtfBody(NamedTuple):
    media_type: str
    text: str
    problem: str | None = None


def read_body(compressed: bytes) -> RtfBody:
    """Reads the value of PidTagRtfCompressed. Raises InvalidInput if it is damaged."""
    import compressed_rtf

    try:
        rtf: bytes = compressed_rtf.decompress(compressed)
    except Exception:  # compressed_rtf raises plain Exception.
        raise InvalidInput("Its text is damaged.") from None
    if not (encapsulated := _ENCAPSULATES.search(rtf, 0, _HEADER_BYTES)):
        document = office.read(RawFile("body.rtf", rtf.rstrip(b"\0")))
        return RtfBody(f"text/plain; {CONVERTED_PARAMETER}=rtf", document.text, document.problem)
    runs = groupby(_deencapsulate(rtf), key=lambda piece: piece[0])
    text = "".join(_decoded(b"".join(data for _, data in run), code_page) for code_page, run in runs)
    return RtfBody("text/html" if encapsulated[1] == b"html" else "text/plain", text)


def _decoded(data: bytes, code_page: int) -> str:
    if code_page == _UTF_16:
        return data.decode("utf-16-le", "replace")
    return decode_labelled(data, charset_of(code_page)).text


def _deencapsulate(rtf: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields the pieces of the original text, each as its code page and its bytes."""
    declared = _CODE_PAGE.search(rtf, 0, _HEADER_BYTES)
    default = int(declared[1]) if declared else 1252
    fonts = {int(font): _FONT_CODE_PAGES.get(int(charset), default) for font, charset in _FONT.findall(rtf)}
    group, outer = _Group(default), []
    fallback_left = 0
    for token in _TOKEN.finditer(rtf):
        word, number = token["word"], int(token["number"] or 1)
        is_original = not (group.is_skipped or group.is_rendering)
        if token["brace"] == b"{":
            outer.append(group)
            group = replace(group)
        elif token["brace"]:
            group = outer.pop() if outer else group
            fallback_left = 0
        elif word == b"htmltag":
            group.is_rendering, group.code_page = False, default
        elif token["optional"] or word in _NOT_TEXT:
            group.is_skipped = True
        elif word == b"htmlrtf":
            group.is_rendering = number != 0
        elif word == b"f":
            group.code_page = fonts.get(number, default)
        elif word == b"uc":
            group.fallback_length = max(number, 0)
        elif not is_original:
            continue
        elif word == b"u":
            fallback_left = group.fallback_length
            yield _UTF_16, (number % 2**16).to_bytes(2, "little")
        elif character := _CHARACTERS.get(word or token["symbol"]):
            yield _UTF_16, character.encode("utf-16-le")
        elif data := _bytes_of(token):
            if len(data) > fallback_left:
                yield group.code_page, data[fallback_left:]
            fallback_left = max(fallback_left - len(data), 0)


def _bytes_of(token: re.Match[bytes]) -> bytes | None:
    if token["byte"]:
        return bytes([int(token["byte"], 16)])
    return token["symbol"] if token["symbol"] in (b"\\", b"{", b"}") else token["text"]
