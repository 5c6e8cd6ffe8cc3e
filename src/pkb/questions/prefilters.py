"""Derives two fast tests from a pattern, each of which rules out texts that the pattern cannot match.

One is the strings that a match must hold, which are looked up in the signatures of the texts. The other is a looser
copy of the pattern for Rust's engine, which is many times faster than Python's and takes linear time.

Both need the structure of the pattern, exactly as `re` understands it, and only the private `re._parser` gives that.
No other file knows its tree. A property test compares `grep` with `re`, in case a new Python changes the tree.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from re import _parser  # type: ignore[attr-defined]
from typing import TYPE_CHECKING, Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from pkb.index.catalog.signatures import TRIGRAM_CHARS, Signatures

if TYPE_CHECKING:
    import numpy as np

_Tree = Iterable[tuple[Any, Any]]
"""A pattern as `re` parses it: each operation with its argument."""
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_MOST_COUNTED = 10
"""A higher count is loosened, since Rust's engine makes that many copies of what is repeated."""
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


@dataclass
class RequiredStrings:
    """A text can match only if it has all of the `strings`, and meets one member of each of the `choices`."""

    strings: list[str] = field(default_factory=lambda: [""])
    choices: list[list["RequiredStrings"]] = field(default_factory=list)

    @property
    def rules_out_any(self) -> bool:
        """Whether signatures can rule out a text. They say nothing about very short strings."""
        return bool(self.choices) or any(len(string) >= TRIGRAM_CHARS for string in self.strings)

    def may_be_in(self, signatures: Signatures) -> "np.ndarray":
        """Returns for each text whether its signature allows a match."""
        may = signatures.may_hold(self.strings)
        for choice in self.choices:
            may &= reduce(or_, (one.may_be_in(signatures) for one in choice))
        return may


def prefilters_for(source: str, flags: int) -> tuple[RequiredStrings, Callable[[str], bool]]:
    """Returns the strings that a pattern requires, and a test that passes every text in which it matches a line."""
    tree = _parser.parse(source, flags)
    return _required_by(tree), _rust_matcher(tree, tree.state.flags)


def _required_by(tree: _Tree) -> RequiredStrings:
    required = RequiredStrings()
    _add_required(required, tree)
    return required


def _add_required(required: RequiredStrings, tree: _Tree) -> None:
    """Adds what `tree` requires. The last string grows for as long as literal characters follow each other."""
    for operation, argument in tree:
        if operation.name == "LITERAL":
            required.strings[-1] += chr(argument)
            continue
        if operation.name == "SUBPATTERN":
            *_, inner = argument
            _add_required(required, inner)
            continue
        required.strings.append("")
        if operation.name in _REPEATS:
            least, _, inner = argument
            if least > 0:
                _add_required(required, inner)
                required.strings.append("")
        elif operation.name == "BRANCH":
            _, branches = argument
            choice = [_required_by(branch) for branch in branches]
            if all(one.rules_out_any for one in choice):
                required.choices.append(choice)


def _rust_matcher(tree: _Tree, flags: int) -> Callable[[str], bool]:
    try:
        schema = core_schema.str_schema(pattern=f"(?m){_to_rust(tree, flags)}", regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError:  # The pattern is too large, or names half of a surrogate pair.
        return lambda text: True


def _to_rust(tree: _Tree, flags: int) -> str:
    return "".join(_node_to_rust(operation.name, argument, flags) for operation, argument in tree)


def _node_to_rust(operation: str, argument: Any, flags: int) -> str:
    if operation == "LITERAL":
        return _character_class(_escaped(argument), flags, may_have_i=chr(argument) in _TURKISH_IS)
    if operation == "IN":
        return _set_to_rust(argument, flags)
    if operation in ("ANY", "NOT_LITERAL"):
        return "."
    if operation == "AT":
        return _ANCHORS.get(argument.name, "")
    if operation == "BRANCH":
        _, branches = argument
        return f"(?:{'|'.join(_to_rust(branch, flags) for branch in branches)})"
    if operation == "SUBPATTERN":
        _, added, removed, inner = argument
        return _to_rust(inner, (flags | added) & ~removed)
    if operation in _REPEATS:
        least, most, inner = argument
        lower = min(least, _MOST_COUNTED)
        upper = most if most <= _MOST_COUNTED else ""
        return f"(?:{_to_rust(inner, flags)}){{{lower},{upper}}}"
    # Rust's engine lacks the rest. A lookaround is left out, and the likes of a backreference match anything.
    return "" if operation in ("ASSERT", "ASSERT_NOT") else ".*"


def _set_to_rust(members: _Tree, flags: int) -> str:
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
            parts.append(f"{_escaped(first)}-{_escaped(last)}")
            has_letters = has_letters or last >= ord("A")
    if is_negated:
        return f"[^{''.join(parts)}]"  # Ignoring case could only narrow it.
    return _character_class("".join(parts), flags, may_have_i=has_letters)


def _character_class(members: str, flags: int, *, may_have_i: bool) -> str:
    if not flags & re.IGNORECASE:
        return f"[{members}]"
    return f"(?i:[{members}{_TURKISH_IS if may_have_i else ''}])"


def _escaped(code: int) -> str:
    return f"\\x{{{code:x}}}"
