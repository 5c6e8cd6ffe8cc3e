"""What comes out of the sandbox, as JSON of a bounded size."""

import math
from datetime import date, time
from typing import Any

from pkb.errors import InvalidInput

CUT = "… [cut]"
DEPTH = 50
"""JSON parsers in clients refuse much deeper nesting."""
ARGUMENT_CHARS = 10_000_000


class Bounded:
    """`value` is the beginning of what was given. Counting while copying also tames a list that holds another twice."""

    def __init__(self, value: object, chars: int) -> None:
        self._room = chars
        self.cut = False
        self.holds_coroutine = False
        self.value = self._copy(value, 0)

    def _copy(self, value: Any, depth: int) -> Any:
        self._room -= 2
        if isinstance(value, float) and not math.isfinite(value):
            value = str(value)
        elif isinstance(value, int) and value.bit_length() > 10_000:
            return self._mark_cut()
        if value is None or isinstance(value, bool | int | float):
            self._room -= len(str(value))
            return value
        if isinstance(attributes := getattr(value, "attributes", None), dict):
            value = attributes  # An instance of the script's own class.
        if not isinstance(value, dict | list | tuple | set | frozenset):
            return self._text(value)
        if depth == DEPTH:
            return self._mark_cut()
        if isinstance(value, dict):
            return {str(self._copy(key, DEPTH - 1)): self._copy(value[key], depth + 1) for key in self._fitting(value)}
        return [self._copy(item, depth + 1) for item in self._fitting(value)]

    def _fitting(self, items: Any) -> Any:
        for item in items:
            if self._room <= 0:
                self.cut = True
                return
            yield item

    def _text(self, value: object) -> str:
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        text = value.isoformat() if isinstance(value, date | time) else str(value)
        self.holds_coroutine |= text.startswith("<coroutine ") and text.endswith(">")
        room, self._room = max(self._room, 0), self._room - len(text) - 2
        return text if len(text) <= room else text[:room] + self._mark_cut()

    def _mark_cut(self) -> str:
        self.cut = True
        return CUT


def whole(arguments: dict[str, Any]) -> dict[str, Any]:
    bounded = Bounded(arguments, ARGUMENT_CHARS)
    if bounded.cut:
        raise InvalidInput(f"The arguments are over {ARGUMENT_CHARS:,} characters or {DEPTH} levels. Send less.")
    return dict(bounded.value)
