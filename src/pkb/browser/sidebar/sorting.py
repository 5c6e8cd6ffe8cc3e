"""Sorts names in the order that people expect."""

import re

from pkb.index.text.analysis import fold

_NUMBER = re.compile(r"\d+")
_DIGITS = 24


def natural_key(name: str) -> str:
    """Returns a sort key that ignores case and accents, and puts `Week 9` before `Week 10`."""
    return _NUMBER.sub(lambda number: number[0].zfill(_DIGITS), fold(name))
