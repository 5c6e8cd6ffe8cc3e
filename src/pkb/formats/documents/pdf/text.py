"""Puts the text of a page in reading order, and spells it the way that people would type it."""

import re
import unicodedata
from typing import NamedTuple

from pkb.formats.documents.office_formats.symbol_font import SYMBOLS
from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.columns import read_by_columns
from pkb.formats.documents.pdf.empty_cells import with_empty_cells
from pkb.formats.documents.pdf.marks import Marks
from pkb.formats.inline_marks import write_marked
from pkb.formats.writing_systems import CHINESE_AND_JAPANESE, CJK_PUNCTUATION, KOREAN

_ASCII = bytes(range(128))
_SYMBOL_CODE = re.compile("[\uf020-\uf0ff]")
_SYMBOL_FONT = re.compile(rb"(?:[A-Z]{6}\+)?(?:Standard ?)?Symbol")
_LIGATURE = "[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]"
_LIGATURES = re.compile(f"{_LIGATURE}{_LIGATURE}*")  # Found faster than with a `+`.
_TEX_ACCENT = re.compile("([¨ˆ˜ˇ˚])([a-zA-Z])")
_COMBINING = dict(zip("¨ˆ˜ˇ˚", "\u0308\u0302\u0303\u030c\u030a", strict=True))
_ALEF_LAM = re.compile("[آأإا]ل")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u064a]")
# PDFium drops the space where a line changes direction.
_CHANGE_OF_SCRIPT = re.compile(r"(?<=[A-Za-z])(?=[\u0370-\u064a])|(?<=[\u0370-\u064a])(?=[A-Za-z])")
_UNSPACED = CHINESE_AND_JAPANESE + CJK_PUNCTUATION
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
# A line of at least 15 characters is taken to have wrapped, and a shorter one to have been ended on purpose.
_UNSPACED_WRAP = re.compile(f"\n(?<=.{{14}}[{_UNSPACED}]\n)(?=[{_UNSPACED}])")
_KOREAN_WRAP = re.compile(f"\n(?<=.{{14}}[{KOREAN}]\n)(?=[{KOREAN}])")
_KOREAN_SPACE_AT_LINE_END = re.compile(f" \n(?<=[{KOREAN}] \n)")


class _TightBox(NamedTuple):
    """The smallest box around the shape of a character."""

    left: float
    bottom: float
    right: float
    top: float


def page_text(characters: Characters, drawn: str, marks: Marks) -> str:
    """The finished text of a page. `drawn` is PDFium's text, with every character still at its offset."""
    # Patterns for other scripts are first tried on these few characters, which is many times faster than on the page.
    non_ascii = drawn.encode().translate(None, _ASCII).decode()
    if _SYMBOL_CODE.search(non_ascii):
        drawn = _with_symbols(characters, drawn)
    return _as_typed(_in_reading_order(characters, drawn, marks, non_ascii), non_ascii)


def _with_symbols(characters: Characters, text: str) -> str:
    """Translates the private codes that Word gives to signs in the font Symbol. In other fonts they are icons."""

    def shown(code: re.Match[str]) -> str:
        font = characters.font(characters.index_at(code.start()))
        return code[0].translate(SYMBOLS) if _SYMBOL_FONT.match(font) else code[0]

    return _SYMBOL_CODE.sub(shown, text)


def _in_reading_order(characters: Characters, drawn: str, marks: Marks, non_ascii: str) -> str:
    """Reorders the text and writes its marks.

    Each way of reordering looks characters up by the offsets that PDFium gave, so only one can be applied.
    """
    if _RIGHT_TO_LEFT.search(non_ascii):
        text = marks.marked(_ALEF_LAM.sub(lambda pair: _restore_lam_alef(characters, pair), drawn))
    elif by_columns := read_by_columns(characters, drawn, marks):
        text = by_columns
    elif _UNSPACED_LETTER.search(non_ascii):
        text = "\n".join(_order_vertical_lines(characters, drawn, marks))
    else:
        text = with_empty_cells(characters, drawn, marks) or marks.marked(drawn)
    return write_marked(text) if marks else text


def _as_typed(text: str, non_ascii: str) -> str:
    """Restores spaces, joins wrapped lines of East Asian scripts, combines accents and splits ligatures."""
    text = text.replace("\r\n", "\n")
    if _RIGHT_TO_LEFT.search(non_ascii):
        text = _CHANGE_OF_SCRIPT.sub(" ", text)
    if _UNSPACED_LETTER.search(non_ascii):
        text = _UNSPACED_WRAP.sub("", text)
    # Korean wraps inside words too. Only where the spaces at line ends were kept can the two be told apart.
    if _KOREAN_SPACE_AT_LINE_END.search(text):
        text = _KOREAN_WRAP.sub("", text)
    if any(accent in non_ascii for accent in _COMBINING):
        text = _TEX_ACCENT.sub(lambda found: unicodedata.normalize("NFC", found[2] + _COMBINING[found[1]]), text)
    if _LIGATURES.search(non_ascii):
        text = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return text


def _tight_box(characters: Characters, offset: int) -> _TightBox:
    index = characters.index_at(offset)
    if not 0 <= index < characters.count:
        return _TightBox(0, 0, 0, 0)
    return _TightBox(*characters.text_page.get_charbox(index))


def _restore_lam_alef(characters: Characters, pair: re.Match[str]) -> str:
    """Swaps an alef and a lam back if they are one glyph. PDFium reverses a right-to-left line letter by letter."""
    alef, lam = _tight_box(characters, pair.start()), _tight_box(characters, pair.start() + 1)
    is_ligature = alef == lam and lam != _tight_box(characters, pair.end())
    return pair[0][::-1] if is_ligature else pair[0]


def _order_vertical_lines(characters: Characters, text: str, marks: Marks) -> list[str]:
    """The lines of `text`, with vertical ones from right to left, as they are read. PDFium gives them from the left."""
    lines: list[str] = []
    offset = run_start = 0
    previous_left = None
    for line in text.split("\r\n"):
        first = _tight_box(characters, offset)
        last = _tight_box(characters, offset + max(len(line) - 1, 0))
        is_vertical = first.bottom - last.bottom > abs(first.left - last.left)
        if not is_vertical or previous_left is None or first.left <= previous_left:
            run_start = len(lines)
        lines.insert(run_start, marks.marked(line, offset))
        previous_left = first.left if is_vertical else None
        offset += len(line) + len("\r\n")
    return lines
