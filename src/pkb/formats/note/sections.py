"""Finds a section, which is a heading with everything under it, by a name such as `Heading` or `Parent#Child`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.blocks import find_block
from pkb.formats.note.markdown import Heading, Span

_MAX_LISTED = 40
_MARKUP = re.compile(r"<[^<>]*>|%%[^%]*%%|\]\([^()]*\)|[*_`~=\[\]\\]")
"""HTML tags, comments, link destinations, and the markers of emphasis, code, highlights and links."""
# Obsidian ignores these in a link to a heading. It ignores `+` too, but an edit of `C++` must not go to `C`.
PUNCTUATION = re.compile(r"""[!"#$%&()*,.:;<=>?@^`{|}~/\[\]\\]""")
_BLOCK_NAME = re.compile(r"(?:^|#)\^([^#^]*)$")
"""`^id`, or a name that ends in `#^id`."""


class Section(NamedTuple):
    heading: Heading
    end: int


def find_part(text: str, headings: Sequence[Heading], name: str) -> Span:
    """Returns the span of the section that `name` names, or of the block if it is a `^id`."""
    block = _BLOCK_NAME.search(name.strip())
    if block and not _matching(_heading_paths(headings), name):
        return find_block(text, block[1])
    heading, end = find_section(headings, name, len(text))
    return heading.start, end


def find_section(headings: Sequence[Heading], name: str, text_length: int) -> Section:
    """Returns the one section with this name. Raises NotFound if there is none, and InvalidInput if several."""
    paths = _heading_paths(headings)
    matches = _matching(paths, name)
    if len(matches) != 1:
        listed = "; ".join(["#".join(path) for path in paths[:_MAX_LISTED]]) or "none"
        if matches:
            raise InvalidInput(
                f"{len(matches)} headings are called {name!r}. Name one as Parent#Child, "
                f"or use a `find` that is unique. The headings are: {listed}"
            )
        raise NotFound(f"No heading is called {name!r}. The headings are: {listed}")
    heading = headings[matches[0]]
    following = (later.start for later in headings[matches[0] + 1 :] if later.level <= heading.level)
    return Section(heading, next(following, text_length))


def headings_named(headings: Sequence[Heading], name: str) -> list[int]:
    """Returns the index of each heading that the name matches in `find_section`."""
    return _matching(_heading_paths(headings), name)


def section_name(headings: Sequence[Heading], index: int) -> str | None:
    """Returns the shortest name by which `find_section` finds this heading and no other.

    If there is none, it returns that of the nearest ancestor that has one.
    """
    text = headings[index].text
    if sum(heading.text == text for heading in headings) == 1:
        return text
    paths = _heading_paths(headings)
    path = paths[index]
    for length in range(2, len(path) + 1):
        if sum(other[-length:] == path[-length:] for other in paths) == 1:
            return "#".join(path[-length:])
    return section_name(headings, paths.index(path[:-1])) if len(path) > 1 else None


def _heading_paths(headings: Sequence[Heading]) -> list[list[str]]:
    """Returns, for each heading, the texts of its ancestors followed by its own."""
    paths, open_headings = [], list[Heading]()
    for heading in headings:
        open_headings = [*(above for above in open_headings if above.level < heading.level), heading]
        paths.append([above.text for above in open_headings])
    return paths


def _matching(paths: list[list[str]], name: str) -> list[int]:
    """Returns the indexes of the headings with this name, by the strictest comparison that finds any."""
    name = re.sub(r"^#+ ?", "", name.strip())
    for normalize in (str.strip, _plain_folded):
        normalized = [[normalize(text) for text in path] for path in paths]
        # The whole name is tried before its parts, because `C#` is one heading.
        whole = normalize(name)
        *parents, child = map(normalize, name.split("#"))
        matches = (
            [index for index, path in enumerate(normalized) if path[-1] == whole]
            or [index for index, path in enumerate(normalized) if f"#{'#'.join(path)}".endswith(f"#{whole}")]
            or _under_parents(normalized, parents, child)
        )
        if matches:
            return matches
    return [] if _BLOCK_NAME.search(name) else _matching_as_linked(paths, name)


def _matching_as_linked(paths: list[list[str]], name: str) -> list[int]:
    """Returns the indexes of the headings that a link with this name would mean in Obsidian."""
    *parents, child = map(heading_link_key, name.split("#"))
    normalized = [[heading_link_key(text) for text in path] for path in paths]
    return _under_parents(normalized, parents, child) if child else []


def _under_parents(paths: list[list[str]], parents: list[str], child: str) -> list[int]:
    """Returns the indexes of the headings called `child` that have all of `parents` among their ancestors."""
    return [index for index, path in enumerate(paths) if path[-1] == child and set(parents) <= set(path[:-1])]


@lru_cache(maxsize=4096)
def heading_link_key(text: str) -> str:
    """Normalizes a heading, or a link's fragment, for comparing the two as Obsidian does."""
    return _plain_folded(PUNCTUATION.sub(" ", text))


def _plain_folded(text: str) -> str:
    """Returns the text without markup, case-folded, and with single spaces."""
    return " ".join(_MARKUP.sub("", unicodedata.normalize("NFC", text)).casefold().split())
