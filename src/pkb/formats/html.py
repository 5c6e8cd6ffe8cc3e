"""Converts HTML to Markdown: web pages, and mail that is laid out in tables. An image leaves only its `alt` text.

The converter keeps a stack of open elements. Text is added to the innermost one, and an element that closes is rendered
into its parent.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import islice

from pkb.formats.charsets import printable
from pkb.formats.html_lists import declared_style, item_marker, style_of_type
from pkb.formats.html_tables import HtmlTable
from pkb.formats.inline_marks import FURIGANA, LOWERED, RAISED, STRUCK, marked, write_marked
from pkb.formats.literals import literal, restore_signs
from pkb.formats.styles import Attributes, StyleSheet, may_separate_digits, names_of

# Control characters stand in for these until the text is whole. `printable` has removed them from the input.
# `_NEW_LINE` ends a line unless it has just ended, and `_HARD_SPACE` is a space that is never collapsed.
_EMPHASIS_START, _EMPHASIS_END, _NEW_LINE, _HARD_SPACE = "\1\2\3\4"
# Emphasis that touches no word on the outside. The search is several times faster with the lookbehind placed after the
# first character.
_EMPHASIZED = re.compile(r"\x01(?<![\w\x02]\x01)(?P<stars>\*+)(?P<text>[^\x01\x02]+)\x02(?![\w\x01])")
_UNUSED_EMPHASIS = re.compile(r"\x01\*+|\x02")
_GAP = re.compile(r"[ \n\x03]{2,}|\x03")
_SPACES = re.compile(r"[\s\u200b\u034f]+")
_PHRASE = re.compile(
    r"""
    (?=[^\n\x03|])
    (?P<markers>(?:[ \x04]|(?:\#+|>|-|\d+\.)[ ])*+)  # indentation, and the markers of headings, quotes and lists
    (?P<text>[^\n\x03|]*)                            # the rest of the line or of the table cell
    """,
    re.VERBOSE,
)
_BACKTICKS = re.compile(r"^\x04*(`{3,})\x04*$", re.MULTILINE)
"""A line of preformatted text that would close a code fence."""
_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,9})")

_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_MARKS = {"sup": RAISED, "sub": LOWERED, "s": STRUCK, "del": STRUCK, "strike": STRUCK, "rt": FURIGANA}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_INVISIBLE = {"script", "style", "template", "title", "rp", "annotation"}
_OPERATORS = {"mfrac": "{}/{}", "msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "msqrt": "√{}"}
_MATH = {"mi", "mn", "mo", "mrow", "mstyle", "mtext", *_OPERATORS}
# The tags whose content is collected in an `_Element` and rendered as a whole.
_CONTAINERS = {"a", "blockquote", "li", "ol", "pre", "ruby", "table", "td", "tr", "ul"}
_CONTAINERS |= {*_EMPHASIS, *_MARKS, *_HEADINGS, *_INVISIBLE, *_MATH}
# What the start and the end of each of these elements add to the text.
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
# The end tags of these may be left out. A new element closes the open one, unless one of the listed tags is between.
_SIBLINGS_WITHIN = {"li": ("ul", "ol", "table"), "td": ("table",), "tr": ("table",), "a": ("table",)}
_MAX_DEPTH = 100
_MAX_OPEN_MARKS = 6


def html_to_markdown(html: str) -> str:
    return restore_signs(markdown_with_stand_ins(html))


def markdown_with_stand_ins(html: str, *, titled: bool = False) -> str:
    """Converts HTML to Markdown in which literal signs still have the stand-ins of `literals.py`.

    With `titled`, the HTML is a whole page: its title comes first, unless the text repeats it, and its forms are read.
    """
    converter = _Converter(reads_forms=titled)
    # The parser raises on a marked section that it does not know; a browser takes any for a comment.
    # A last tag flushes the text. `close()` would too, but in quadratic time on unfinished tags in older Pythons.
    converter.feed(printable(html).replace("<![", "<! [") + " <p>")
    converter.close_from(1)
    text = _collapse_gaps("".join(converter.open[0].pieces))
    text = _EMPHASIZED.sub(r"\g<stars>\g<text>\g<stars>", text)
    text = write_marked(_UNUSED_EMPHASIS.sub("", text)).replace(_HARD_SPACE, " ")
    if titled and restore_signs(converter.title) not in restore_signs(text):
        text = f"# {converter.title}\n\n{text}"
    return printable(text)


@dataclass(slots=True)
class _Element:
    """An open element, and the Markdown of its content so far."""

    tag: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    mark: str = ""
    """The mark from `inline_marks.py` that its text gets, if any."""
    list_style: str = ""
    """The `list-style-type` of a list or a list item. Empty for bullets."""
    pieces: list[str] = field(default_factory=list)
    children: list[tuple[int, "_Element"]] = field(default_factory=list)
    """The items of a list or the operands of a formula, each after its index in `pieces`."""
    table: HtmlTable | None = None
    plain: dict[str, list[Attributes]] = field(default_factory=dict)
    """The attributes of the tags, such as `span`, that are open in this element and need no `_Element`."""

    def number(self, name: str, default: int) -> int:
        """Returns the integer that the attribute `name` begins with."""
        found = _INTEGER.match(self.attributes.get(name) or "")
        return int(found[1]) if found else default


class _Converter(HTMLParser):
    def __init__(self, *, reads_forms: bool) -> None:
        super().__init__()
        self.reads_forms = reads_forms
        self.open = [_Element("")]
        """The stack of open elements. The first stands for the document."""
        self.title = ""
        self.preformatted = 0
        """How many `pre` elements are open."""
        self.styles = StyleSheet()
        self.list_styles = StyleSheet(declared_style)
        self.edges_since_digit: list[tuple[str, Attributes]] | None = None
        """The elements that began or ended since the last text, if that ends in a digit."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.open[-1].tag == "title" or (self.open[-1].tag in ("rp", "rt") and tag in ("rb", "rp", "rt")):
            self.close_from(len(self.open) - 1)
        if tag in _ROW_GROUPS:
            self._begin_row_group(tag, dict(attrs))
        is_header = tag == "th"
        tag = _SYNONYMS.get(tag, tag)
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
            shown = _text_of_void(tag, dict(attrs))
            self.handle_data(f" {shown} " if shown else "")
        elif tag == "br":
            self.open[-1].pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        tag = _SYNONYMS.get(tag, tag)
        self._close(tag, within=("table",))
        if tag in _BREAKS:
            self.open[-1].pieces.append(_BREAKS[tag])

    def handle_data(self, data: str) -> None:
        if self.edges_since_digit and data[:1].isdecimal() and may_separate_digits(self.edges_since_digit):
            self.open[-1].pieces.append(" ")
        if data:
            self.edges_since_digit = [] if data[-1].isdecimal() else None
        data = data.replace("\xad", "")
        spaced = data.replace(" ", _HARD_SPACE) if self.preformatted else _single_spaced(data)
        is_prose = spaced != " " and not self.preformatted and self.open[-1].tag not in ("script", "style")
        self.open[-1].pieces.append(literal(spaced) if is_prose else spaced)

    def close_from(self, depth: int) -> None:
        """Closes and renders the innermost elements, until `depth` are left open."""
        while len(self.open) > depth:
            element = self.open.pop()
            if element.tag == "pre":
                self.preformatted -= 1
            self._note_edge(element.tag, element.attributes, element.mark)
            self.open[-1].pieces.append(self._render(element, self.open[-1]))

    def _begin_row_group(self, tag: str, attributes: Attributes) -> None:
        self._close("tr", within=("table",))
        if table := self.open[-1].table:
            table.end_group()
            table.is_group_struck = self._mark_of(tag, attributes) == STRUCK

    def _open(self, tag: str, attributes: dict[str, str | None]) -> None:
        parent, mark = self.open[-1], self._mark_of(tag, attributes)
        self._note_edge(tag, attributes, mark)
        needs_element = tag in _CONTAINERS or (mark and not parent.table)
        if not needs_element or (len(self.open) >= _MAX_DEPTH and tag not in _INVISIBLE):
            parent.plain.setdefault(tag, []).append(attributes)
            if needs_element:
                parent.pieces.append(" ")
            return
        element = _Element(tag, attributes, mark)
        if tag == "table":
            element.table = HtmlTable(is_layout=attributes.get("role") == "presentation")
        elif tag == "tr":
            element.table = parent.table if parent.tag == "table" else HtmlTable()
        elif tag == "li" or tag in _LISTS:
            element.list_style = self._list_style_of(tag, attributes)
        elif tag == "pre":
            self.preformatted += 1
        self.open.append(element)

    def _mark_of(self, tag: str, attributes: Attributes) -> str:
        """Returns the mark for a new element.

        A block cannot be raised or lowered. A cell inherits the mark of its row, its row group or its table.
        """
        mark = _MARKS.get(tag) or self.styles.mark_of(tag, attributes, self._open_names)
        if (tag in _BLOCKS or tag in _BREAKS or tag == "body") and mark != STRUCK:
            table = self.open[-1].table
            inherited = STRUCK if table and table.is_group_struck else self.open[-1].mark
            mark = inherited if table else ""
        if not mark or tag in _INVISIBLE:
            return ""
        open_marks = sum(1 for element in self.open if element.mark)
        return mark if open_marks < _MAX_OPEN_MARKS else ""

    def _list_style_of(self, tag: str, attributes: Attributes) -> str:
        own = self.list_styles.mark_of(tag, attributes, self._open_names) or style_of_type(attributes.get("type"))
        usual = {"ol": "decimal", "ul": "", "li": self.open[-1].list_style}
        return own or usual[tag]

    def _open_names(self) -> set[str]:
        """Returns the tags, ids and classes of all open elements, for matching CSS selectors."""
        tags: list[tuple[str, Attributes]] = [(element.tag, element.attributes) for element in self.open]
        tags += islice(self._open_plain_tags(), _MAX_DEPTH)
        return {name for tag, attributes in tags for name in names_of(tag, attributes)}

    def _open_plain_tags(self) -> Iterator[tuple[str, Attributes]]:
        for element in self.open:
            for tag, opened in element.plain.items():
                for attributes in opened:
                    yield tag, attributes

    def _note_edge(self, tag: str, attributes: Attributes, mark: str = "") -> None:
        """Records that an element begins or ends here, in case that is between two digits."""
        if mark:  # `write_marked` keeps these digits apart.
            self.edges_since_digit = None
        elif self.edges_since_digit is not None:
            self.edges_since_digit.append((tag, attributes))

    def _close(self, tag: str, within: Container[str]) -> None:
        """Closes the innermost open `tag`, unless one of the tags `within` comes first on the way out."""
        for depth in reversed(range(len(self.open))):
            element = self.open[depth]
            if opened := element.plain.get(tag):
                self._note_edge(tag, opened.pop())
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
        """Returns the Markdown that a closed element adds to its parent."""
        tag = element.tag
        if tag in _LISTS:
            _number_items(element)
        raw = _formula(element) if tag in _OPERATORS else "".join(element.pieces)
        if element.mark:
            raw = _with_mark(element.mark, raw)
        text = _collapse_gaps(raw)
        if tag in _INVISIBLE:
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
            return raw.replace(text, _emphasis_or_link(element, text), 1) if is_inline else raw
        if tag in _HEADINGS:
            level, title = int(tag[1]), text.replace("\n", " ")
            return f"\n\n{'#' * level} {title}\n\n"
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


def _text_of_void(tag: str, attributes: dict[str, str | None]) -> str | None:
    """Returns the text that an `img` or an `input` shows."""
    if tag == "img":
        return attributes.get("alt")
    kind = (attributes.get("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        return "[x]" if "checked" in attributes else None
    return attributes.get("value") if kind in ("text", "number", "date", "time", "email", "tel", "url") else None


def _with_mark(mark: str, raw: str) -> str:
    """Wraps text in a mark. Each line and table cell is marked by itself, after its heading or list markers."""

    def mark_phrase(phrase: re.Match[str]) -> str:
        markers, text = phrase.groups()
        return markers + marked(mark, text) if any(map(str.isalnum, text)) else phrase[0]

    text = raw.strip(" \n" + _NEW_LINE)
    if "\n" in raw or _NEW_LINE in raw:
        return _PHRASE.sub(mark_phrase, raw)
    return raw.replace(text, marked(mark, text), 1) if text else raw


def _emphasis_or_link(element: _Element, text: str) -> str:
    if element.tag in _EMPHASIS:
        plain = restore_signs(text).startswith("*") or _EMPHASIS_START in text
        return text if plain else _EMPHASIS_START + _EMPHASIS[element.tag] + text + _EMPHASIS_END
    address = "".join((element.attributes.get("href") or "").split())
    is_spelled_out = address.removeprefix("mailto:") == restore_signs(text)
    if is_spelled_out or not address.startswith(("http://", "https://", "mailto:")):
        return text
    return f"[{text}]({address.replace('(', '%28').replace(')', '%29')})"


def _add_cell(table: HtmlTable, cell: _Element, text: str) -> None:
    """Adds a cell of HTML, or of Excel's XML, whose attributes begin with `ss:`."""
    columns = cell.number("colspan", 1 + cell.number("ss:mergeacross", 0))
    table.add_cell(text, colspan=columns, rowspan=cell.number("rowspan", 1), column=cell.number("ss:index", 0))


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
    """Writes a MathML operator with its operands, such as `(a+b)/2`."""
    operands = [operator.pieces[place] for place, _ in operator.children]
    template = _OPERATORS[operator.tag]
    if len(operands) != template.count("{}"):
        return f" {' '.join(operator.pieces)} "
    terms = [text if text.isalnum() else f"({text})" for text in operands]
    return f" {template.format(*terms)} "


def _collapse_gaps(text: str) -> str:
    """Trims the text, and reduces each run of white space to a space, a line break or a blank line."""
    return _GAP.sub(_collapsed_gap, text.strip(" \n" + _NEW_LINE))


def _collapsed_gap(found: re.Match[str]) -> str:
    breaks = found[0].replace(" ", "")
    if breaks.count("\n") > 1 or _NEW_LINE + "\n" in breaks:
        return "\n\n"
    return "\n" if breaks else " "
