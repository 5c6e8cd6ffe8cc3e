"""The code in a note that asks about other notes: bases, and the queries of Obsidian's search and plugins."""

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
_OPENING = re.compile(rf"[ \t]*+{_FENCE}|`\$?= *+[\w(\[]")  # The second is an inline query of Dataview's.


class Query(NamedTuple):
    language: str
    code: str
    """With the marks around it."""


@dataclass
class QueryBlock:
    offset: int
    language: str
    code: str = ""
    """Without the margin that a callout or a list puts before each line."""
    _starts: list[int] = field(default_factory=list)
    _starts_in_note: list[int] = field(default_factory=list)

    def add(self, piece: str, offset: int) -> None:
        self._starts.append(len(self.code))
        self._starts_in_note.append(offset)
        self.code += piece

    def in_source(self, change: Replacement) -> Replacement:
        """From a replacement in `code` to the one in the note."""
        return Replacement(self._in_note(change.start), self._in_note(change.end - 1) + 1, change.text)

    def _in_note(self, offset: int) -> int:
        piece = bisect_right(self._starts, offset) - 1
        return self._starts_in_note[piece] + offset - self._starts[piece]


def queries_in(text: str, code: list[Span]) -> Iterator[Query]:
    for start, end in code:
        if opening := _OPENING.match(text, start, end):
            yield Query(opening["language"] or "dataview", text[start:end])


def query_blocks(text: str) -> Iterator[QueryBlock]:
    """The fenced ones, also inside a callout or a list."""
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
