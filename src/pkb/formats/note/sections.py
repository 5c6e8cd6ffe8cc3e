"""Sections: a heading with everything under it, named `Heading` or `Parent#Child`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.blocks import find_block
from pkb.formats.note.markdown import Heading, Span

_MOST_LISTED = 40
_MARKUP = re.compile(r"<[^<>]*>|%%[^%]*%%|\]\([^()]*\)|[*_`~=\[\]\\]")
# Obsidian overlooks these in a link to a heading. It overlooks `+` too, but an edit of `C++` must not go to `C`.
PUNCTUATION = re.compile(r"""[!"#$%&()*,.:;<=>?@^`{|}~/\[\]\\]""")
_BLOCK_NAME = re.compile(r"(?:^|#)\^([^#^]*)$")


class Section(NamedTuple):
    heading: Heading
    end: int


def find_part(text: str, headings: Sequence[Heading], name: str) -> Span:
    """A section, or the block that `^id` names."""
    block = _BLOCK_NAME.search(name.strip())
    if block and not _matching(_trails(headings), name):
        return find_block(text, block[1])
    heading, end = find_section(headings, name, len(text))
    return heading.start, end


def find_section(headings: Sequence[Heading], name: str, text_length: int) -> Section:
    trails = _trails(headings)
    matches = _matching(trails, name)
    if len(matches) != 1:
        listed = "; ".join(["#".join(trail) for trail in trails[:_MOST_LISTED]]) or "none"
        if matches:
            raise InvalidInput(
                f"{len(matches)} headings are called {name!r}. Name one as Parent#Child, "
                f"or use a `find` that is unique. The headings are: {listed}"
            )
        raise NotFound(f"No heading is called {name!r}. The headings are: {listed}")
    heading = headings[matches[0]]
    following = (later.start for later in headings[matches[0] + 1 :] if later.level <= heading.level)
    return Section(heading, next(following, text_length))


def headings_called(headings: Sequence[Heading], name: str) -> list[int]:
    """The index of each that `find_section` would take the name for."""
    return _matching(_trails(headings), name)


def section_name(headings: Sequence[Heading], index: int) -> str | None:
    """The shortest name that `find_section` takes for this heading and no other, or else for one that holds it."""
    text = headings[index].text
    if sum(heading.text == text for heading in headings) == 1:
        return text
    trails = _trails(headings)
    trail = trails[index]
    for length in range(2, len(trail) + 1):
        if sum(other[-length:] == trail[-length:] for other in trails) == 1:
            return "#".join(trail[-length:])
    return section_name(headings, trails.index(trail[:-1])) if len(trail) > 1 else None


def _trails(headings: Sequence[Heading]) -> list[list[str]]:
    """Each heading's text, after that of its ancestors."""
    trails, open_headings = [], list[Heading]()
    for heading in headings:
        open_headings = [*(above for above in open_headings if above.level < heading.level), heading]
        trails.append([above.text for above in open_headings])
    return trails


def _matching(trails: list[list[str]], name: str) -> list[int]:
    name = re.sub(r"^#+ ?", "", name.strip())
    # The whole name is tried before its parts, because `C#` is one heading.
    for normal in (str.strip, _loosely):
        normal_trails = [[normal(text) for text in trail] for trail in trails]
        wanted, (*parents, child) = normal(name), map(normal, name.split("#"))
        for matches in (
            [i for i, trail in enumerate(normal_trails) if trail[-1] == wanted],
            [i for i, trail in enumerate(normal_trails) if f"#{'#'.join(trail)}".endswith(f"#{wanted}")],
            [i for i, trail in enumerate(normal_trails) if trail[-1] == child and set(parents) <= set(trail[:-1])],
        ):
            if matches:
                return matches
    return [] if _BLOCK_NAME.search(name) else _linked(trails, name)


def _linked(trails: list[list[str]], name: str) -> list[int]:
    """The headings that Obsidian would take a link with this name to mean."""
    *parents, child = map(as_linked, name.split("#"))
    linked = [[as_linked(text) for text in trail] for trail in trails]
    return [i for i, trail in enumerate(linked) if child and trail[-1] == child and set(parents) <= set(trail[:-1])]


@lru_cache(maxsize=4096)
def as_linked(text: str) -> str:
    """What counts of a heading, or of a link to it."""
    return _loosely(PUNCTUATION.sub(" ", text))


def _loosely(text: str) -> str:
    return " ".join(_MARKUP.sub("", unicodedata.normalize("NFC", text)).casefold().split())
