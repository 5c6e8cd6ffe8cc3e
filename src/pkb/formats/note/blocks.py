"""Obsidian's blocks: the paragraphs, list items, tables and quotes that are marked with a `^id`."""

import re
from bisect import bisect_right
from typing import Any

from pkb.errors import NotFound
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.formats.note.markdown import TABLE_PARSER, Span, one_byte_each, read_structure, within

_MOST_LISTED = 40
_ID = re.compile(r"\^(?<![^\s\]|]\^)([A-Za-z0-9-]++)[ \t]*+(?![^\r\n])")
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\r\n|\r|\n)?")


def find_block(text: str, id: str) -> Span:
    """Whole lines. Of two blocks with one id, the first."""
    marks = block_marks(text)
    if not (found := next((mark for mark in marks if mark[1].lower() == id.lower()), None)):
        listed = ", ".join(f"^{mark[1]}" for mark in marks[:_MOST_LISTED]) or "none"
        more = f", and {len(marks) - _MOST_LISTED:,} more" if marks[_MOST_LISTED:] else ""
        raise NotFound(f"No block has the id {'^' + id!r}. The ids are: {listed}{more}")
    return _whole_lines(text, *_marked_by(found, read_frontmatter(text).body_start))


def block_marks(text: str) -> list[re.Match[str]]:
    """The first group of each is its id."""
    if not _ID.search(text):
        return []
    body_start = read_frontmatter(text).body_start
    code = read_structure(text, body_start).code
    return [mark for mark in _ID.finditer(text, body_start) if not within(code, mark.start())]


def _marked_by(mark: re.Match[str], body_start: int) -> Span:
    """The innermost list item that holds it, else the outermost block. By itself, it marks the block above."""
    outermost, items = _blocks(mark.string, body_start)
    if around := [(start, end) for start, end in items if start <= mark.start() < end]:
        return around[-1]
    index = bisect_right(outermost, (mark.start() + 1,)) - 1
    if index < 0:
        return mark.span()
    start, end = outermost[index]
    if index and start == mark.start():
        start, _ = outermost[index - 1]
    return start, max(end, mark.end())


def _blocks(text: str, body_start: int) -> tuple[list[Span], list[Span]]:
    """Those that are inside no other, and all list items. Both are in the order of their starts."""
    outermost, items = list[Span](), list[Span]()
    events: Any = TABLE_PARSER.events_with_range(one_byte_each(text[body_start:]))
    for event, where in events:
        if isinstance(event, dict) and "Start" in event:
            span = body_start + where["start"], body_start + where["end"]
            if event["Start"] == "Item":
                items.append(span)
            elif not outermost or outermost[-1][1] <= span[0]:
                outermost.append(span)
    return outermost, items


def _whole_lines(text: str, start: int, end: int) -> Span:
    """The parser may count the white space on either side of a block to it."""
    block = text[start:end]
    start += len(block) - len(block.lstrip())
    end -= len(block) - len(block.rstrip())
    rest = _REST_OF_LINE.match(text, end)
    assert rest
    return max(text.rfind("\n", 0, start), text.rfind("\r", 0, start)) + 1, rest.end()
