"""The result of one of `pkb doctor`'s checks."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    grade: Literal["ok", "note", "FAIL"]
    text: str
