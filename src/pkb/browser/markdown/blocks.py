"""Renders paragraphs, lists, quotes, tables and code as HTML, each with its line number and text direction."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

from pkb.browser.markdown import tokens
from pkb.browser.markdown.code import code_caption, code_lines
from pkb.browser.markdown.inlines import InlineRenderer
from pkb.browser.markdown.labels import has_column_labels, has_item_labels
from pkb.browser.markdown.links import LinkRenderer, fragment
from pkb.browser.markdown.markup import caption, element, opening
from pkb.browser.markdown.source import MarkdownSource, Placeholder
from pkb.browser.markdown.tree import BLOCKS, Node, direction_of

_BREAKS = ("SoftBreak", "HardBreak")
_LIST_MARKER = re.compile(rb"[\s>]*+(\d{1,9})[.)]")
_CELL_BAR = re.compile(r"(?<!\\)\|")


@dataclass
class BlockRenderer:
    """Renders the blocks of one part of a text, which lies between the offsets `start` and `end` of `source`."""

    source: MarkdownSource
    start: int
    end: int
    links: LinkRenderer
    inlines: InlineRenderer
    fragment_html: Callable[[str], str]
    """Renders a short piece of Markdown that the parser has dropped."""
    converted: bool
    has_lines: bool

    def as_written(self) -> str:
        """Shows the part's Markdown as code. This is the fallback when its HTML is too large for a result."""
        text = self.source.written(self.source.data[self.start : self.end].decode())
        html = caption("Too much markup for one page · shown as it is written") + element("pre", escape(text, False))
        return element("div.code", html, data_line=self.source.line_at(self.start) if self.has_lines else None)

    def html(self, nodes: list[Node], direction: str | None) -> str:
        """Renders the children of an element whose text direction is `direction`.

        They may include inline nodes, since the item of a tight list has no paragraph around its text.
        """
        parts = []
        for is_block, group in groupby(nodes, lambda node: node.kind in BLOCKS):
            run = list(group)
            if is_block:
                parts += [self._block(node, direction) for node in run]
            else:
                dir_attribute = _dir_attribute(direction_of(run), direction)
                html = self._lines(run, dir_attribute or direction)
                parts.append(element("div", html, dir=dir_attribute) if dir_attribute else html)
        return "\n".join(filter(None, parts))

    def _block(self, node: Node, inherited: str | None) -> str:
        direction = node.direction or inherited
        attributes: dict[str, object] = {"data_line": self._line(node), "dir": _dir_attribute(direction, inherited)}
        match node.kind:
            case "Paragraph":
                html = self._lines(node.children, direction)
                # A `p` cannot hold an embedded note.
                return element("div.paragraph" if "<div" in html else "p", html, **attributes) if html.strip() else ""
            case "Heading":
                return element(node.value["level"].lower(), self.inlines.html(node.children), **attributes)
            case "BlockQuote":
                return self._quote(node, direction, attributes)
            case "List":
                return element("ul" if node.value is None else "ol", self._items(node, direction), **attributes)
            case "Table":
                return element("div.wide", self._table(node, direction), **attributes)
            case "CodeBlock":
                return self._code(node)
            case "HtmlBlock":
                html = self.inlines.raw_html("".join(child.value for child in node.children))
                if not html.strip():
                    return ""
                return element("p", html, **attributes) if self.converted else self._line_anchor(node) + html
            case "FootnoteDefinition":
                return self._definition(node, direction, attributes)
        return opening("hr", **attributes)

    def _lines(self, nodes: list[Node], direction: str | None) -> str:
        """Renders the lines of a paragraph.

        A paragraph may have thousands of lines, so each carries its own number. Where line breaks are kept, each line
        also has its own direction.
        """
        lines = list(_split_lines(nodes))
        if len(lines) == 1:
            return self.inlines.html(lines[0])
        is_wrapped = not self.inlines.keeps_breaks and any(node.kind == "SoftBreak" for node in nodes)
        parts = []
        for line in lines:
            html, number = self.inlines.html(line), self._line(line[0])
            dir_attribute = None if is_wrapped else _dir_attribute(direction_of(line), direction)
            selector = "span.turned" if dir_attribute else "span"
            if number or dir_attribute:
                html = element(selector, html, data_line=number, dir=dir_attribute)
            parts.append(html)
        return "".join(parts)

    def _quote(self, quote: Node, direction: str | None, attributes: dict[str, object]) -> str:
        """Renders a quote or a callout. If it spans parts, it cannot be folded, and its later parts are `continued`."""
        callout = self.source.opening_of_quote(quote.start)
        continued = ".continued" if quote.start < self.start else ""
        if not isinstance(callout, tokens.Callout):
            return element(f"blockquote{continued}", self.html(quote.children, direction), **attributes)
        attributes = {**attributes, "data_callout": callout.type.lower()}
        if continued:
            return element("div.continued", self.html(quote.children, direction), **attributes)
        title, body = _title_and_body(quote.children, callout)
        folds = callout.fold and quote.end <= self.end
        name = callout.type.capitalize()
        own_title = self.inlines.html(title).strip()
        selector = "summary.callout-title" if folds else "div.callout-title"
        html = element(selector, own_title or escape(name), data_type=name if own_title else None)
        html += self.html(body, direction)
        if not folds:
            return element("div", html, **attributes)
        key = f"callout {callout.type} {' '.join(node.value for node in title if node.kind == 'Text')}"
        return element("details", html, **attributes, data_key=key, open="" if callout.fold == "+" else None)

    def _items(self, list_node: Node, direction: str | None) -> str:
        selector = "li.labelled" if self.converted and has_item_labels(self.source, list_node.children) else "li"
        return "\n".join(self._item(list_node, index, selector, direction) for index in range(len(list_node.children)))

    def _item(self, list_node: Node, index: int, selector: str, direction: str | None) -> str:
        item = list_node.children[index]
        html = self.html(item.children, direction)
        if item.start < self.start:
            return element("li.continued", html, data_line=self._line(item))
        numbering = self._numbering(list_node, index) if list_node.value is not None else {}
        return element(selector, html, data_line=self._line(item), data_task=_task_mark(item), **numbering)

    def _numbering(self, list_node: Node, index: int) -> dict[str, object]:
        """Returns the attributes that number an item of an ordered list.

        The number is the one that is written. The exception is a note whose items all say `1.`: those count up.
        """
        marker = _LIST_MARKER.match(self.source.data, list_node.children[index].start)
        first_number, position = list_node.value, list_node.skipped + index
        if not marker:
            return {"value": first_number + position}
        number = int(marker[1])
        if number == first_number and position > 0 and not self.converted:
            return {"value": first_number + position}
        written = self.source.data[marker.start(1) : marker.end()].decode()
        return {"value": number, "data_marker": None if written == f"{number}." else written}

    def _table(self, table: Node, direction: str | None) -> str:
        head = self._head(table)
        rows = [row for row in table.children[1:] if row is not head and self.start < row.end and row.start < self.end]
        html = element("thead", self._row(head, "th", table.value, direction)) if head else ""
        html += element("tbody", "\n".join(self._row(row, "td", table.value, direction) for row in rows))
        return element("table", html)

    def _head(self, table: Node) -> Node | None:
        """Returns the table's header row, if it has one.

        Markdown requires a header, so a converter writes an empty one where the original marks none. The first row is
        then used if it looks like column labels.
        """
        head, *rows = table.children
        if not self.converted or any(cell.children for cell in head.children):
            return head
        return rows[0] if rows and rows[0].is_header and has_column_labels(self.source, rows[0]) else None

    def _row(self, row: Node, tag: str, alignments: tuple[str, ...], direction: str | None) -> str:
        cells = [element(tag, "")] * row.skipped
        for cell, alignment in zip(row.children, alignments[row.skipped :], strict=False):
            align = None if alignment == "None" else alignment.lower()
            dir_attribute = _dir_attribute(cell.direction, direction)
            cells.append(element(tag, self.inlines.html(cell.children), align=align, dir=dir_attribute))
        if len(cells) == len(alignments):
            cells += [element(tag, html) for html in self._surplus_cells(row)]
        return element("tr", "\n".join(cells), data_line=None if row.end <= self.start else self._line(row))

    def _surplus_cells(self, row: Node) -> list[str]:
        """Renders the cells for which the header has no column. The parser drops them."""
        start = max(self.start, row.children[-1].end if row.children else row.start)
        rest = self.source.data[start : min(row.end, self.end)].decode().strip()
        cells = [self.source.written(cell).strip() for cell in _CELL_BAR.split(rest.strip("|"))]
        return [self.fragment_html(cell) for cell in cells] if any(cells) else []

    def _code(self, block: Node) -> str:
        info = block.value["Fenced"] if isinstance(block.value, dict) else ""
        language, _, details = self.source.written(info).partition(" ")
        code = self.source.written("".join(child.value for child in block.children)).removesuffix("\n")
        lines = [f"{line}\n" for line in code_lines(code, language.lower(), self.links.budget.worker)]
        if first := self._line(block.children[0] if block.children else block):
            lines = [element("span", line, data_line=number) for number, line in enumerate(lines, first)]
        label = f"{code_caption(language.lower())} {details}".strip()
        html = (caption(escape(label)) if label else "") + element("pre", element("code", "".join(lines)))
        html = element("div.code", html, data_line=self._line(block))
        match list(self.source.split(info)):
            case [Placeholder(meaning=tokens.BaseBlock(number)), *_] if block.start >= self.start:
                return self.links.base_html(html, f"block {number}")
        return html

    def _definition(self, node: Node, direction: str | None, attributes: dict[str, object]) -> str:
        label = self.source.written(node.value)
        html = self.html(node.children, direction)
        footnote = self.source.footnotes.get(label.casefold())
        if not footnote:
            return element("div.footnote-text", element("span", escape(label)) + element("div", html), **attributes)
        href = fragment(id=self.links.own_id, line=footnote.cited_at)
        number = footnote.number
        back = element("a.footnote", f"{number}", href=href, title="Back to the text", data_to_reference=number)
        return element("div.footnote-text", back + element("div", html), data_footnote=number, **attributes)

    def _line_anchor(self, node: Node) -> str:
        """Returns an empty element with the line number of an HTML block.

        The block cannot be wrapped in one, because its tags may be closed in a later block.
        """
        return element("span", "", data_line=self._line(node)) if self.has_lines else ""

    def _line(self, node: Node) -> int | None:
        return self.source.line_at(max(node.start, self.start)) if self.has_lines else None


