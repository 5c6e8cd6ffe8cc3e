"""A looser copy of a pattern for Rust's engine, which is many times faster than Python's and takes linear time.

It matches wherever the pattern does, in a line and in a text of many lines. What Rust lacks is left out of it.
"""

import re
from collections.abc import Callable
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from pkb.questions.required_strings import REPEATS, Tree

_MOST_COUNTED = 10
"""Rust's engine makes that many copies of what is repeated."""
_ANCHORS = {"AT_BEGINNING": "^", "AT_BEGINNING_STRING": "^", "AT_END": "$", "AT_END_STRING": "$"}
_CATEGORIES = {
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"[\s\x1c-\x1f]",
    "CATEGORY_NOT_SPACE": r"[^\s\x1c-\x1f]",
    "CATEGORY_WORD": r"[\pL\pN_]",
    "CATEGORY_NOT_WORD": r"[^\pL\pN_]",
}
_TURKISH_IS = "iIİı"
"""Python takes all four for one letter, and Rust does not."""


def screen_for(tree: Tree, flags: int) -> Callable[[str], bool]:
    try:
        schema = core_schema.str_schema(pattern=f"(?m){_translated(tree, flags)}", regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError:  # It is too large, or names half of a surrogate pair.
        return lambda text: True


def _translated(tree: Tree, flags: int) -> str:
    return "".join(_node(operation.name, argument, flags) for operation, argument in tree)


def _node(operation: str, argument: Any, flags: int) -> str:
    if operation == "LITERAL":
        return _any_of(_character(argument), flags, has_i=chr(argument) in _TURKISH_IS)
    if operation == "IN":
        return _set(argument, flags)
    if operation in ("ANY", "NOT_LITERAL"):
        return "."
    if operation == "AT":
        return _ANCHORS.get(argument.name, "")
    if operation == "BRANCH":
        return f"(?:{'|'.join(_translated(branch, flags) for branch in argument[-1])})"
    if operation == "SUBPATTERN":
        _, added, removed, inner = argument
        return _translated(inner, (flags | added) & ~removed)
    if operation in REPEATS:
        least, most, inner = argument
        return f"(?:{_translated(inner, flags)}){{{min(least, _MOST_COUNTED)},{most if most <= _MOST_COUNTED else ''}}}"
    return "" if operation in ("ASSERT", "ASSERT_NOT") else ".*"


def _set(members: Tree, flags: int) -> str:
    parts, is_negated, has_letters = [], False, False
    for operation, argument in members:
        if operation.name == "NEGATE":
            is_negated = True
        elif operation.name == "CATEGORY":
            if flags & re.ASCII:
                return "."
            parts.append(_CATEGORIES[argument.name])
        else:
            first, last = argument if operation.name == "RANGE" else (argument, argument)
            parts.append(f"{_character(first)}-{_character(last)}")
            has_letters = has_letters or last >= ord("A")
    if is_negated:
        return f"[^{''.join(parts)}]"  # Ignoring case could only narrow it.
    return _any_of("".join(parts), flags, has_i=has_letters)


def _any_of(members: str, flags: int, *, has_i: bool) -> str:
    if not flags & re.IGNORECASE:
        return f"[{members}]"
    return f"(?i:[{members}{_TURKISH_IS if has_i else ''}])"


def _character(code: int) -> str:
    return f"\\x{{{code:x}}}"
