"""Finds the OpenDocument styles that change what a number means: raised, lowered, hidden, struck, and in Symbol."""

import re

from pkb.formats.documents.office_formats.symbol_font import in_symbol_font
from pkb.formats.documents.office_formats.xml_patterns import attribute, element, start_tag, with_marks
from pkb.formats.inline_marks import FURIGANA, HIDDEN, LOWERED, RAISED, STRUCK

_MARKS = {
    RAISED: re.compile(r'text-position="(?:super|[1-9])'),
    LOWERED: re.compile(r'text-position="(?:sub|-[1-9])'),
    HIDDEN: re.compile(r'text:display="none"'),
}
_STRUCK = re.compile(r'text-line-through-(?:style|type)="(?!none)')
_NOT_STRUCK = re.compile(r'text-line-through-(?:style|type)="none')
_MAX_INHERITANCE_DEPTH = 5
_SYMBOL_FONT = re.compile(r'''font-(?:name|family)="Symbol\d*"''')


class TextStyles:
    """The styles that the given XML parts define, for marking the text that uses them."""

    def __init__(self, *parts: str) -> None:
        xml = "".join(part.partition("<office:body")[0] for part in parts)
        self._marks = {name: mark for mark, pattern in _MARKS.items() for name in _styles_with(pattern, xml)}
        self._struck = _styles_with(_STRUCK, xml)
        self._struck_or_derived = _with_derived_styles(self._struck, xml)
        self._in_symbol_font = _styles_with(_SYMBOL_FONT, xml)

    def mark_text(self, xml: str) -> str:
        """Marks raised, lowered and hidden text and furigana, and translates text in the font Symbol."""
        if self._in_symbol_font:
            xml = element("span").sub(self._with_symbols, xml)
        if self._marks:
            xml = with_marks(xml, "span", lambda tag: self._marks.get(_style_of(tag), ""))
        return with_marks(xml, "ruby-text", lambda tag: FURIGANA) if "ruby-text" in xml else xml

    def mark_struck(self, xml: str) -> str:
        """Marks struck text. It is for side text, which does not pass through anydoc."""
        if not self._struck:
            return xml
        return with_marks(xml, "span|p", lambda tag: STRUCK if _style_of(tag) in self._struck else "")

    def has_struck_cells(self, xml: str) -> bool:
        tags = start_tag("table-(?:cell|row|column)").findall(xml) if self._struck else []
        used = ({_style_of(tag), attribute(tag, "default-cell-style-name")} for tag in tags)
        return any(names & self._struck_or_derived for names in used)

    def has_strikeout_rule(self, xml: str) -> bool:
        """Whether a rule of conditional formatting applies a style that strikes text out."""
        rules = start_tag("map|condition|date-is").findall(xml) if self._struck else []
        used = ({attribute(rule, "apply-style-name"), attribute(rule, "style")} for rule in rules)
        return any(names & self._struck_or_derived for names in used)

    def _with_symbols(self, span: re.Match[str]) -> str:
        return in_symbol_font(span[0]) if _style_of(span["start"]) in self._in_symbol_font else span[0]


def with_line_styles(xml: str) -> str:
    """Gives each line through text a style, without which anydoc ignores it.

    In a cell, LibreOffice may give only the line's type.
    """

    def with_style(tag: re.Match[str]) -> str:
        return tag[0] if "line-through-style" in tag[0] else tag[0].replace("line-through-type", "line-through-style")

    styles, body_tag, body = xml.partition("<office:body")
    return start_tag("text-properties").sub(with_style, styles) + body_tag + body


def _styles_with(pattern: re.Pattern[str], xml: str) -> set[str]:
    """The names of the styles whose definitions match the pattern."""
    styles = element("style").finditer(xml) if pattern.search(xml) else ()
    return {attribute(style["start"], "name") for style in styles if pattern.search(style[0])} - {""}


def _with_derived_styles(struck: set[str], xml: str) -> set[str]:
    """Adds the styles that inherit from the struck ones, and the display names of all, which some rules use."""
    if not struck:
        return set()
    names = set(struck)
    unstruck = _styles_with(_NOT_STRUCK, xml) - struck
    tags = [tag for tag in start_tag("style").findall(xml) if attribute(tag, "name") not in unstruck]
    for _ in range(_MAX_INHERITANCE_DEPTH):
        names |= {attribute(tag, "name") for tag in tags if attribute(tag, "parent-style-name") in names}
    shown = {attribute(tag, "display-name") for tag in tags if attribute(tag, "name") in names}
    return (names | shown) - {""}


def _style_of(tag: str) -> str:
    return attribute(tag, "style-name")
