"""Describes a model once it has been found and tried. The description is stored, so that happens once."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

LONGEST_PASSAGE = 256
"""In tokens. A model may take more, but a longer passage costs more for each word, and points less exactly."""


class Profile(NamedTuple):
    """What is known of a model. It is stored as a JSON list, so the order of its fields is part of the format."""

    fingerprint: str
    """A digest of all that decides the vector of a passage."""
    query_prefix: str
    passage_prefix: str
    window: int = LONGEST_PASSAGE
    """The most tokens that the model is given at once."""
    pooling: str = "mean"
    weights: str = ""
    """The path of the ONNX file. It is empty for an endpoint, and so are the next two."""
    tokenizer: str = ""
    files_version: str = ""
    multilingual: bool = False
    baseline: float = 0
    """The cosine of texts that have nothing in common: about 0 for some models, and 0.7 for others."""
    centre: tuple[float, ...] = ()
    """The mean vector of such texts. It is empty until the model has been calibrated."""

    @property
    def is_current(self) -> bool:
        return not self.weights or self.files_version == version_of(self.weights, self.tokenizer)


@lru_cache(4)
def load_profile(stored: str) -> Profile:
    *fields, centre = json.loads(stored)
    return Profile._make([*fields, tuple(centre)])


def version_of(*paths: str) -> str:
    """Returns a text that changes when one of the files does."""
    with suppress(OSError):
        return str([(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)])
    return "missing"
