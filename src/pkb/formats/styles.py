"""The little of CSS that changes what a number means."""

import re
from collections.abc import Mapping

from pkb.formats.inline import LOWERED, RAISED, STRUCK

_MARKS = {"super": RAISED, "sub": LOWERED, "line-through": STRUCK}
_DECLARATION = re.compile(r"(?:vertical-align|text-decoration(?:-line)?)\s*:\s*(super|sub|line-through)\b", re.I)
_SHIFT = re.compile(r"(?<!-)top\s*:\s*(-?)0?\.[2-9]\d*em")
_CLASS_SELECTOR = re.compile(r"(?:span)?\.([\w-]+)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--", re.S)


def class_marks(style_sheet: str) -> dict[str, str]:
    """Of the rules whose selector is just a class."""
    marks: dict[str, str] = {}
    for rule in _COMMENT.sub("", style_sheet).split("}"):
        selectors, _, declarations = rule.partition("{")
        if mark := _declared(declarations):
            matches = (_CLASS_SELECTOR.fullmatch(selector.strip()) for selector in selectors.split(","))
            marks |= {match[1]: mark for match in matches if match}
    return marks


def mark_of(style: str, classes: str, marks: Mapping[str, str]) -> str:
    """From an element's `style` and `class`. Empty for ordinary text."""
    return _declared(style) or next((marks[name] for name in classes.split() if name in marks), "")


def _declared(declarations: str) -> str:
    found = _DECLARATION.search(declarations)
    if found:
        return _MARKS[found[1].lower()]
    if "relative" in declarations and "font-size" in declarations and (shift := _SHIFT.search(declarations)):
        return RAISED if shift[1] else LOWERED
    return ""
