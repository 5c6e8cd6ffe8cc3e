"""HTML as Markdown: web pages, and mail that is laid out in tables. An image leaves only its description."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from pkb.formats.charsets import decode_labelled, printable
from pkb.formats.documents.tables import markdown_table

# Stand-ins until the text is whole; `printable` has removed these characters from the input.
_EMPHASIS_START, _EMPHASIS_END, _NEW_LINE, _HARD_SPACE = "\1\2\3\4"
_EMPHASIZED = re.compile(r"(?<!\w)\x01(\*+)([^\x01\x02]+)\x02(?!\w)")
_LEFT_OVER = re.compile(r"\x01\*+|\x02")
_GAP = re.compile(r"[ \n\x03]{2,}|\x03")
_SPACES = re.compile(r"[\s\u200b\u034f]+")
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]+(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.I)

_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN = {"script", "style", "template", "title"}
_CONTAINERS = {"a", "blockquote", "li", "ol", "pre", "table", "td", "tr", "ul", *_EMPHASIS, *_HEADINGS, *_UNSEEN}
_BREAKS = {
    **dict.fromkeys(("p", "hr", "dl", "figure", "section", "article", "header", "footer", "main"), "\n\n"),
    **dict.fromkeys(("div", "dt", "dd", "nav", "aside", "address", "center", "form", "option"), _NEW_LINE),
    **dict.fromkeys(("caption", "figcaption", "details", "summary", "legend", "text"), _NEW_LINE),
    **dict.fromkeys(("button", "label", "textarea"), " "),
}
# An end tag may be left out: a new element closes the open one, looking no further out than these.
_SIBLINGS_WITHIN = {"li": ("ul", "ol", "table"), "td": ("table",), "tr": ("table",), "a": ("table",)}
_MAX_DEPTH = 100


def decode_html(data: bytes, label: str = "") -> str:
    declared = _CHARSET.search(data, 0, 4096)
    return decode_labelled(data, label or (declared[1].decode() if declared else ""))


def html_to_markdown(html: str, *, titled: bool = False) -> str:
    """With `titled`, the page's title comes first, unless the text repeats it."""
    converter = _Converter()
    # The parser raises on a marked section that it does not know; a browser takes any for a comment.
    # A last tag flushes the text. `close()` would too, but in quadratic time on unfinished tags in older Pythons.
    converter.feed(printable(html).replace("<![", "<! [") + " <p>")
    converter.close_from(1)
    text = _EMPHASIZED.sub(r"\1\2\1", _tidy("".join(converter.open[0].pieces)))
    text = _LEFT_OVER.sub("", text).replace(_HARD_SPACE, " ")
    if titled and converter.title not in text:
        text = f"# {converter.title}\n\n{text}"
    return printable(text)


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    pieces: list[str] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    items: int = 0


class _Converter(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [_Element("")]
        self.title = ""
        self.preformatted = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag = "td" if tag == "th" else tag
        if self.open[-1].tag == "title":
            self.handle_endtag("title")
        if tag in _SIBLINGS_WITHIN:
            self._close(tag, within=_SIBLINGS_WITHIN[tag])
        if tag in _CONTAINERS and (len(self.open) < _MAX_DEPTH or tag in _UNSEEN):
            self.open.append(_Element(tag, dict(attrs)))
            self.preformatted += tag == "pre"
        elif tag == "img":
            self.handle_data(f" {alt} " if (alt := dict(attrs).get("alt")) else "")
        elif tag == "br":
            self.open[-1].pieces.append("\n")
        elif gap := _BREAKS.get(tag, " " if tag in _CONTAINERS else ""):
            self.open[-1].pieces.append(gap)

    def handle_endtag(self, tag: str) -> None:
        tag = "td" if tag == "th" else tag
        if tag in _CONTAINERS:
            self._close(tag, within=("table",))
        elif tag in _BREAKS:
            self.open[-1].pieces.append(_BREAKS[tag])

    def handle_data(self, data: str) -> None:
        spaced = data.replace(" ", _HARD_SPACE) if self.preformatted else _SPACES.sub(" ", data)
        self.open[-1].pieces.append(spaced.replace("\xad", ""))

    def close_from(self, depth: int) -> None:
        while len(self.open) > depth:
            element = self.open.pop()
            self.preformatted -= element.tag == "pre"
            self.open[-1].pieces.append(self._render(element, self.open[-1]))

    def _close(self, tag: str, within: tuple[str, ...]) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag == tag:
                self.close_from(depth)
                return
            if self.open[depth].tag in within:
                return

    def _render(self, element: _Element, parent: _Element) -> str:
        tag, raw = element.tag, "".join(element.pieces)
        text = _tidy(raw)
        if tag in _UNSEEN:
            self.title = self.title or (text if tag == "title" else "")
            return ""
        if tag == "td" and parent.tag == "tr":
            span = element.attributes.get("colspan") or ""
            parent.cells += [text, *[""] * (int(span) - 1 if span.isdecimal() and len(span) < 3 else 0)]
            return ""
        if tag == "tr" and parent.tag == "table":
            parent.rows.append(element.cells)
            return raw
        if tag in ("table", "tr"):
            return f"\n\n{text}\n\n{_table(element)}\n\n"
        if not text:
            return raw
        if tag == "a" or tag in _EMPHASIS:
            return raw if "\n" in text or self.preformatted else raw.replace(text, _inline(element, text), 1)
        if tag in _HEADINGS:
            return f"\n\n{'#' * int(tag[1])} {text.replace(chr(10), ' ')}\n\n"
        if tag == "li":
            parent.items += 1
            marker = f"{parent.items}. " if parent.tag == "ol" else "- "
            return _NEW_LINE + marker + text.replace("\n", "\n" + _HARD_SPACE * len(marker)) + _NEW_LINE
        if tag == "blockquote":
            text = "> " + text.replace("\n", "\n> ")
        elif tag == "pre":
            text = f"```\n{text}\n```"
        gap = _NEW_LINE if parent.tag == "li" else "\n\n"
        return gap + text + gap


def _inline(element: _Element, text: str) -> str:
    if element.tag in _EMPHASIS:
        plain = text.startswith("*") or _EMPHASIS_START in text
        return text if plain else _EMPHASIS_START + _EMPHASIS[element.tag] + text + _EMPHASIS_END
    address = "".join((element.attributes.get("href") or "").split())
    if not address.startswith(("http://", "https://", "mailto:")) or address.removeprefix("mailto:") == text:
        return text
    return f"[{text}]({address.replace('(', '%28').replace(')', '%29')})"


def _table(table: _Element) -> str:
    """A grid of short cells is data. Any other table is a layout, and is read cell by cell."""
    rows = table.rows or [table.cells]
    filled = [[cell for cell in row if cell] for row in rows]
    is_grid = sum(len(row) > 1 for row in filled) > 1 and table.attributes.get("role") != "presentation"
    if is_grid and not any("\n\n" in cell or "| --- |" in cell for row in filled for cell in row):
        return markdown_table(rows)
    return "\n\n".join(("\n\n" if any("\n" in cell for cell in row) else " ").join(row) for row in filled)


def _tidy(text: str) -> str:
    return _GAP.sub(_gap, text.strip(" \n" + _NEW_LINE))


def _gap(found: re.Match[str]) -> str:
    breaks = found[0].replace(" ", "")
    if breaks.count("\n") > 1 or _NEW_LINE + "\n" in breaks:
        return "\n\n"
    return "\n" if breaks else " "
