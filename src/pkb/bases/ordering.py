"""The order of values: numbers by size, dates by time, and text without regard to case or accents."""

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
"""In the order of Unicode's collation."""
_EARLY = bytes.maketrans(_SIGNS, bytes(range(1, len(_SIGNS) + 1)))
_NUMBER_WIDTH = 20


def in_order(things: Sequence[T], values: Sequence[Value], *, is_descending: bool = False) -> list[T]:
    """By the value of each. Those with none come last in either direction, but count as an unticked checkbox."""
    distinct = {id(value): value for value in values}
    if any(isinstance(value, bool) for value in distinct.values()):
        distinct[id(None)] = False
    ranks = _ranks({identity: value for identity, value in distinct.items() if value is not None}, is_descending)
    rank_at = [ranks.get(id(value), len(ranks)) for value in values]
    return [things[position] for position in sorted(range(len(things)), key=rank_at.__getitem__)]


def collation_keys(texts: Sequence[str]) -> list[str]:
    """Signs come before digits and digits before letters, and `Part 2` comes before `Part 10`.

    The texts are joined meanwhile, which is several times quicker than taking each through every step.
    """
    joined = "\0".join([_plain(text) if not text.isascii() or "\0" in text else text for text in texts])
    keys = _DIGITS.sub(lambda digits: digits[0].zfill(_NUMBER_WIDTH), joined.casefold())
    return keys.encode(errors="replace").translate(_EARLY).decode().split("\0") if texts else []


def _ranks(values: dict[int, Value], is_descending: bool) -> dict[int, int]:
    """Values that sort alike have the same. Among other values, such as `[[2024-05]]`, a date sorts as its text."""
    are_all_dates = all(isinstance(value, Date) for value in values.values())
    keys: dict[int, tuple[int, float | str]] = {}
    texts: dict[int, str] = {}
    for identity, value in values.items():
        match value:
            case str():
                texts[identity] = value
            case float() | bool():
                keys[identity] = 0, -math.inf if math.isnan(value) else value
            case Duration():
                keys[identity] = 1, value.length
            case Date() if are_all_dates:
                keys[identity] = 2, value.moment.isoformat()
            case _:
                texts[identity] = _shown(value)
    keys |= {identity: (3, key) for identity, key in zip(texts, collation_keys(list(texts.values())), strict=True)}
    rank_of = {key: rank for rank, key in enumerate(sorted(set(keys.values()), reverse=is_descending))}
    return {identity: rank_of[key] for identity, key in keys.items()}


def _shown(value: Value) -> str:
    return ", ".join(map(_shown, value)) if isinstance(value, list) else str(cell_of(value))


def _plain(text: str) -> str:
    """Without accents, and with the last of the ASCII signs before each other sign, such as an emoji."""
    letters = _ACCENT.sub("", unicodedata.normalize("NFKD", text.replace("\0", "")))
    return _OTHER_SIGN.sub(r"$\g<0>", letters)
