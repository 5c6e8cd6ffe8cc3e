"""Finds the trailer of a note or a section: the parts at its end that are not prose, and that an edit must keep last.

These are the definitions of footnotes and links, which serve the whole note, the `%% plugin:settings %%` of plugins
such as Kanban, the drawing of an Excalidraw note, and a thematic break (a rule) that sets those apart.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import pyromark

from pkb.formats.note.markdown import OPTIONS, one_byte_each, read_structure, within

Kind = Literal["definition", "block", "rule"]
KANBAN_SETTINGS = "%% kanban:settings"
_PARSER = pyromark.Markdown(options=OPTIONS)
_PLUGIN = r"[\w-]+:[\w-]+|[\r\n]{1,4}##? (?:Drawing(?=\s+```)|Excalidraw Data)"
"""What follows the `%%` of a plugin's block: a name such as `kanban:settings`, or a heading of Excalidraw's."""
_PLUGIN_BLOCK = rf"%%[ \t]*(?P<plugin>{_PLUGIN})(?:(?!%%).)*+%%[ \t]*(?![^\r\n])"
_DEFINITION = r" {0,3}\[(?P<label>(?:\\.|[^\]\\\r\n])+)\]:(?=\s*(?P<destination>\S*))"
_RULE = r" {0,3}(?:[-*_][ \t]*){3,}(?![^\r\n])"
_PLUGIN_BLOCKS = re.compile(rf"(?<![^\r\n]){_PLUGIN_BLOCK}", re.DOTALL)
_PIECES = re.compile(rf"(?<![^\r\n])(?:{_PLUGIN_BLOCK}|{_DEFINITION}|{_RULE})", re.DOTALL)
_LOOKS_LIKE_DESTINATION = re.compile(r"\w[.:]\w|[/#<]")
_REFERENCE = re.compile(r"\[([^\[\]\r\n]+)\](?!:)|(?<=[^\s])\[([^\[\]\r\n]+)\]")
"""The `[label]` of a reference link or a footnote, but not that of a definition."""


class TrailerPiece(NamedTuple):
    """One part of a trailer."""

    start: int
    end: int
    kind: Kind
    name: str
    """A definition's label or a plugin's name. Of two pieces with the same kind and name, a note needs only one."""


def trailer(text: str, start: int = 0, end: int | None = None) -> list[TrailerPiece]:
    """Returns the pieces that `text[start:end]` ends with. Each ends where the next begins."""
    part = text[start:end]
    if not _PIECES.search(part):
        return []
    found = list(_PIECES.finditer(part, _end_of_prose(part)))
    used = used_labels(text) if found else set()
    prose = [number for number, match in enumerate(found) if _is_prose(match, used)]
    found = found[prose[-1] + 1 :] if prose else found
    bounds = pairwise([*(start + match.start() for match in found), start + len(part)])
    return [TrailerPiece(*span, *_kind_and_name(match)) for match, span in zip(found, bounds, strict=True)]


def definitions(text: str) -> list[TrailerPiece]:
    """Returns the definitions of footnotes and links anywhere in the text, except inside a list or a quote."""
    stand_in = one_byte_each(text)
    events: Any = _PARSER.events_with_range(stand_in)
    spans = [where for event, where in events if "FootnoteDefinition" in _opened(event)]
    spans += [found["span"] for found in pyromark.reference_definitions(stand_in, options=OPTIONS).values()]
    matches = ((_PIECES.match(text, span["start"]), span["end"]) for span in spans)
    return sorted(TrailerPiece(match.start(), end, *_kind_and_name(match)) for match, end in matches if match)


def used_labels(text: str) -> set[str]:
    """Returns the labels that the text's reference links and footnotes refer to."""
    return {_normalized_label(reference[1] or reference[2]) for reference in _REFERENCE.finditer(text)}


def _is_prose(match: re.Match[str], used: set[str]) -> bool:
    """Whether a piece only looks like a definition. To Markdown, a log's `[10:02]: started` defines a link."""
    label = match["label"]
    if not label or label.startswith("^") or _normalized_label(label) in used:
        return False
    return not _LOOKS_LIKE_DESTINATION.search(match["destination"])


def _kind_and_name(match: re.Match[str]) -> tuple[Kind, str]:
    if match["label"]:
        return "definition", _normalized_label(match["label"])
    return ("block", match["plugin"]) if match["plugin"] else ("rule", "")


def _normalized_label(written: str) -> str:
    return " ".join(written.casefold().split())


def _end_of_prose(text: str) -> int:
    code = read_structure(text).code

    def blanked(block: re.Match[str]) -> str:
        return block[0] if within(code, block.start()) else re.sub(r"[^\r\n]", " ", block[0])

    return max(_prose_ends(one_byte_each(_PLUGIN_BLOCKS.sub(blanked, text))), default=0)


def _prose_ends(text: str) -> Iterator[int]:
    """Yields an offset for each parser event of prose. The largest is where the prose ends.

    The parser reports no event for a link's definition, but includes it in the span of a list that it follows. So only
    the start of a list or a list item counts.
    """
    events: Any = _PARSER.events_with_range(text)
    footnote_end = 0
    for event, where in events:
        opened = _opened(event)
        if "FootnoteDefinition" in opened:
            footnote_end = where["end"]
        if where["start"] < footnote_end or event == "Rule" or "End" in event:
            continue
        yield where["start"] + 1 if "List" in opened or opened == "Item" else where["end"]


def _opened(event: Any) -> Any:
    return event.get("Start", "") if isinstance(event, dict) else ""
