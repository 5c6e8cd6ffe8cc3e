"""Converts the values that come out of the sandbox to JSON of a bounded size."""

import math
from datetime import date, time
from typing import Any

from pkb.errors import InvalidInput

CUT = "… [cut]"
DEPTH = 50
"""JSON parsers in clients refuse much deeper nesting."""
ARGUMENT_CHARS = 10_000_000
_MOST_INTEGER_BITS = 10_000
"""Python refuses to write an integer of more than 4,300 digits."""


class BoundedCopy:
    """`value` is a copy of the given one in JSON's types, cut off after about `chars` characters.

    The size is counted while copying, since lists that each hold the next one twice take little memory and give an
    enormous text.
    """

    def __init__(self, value: object, chars: int) -> None:
        self._room = chars
        self.is_cut = False
        self.holds_coroutine = False
        self.value = self._copy(value, 0)

    def _copy(self, value: Any, depth: int) -> Any:
        self._room -= len(", ")
        if isinstance(value, float) and not math.isfinite(value):
            value = str(value)
        elif isinstance(value, int) and value.bit_length() > _MOST_INTEGER_BITS:
            return self._mark_cut()
        if value is None or isinstance(value, bool | int | float):
            self._room -= len(str(value))
            return value
        attributes = getattr(value, "attributes", None)
        if isinstance(attributes, dict):
            value = attributes  # An instance of the script's own class.
        if not isinstance(value, dict | list | tuple | set | frozenset):
            return self._text(value)
        if depth == DEPTH:
            return self._mark_cut()
        if isinstance(value, dict):
            return {
                str(self._copy(key, DEPTH - 1)): self._copy(value[key], depth + 1)
                for key in self._while_room_is_left(value)
            }
        return [self._copy(item, depth + 1) for item in self._while_room_is_left(value)]

    def _while_room_is_left(self, items: Any) -> Any:
        for item in items:
            if self._room <= 0:
                self.is_cut = True
                return
            yield item

    def _text(self, value: object) -> str:
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        text = value.isoformat() if isinstance(value, date | time) else str(value)
        self.holds_coroutine |= text.startswith("<coroutine ") and text.endswith(">")
        room = max(self._room, 0)
        self._room -= len(text) + len('""')
        return text if len(text) <= room else text[:room] + self._mark_cut()

    def _mark_cut(self) -> str:
        self.is_cut = True
        return CUT


def json_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of an upstream call as JSON. They are refused if they would have to be cut."""
    bounded = BoundedCopy(arguments, ARGUMENT_CHARS)
    if bounded.is_cut:
        raise InvalidInput(f"The arguments are over {ARGUMENT_CHARS:,} characters or {DEPTH} levels. Send less.")
    return dict(bounded.value)
