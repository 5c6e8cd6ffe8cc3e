"""Reads the part of CSS that changes what a number means: whether text is raised, lowered or struck through.

Without it, a price of 19 with 99 cents in superscript would be read as 1999.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from pkb.formats.inline_marks import LOWERED, RAISED, STRUCK

Attributes = Mapping[str, str | None]

_MARKS = {"super": RAISED, "sub": LOWERED, "line-through": STRUCK}
_DECLARATION = re.compile(
    r"vertical-align\s*:\s*(?P<alignment>super|sub)\b|text-decoration[^;]{1,60}?(?P<decoration>line-through)"
)
_NO_DECORATION = re.compile(r"text-decoration(?:-line)?\s*:\s*none")
_IMPORTANT_STRIKE = re.compile(r"line-through[^;]{0,60}!\s*important", re.I)
_SHIFT = re.compile(r"(?<!-)top\s*:\s*(?P<minus>-?)0?\.[2-9]\d*em")
"""A relative position such as `top: -0.5em`."""
_AT_THE_TOP = re.compile(r"vertical-align\s*:\s*(?:text-)?top")
_SMALL = re.compile(r"font-size\s*:\s*(?:[3-7]\d%|0?\.[3-7]\d*em)")
"""A font size from 30 to 79 percent."""
_SIZE = re.compile(r"font-size\s*:[^;]*")
_PLACEMENT = re.compile(
    r"(?:display|visibility|float|position|margin|padding|vertical-align)[a-z-]{0,20}\s*:(?!\s*(?:base|0))"
)
"""A declaration that can move an element away from its neighbours."""
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--", re.S)
_SELECTOR = re.compile(r"[\w\s.#>*-]+")
_NAME = re.compile(r"[.#]?[\w-]+")
_MAX_RULES_PER_NAME = 20
_APART = "apart"
_NOT_STRUCK = "not struck"
"""Stands in the place of a mark for `text-decoration: none`, which overrules a weaker rule that strikes the text."""


class _Rule(NamedTuple):
    """A CSS rule. The element must have all of `names`, and its ancestors between them all of `outer_names`."""

    names: frozenset[str]
    outer_names: frozenset[str]
    mark: str
    is_important: bool
    """Whether it strikes with `!important`, which overrules even the element's own style."""

    @property
    def specificity(self) -> tuple[int, int, int]:
        """CSS's order of precedence: by the number of ids, then of classes, then of all names."""
        kinds = [name[0] for name in (*self.names, *self.outer_names)]
        return kinds.count("#"), kinds.count("."), len(kinds)


class StyleSheet:
    """The CSS rules that give an element a mark. Only selectors made of tags, classes and ids are understood.

    `declared` finds the mark in a rule's declarations. By default it finds the marks of `inline_marks.py`.
    """

    def __init__(self, declared: Callable[[str], str] | None = None) -> None:
        self._declared = declared or _declared_mark
        self.rules: dict[str, list[_Rule]] = {}

    def add(self, css: str) -> None:
        """Adds the rules of a style sheet. One inside `@media` or the like always counts, unless it undoes a strike."""
        for selectors, declarations, is_nested in _blocks(css):
            mark = self._declared(declarations)
            # Most mail has a rule of `_NOT_STRUCK` for its links and no other. Matching that would be wasted time.
            if not mark or (mark == _NOT_STRUCK and (is_nested or not self.rules)):
                continue
            is_important = bool(_IMPORTANT_STRIKE.search(declarations))
            for selector in filter(_SELECTOR.fullmatch, selectors.split(",")):
                self._add_rule(selector, mark, is_important)

    def mark_of(self, tag: str, attributes: Attributes, outer_names: Callable[[], set[str]] = set) -> str:
        """Returns an element's mark, or an empty string. `outer_names` returns the `names_of` its ancestors."""
        own = self._declared(attributes.get("style") or "")
        if not self.rules:
            return "" if own == _NOT_STRUCK else own
        names = names_of(tag, attributes)
        rules = [rule for name in sorted(self.rules.keys() & names) for rule in self.rules[name] if rule.names <= names]
        outer = outer_names() if any(rule.outer_names for rule in rules) else set()
        fitting = sorted((rule for rule in rules if rule.outer_names <= outer), key=lambda rule: rule.specificity)
        important = [rule.mark for rule in fitting if rule.is_important]
        return _strongest([*(rule.mark for rule in fitting), own, *important])

    def _add_rule(self, selector: str, mark: str, is_important: bool) -> None:
        outer, _, own = " ".join(selector.replace(">", " ").split()).rpartition(" ")
        if names := _names_in(own):
            rules = self.rules.setdefault(names[-1], [])
            rules.append(_Rule(frozenset(names), frozenset(_names_in(outer)), mark, is_important))
            # Each mark has its own limit, or a page's many rules of `_NOT_STRUCK` would push out one that strikes.
            alike = [rule for rule in rules if rule.mark == mark]
            if len(alike) > _MAX_RULES_PER_NAME:
                rules.remove(alike[0])


