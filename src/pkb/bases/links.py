"""The two kinds of link: one that a property or an expression names, and one at a place in a note."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from pkb.bases.values import File, Link, default_display
from pkb.index.catalog.vault import OutgoingLink

_WIKILINK = re.compile(r"\[\[((?:(?!\]\]).)+\]?)\]\]")
_DESTINATION = {"markdown": re.compile(r"(?:[^\s()]|\([^\s()]*\))*"), "angle": re.compile(r"[^>\r\n]*")}
_LABEL = re.compile(r"(!?)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(\s*<?\Z")
_LONGEST_LABEL = 500
# Obsidian decodes a destination as JavaScript's `decodeURI` does, which leaves the escapes of these signs.
_RESERVED = re.compile(r"[#$&+,:;=?@]")
_RESERVED_ESCAPE = re.compile(r"%(?=2[346BC]|3[ABDF]|40)", re.IGNORECASE)


class Spelling(NamedTuple):
    target: str
    display: str | None
    is_embed: bool = False


def wikilink_in(text: str) -> Spelling | None:
    """If the text is one wikilink and nothing else."""
    found = _WIKILINK.fullmatch(text)
    return _wiki_spelling(found[1]) if found else None


class NamedLink(Link):
    def __init__(self, spelling: Spelling, resolve: Callable[[str], File | None]) -> None:
        self._spelling = spelling
        self._resolve = resolve

    @property
    def target(self) -> str:
        return self._spelling.target

    @property
    def display(self) -> str | None:
        return self._spelling.display

    @cached_property
    def file(self) -> File | None:
        return self._resolve(self.target)


class PlacedLink(Link):
    """The catalog knows where it leads. The note's text is read only for how it is spelled."""

    def __init__(self, stored: OutgoingLink, file: File | None, note_text: Callable[[], str]) -> None:
        self._stored = stored
        self._file = file
        self._note_text = note_text

    @cached_property
    def target(self) -> str:
        return self._spelling.target

    @cached_property
    def display(self) -> str | None:
        return self._spelling.display or default_display(self.target)

    @cached_property
    def file(self) -> File | None:
        may_be_escaped = self._stored.style != "wiki" and _RESERVED.search(self._stored.target)
        return None if may_be_escaped and _RESERVED_ESCAPE.search(self.target) else self._file

    @property
    def offset(self) -> int:
        return self._stored.offset

    @property
    def is_embed(self) -> bool:
        return self._stored.may_be_embed and self._spelling.is_embed

    @cached_property
    def _spelling(self) -> Spelling:
        text, start = self._note_text(), self.offset
        if self._stored.style == "wiki":
            opener = text.rfind("[[", 0, start)
            inside = text[start : text.find("]]", start)]
            return _wiki_spelling(inside)._replace(is_embed=text.endswith("!", 0, opener))
        destination = _DESTINATION[self._stored.style].match(text, start)
        assert destination
        target = unquote(_RESERVED_ESCAPE.sub("%25", destination[0]))
        label = _LABEL.search(text, max(0, start - _LONGEST_LABEL), start)
        return Spelling(target, label[2], bool(label[1])) if label else Spelling(target, None)


def _wiki_spelling(inside: str) -> Spelling:
    target, _, display = inside.partition("|")
    return Spelling(target.removesuffix("\\").strip(), display.strip() or None)
