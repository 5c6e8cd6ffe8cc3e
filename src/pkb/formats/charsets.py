"""Decodes text that comes with a charset label, as mail and web pages do. The label is often wrong."""

import re

from pkb.formats.text import Decoded, decode, decode_as, has_few_accents, with_line_ends

# The codec for a label. Programs write the name of a standard, and mean their vendor's superset of it.
_CODECS = {
    **dict.fromkeys(("gb2312", "gbk", "gb18030", "euc-cn"), "gb18030"),
    **dict.fromkeys(("euc-kr", "ks-c-5601-1987", "windows-949"), "cp949"),
    **dict.fromkeys(("shift-jis", "sjis", "windows-31j"), "cp932"),
    **dict.fromkeys(("iso-8859-1", "latin1"), "cp1252"),
    **dict.fromkeys(("tis-620", "windows-874", "iso-8859-11"), "cp874"),
    "big5": "cp950",
    "euc-jp": "euc_jis_2004",
    "iso-8859-9": "cp1254",
    "iso-8859-8-i": "iso8859_8",
    "iso-2022-jp": "iso2022_jp_ext",
}
_EAST_ASIAN = ("gb18030", "cp932", "cp949", "cp950", "euc_jis_2004")
_ISO_2022_JP_ESCAPE = b"\x1b$B"
_SEVEN_BIT_LABELS = ("iso-2022-", "utf-7", "hz")
_PRINTABLE_ASCII = b"\t\n" + bytes(range(32, 128))
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,20}m")
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufeff\ufffe\uffff]")


def decode_labelled(data: bytes, label: str = "") -> Decoded:
    """Decodes bytes whose charset is said to be `label`. Never fails.

    UTF-8 is tried before the label, since text in another encoding is hardly ever valid UTF-8.
    """
    label = label.strip().lower().replace("_", "-").removeprefix("x-")
    if label == "utf-8" and not data.decode(errors="ignore").isascii():
        return decode(data, label)  # Mail servers cut and wrap text in the middle of a character.
    if _ISO_2022_JP_ESCAPE in data:
        label = "iso-2022-jp"
    codec = _CODECS.get(label, label)
    # Text in a 7-bit encoding is always valid UTF-8, and a short East Asian name can be so by chance.
    is_label_first = label.startswith(_SEVEN_BIT_LABELS) or (codec in _EAST_ASIAN and has_few_accents(data))
    return decode_as(data, [codec, "utf-8"] if is_label_first else ["utf-8", codec])


def decode_html(data: bytes, label: str = "", encoding: str | None = None) -> Decoded:
    """Decodes HTML by `label`, else by the charset that the page declares, else by the source's `encoding`."""
    from bs4.dammit import EncodingDetector

    declared = label or EncodingDetector.find_declared_encoding(data[:4096], is_html=True)
    return decode_labelled(data, declared or encoding or "")


def printable(text: str) -> str:
    """Returns the text with LF line ends, and without the characters that a database or JSON would refuse."""
    text = with_line_ends(text)
    if text.isascii() and not text.encode().translate(None, _PRINTABLE_ASCII):  # many times faster than the pattern
        return text
    text = _COLOUR_CODE.sub("", text)
    return _UNPRINTABLE.sub(lambda found: "\n" if found[0] in "\v\f" else "", text)
