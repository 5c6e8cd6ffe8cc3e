"""Reads the codes that all of Excel's formats share: number formats, fonts, headers and footers, and cell names."""

import re

from pkb.formats.documents.office_formats.prepared import RAISED_DIGITS, STRUCK_TEXT

_FONT_IS_STRUCK = 0x08
_SECTION = re.compile(r'(?:"[^"]*"?|\[[^\]]*\]?|[\\_*].?|[^;"\[\\_*])*', re.S)
_CONDITION = re.compile(r"\[[<>=]")
_NOT_SHOWN = re.compile(r'\[(?!\$)[^\]\[]*\]|-[0-9A-Fa-f]{1,8}\]|\[\$|[_*].|["\\\s\]]')
_DIGITS = re.compile(r"[0#?]|general", re.I)
_DATE_OR_TIME = re.compile("yy|[dhm][:./-]|[:./-][dms]", re.I)
_HEADER_FOOTER_CODE = re.compile(r'&(?:"[^"&]*"|K[0-9A-F+-]{6}|\d+|.)', re.I)
_TEXT_OF_CODE = {"&&": "&", "&L": " ", "&C": " ", "&R": " "}


def visible_format(code: str) -> str:
    """Cuts a number format short, so that it hides no value and no sign.

    A format has up to four sections: for positive numbers, negative numbers, zero and text. Without its second section,
    it writes negative numbers with a minus.
    """
    sections = _sections(code)
    positive, *others = sections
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


def lost_font_effects(flags: int, script: int) -> list[str]:
    """Phrases for `Prepared.left_out` about a font. anydoc gives the cells of the binary formats as plain text."""
    lost = [RAISED_DIGITS] if script else []
    return [*lost, STRUCK_TEXT] if flags & _FONT_IS_STRUCK else lost


def header_footer_text(code: str) -> str:
    """The text of a header or footer, without the codes for fonts, alignment and page numbers."""
    return _HEADER_FOOTER_CODE.sub(lambda found: _TEXT_OF_CODE.get(found[0], ""), code)


def column_name(number: int) -> str:
    """The letters of a column, counting from 1 for A."""
    if number == 0:
        return ""
    before, letter = divmod(number - 1, 26)
    return column_name(before) + chr(ord("A") + letter)


def cell_name(row: int, column: int) -> str:
    """A name such as `A1`, from a row and a column that count from 0, as they do in the binary formats."""
    return f"{column_name(column + 1)}{row + 1}"


def _hides_numbers(section: str) -> bool:
    """Whether a section shows nothing. That is harmless in a section that applies only to zero."""
    return not _shown(section) and "[=0]" not in section


def _sections(code: str) -> list[str]:
    sections, start = [], 0
    while start <= len(code) and (section := _SECTION.match(code, start)):
        sections.append(section[0])
        start = section.end() + 1
    return sections


def _shown(section: str) -> str:
    """What a section shows: the section without its colours, locales, padding and quoting."""
    return _NOT_SHOWN.sub("", section)
