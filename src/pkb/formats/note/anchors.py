"""Finds the heading, block or id that a link's fragment names, by the rules of Obsidian and of GitHub."""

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
from pkb.formats.note.sections import heading_link_key

AnchorKind = Literal["heading", "slug", "block", "id"]
"""What a fragment has matched: a heading's text, GitHub's slug of a heading, a `^block`, or an explicit id."""

_EXPLICIT_ID = re.compile(
    r"""
    \s(?i:id|name)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>]+))   # <a id="setup">
    | \{:?[ ]*\#([^\s{}]++)[^{}\r\n]*+\}                        # {#setup} or {: #setup .wide}
    """,
    re.VERBOSE,
)
_NESTED_HEADING = re.compile(
    r"""
    ^[ \t>]++(?:[-*+][ ]|\d+[.)][ ])?\#{1,6}[ ]+(.+)    # a heading in a quote or a list
    | <h[1-6]\b[^<>]*>(.{1,300}?)</h                    # <h2>Setup</h2>
    """,
    re.MULTILINE | re.VERBOSE,
)
_MARKUP = re.compile(
    r"""
    `(?P<code>[^`]*)`
    | \\(?P<escaped>.)
    | \b__?(?P<emphasized>[^\W_].{0,200}?)(?<!\\)__?\b
    | </?[A-Za-z][^<>]*>    # an HTML tag
    | \]\([^()]*\)          # the destination of a link
    | \{\#[^{}]*\}$         # {#id}
    """,
    re.VERBOSE,
)
"""Inline markup in a heading. The groups hold the text that stays visible."""
_NOT_IN_SLUG = re.compile(r"[^\w\- ]")
_UNCHECKED = re.compile(
    r"""
    \[\^ | (?:user-content-)?fn(?:ref)?[-:\d]   # a footnote
    | L\d+(?:-L\d+)?$                           # lines of a file on GitHub: L10-L20
    | :~:                                       # text for a browser to find
    | \^\w+=                                    # a part of an Excalidraw drawing: ^group=
    | tab/                                      # a tab of DocFX
    """,
    re.VERBOSE,
)
"""Fragments whose targets are not looked for, and which are therefore never reported as broken."""


class Anchor(NamedTuple):
    kind: AnchorKind
    headings: tuple[int, ...] = ()
    """For each part of `Parent#Child`, or for a slug, the index of the heading that it names."""


class Anchors:
    """The places in one note that a fragment can name. Each kind is worked out when a fragment first needs it."""

    def __init__(self, text: str, headings: Sequence[Heading]) -> None:
        self._text = text
        self._headings = headings
        self._by_normalized_text: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def find(self, fragment: str, style: str) -> Anchor | None:
        """Returns what a fragment names.

        It is given decoded and without its first `#`, with the `style` of its link.
        """
        fragment = fragment.strip()
        if fragment.startswith("^") and fragment[1:].lower() in self._blocks:
            return Anchor("block")
        if style == "wiki":
            return self._by_text(fragment)
        folded = fold_name(fragment)
        index = self._by_slug.get(folded)
        # An exact slug goes before a heading's text, which is compared loosely.
        if index is not None and fragment == self.slugs[index] and fragment != self._headings[index].text:
            return Anchor("slug", (index,))
        if found := self._by_text(fragment):
            return found
        if index is not None:
            return Anchor("slug", (index,))
        return Anchor("id") if folded in self._ids else None

    def is_broken(self, fragment: str, style: str) -> bool:
        """Whether a link with this fragment is broken. A link to the top of the note never is."""
        name = fragment.strip("# ")
        is_top = not name or (style != "wiki" and name.lower() == "top")
        return not (is_top or _UNCHECKED.match(name) or self.find(fragment, style))

    def broken_self_links(self, links: Iterable[WrittenLink]) -> list[str]:
        """Given this note's own `links`, returns the broken fragments of those that point at the note itself."""
        own = dict.fromkeys((link.fragment.name, link.style) for link in links if link.fragment and not link.target)
        return [fragment for fragment, style in own if self.is_broken(fragment, style)]

    def keeps(self, earlier: "Anchors") -> bool:
        """Whether the note still has all ids of `earlier`, and all its headings at their levels and in their order."""
        # `in` consumes the generator, so each heading is looked for after the one before.
        outline = ((heading.level, heading.text) for heading in self._headings)
        has_headings = all((heading.level, heading.text) in outline for heading in earlier._headings)
        return has_headings and earlier._blocks <= self._blocks and earlier._ids.keys() <= self._ids.keys()

    def offset_of_id(self, fragment: str) -> int:
        """Returns the offset of an id that `find` has found."""
        return self._ids[fold_name(fragment.strip())]

    @cached_property
    def slugs(self) -> list[str]:
        """GitHub's slug of each heading. Repeats end in `-1`, `-2` and so on."""
        slugs, seen = [], Counter[str]()
        for heading in self._headings:
            slug = slug_of(heading.text)
            slugs.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        return slugs

    def _by_text(self, fragment: str) -> Anchor | None:
        """Finds a heading by its text. Obsidian ignores `+`, but a link to `C` should find `C` before `C++`."""
        parts = [part for part in fragment.split("#") if part.strip()]
        if not parts or (len(parts) == 1 and fragment.startswith("^")):
            return None
        for normalize in (heading_link_key, _as_linked_without_plus):
            # The whole is tried too, because `Issue #12` is one heading.
            if found := self._descend(parts, normalize) or self._descend([fragment], normalize):
                return Anchor("heading", found)
        return None

    def _descend(self, parts: list[str], normalize: Callable[[str], str]) -> tuple[int, ...]:
        """Returns a heading's index for each part of `Parent#Child`, or nothing if a part is not found.

        Each part names the next heading with that text which is deeper than the one before.
        """
        if normalize not in self._by_normalized_text:
            by_text = self._by_normalized_text[normalize] = defaultdict(list)
            for index, heading in enumerate(self._headings):
                by_text[normalize(heading.text)].append(index)
        found: list[int] = []
        for part in parts:
            same_text = self._by_normalized_text[normalize].get(normalize(part), [])
            below = (index for index in same_text if not found or self._is_below(index, found[-1]))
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
        return {mark["id"].lower() for mark in block_marks(self._text)}

    @cached_property
    def _ids(self) -> dict[str, int]:
        """The offset of each explicit id, and of the slug of each heading inside a quote, a list or HTML."""
        explicit = [(html.unescape("".join(id.groups(""))), id.end()) for id in _EXPLICIT_ID.finditer(self._text)]
        nested = [(slug_of("".join(text.groups(""))), text.end()) for text in _NESTED_HEADING.finditer(self._text)]
        return {fold_name(id): offset for id, offset in reversed([*explicit, *nested])}


def slug_of(heading: str) -> str:
    """Returns the anchor that GitHub makes of a heading: `step-1-install` for `Step 1: Install`."""
    shown = _MARKUP.sub(r"\g<code>\g<escaped>\g<emphasized>", heading.strip())
    kept = _NOT_IN_SLUG.sub(_keep_if_combining, html.unescape(shown).strip().lower())
    return kept.replace(" ", "-")


def _keep_if_combining(character: re.Match[str]) -> str:
    return character[0] if unicodedata.category(character[0]).startswith("M") else ""


def _as_linked_without_plus(text: str) -> str:
    return heading_link_key(text.replace("+", " "))
