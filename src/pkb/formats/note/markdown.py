"""Parses Markdown with pyromark to find its headings, and the spans of its links, code, HTML and comments."""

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
# Bold text changes no structure, so its markers are hidden from the parser. That saves a quarter of the events in a
# technical text.
_BOLD = re.compile(r"\*\*(?:(?=\w)|(?<=\w\*\*))")
# In Obsidian and Pandoc, the `$` of a price does not end a formula, so it is hidden from the parser too.
_PRICE = re.compile(r"\$(?=\d)(?<=[^\s$]\$)")
_ATX = re.compile(r" {0,3}#{1,6}(?:[ \t]+|$)")
_ATX_CLOSER = re.compile(r"[ \t]#+$")
_COMMENT_MARK = re.compile(r"%%(?<!\\%%)")
_FORMULA_MARK = re.compile(r"\$\$(?<![\\$]\$\$)(?!\$)")
_ENDS_PARAGRAPH = re.compile(r"(?:\r\n?+|\n)[ \t]*+(?:[\r\n]|#{1,6} )")
"""A blank line or a heading."""
_ENDS_LINE = re.compile(r"[ \t]*+(?:\^[\w-]++)?(?![^\r\n])")
"""The end of a line, perhaps after a block id."""

Span = tuple[int, int]
"""A start and an end in a text, as in a slice."""


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


@dataclass
class Structure:
    """Where the parts of a Markdown text are. Offsets count the characters of the whole text."""

    headings: list[Heading] = field(default_factory=list)
    inline_links: list[Span] = field(default_factory=list)
    code: list[Span] = field(default_factory=list)
    """Code spans and code blocks, and the math that the parser finds."""
    html: list[Span] = field(default_factory=list)
    comments: list[Span] = field(default_factory=list)
    """Obsidian's `%% comments %%`, including the marks at each end."""
    formulas: list[Span] = field(default_factory=list)
    """Display math: from `$$` to a `$$` that ends its line. Any other math is only among `code`."""
    footnotes: list[Span] = field(default_factory=list)
    """The definitions of footnotes."""


def read_structure(text: str, start: int = 0) -> Structure:
    """Parses the text from `start`, which is where its frontmatter ends.

    Tables are parsed only where they matter, because that is slower and drops the surplus cells of a row.
    """
    found = _parse(_PARSER, text, start)
    if any(_may_cross_cells(text[begin:end]) for begin, end in found.code):
        in_cells = _parse(TABLE_PARSER, text, start)
        found.code = in_cells.code
        found.inline_links = sorted({*found.inline_links, *in_cells.inline_links})
    # Testing for one character first is many times faster than searching for the pattern.
    if "%" in text and (comments := list(_paired_marks(_COMMENT_MARK, text, start, found.code))):
        found.comments = comments
        found.headings = [heading for heading in found.headings if not within(comments, heading.start)]
    if "$" in text and (formulas := _formulas(text, start, found.code)):
        found.formulas = formulas
        inside = [(begin + 2, end - 1) for begin, end in formulas]
        # A heading's end is tested, because a setext heading may begin above the formula.
        found.headings = [heading for heading in found.headings if not within(inside, heading.end)]
    return found


def _formulas(text: str, start: int, literals: list[Span]) -> list[Span]:
    """Finds `$$` formulas. The parser misses those that hold a blank line, or a line such as `=`."""
    code = [span for span in literals if text[span[0]] != "$"]
    marked = _paired_marks(_FORMULA_MARK, text, start, code)
    return [(begin, end) for begin, end in marked if _ENDS_LINE.match(text, end)]


def _paired_marks(mark: re.Pattern[str], text: str, start: int, code: list[Span]) -> Iterator[Span]:
    """Yields the span from each opening mark to its closing one, ignoring the marks in code."""
    opener: int | None = None
    for found in mark.finditer(text, start):
        if within(code, found.start()):
            continue
        if opener is None or not _can_pair(text, opener, found.start()):
            opener = found.start()
        else:
            yield opener, found.end()
            opener = None


def _can_pair(text: str, opener: int, closer: int) -> bool:
    """Whether two marks form a pair. They can lie in different paragraphs only if the first begins its line."""
    return _begins_its_line(text, opener) or not _ENDS_PARAGRAPH.search(text, opener, closer)


def _may_cross_cells(literal: str) -> bool:
    """Whether this code or math may be a mistake of the parser without tables.

    A `$` or a backtick in one cell can seem to pair with one in another, and hide all that is between.
    """
    is_formula = literal.startswith("$")
    is_code_over_lines = literal.startswith("`") and not literal.startswith("```") and "\n" in literal
    return "|" in literal and (is_formula or is_code_over_lines)


def _parse(parser: pyromark.Markdown, text: str, start: int) -> Structure:
    found = Structure()
    stand_in = _BOLD.sub(",,", one_byte_each(text[start:]))
    if "$" in stand_in:
        stand_in = _PRICE.sub(",", stand_in)
    events: Any = parser.events_with_range(stand_in)
    # This loop runs for every event of every note, so the commonest events are dropped first, and without `match`.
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
    """Returns an ASCII copy of the text for the parser, whose byte offsets are then also character offsets."""
    if "\r" in text:
        text = _LONE_CR.sub("\n", text)  # The parser does not end every kind of block at one.
    # A comma means nothing in Markdown, while `<?` would open raw HTML.
    return text if text.isascii() else text.encode("ascii", "replace").replace(b"?", b",").decode()


def within(spans: list[Span], offset: int) -> bool:
    return span_at(spans, offset) is not None


def span_at(spans: list[Span], offset: int) -> Span | None:
    """Returns the span that holds `offset`. The `spans` must be sorted, and must not overlap."""
    index = bisect_left(spans, (offset + 1,))
    return spans[index - 1] if index and offset < spans[index - 1][1] else None


def _begins_its_line(text: str, offset: int) -> bool:
    """Whether only indentation precedes `offset` on its line. A heading in a quote or a list opens no section."""
    before = text[max(0, offset - 4) : offset].rstrip(" ")
    return not before or before[-1] in "\r\n\f"


def _heading_text(source: str) -> str:
    """Returns the text of an ATX heading (`## Text`), or of a setext heading without its underline."""
    source = source.strip()
    if opener := _ATX.match(source):
        source = source[opener.end() :]
        return (_ATX_CLOSER.sub("", source) if source.endswith("#") else source).strip()
    return " ".join(line.strip() for line in source.splitlines()[:-1])
