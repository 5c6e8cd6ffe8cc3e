"""Finds Obsidian's blocks: the paragraphs, list items, tables and quotes that are marked with a `^id`."""

import re
from bisect import bisect_right
from typing import Any

from pkb.errors import NotFound
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.formats.note.markdown import TABLE_PARSER, Span, one_byte_each, read_structure, within

_MAX_LISTED = 40
_BLOCK_ID = re.compile(r"\^(?<![^\s\]|]\^)(?P<id>[A-Za-z0-9-]++)[ \t]*+(?![^\r\n])")
"""A `^id` at the end of a line, after white space, `]` or `|`."""
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\r\n|\r|\n)?")


def find_block(text: str, id: str) -> Span:
    """Returns the whole lines of the first block with this id. Raises NotFound, which lists the note's ids."""
    marks = block_marks(text)
    for mark in marks:
        if mark["id"].lower() == id.lower():
            return _whole_lines(text, *_block_marked_by(mark, read_frontmatter(text).body_start))
    listed = ", ".join(f"^{mark['id']}" for mark in marks[:_MAX_LISTED]) or "none"
    more = f", and {len(marks) - _MAX_LISTED:,} more" if len(marks) > _MAX_LISTED else ""
    raise NotFound(f"No block has the id {'^' + id!r}. The ids are: {listed}{more}")


def block_marks(text: str) -> list[re.Match[str]]:
    """Returns a match for each `^id` outside code. Its group `id` lacks the caret."""
    if not _BLOCK_ID.search(text):
        return []
    body_start = read_frontmatter(text).body_start
    code = read_structure(text, body_start).code
    return [mark for mark in _BLOCK_ID.finditer(text, body_start) if not within(code, mark.start())]


def _block_marked_by(mark: re.Match[str], body_start: int) -> Span:
    """Returns the innermost list item that holds the id, else the top-level block that does.

    An id that is a paragraph by itself marks the block above.
    """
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
    """Returns the top-level blocks, and the list items at any depth. Both are sorted by their starts."""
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
    """Fits a block's span to its lines. The parser may have included the white space on either side."""
    block = text[start:end]
    start += len(block) - len(block.lstrip())
    end -= len(block) - len(block.rstrip())
    rest = _REST_OF_LINE.match(text, end)
    assert rest
    return max(text.rfind("\n", 0, start), text.rfind("\r", 0, start)) + 1, rest.end()
