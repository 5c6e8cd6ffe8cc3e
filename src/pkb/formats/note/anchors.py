"""The places in a note that a link's fragment can mean: by Obsidian's rules, and for a Markdown link by GitHub's."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pkb.formats.names import fold_name
from pkb.formats.note.blocks import block_marks
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.markdown import Heading
from pkb.formats.note.sections import as_linked

Way = Literal["heading", "slug", "block", "id"]
"""By a heading's text, as Obsidian does; by GitHub's slug of it; by a `^block`; or by an id that the note states."""

_STATED_ID = re.compile(
    r"""\s(?i:id|name)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>]+))|\{:? *#([^\s{}]++)[^{}\r\n]*+\}"""
)
_INNER_HEADING = re.compile(r"^[ \t>]++(?:[-*+] |\d+[.)] )?#{1,6} +(.+)|<h[1-6]\b[^<>]*>(.{1,300}?)</h", re.MULTILINE)
_MARKUP = re.compile(r"`([^`]*)`|\\(.)|\b__?([^\W_].{0,200}?)(?<!\\)__?\b|</?[A-Za-z][^<>]*>|\]\([^()]*\)|\{#[^{}]*\}$")
"""Its groups are what is shown of code, of an escape and of emphasis."""
_NOT_IN_SLUG = re.compile(r"[^\w\- ]")
_UNCHECKED = re.compile(r"\[\^|(?:user-content-)?fn(?:ref)?[-:\d]|L\d+(?:-L\d+)?$|:~:|\^\w+=|tab/")
"""A footnote, lines on GitHub, text for a browser to find, a part of an Excalidraw drawing, or a tab of DocFX."""


class Anchor(NamedTuple):
    way: Way
    headings: tuple[int, ...] = ()
    """For each part of `Parent#Child`, or for a slug, the index of the heading that it names."""


class Anchors:
    """Of one note. Each kind is worked out when a fragment first needs it."""

    def __init__(self, text: str, headings: Sequence[Heading]) -> None:
        self._text = text
        self._headings = headings
        self._by_normal_text: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def find(self, fragment: str, style: str) -> Anchor | None:
        """`fragment` is decoded, and lacks its first `#`. `style` is the link's."""
        fragment = fragment.strip()
        if fragment.startswith("^") and fragment[1:].lower() in self._blocks:
            return Anchor("block")
        if style == "wiki":
            return self._by_text(fragment)
        folded = fold_name(fragment)
        index = self._by_slug.get(folded)
        if index is not None and fragment == self.slugs[index] != self._headings[index].text:
            return Anchor("slug", (index,))
        if found := self._by_text(fragment):
            return found
        if index is not None:
            return Anchor("slug", (index,))
        return Anchor("id") if folded in self._ids else None

    def lacks(self, fragment: str, style: str) -> bool:
        """Whether a link with this fragment misses its place. One to the top never does."""
        name = fragment.strip("# ")
        is_top = not name or (style != "wiki" and name.lower() == "top")
        return not (is_top or _UNCHECKED.match(name) or self.find(fragment, style))

    def missed_by(self, links: Iterable[WrittenLink]) -> list[str]:
        """Of this note's own `links`, the fragments of those to itself that miss their places."""
        own = dict.fromkeys((link.fragment.name, link.style) for link in links if link.fragment and not link.target)
        return [fragment for fragment, style in own if self.lacks(fragment, style)]

    def keeps(self, earlier: "Anchors") -> bool:
        """Whether it has all the headings of `earlier`, at their levels and in their order, and all of its ids."""
        outline = ((heading.level, heading.text) for heading in self._headings)
        has_headings = all((heading.level, heading.text) in outline for heading in earlier._headings)
        return has_headings and earlier._blocks <= self._blocks and earlier._ids.keys() <= self._ids.keys()

    def offset_of_id(self, fragment: str) -> int:
        """Of one that `find` has found by the way of an id."""
        return self._ids[fold_name(fragment.strip())]

    @cached_property
    def slugs(self) -> list[str]:
        """One for each heading. Repeats end in `-1`, `-2` and so on."""
        slugs, seen = [], Counter[str]()
        for heading in self._headings:
            slug = slug_of(heading.text)
            slugs.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        return slugs

    def _by_text(self, fragment: str) -> Anchor | None:
        """Obsidian overlooks `+` too, but a link to `C` means that heading sooner than `C++`."""
        parts = [part for part in fragment.split("#") if part.strip()]
        if not parts or (len(parts) == 1 and fragment.startswith("^")):
            return None
        for normal in (as_linked, _as_linked_without_plus):
            # The whole is tried too, because `Issue #12` is one heading.
            if found := self._descend(parts, normal) or self._descend([fragment], normal):
                return Anchor("heading", found)
        return None

    def _descend(self, parts: list[str], normal: Callable[[str], str]) -> tuple[int, ...]:
        """Each part names the next heading of that text which is deeper than the one before."""
        if normal not in self._by_normal_text:
            by_text = self._by_normal_text[normal] = defaultdict(list)
            for index, heading in enumerate(self._headings):
                by_text[normal(heading.text)].append(index)
        found: list[int] = []
        for part in parts:
            alike = self._by_normal_text[normal].get(normal(part), [])
            below = (index for index in alike if not found or self._is_below(index, found[-1]))
            if (first := next(below, None)) is None:
                return ()
            found.append(first)
        return tuple(found)

    def _is_below(self, index: int, parent: int) -> bool:
        return index > parent and self._headings[index].level > self._headings[parent].level

    @cached_property
    def _by_slug(self) -> dict[str, int]:
        return {fold_name(slug): index for index, slug in reversed(list(enumerate(self.slugs)))}

    @cached_property
    def _blocks(self) -> set[str]:
        return {mark[1].lower() for mark in block_marks(self._text)}

    @cached_property
    def _ids(self) -> dict[str, int]:
        """Their offsets. With the slugs of headings that open no section: those in a quote, in a list or in HTML."""
        stated = [(html.unescape("".join(id.groups(""))), id.end()) for id in _STATED_ID.finditer(self._text)]
        inner = [(slug_of("".join(text.groups(""))), text.end()) for text in _INNER_HEADING.finditer(self._text)]
        return {fold_name(id): offset for id, offset in reversed([*stated, *inner])}


def slug_of(heading: str) -> str:
    """As GitHub makes it of the text that is shown."""
    shown = _MARKUP.sub(r"\1\2\3", heading.strip())
    kept = _NOT_IN_SLUG.sub(_if_combining, html.unescape(shown).strip().lower())
    return kept.replace(" ", "-")


def _if_combining(character: re.Match[str]) -> str:
    return character[0] if unicodedata.category(character[0]).startswith("M") else ""


def _as_linked_without_plus(text: str) -> str:
    return as_linked(text.replace("+", " "))
