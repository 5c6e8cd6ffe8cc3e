"""The structure of Markdown text: headings, tasks, tags, and where its links and code are."""

import re
from bisect import bisect_left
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
_TAG = re.compile(r"#(?<![^\s*]#)([^\s!-,.:-@\[-^`{-~\u2000-\u200b\u2010-\u206f\u3000-\u3003！，：；？«»]+)")
_REST_OF_WIKILINK = re.compile(r"[^\[\]\r\n]{0,200}+\]\]")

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
    tasks: set[bool] = field(default_factory=set)
    """Holds True if some task is done, and False if some task is open."""
    inline_links: list[Span] = field(default_factory=list)
    code: list[Span] = field(default_factory=list)
    html: list[Span] = field(default_factory=list)


def read_structure(text: str, start: int = 0) -> Structure:
    """Tables are parsed only where they matter: that is slower, and drops the cells that a row has too many of."""
    found = _structure(_PARSER, text, start)
    if any(_may_cross_cells(text[begin:end]) for begin, end in found.code):
        in_cells = _structure(TABLE_PARSER, text, start)
        found.code = in_cells.code
        found.inline_links = sorted({*found.inline_links, *in_cells.inline_links})
    return found


def _may_cross_cells(literal: str) -> bool:
    """A `$` or a backtick in one cell can seem to pair with one in another, and hide all that is between."""
    is_formula = literal.startswith("$")
    is_code_over_lines = literal.startswith("`") and not literal.startswith("```") and "\n" in literal
    return "|" in literal and (is_formula or is_code_over_lines)


def _structure(parser: pyromark.Markdown, text: str, start: int) -> Structure:
    found = Structure()
    stand_in = _PRICE.sub(",", _BOLD.sub(",,", one_byte_each(text[start:])))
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
            elif "TaskListMarker" in event:
                found.tasks.add(event["TaskListMarker"])
            elif next(iter(event)) in _LITERAL_EVENTS:
                found.code.append(span)
        elif link := opened.get("Link") or opened.get("Image"):
            if link["link_type"] == "Inline":
                found.inline_links.append(span)
        elif "CodeBlock" in opened:
            found.code.append(span)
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


def inline_tags(text: str, start: int, structure: Structure) -> list[str]:
    return [
        match[1].strip("/")
        for match in _TAG.finditer(text, start)
        if not match[1].isdigit()
        and match[1].strip("/")
        and not within(structure.code, match.start())
        and not within(structure.html, match.start())
        and not _REST_OF_WIKILINK.match(text, match.end())
    ]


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
