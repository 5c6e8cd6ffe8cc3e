"""Failures of the index itself, which no source and no file is to blame for."""

from pkb.errors import InvalidInput, Unavailable


class IndexFailure(Unavailable):
    """Whoever records the failures of files and sources lets these pass."""


class IndexUnavailable(IndexFailure):
    """As when its disk is full. Nothing is thrown away, and it is tried again."""


class TextUnavailable(IndexUnavailable):
    """The catalog is not affected, and a search takes a few changes from there."""


class CatalogDamaged(IndexFailure):
    """The whole index is built again."""


class TextDamaged(IndexFailure):
    """The text index alone is built again, from the catalog."""


class TooSlow(InvalidInput):
    """A caller's own statement, pattern or base has reached its limit of time."""


class Stopped(IndexFailure):
    def __init__(self, message: str = "The knowledge base is closing.") -> None:
        super().__init__(message)
