"""Finds the queries in a note: bases, and the code blocks of Obsidian's search, Dataview, Datacore and Tasks."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyromark

from pkb.formats.note.markdown import OPTIONS, Span, one_byte_each
from pkb.formats.replacements import Replacement

_FENCE = r"(?:`{3,}+|~{3,}+) *+(?P<language>base|dataview(?:js)?|datacore(?:[jt]sx?)?|tasks|query)(?!\S)"
_OPENING_FENCE = re.compile(_FENCE)
_OPENING = re.compile(rf"[ \t]*+{_FENCE}|`\$?= *+[\w(\[]")  # or Dataview's inline `= this.due`


class WrittenQuery(NamedTuple):
    language: str
    code: str
    """The query with its fences or backticks."""


@dataclass
class QueryBlock:
    """A fenced query, which can map offsets in its code back to the note."""

    offset: int
    language: str
    code: str = ""
    """The code without the margin that a callout or a list puts before each line."""
    _starts: list[int] = field(default_factory=list)
    _starts_in_note: list[int] = field(default_factory=list)

    def add(self, piece: str, offset: int) -> None:
        """Appends a piece of code that stands at `offset` in the note."""
        self._starts.append(len(self.code))
        self._starts_in_note.append(offset)
        self.code += piece

    def in_source(self, change: Replacement) -> Replacement:
        """Translates a replacement in `code` to the same replacement in the note."""
        return Replacement(self._offset_in_note(change.start), self._offset_in_note(change.end - 1) + 1, change.text)

    def _offset_in_note(self, offset: int) -> int:
        piece = bisect_right(self._starts, offset) - 1
        return self._starts_in_note[piece] + offset - self._starts[piece]


def queries_in(text: str, code: list[Span]) -> Iterator[WrittenQuery]:
    for start, end in code:
        if opening := _OPENING.match(text, start, end):
            yield WrittenQuery(opening["language"] or "dataview", text[start:end])


def query_blocks(text: str) -> Iterator[QueryBlock]:
    """Yields the fenced queries, including those inside a callout or a list."""
    if not _OPENING_FENCE.search(text):
        return
    events: Any = iter(pyromark.events_with_range(one_byte_each(text), options=OPTIONS))
    for event, where in events:
        match event:
            case {"Start": {"CodeBlock": {"Fenced": str(language)}}} if _OPENING_FENCE.match(text, where["start"]):
                block = QueryBlock(where["start"], language.split()[0])
                for inner, place in events:
                    if "Text" not in inner:
                        break
                    # The spaces that are left of a tab in the margin have no place in the note.
                    block.add(text[place["start"] : place["end"]] or inner["Text"], place["start"])
                yield block
