"""The order of values: numbers by size, dates by time, and text without regard to case or accents."""

import math
import re
import unicodedata

from pkb.bases.dates import Date, Duration
from pkb.bases.values import Value, cell_of

SortKey = tuple[int, float, str]

_DIGITS = re.compile(r"[0-9]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_LATE_SIGN = re.compile(r"[^\w\x00-/]|_")
_NUMBER_WIDTH = 20


def sort_key(value: Value) -> SortKey:
    match value:
        case float() | bool():
            return 0, -math.inf if math.isnan(value) else value, ""
        case Date():
            return 1, value.moment.toordinal(), value.moment.isoformat()
        case Duration():
            return 2, value.length, ""
    return 3, 0, collation_key(_shown(value))


def collation_key(text: str) -> str:
    """Signs come before digits and digits before letters, and `Part 2` comes before `Part 10`."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    text = _LATE_SIGN.sub(_early, text.casefold())
    return _DIGITS.sub(_padded, text)


def _shown(value: Value) -> str:
    return ", ".join(map(_shown, value)) if isinstance(value, list) else str(cell_of(value))


def _early(sign: re.Match[str]) -> str:
    return f"/{sign[0]}"


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(_NUMBER_WIDTH)
