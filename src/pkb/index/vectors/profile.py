"""What is known about a model once it has been found and tried. It is stored, so that happens once."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

LONGEST_PASSAGE = 256
"""In tokens. A model may take more, but a longer passage costs more for each word, and points less exactly."""


class Profile(NamedTuple):
    fingerprint: str
    """Differs wherever the vector of a passage would."""
    query_prefix: str
    passage_prefix: str
    window: int = LONGEST_PASSAGE
    pooling: str = "mean"
    weights: str = ""
    tokenizer: str = ""
    files_version: str = ""
    multilingual: bool = False
    baseline: float = 0
    """The cosine of texts that have nothing in common: about 0 for some models, and 0.7 for others."""
    centre: tuple[float, ...] = ()
    """The mean vector of such texts."""

    @property
    def is_current(self) -> bool:
        return not self.weights or self.files_version == version_of(self.weights, self.tokenizer)


@lru_cache(4)
def load_profile(stored: str) -> Profile:
    *fields, centre = json.loads(stored)
    return Profile._make([*fields, tuple(centre)])


def version_of(*paths: str) -> str:
    with suppress(OSError):
        return str([(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)])
    return "missing"
