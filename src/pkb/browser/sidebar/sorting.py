"""The order in which people expect names."""

import re

from pkb.index.text.analysis import fold

_NUMBER = re.compile(r"\d+")
_DIGITS = 24


def natural_key(name: str) -> str:
    """Case and accents do not count, and `Week 9` comes before `Week 10`."""
    return _NUMBER.sub(lambda number: number[0].zfill(_DIGITS), fold(name))
