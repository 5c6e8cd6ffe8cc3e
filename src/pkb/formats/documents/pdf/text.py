"""The text of a PDF's page, in the order in which it is read, and spelled the way that people would type it."""

import re
import unicodedata

from pkb.formats.documents.pdf.characters import Characters
from pkb.formats.documents.pdf.columns import in_reading_order
from pkb.formats.documents.pdf.marks import Marks
from pkb.formats.documents.preparing.symbols import SYMBOLS
from pkb.formats.inline import write_marked
from pkb.formats.scripts import CHINESE_AND_JAPANESE, CJK_PUNCTUATION, KOREAN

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
_UNSPACED_WRAP = re.compile(f"\n(?<=.{{14}}[{_UNSPACED}]\n)(?=[{_UNSPACED}])")
_KOREAN_WRAP = re.compile(f"\n(?<=.{{14}}[{KOREAN}]\n)(?=[{KOREAN}])")
_KOREAN_SPACE_AT_LINE_END = re.compile(f" \n(?<=[{KOREAN}] \n)")


def page_text(characters: Characters, drawn: str, marks: Marks) -> str:
    # Each pattern for another script is first tried on these few, which is many times faster than on the page.
    non_ascii = drawn.encode().translate(None, _ASCII).decode()
    if _SYMBOL_CODE.search(non_ascii):
        drawn = _with_symbols(characters, drawn)
    return _as_typed(_in_order(characters, drawn, marks, non_ascii), non_ascii)


def _with_symbols(characters: Characters, text: str) -> str:
    """Word gives the signs of the font Symbol private codes. In other fonts, the same codes are icons."""

    def shown(code: re.Match[str]) -> str:
        font = characters.font(characters.index_at(code.start()))
        return code[0].translate(SYMBOLS) if _SYMBOL_FONT.match(font) else code[0]

    return _SYMBOL_CODE.sub(shown, text)


def _in_order(characters: Characters, drawn: str, marks: Marks, non_ascii: str) -> str:
    """Each of these steps asks where characters are, and so needs them at the offsets that PDFium gave."""
    if _RIGHT_TO_LEFT.search(non_ascii):
        text = marks.marked(_ALEF_LAM.sub(lambda pair: _lam_alef(characters, pair), drawn))
    elif by_columns := in_reading_order(characters, drawn, marks):
        text = by_columns
    elif _UNSPACED_LETTER.search(non_ascii):
        text = "\n".join(_columns_from_the_right(characters, drawn, marks))
    else:
        text = marks.marked(drawn)
    return write_marked(text) if marks else text


def _as_typed(text: str, non_ascii: str) -> str:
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


def _box(characters: Characters, offset: int) -> tuple[float, ...]:
    """Left, bottom, right and top of the ink of the character at `offset`."""
    index = characters.index_at(offset)
    return tuple(characters.page.get_charbox(index)) if 0 <= index < characters.count else (0, 0, 0, 0)


def _lam_alef(characters: Characters, pair: re.Match[str]) -> str:
    """PDFium reverses a right-to-left line letter by letter, also the two letters of one glyph."""
    alef, lam = _box(characters, pair.start()), _box(characters, pair.start() + 1)
    return pair[0][::-1] if alef == lam != _box(characters, pair.end()) else pair[0]


def _columns_from_the_right(characters: Characters, text: str, marks: Marks) -> list[str]:
    """The lines of `text`. PDFium gives vertical ones from the left, and they are read from the right."""
    lines: list[str] = []
    offset = run_start = 0
    previous_left = None
    for line in text.split("\r\n"):
        first, last = _box(characters, offset), _box(characters, offset + max(len(line) - 1, 0))
        vertical = first[1] - last[1] > abs(first[0] - last[0])
        if not vertical or previous_left is None or first[0] <= previous_left:
            run_start = len(lines)
        lines.insert(run_start, marks.marked(line, offset))
        previous_left = first[0] if vertical else None
        offset += len(line) + 2
    return lines
