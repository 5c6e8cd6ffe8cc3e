"""HTML as Markdown: web pages, and mail that is laid out in tables. An image leaves only its description."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import islice

from pkb.formats.charsets import printable
from pkb.formats.html_lists import declared_style, item_marker, style_of_type
from pkb.formats.html_tables import Table
from pkb.formats.inline import FURIGANA, LOWERED, RAISED, STRUCK, marked, write_marked
from pkb.formats.literals import literal, with_signs
from pkb.formats.styles import Attributes, StyleSheet, may_part_digits, names_of

# Stand-ins until the text is whole; `printable` has removed these characters from the input.
_EMPHASIS_START, _EMPHASIS_END, _NEW_LINE, _HARD_SPACE = "\1\2\3\4"
# It is found several times faster with the look behind after its first character.
_EMPHASIZED = re.compile(r"\x01(?<![\w\x02]\x01)(\*+)([^\x01\x02]+)\x02(?![\w\x01])")
_LEFT_OVER = re.compile(r"\x01\*+|\x02")
_GAP = re.compile(r"[ \n\x03]{2,}|\x03")
_SPACES = re.compile(r"[\s\u200b\u034f]+")
_PHRASE = re.compile(r"(?=[^\n\x03|])((?:[ \x04]|(?:#+|>|-|\d+\.) )*+)([^\n\x03|]*)")
_BACKTICKS = re.compile(r"^\x04*(`{3,})\x04*$", re.M)
_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,9})")

_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_MARKS = {"sup": RAISED, "sub": LOWERED, "s": STRUCK, "del": STRUCK, "strike": STRUCK, "rt": FURIGANA}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN = {"script", "style", "template", "title", "rp", "annotation"}
_OPERATORS = {"mfrac": "{}/{}", "msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "msqrt": "√{}"}
_MATH = {"mi", "mn", "mo", "mrow", "mstyle", "mtext", *_OPERATORS}
_CONTAINERS = {"a", "blockquote", "li", "ol", "pre", "ruby", "table", "td", "tr", "ul"}
_CONTAINERS |= {*_EMPHASIS, *_MARKS, *_HEADINGS, *_UNSEEN, *_MATH}
_BREAKS = {
    **dict.fromkeys(("p", "hr", "dl", "figure", "section", "article", "header", "footer", "main"), "\n\n"),
    **dict.fromkeys(("div", "dt", "dd", "nav", "aside", "address", "center", "form", "option"), _NEW_LINE),
    **dict.fromkeys(("caption", "figcaption", "details", "summary", "legend", "text"), _NEW_LINE),
    **dict.fromkeys(("button", "label", "textarea"), " "),
}
_BLOCKS = {"blockquote", "div", "dl", "li", "ol", "p", "pre", "section", "table", "td", "tr", "ul", *_HEADINGS}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_LISTS = ("ol", "ul")
_ROW_GROUPS = ("thead", "tbody", "tfoot")
# Excel 2003's XML, which programs export as .xls, has rows and cells.
_SYNONYMS = {"th": "td", "cell": "td", "row": "tr"}
# An end tag may be left out: a new element closes the open one, looking no further out than these.
_SIBLINGS_WITHIN = {"li": ("ul", "ol", "table"), "td": ("table",), "tr": ("table",), "a": ("table",)}
_MAX_DEPTH = 100
_MAX_OPEN_MARKS = 6


def html_to_markdown(html: str) -> str:
    return with_signs(markdown_with_stand_ins(html))


def markdown_with_stand_ins(html: str, *, titled: bool = False) -> str:
    """With `titled`, it is a whole page: its title comes first, unless the text repeats it, and its forms are read."""
    converter = _Converter(reads_forms=titled)
    # The parser raises on a marked section that it does not know; a browser takes any for a comment.
    # A last tag flushes the text. `close()` would too, but in quadratic time on unfinished tags in older Pythons.
    converter.feed(printable(html).replace("<![", "<! [") + " <p>")
    converter.close_from(1)
    text = _EMPHASIZED.sub(r"\1\2\1", _tidy("".join(converter.open[0].pieces)))
    text = write_marked(_LEFT_OVER.sub("", text)).replace(_HARD_SPACE, " ")
    if titled and with_signs(converter.title) not in with_signs(text):
        text = f"# {converter.title}\n\n{text}"
    return printable(text)


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    mark: str = ""
    list_style: str = ""
    """How a list or its item counts. Empty for bullets."""
    pieces: list[str] = field(default_factory=list)
    children: list[tuple[int, "_Element"]] = field(default_factory=list)
    """Those that it renders itself, each with its place in `pieces`."""
    table: Table | None = None
    plain: dict[str, list[Attributes]] = field(default_factory=dict)
    """The tags that are open in it and need no element of their own."""

    def number(self, name: str, default: int) -> int:
        found = _INTEGER.match(self.attributes.get(name) or "")
        return int(found[1]) if found else default


class _Converter(HTMLParser):
    def __init__(self, *, reads_forms: bool) -> None:
        super().__init__()
        self.reads_forms = reads_forms
        self.open = [_Element("")]
        self.title = ""
        self.preformatted = 0
        self.styles = StyleSheet()
        self.list_styles = StyleSheet(declared_style)
        self.since_digit: list[tuple[str, Attributes]] | None = None
        """The elements that began or ended since the last text, if that ends in a digit."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.open[-1].tag == "title" or (self.open[-1].tag in ("rp", "rt") and tag in ("rb", "rp", "rt")):
            self.close_from(len(self.open) - 1)
        if tag in _ROW_GROUPS:
            self._begin_row_group(tag, dict(attrs))
        is_header, tag = tag == "th", _SYNONYMS.get(tag, tag)
        if tag in _SIBLINGS_WITHIN:
            self._close(tag, within=_SIBLINGS_WITHIN[tag])
        if tag in _BLOCKS:
            self._close("p", within=_BLOCKS)
        if is_header and (table := self.open[-1].table):
            table.has_header = True
        if tag in _BREAKS:
            self.open[-1].pieces.append(_BREAKS[tag])
        if tag == "option" and "selected" in dict(attrs):
            self.handle_data("[x] ")
        if tag not in _VOID:
            self._open(tag, dict(attrs))
        elif tag == "img" or (tag == "input" and self.reads_forms):
            self.handle_data(f" {shown} " if (shown := _shown_by(tag, dict(attrs))) else "")
        elif tag == "br":
            self.open[-1].pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        tag = _SYNONYMS.get(tag, tag)
        self._close(tag, within=("table",))
        if tag in _BREAKS:
            self.open[-1].pieces.append(_BREAKS[tag])

    def handle_data(self, data: str) -> None:
        if self.since_digit and data[:1].isdecimal() and may_part_digits(self.since_digit):
            self.open[-1].pieces.append(" ")
        if data:
            self.since_digit = [] if data[-1].isdecimal() else None
        data = data.replace("\xad", "")
        spaced = data.replace(" ", _HARD_SPACE) if self.preformatted else _single_spaced(data)
        is_prose = spaced != " " and not self.preformatted and self.open[-1].tag not in ("script", "style")
        self.open[-1].pieces.append(literal(spaced) if is_prose else spaced)

    def close_from(self, depth: int) -> None:
        while len(self.open) > depth:
            element = self.open.pop()
            self.preformatted -= element.tag == "pre"
            self._pass_edge(element.tag, element.attributes, element.mark)
            self.open[-1].pieces.append(self._render(element, self.open[-1]))

    def _begin_row_group(self, tag: str, attributes: Attributes) -> None:
        self._close("tr", within=("table",))
        if table := self.open[-1].table:
            table.end_group()
            table.is_group_struck = self._mark_of(tag, attributes) == STRUCK

    def _open(self, tag: str, attributes: dict[str, str | None]) -> None:
        parent, mark = self.open[-1], self._mark_of(tag, attributes)
        self._pass_edge(tag, attributes, mark)
        needs_element = tag in _CONTAINERS or (mark and not parent.table)
        if not needs_element or (len(self.open) >= _MAX_DEPTH and tag not in _UNSEEN):
            parent.plain.setdefault(tag, []).append(attributes)
            if needs_element:
                parent.pieces.append(" ")
            return
        element = _Element(tag, attributes, mark)
        if tag == "table":
            element.table = Table(is_layout=attributes.get("role") == "presentation")
        elif tag == "tr":
            element.table = parent.table if parent.tag == "table" else Table()
        elif tag == "li" or tag in _LISTS:
            element.list_style = self._list_style_of(tag, attributes)
        self.preformatted += tag == "pre"
        self.open.append(element)

    def _mark_of(self, tag: str, attributes: Attributes) -> str:
        """A block cannot be raised or lowered. Cells take the mark of their row, its group and their table."""
        mark = _MARKS.get(tag) or self.styles.mark_of(tag, attributes, self._open_names)
        if (tag in _BLOCKS or tag in _BREAKS or tag == "body") and mark != STRUCK:
            table = self.open[-1].table
            inherited = STRUCK if table and table.is_group_struck else self.open[-1].mark
            mark = inherited if table else ""
        if not mark or tag in _UNSEEN:
            return ""
        return mark if sum(bool(element.mark) for element in self.open) < _MAX_OPEN_MARKS else ""

    def _list_style_of(self, tag: str, attributes: Attributes) -> str:
        own = self.list_styles.mark_of(tag, attributes, self._open_names) or style_of_type(attributes.get("type"))
        usual = {"ol": "decimal", "ul": "", "li": self.open[-1].list_style}
        return own or usual[tag]

    def _open_names(self) -> set[str]:
        tags: list[tuple[str, Attributes]] = [(element.tag, element.attributes) for element in self.open]
        plain = ((tag, each) for element in self.open for tag, opened in element.plain.items() for each in opened)
        tags += islice(plain, _MAX_DEPTH)
        return {name for tag, attributes in tags for name in names_of(tag, attributes)}

    def _pass_edge(self, tag: str, attributes: Attributes, mark: str = "") -> None:
        if mark:  # It parts the digits by itself.
            self.since_digit = None
        elif self.since_digit is not None:
            self.since_digit.append((tag, attributes))

    def _close(self, tag: str, within: Container[str]) -> None:
        for depth in reversed(range(len(self.open))):
            element = self.open[depth]
            if opened := element.plain.get(tag):
                self._pass_edge(tag, opened.pop())
                if not opened:
                    del element.plain[tag]
                while len(self.open) > depth + 1 and self.open[-1].tag not in _CONTAINERS:
                    self.close_from(len(self.open) - 1)
                return
            if element.tag == tag:
                self.close_from(depth)
                return
            if element.tag in within:
                return

    def _render(self, element: _Element, parent: _Element) -> str:
        tag = element.tag
        if tag in _LISTS:
            _number_items(element)
        raw = _formula(element) if tag in _OPERATORS else "".join(element.pieces)
        if element.mark:
            raw = _with_mark(element.mark, raw)
        text = _tidy(raw)
        if tag in _UNSEEN:
            self.title = self.title or (text if tag == "title" else "")
            if tag == "style":
                self.styles.add(text)
                self.list_styles.add(text)
            return ""
        if tag == "td" and parent.table:
            _add_cell(parent.table, element, text)
            return ""
        if element.table and tag == "tr" and parent.tag == "table":
            element.table.end_row()
            return raw
        if element.table:
            return f"\n\n{text}\n\n{element.table.markdown()}\n\n"
        if (tag == "li" and parent.tag in _LISTS) or (tag in _MATH and parent.tag in _OPERATORS):
            parent.children.append((len(parent.pieces), element))
            return text
        if not text or tag in _MATH or tag in _MARKS or tag == "ruby" or tag not in _CONTAINERS:
            return raw
        if tag == "a" or tag in _EMPHASIS:
            is_inline = "\n" not in text and not self.preformatted
            return raw.replace(text, _inline(element, text), 1) if is_inline else raw
        if tag in _HEADINGS:
            return f"\n\n{'#' * int(tag[1])} {text.replace(chr(10), ' ')}\n\n"
        if tag == "li":
            return _list_item("- ", text)
        if tag == "blockquote":
            text = "> " + text.replace("\n", "\n> ")
        elif tag == "pre":
            fence = max(_BACKTICKS.findall(text), key=len, default="``") + "`"
            text = f"{fence}\n{text}\n{fence}"
        gap = _NEW_LINE if parent.tag == "li" else "\n\n"
        return gap + text + gap


