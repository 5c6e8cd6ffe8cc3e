"""What a check says."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    grade: Literal["ok", "note", "FAIL"]
    text: str