def _dir_attribute(direction: str | None, inherited: str | None) -> str | None:
    """Returns the value of a `dir` attribute, or None if the element inherits the right direction."""
    return None if direction == inherited else direction


def _split_lines(nodes: list[Node]) -> Iterator[list[Node]]:
    """Splits inline nodes after each line break. A line that holds only a comment is left out."""
    line: list[Node] = []
    for node in nodes:
        line.append(node)
        if node.kind in _BREAKS or node is nodes[-1]:
            if any(each.kind not in _BREAKS and not isinstance(each.meaning, tokens.Hidden) for each in line):
                yield line
            line = []


def _title_and_body(blocks: list[Node], callout: tokens.Callout) -> tuple[list[Node], list[Node]]:
    """Splits a callout into its title, which is the rest of its first line, and its body."""
    words = blocks[0].children if blocks else []
    if not words or words[0].meaning is not callout:
        return [], blocks
    end = next((index for index, node in enumerate(words) if node.kind in _BREAKS), len(words))
    rest = words[end + 1 :]
    paragraph = [replace(blocks[0], kind="Paragraph", start=rest[0].start, children=rest)] if rest else []
    return words[1:end], [*paragraph, *blocks[1:]]


def _task_mark(item: Node) -> str | None:
    first = item
    while first.children and first.kind in ("Item", "Paragraph", "Heading"):
        first = first.children[0]
    return first.meaning.mark if isinstance(first.meaning, tokens.Checkbox) else None
