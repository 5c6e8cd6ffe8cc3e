"""Text that comes with a charset label, as mail and web pages do. The label is often wrong."""

import re
from contextlib import suppress

from pkb.formats.text import decode, with_line_ends

# Programs write the standard's name and mean their vendor's larger table.
_EAST_ASIAN = {
    **dict.fromkeys(("gb2312", "gbk", "gb18030", "euc-cn"), "gb18030"),
    **dict.fromkeys(("euc-kr", "ks-c-5601-1987", "windows-949"), "cp949"),
    **dict.fromkeys(("shift-jis", "sjis", "windows-31j"), "cp932"),
    "big5": "cp950",
    "euc-jp": "euc_jis_2004",
}
_CODECS = _EAST_ASIAN | {
    **dict.fromkeys(("iso-8859-1", "latin1"), "cp1252"),
    **dict.fromkeys(("tis-620", "windows-874", "iso-8859-11"), "cp874"),
    "iso-8859-9": "cp1254",
    "iso-8859-8-i": "iso8859_8",
    "iso-2022-jp": "iso2022_jp_ext",
}
_PRINTABLE_ASCII = b"\t\n" + bytes(range(32, 128))
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,20}m")
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufeff\ufffe\uffff]")


def decode_labelled(data: bytes, label: str = "") -> str:
    """Never fails. The label counts unless the bytes contradict it."""
    label = label.strip().lower().replace("_", "-").removeprefix("x-")
    if b"\x1b$B" in data and data.isascii():
        label = "iso-2022-jp"
    elif label.startswith(("utf-16", "utf-32")) and b"\0" not in data and _is_utf8(data, "\x80"):
        label = ""
    # Two East Asian bytes can be a valid UTF-8 pair by chance.
    if not data.isascii() and _is_utf8(data, "\u0800" if label in _EAST_ASIAN else "\x80"):
        return data.decode()
    with suppress(LookupError, ValueError):
        text = data.decode(_CODECS.get(label, label or "ascii"), "replace")
        broken = text.count("\ufffd")
        if not broken or broken * 10 < len(text) - len(text.encode("ascii", "ignore")):
            return text
    return decode(data).text


def printable(text: str) -> str:
    """With LF line ends, and nothing that a database or JSON would refuse."""
    text = with_line_ends(text)
    if text.isascii() and not text.encode().translate(None, _PRINTABLE_ASCII):  # many times faster than the pattern
        return text
    text = _COLOUR_CODE.sub("", text)
    return _UNPRINTABLE.sub(lambda found: "\n" if found[0] in "\v\f" else "", text)


def _is_utf8(data: bytes, reaching: str) -> bool:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return False
    return text.isascii() or any(character >= reaching for character in text)