def _blocks(css: str) -> Iterator[tuple[str, str, bool]]:
    """Yields the selectors and the declarations of each block, and whether it is inside another."""
    depth = 0
    for piece in _COMMENT.sub("", css).split("}"):
        for before, declarations in pairwise(piece.split("{")):
            selectors = before.rpartition(";")[2]  # After any `@import;`.
            yield selectors, declarations, depth > 0
            depth += 1
        depth = max(depth - 1, 0)


def _names_in(selector: str) -> list[str]:
    """Returns the tags, classes and ids in a selector. Only a tag's case does not matter."""
    return [name if name[0] in ".#" else name.lower() for name in _NAME.findall(selector)]


def _strongest(marks: list[str]) -> str:
    """Returns the mark that holds, of those that are declared for one element. The weakest comes first."""
    result = ""
    for mark in filter(None, marks):
        if mark != _NOT_STRUCK:
            result = mark
        elif result == STRUCK:
            result = ""
    return result


def names_of(tag: str, attributes: Attributes) -> set[str]:
    """Returns an element's tag, id and classes as a selector writes them: `td`, `#total`, `.price`."""
    classes = (attributes.get("class") or "").split()
    return {tag, f"#{attributes.get('id')}", *(f".{name}" for name in classes)}


def may_separate_digits(edges: list[tuple[str, Attributes]]) -> bool:
    """Whether two digits may belong to two numbers, given the elements that begin or end between them.

    Editors cut one number into several spans of the same size, so a size that ends and begins again does not count.
    """
    appearances = Counter(_appearance(tag, attributes) for tag, attributes in edges)
    return _APART in appearances or any(appearance and count % 2 for appearance, count in appearances.items())


def _appearance(tag: str, attributes: Attributes) -> str:
    """Returns the element's font size, or `_APART` if it may stand apart from its neighbours.

    Any class counts as apart, because its rule may be in another file.
    """
    style = (attributes.get("style") or "").lower()
    if tag in ("a", "small", "big") or attributes.get("class") or "hidden" in attributes or _PLACEMENT.search(style):
        return _APART
    size = _SIZE.search(style)
    return size[0].replace(" ", "") if size else attributes.get("size") or ""


@lru_cache(maxsize=256)
def _declared_mark(declarations: str) -> str:
    declarations = declarations.lower()
    if found := _DECLARATION.search(declarations):
        return _MARKS[found["alignment"] or found["decoration"]]
    if "relative" in declarations and (shift := _SHIFT.search(declarations)):
        return RAISED if shift["minus"] else LOWERED
    if _AT_THE_TOP.search(declarations) and _SMALL.search(declarations):
        return RAISED
    return _NOT_STRUCK if _NO_DECORATION.search(declarations) else ""