def _single_spaced(text: str) -> str:
    is_so_already = text.isprintable() and "  " not in text and "\u034f" not in text
    return text if is_so_already else _SPACES.sub(" ", text)


def _shown_by(tag: str, attributes: dict[str, str | None]) -> str | None:
    if tag == "img":
        return attributes.get("alt")
    kind = (attributes.get("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        return "[x]" if "checked" in attributes else None
    return attributes.get("value") if kind in ("text", "number", "date", "time", "email", "tel", "url") else None


def _with_mark(mark: str, raw: str) -> str:
    """Of several lines, each is marked by itself, after the signs of its heading or list."""

    def mark_phrase(phrase: re.Match[str]) -> str:
        signs, text = phrase.groups()
        return signs + marked(mark, text) if any(map(str.isalnum, text)) else phrase[0]

    text = raw.strip(" \n" + _NEW_LINE)
    if "\n" in raw or _NEW_LINE in raw:
        return _PHRASE.sub(mark_phrase, raw)
    return raw.replace(text, marked(mark, text), 1) if text else raw


def _inline(element: _Element, text: str) -> str:
    if element.tag in _EMPHASIS:
        plain = with_signs(text).startswith("*") or _EMPHASIS_START in text
        return text if plain else _EMPHASIS_START + _EMPHASIS[element.tag] + text + _EMPHASIS_END
    address = "".join((element.attributes.get("href") or "").split())
    is_spelled_out = address.removeprefix("mailto:") == with_signs(text)
    if is_spelled_out or not address.startswith(("http://", "https://", "mailto:")):
        return text
    return f"[{text}]({address.replace('(', '%28').replace(')', '%29')})"


def _add_cell(table: Table, cell: _Element, text: str) -> None:
    columns = cell.number("colspan", 1 + cell.number("ss:mergeacross", 0))
    table.add_cell(text, columns, cell.number("rowspan", 1), cell.number("ss:index", 0))


def _number_items(whole: _Element) -> None:
    step = -1 if "reversed" in whole.attributes else 1
    number = whole.number("start", 1 if step == 1 else len(whole.children))
    for place, item in whole.children:
        number = item.number("value", number)
        if text := whole.pieces[place]:
            whole.pieces[place] = _list_item(item_marker(number, item.list_style), text)
        number += step


def _list_item(marker: str, text: str) -> str:
    indent = _HARD_SPACE * (marker.index(" ") + 1)
    return _NEW_LINE + marker + text.replace("\n", "\n" + indent) + _NEW_LINE


def _formula(operator: _Element) -> str:
    operands = [operator.pieces[place] for place, _ in operator.children]
    template = _OPERATORS[operator.tag]
    if len(operands) != template.count("{}"):
        return f" {' '.join(operator.pieces)} "
    return f" {template.format(*(text if text.isalnum() else f'({text})' for text in operands))} "


def _tidy(text: str) -> str:
    return _GAP.sub(_gap, text.strip(" \n" + _NEW_LINE))


def _gap(found: re.Match[str]) -> str:
    breaks = found[0].replace(" ", "")
    if breaks.count("\n") > 1 or _NEW_LINE + "\n" in breaks:
        return "\n\n"
    return "\n" if breaks else " "
