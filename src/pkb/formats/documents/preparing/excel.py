"""The codes that all of Excel's formats share: those of number formats, of fonts, and of headers and footers."""

import re

from pkb.formats.documents.preparing.prepared import RAISED_DIGITS, STRUCK_TEXT

_IS_STRUCK = 0x08
_SECTION = re.compile(r'(?:"[^"]*"?|\[[^\]]*\]?|[\\_*].?|[^;"\[\\_*])*', re.S)
_CONDITION = re.compile(r"\[[<>=]")
_UNSEEN = re.compile(r'\[(?!\$)[^\]\[]*\]|-[0-9A-Fa-f]{1,8}\]|\[\$|[_*].|["\\\s\]]')
_DIGITS = re.compile(r"[0#?]|general", re.I)
_DATE_OR_TIME = re.compile("yy|[dhm][:./-]|[:./-][dms]", re.I)
_PRINT_CODE = re.compile(r'&(?:"[^"&]*"|K[0-9A-F+-]{6}|\d+|.)', re.I)


def revealing(code: str) -> str:
    """As much of a number format as hides no value and no sign. Without its second section, it writes a minus."""
    positive, *others = sections = _sections(code)
    if not others:
        return code
    if _CONDITION.search(code):
        is_date = _DATE_OR_TIME.search(_shown(code))  # Without its format, it would be a count of days.
        return "" if any(map(_hides_numbers, sections[:2])) and not is_date else code
    if not _shown(positive):
        return ""
    negative = _shown(others[0])
    signs = set(_DIGITS.sub("", negative)) - set(_shown(positive)) - set(".,")
    if not negative or (_DIGITS.search(negative) and not signs):
        return positive
    hides_text = len(sections) == 4 and not sections[3]
    return ";".join(sections[:3]) if hides_text else code


def lost_with_font(flags: int, script: int) -> list[str]:
    """anydoc gives the cells of the binary formats as plain text."""
    lost = [RAISED_DIGITS] if script else []
    return [*lost, STRUCK_TEXT] if flags & _IS_STRUCK else lost


def margin_text(code: str) -> str:
    """Without the codes for fonts, places and page numbers."""
    return _PRINT_CODE.sub(lambda found: {"&&": "&", "&L": " ", "&C": " ", "&R": " "}.get(found[0], ""), code)


def column_name(number: int) -> str:
    """1 is A."""
    if number == 0:
        return ""
    before, letter = divmod(number - 1, 26)
    return column_name(before) + chr(ord("A") + letter)


def cell_name(row: int, column: int) -> str:
    """The binary formats count both from 0."""
    return f"{column_name(column + 1)}{row + 1}"


def _hides_numbers(section: str) -> bool:
    """A zero may well be left blank."""
    return not _shown(section) and "[=0]" not in section


def _sections(code: str) -> list[str]:
    sections, start = [], 0
    while start <= len(code) and (section := _SECTION.match(code, start)):
        sections.append(section[0])
        start = section.end() + 1
    return sections


def _shown(section: str) -> str:
    """Without colours, locales, padding and quoting."""
    return _UNSEEN.sub("", section)
