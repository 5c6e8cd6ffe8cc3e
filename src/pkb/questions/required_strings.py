"""The strings without which a pattern cannot match, and whether a text's signature may have them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

from pkb.index.catalog.signatures import GRAM, Signatures

if TYPE_CHECKING:
    import numpy as np

Tree = Iterable[tuple[Any, Any]]
"""As `re` parses a pattern: each operation with its argument."""
REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")


@dataclass
class Required:
    """All of the `strings`, and one of each of the `choices`."""

    strings: list[str] = field(default_factory=lambda: [""])
    choices: list[list["Required"]] = field(default_factory=list)

    @property
    def rules_out_any(self) -> bool:
        return bool(self.choices) or any(len(string) >= GRAM for string in self.strings)

    def may_be_in(self, signatures: Signatures) -> "np.ndarray":
        may = signatures.may_hold(self.strings)
        for choice in self.choices:
            may &= reduce(or_, (one.may_be_in(signatures) for one in choice))
        return may


def required_by(tree: Tree) -> Required:
    required = Required()
    _add(required, tree)
    return required


def _add(required: Required, tree: Tree) -> None:
    """The last of its strings grows for as long as single characters follow each other."""
    for operation, argument in tree:
        if operation.name == "LITERAL":
            required.strings[-1] += chr(argument)
            continue
        if operation.name == "SUBPATTERN":
            _add(required, argument[-1])
            continue
        required.strings.append("")
        if operation.name in REPEATS and argument[0] > 0:
            _add(required, argument[-1])
            required.strings.append("")
        elif operation.name == "BRANCH":
            choice = [required_by(branch) for branch in argument[-1]]
            if all(one.rules_out_any for one in choice):
                required.choices.append(choice)
