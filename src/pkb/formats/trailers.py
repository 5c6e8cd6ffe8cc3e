"""What stands at the end of a note or section without being a part of its text.

That is the definitions of footnotes and links, which serve the whole note, the `%% blocks %%` in which plugins such
as Kanban keep their settings, and a rule that sets those apart.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import pyromark

from pkb.formats.markdown import OPTIONS, one_byte_each, read_structure, within

Kind = Literal["definition", "block", "rule"]
KANBAN_SETTINGS = "%% kanban:settings"
_PARSER = pyromark.Markdown(options=OPTIONS)
_BLOCK = r"%%[ \t]*(?P<plugin>[\w-]+:[\w-]+|(?=[\r\n]))(?:(?!%%).)*+%%[ \t]*(?![^\r\n])"
_DEFINITION = r" {0,3}\[(?P<label>(?:\\.|[^\]\\\r\n])+)\]:"
_RULE = r" {0,3}(?:[-*_][ \t]*){3,}(?![^\r\n])"
_BLOCKS = re.compile(rf"(?<![^\r\n]){_BLOCK}", re.DOTALL)
_PIECES = re.compile(rf"(?<![^\r\n])(?:{_BLOCK}|{_DEFINITION}|{_RULE})", re.DOTALL)


class Piece(NamedTuple):
    start: int
    end: int
    """Where the next begins."""
    kind: Kind
    name: str
    """Of two pieces with one kind and name, a note needs only one."""


def trailer(text: str, start: int = 0, end: int | None = None) -> list[Piece]:
    """The pieces that `text[start:end]` ends with."""
    part = text[start:end]
    if not _PIECES.search(part):
        return []
    found = list(_PIECES.finditer(part, _end_of_prose(part)))
    bounds = pairwise([*(start + match.start() for match in found), start + len(part)])
    return [Piece(*span, *_named(match)) for match, span in zip(found, bounds, strict=True)]


def _named(match: re.Match[str]) -> tuple[Kind, str]:
    if match["label"]:
        return "definition", " ".join(match["label"].casefold().split())
    if match["plugin"] is not None:
        return "block", match["plugin"] or " ".join(match[0].split())
    return "rule", ""


def _end_of_prose(text: str) -> int:
    code = read_structure(text).code

    def blanked(block: re.Match[str]) -> str:
        return block[0] if within(code, block.start()) else re.sub(r"[^\r\n]", " ", block[0])

    return max(_prose_ends(one_byte_each(_BLOCKS.sub(blanked, text))), default=0)


def _prose_ends(text: str) -> Iterator[int]:
    """The parser tells nothing of a link's definition, but counts it to a list that it follows."""
    events: Any = _PARSER.events_with_range(text)
    footnote_end = 0
    for event, where in events:
        opened = event.get("Start", "") if isinstance(event, dict) else ""
        if "FootnoteDefinition" in opened:
            footnote_end = where["end"]
        if where["start"] < footnote_end or event == "Rule" or "End" in event:
            continue
        yield where["start"] + 1 if "List" in opened or opened == "Item" else where["end"]
