"""The structure of Markdown text: its headings, and where its links, code and comments are."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyromark

OPTIONS = pyromark.Options.ENABLE_TASKLISTS | pyromark.Options.ENABLE_MATH | pyromark.Options.ENABLE_FOOTNOTES
_PARSER = pyromark.Markdown(options=OPTIONS)
TABLE_PARSER = pyromark.Markdown(options=OPTIONS | pyromark.Options.ENABLE_TABLES)
_LITERAL_EVENTS = ("Code", "InlineMath", "DisplayMath")
_LONE_CR = re.compile(r"\r(?!\n)")
# Bold text changes no structure, and its events are a quarter of all in a technical text.
_BOLD = re.compile(r"\*\*(?:(?=\w)|(?<=\w\*\*))")
# In Obsidian and Pandoc, the `$` of a price ends no formula.
_PRICE = re.compile(r"\$(?=\d)(?<=[^\s$]\$)")
_ATX = re.compile(r" {0,3}#{1,6}(?:[ \t]+|$)")
_ATX_CLOSER = re.compile(r"[ \t]#+$")
_COMMENT_MARK = re.compile(r"%%(?<!\\%%)")
_FORMULA_MARK = re.compile(r"\$\$(?<![\\$]\$\$)(?!\$)")
_ENDS_PARAGRAPH = re.compile(r"(?:\r\n?+|\n)[ \t]*+(?:[\r\n]|#{1,6} )")
_ENDS_LINE = re.compile(r"[ \t]*+(?:\^[\w-]++)?(?![^\r\n])")

Span = tuple[int, int]


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


@dataclass
class Structure:
    """Offsets count characters of the whole text."""

    headings: list[Heading] = field(default_factory=list)
    inline_links: list[Span] = field(default_factory=list)
    code: list[Span] = field(default_factory=list)
    html: list[Span] = field(default_factory=list)
    comments: list[Span] = field(default_factory=list)
    """Obsidian's, with the `%%` at each end."""
    formulas: list[Span] = field(default_factory=list)
    """Those between `$$` and a `$$` that ends its line. Any other is among `code`."""
    footnotes: list[Span] = field(default_factory=list)
    """Their definitions."""


def read_structure(text: str, start: int = 0) -> Structure:
    """Tables are parsed only where they matter: that is slower, and drops the cells that a row has too many of."""
    found = _structure(_PARSER, text, start)
    if any(_may_cross_cells(text[begin:end]) for begin, end in found.code):
        in_cells = _structure(TABLE_PARSER, text, start)
        found.code = in_cells.code
        found.inline_links = sorted({*found.inline_links, *in_cells.inline_links})
    # One character is found many times faster than a pattern.
    if "%" in text and (comments := list(_enclosed(_COMMENT_MARK, text, start, found.code))):
        found.comments = comments
        found.headings = [heading for heading in found.headings if not within(comments, heading.start)]
    if "$" in text and (formulas := _formulas(text, start, found.code)):
        found.formulas = formulas
        inside = [(begin + 2, end - 1) for begin, end in formulas]
        # One that is underlined may begin above the formula.
        found.headings = [heading for heading in found.headings if not within(inside, heading.end)]
    return found


def _formulas(text: str, start: int, literals: list[Span]) -> list[Span]:
    """The parser misses one that holds a blank line, or a line such as `=`."""
    code = [span for span in literals if text[span[0]] != "$"]
    marked = _enclosed(_FORMULA_MARK, text, start, code)
    return [(begin, end) for begin, end in marked if _ENDS_LINE.match(text, end)]


def _enclosed(mark: re.Pattern[str], text: str, start: int, code: list[Span]) -> Iterator[Span]:
    """From one mark to the next. That may be in a later paragraph only if the first begins its line."""
    opener: int | None = None
    for found in mark.finditer(text, start):
        if within(code, found.start()):
            continue
        if opener is None or not _reaches(text, opener, found.start()):
            opener = found.start()
        else:
            yield opener, found.end()
            opener = None


def _reaches(text: str, opener: int, closer: int) -> bool:
    return _begins_its_line(text, opener) or not _ENDS_PARAGRAPH.search(text, opener, closer)


def _may_cross_cells(literal: str) -> bool:
    """A `$` or a backtick in one cell can seem to pair with one in another, and hide all that is between."""
    is_formula = literal.startswith("$")
    is_code_over_lines = literal.startswith("`") and not literal.startswith("```") and "\n" in literal
    return "|" in literal and (is_formula or is_code_over_lines)


def _structure(parser: pyromark.Markdown, text: str, start: int) -> Structure:
    found = Structure()
    stand_in = _BOLD.sub(",,", one_byte_each(text[start:]))
    if "$" in stand_in:
        stand_in = _PRICE.sub(",", stand_in)
    events: Any = parser.events_with_range(stand_in)
    for event, where in events:
        if "Text" in event or "End" in event or type(event) is str:
            continue
        opened = event.get("Start")
        if type(opened) is str:
            continue
        span = (start + where["start"], start + where["end"])
        if opened is None:
            if "InlineHtml" in event or "Html" in event:
                found.html.append(span)
            elif next(iter(event)) in _LITERAL_EVENTS:
                found.code.append(span)
        elif link := opened.get("Link") or opened.get("Image"):
            if link["link_type"] == "Inline":
                found.inline_links.append(span)
        elif "CodeBlock" in opened:
            found.code.append(span)
        elif "FootnoteDefinition" in opened:
            found.footnotes.append(span)
        elif "Heading" in opened and _begins_its_line(text, span[0]):
            level = int(opened["Heading"]["level"][1])
            found.headings.append(Heading(*span, level, _heading_text(text[span[0] : span[1]])))
    return found


def one_byte_each(text: str) -> str:
    """The parser counts bytes. On this stand-in for the text, bytes are characters."""
    if "\r" in text:
        text = _LONE_CR.sub("\n", text)  # The parser does not end every kind of block at one.
    # A comma means nothing in Markdown, while `<?` would open raw HTML.
    return text if text.isascii() else text.encode("ascii", "replace").replace(b"?", b",").decode()


def within(spans: list[Span], offset: int) -> bool:
    return span_at(spans, offset) is not None


def span_at(spans: list[Span], offset: int) -> Span | None:
    """`spans` are in order and do not overlap."""
    index = bisect_left(spans, (offset + 1,))
    return spans[index - 1] if index and offset < spans[index - 1][1] else None


def _begins_its_line(text: str, offset: int) -> bool:
    """A heading inside a quote or a list item opens no section."""
    before = text[max(0, offset - 4) : offset].rstrip(" ")
    return not before or before[-1] in "\r\n\f"


def _heading_text(source: str) -> str:
    source = source.strip()
    if opener := _ATX.match(source):
        source = source[opener.end() :]
        return (_ATX_CLOSER.sub("", source) if source.endswith("#") else source).strip()
    return " ".join(line.strip() for line in source.splitlines()[:-1])
