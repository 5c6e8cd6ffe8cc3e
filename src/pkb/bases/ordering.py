"""Sorts values: numbers by size, dates by time, and text without regard to case or accents."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import TypeVar

from pkb.bases.dates import Date, Duration
from pkb.bases.values import Value, cell_of

T = TypeVar("T")
_DIGITS = re.compile(r"[0-9]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_OTHER_SIGN = re.compile(r"[^\w\x00-\x7f]")
_SIGNS = b"\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
"""White space and ASCII punctuation, in the order of Unicode's collation."""
_SIGNS_FIRST = bytes.maketrans(_SIGNS, bytes(range(1, len(_SIGNS) + 1)))
_NUMBER_WIDTH = 20


# Values of different types sort in this order.
_NUMBERS, _DURATIONS, _DATES, _TEXTS = range(4)


def in_order(things: Sequence[T], values: Sequence[Value], *, is_descending: bool = False) -> list[T]:
    """Sorts `things` by the parallel list `values`.

    Nulls come last in either direction, except among booleans, where they count as an unticked checkbox.
    """
    # Lists are not hashable, and files with equal inputs share one object. So each object is ranked once, by its id.
    distinct = {id(value): value for value in values}
    if any(isinstance(value, bool) for value in distinct.values()):
        distinct[id(None)] = False
    ranks = _ranks({identity: value for identity, value in distinct.items() if value is not None}, is_descending)
    rank_at = [ranks.get(id(value), len(ranks)) for value in values]
    return [things[position] for position in sorted(range(len(things)), key=rank_at.__getitem__)]


def collation_keys(texts: Sequence[str]) -> list[str]:
    """Returns a sort key for each text. Punctuation sorts before digits and letters, and `Part 2` before `Part 10`.

    The texts are processed as one joined string, which is several times quicker than one at a time.
    """
    joined = "\0".join([_without_accents(text) if not text.isascii() or "\0" in text else text for text in texts])
    keys = _DIGITS.sub(lambda digits: digits[0].zfill(_NUMBER_WIDTH), joined.casefold())
    return keys.encode(errors="replace").translate(_SIGNS_FIRST).decode().split("\0") if texts else []


def _ranks(values: dict[int, Value], is_descending: bool) -> dict[int, int]:
    """Returns each value's rank, which is equal for values that sort alike.

    Among values that are not all dates, such as `[[2024-05]]`, a date sorts as its text.
    """
    are_all_dates = all(isinstance(value, Date) for value in values.values())
    keys: dict[int, tuple[int, float | str]] = {}
    texts: dict[int, str] = {}
    for identity, value in values.items():
        match value:
            case str():
                texts[identity] = value
            case float() | bool():
                keys[identity] = _NUMBERS, -math.inf if math.isnan(value) else value
            case Duration():
                keys[identity] = _DURATIONS, value.length
            case Date() if are_all_dates:
                keys[identity] = _DATES, value.moment.isoformat()
            case _:
                texts[identity] = _shown(value)
    for identity, key in zip(texts, collation_keys(list(texts.values())), strict=True):
        keys[identity] = _TEXTS, key
    rank_of = {key: rank for rank, key in enumerate(sorted(set(keys.values()), reverse=is_descending))}
    return {identity: rank_of[key] for identity, key in keys.items()}


def _shown(value: Value) -> str:
    return ", ".join(map(_shown, value)) if isinstance(value, list) else str(cell_of(value))


def _without_accents(text: str) -> str:
    """Drops accents. It also puts `$` before each emoji or symbol, which then sorts just before the digits."""
    letters = _ACCENT.sub("", unicodedata.normalize("NFKD", text.replace("\0", "")))
    return _OTHER_SIGN.sub(r"$\g<0>", letters)
