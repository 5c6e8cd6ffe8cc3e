"""Implements the two kinds of link value: one from a property or an expression, and one from a note's text."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from pkb.bases.values import FileValue, LinkValue, default_display
from pkb.index.catalog.vault import OutgoingLink

_WIKILINK = re.compile(r"\[\[((?:(?!\]\]).)+\]?)\]\]")
_DESTINATION = {"markdown": re.compile(r"(?:[^\s()]|\([^\s()]*\))*"), "angle": re.compile(r"[^>\r\n]*")}
_LABEL = re.compile(r"(?P<bang>!?)\[(?P<text>(?:[^\[\]]|\[[^\[\]]*\])*)\]\(\s*<?\Z")
"""A Markdown link up to its destination: `![text](`."""
_MAX_LABEL_LENGTH = 500
# Obsidian decodes a destination as JavaScript's `decodeURI` does, which leaves the escapes of these signs.
_RESERVED = re.compile(r"[#$&+,:;=?@]")
_RESERVED_ESCAPE = re.compile(r"%(?=2[346BC]|3[ABDF]|40)", re.IGNORECASE)


class LinkParts(NamedTuple):
    """What a link says: `[[target|display]]`."""

    target: str
    display: str | None
    is_embed: bool = False


def wikilink_in(text: str) -> LinkParts | None:
    """Parses a text that is one wikilink and nothing else. Returns None for any other text."""
    found = _WIKILINK.fullmatch(text)
    return _wikilink_parts(found[1]) if found else None


class LazyLink(LinkValue):
    """A link from a property or an expression, which is resolved when its file is first asked for."""

    def __init__(self, parts: LinkParts, resolve: Callable[[str], FileValue | None]) -> None:
        self._parts = parts
        self._resolve = resolve

    @property
    def target(self) -> str:
        return self._parts.target

    @property
    def display(self) -> str | None:
        return self._parts.display

    @cached_property
    def file(self) -> FileValue | None:
        return self._resolve(self.target)


class IndexedLink(LinkValue):
    """A link in a note, which the catalog has resolved. The note's text is read only for how the link is written."""

    def __init__(self, stored: OutgoingLink, file: FileValue | None, note_text: Callable[[], str]) -> None:
        self._stored = stored
        self._file = file
        self._note_text = note_text

    @cached_property
    def target(self) -> str:
        return self._parts.target

    @cached_property
    def display(self) -> str | None:
        return self._parts.display or default_display(self.target)

    @cached_property
    def file(self) -> FileValue | None:
        may_be_escaped = self._stored.style != "wiki" and _RESERVED.search(self._stored.target)
        return None if may_be_escaped and _RESERVED_ESCAPE.search(self.target) else self._file

    @property
    def offset(self) -> int:
        return self._stored.offset

    @property
    def is_embed(self) -> bool:
        return self._stored.may_be_embed and self._parts.is_embed

    @cached_property
    def _parts(self) -> LinkParts:
        text, start = self._note_text(), self.offset
        if self._stored.style == "wiki":
            opener = text.rfind("[[", 0, start)
            inside = text[start : text.find("]]", start)]
            return _wikilink_parts(inside)._replace(is_embed=text.endswith("!", 0, opener))
        destination = _DESTINATION[self._stored.style].match(text, start)
        assert destination
        target = unquote(_RESERVED_ESCAPE.sub("%25", destination[0]))
        label = _LABEL.search(text, max(0, start - _MAX_LABEL_LENGTH), start)
        return LinkParts(target, label["text"], is_embed=bool(label["bang"])) if label else LinkParts(target, None)


def _wikilink_parts(inside: str) -> LinkParts:
    target, _, display = inside.partition("|")
    return LinkParts(target.removesuffix("\\").strip(), display.strip() or None)
