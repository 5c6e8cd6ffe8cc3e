"""Translates text in the font Symbol, which shows signs and Greek letters at the codes of other characters."""

import re
from html import escape, unescape

from pkb.formats.documents.office_formats.xml_patterns import without_tags

_PRIVATE_USE = 0xF000
"""Office programs often add this to the code of a character in that font."""
_SHOWN = {
    **{ord(same): same for same in " !#%&()+,./0123456789:;<=>?[]"},
    **dict(enumerate("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", ord("A"))),
    **dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", ord("a"))),
    0x2D: "−",
    0xA2: "′",
    0xA3: "≤",
    0xA4: "⁄",
    0xA5: "∞",
    0xAE: "→",
    0xB0: "°",
    0xB1: "±",
    0xB2: "″",
    0xB3: "≥",
    0xB4: "×",
    0xB8: "÷",
    0xB9: "≠",
    0xBB: "≈",
    0xD6: "√",
    0xD7: "⋅",
}
_PRIVATE = {_PRIVATE_USE + code: shown for code, shown in _SHOWN.items()}
SYMBOLS = _SHOWN | _PRIVATE
"""From a code in the font Symbol to the character that it shows, for `str.translate`."""

_LATIN_WORD = re.compile("[A-Za-z]{3}|[\uf020-\uf0ff][A-Za-z]")
_TEXT = re.compile(r"(?<=>)[^<>]+")
_SIGN = "[\uf02d\uf06d\uf0b0\uf0b1\uf0b3\uf0b4\uf0b8]"
_SIGN_AT_NUMBER = re.compile(rf"{_SIGN}(?:\d|(?<=\d.)|(?<=\d .))")


def symbol_table_for(text: str) -> dict[int, str]:
    """The translation table for a run in the font Symbol.

    The font is sometimes set on the words around a sign too. Those stay Latin, as LibreOffice shows them.
    """
    return _PRIVATE if _LATIN_WORD.search(text) else SYMBOLS


def in_symbol_font(xml: str) -> str:
    """Translates all the text in a piece of XML."""
    symbols = symbol_table_for(without_tags(xml))
    return _TEXT.sub(lambda text: escape(unescape(text[0]).translate(symbols), quote=False), xml)


def has_unread_signs(text: str) -> bool:
    """Whether a private code that is a sign in the font Symbol stands beside a number.

    Its font is not known here, so it cannot be translated: it may just as well be an icon.
    """
    return not text.isascii() and bool(_SIGN_AT_NUMBER.search(text))
