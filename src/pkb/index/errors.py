"""Failures of the index itself, which no source and no file is to blame for."""

from pkb.errors import Unavailable


class IndexUnavailable(Unavailable):
    """As when its disk is full. Nothing is thrown away, and it is tried again."""


class CatalogDamaged(IndexUnavailable):
    """The whole index is built again."""


class TextDamaged(IndexUnavailable):
    """The text index alone is built again, from the catalog."""


class Stopped(IndexUnavailable):
    def __init__(self, message: str = "The knowledge base is closing.") -> None:
        super().__init__(message)
