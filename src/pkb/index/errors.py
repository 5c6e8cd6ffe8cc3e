"""Failures of the index itself, which no source and no file is to blame for."""

from pkb.errors import InvalidInput, Unavailable


class IndexFailure(Unavailable):
    """The base class. Code that records the failures of files and sources must re-raise these instead."""


class IndexUnavailable(IndexFailure):
    """The index cannot be used for now, as when its disk is full. Nothing is discarded, and it is retried."""


class TextUnavailable(IndexUnavailable):
    """Only the text index cannot be written. A search then takes the latest few changes from the catalog."""


class CatalogDamaged(IndexFailure):
    """The catalog is corrupt, so the whole index is built again."""


class TextDamaged(IndexFailure):
    """The text index is corrupt, so it alone is built again, from the catalog."""


class TooSlow(InvalidInput):
    """A caller's own statement, pattern or base has reached its limit of time."""


class Stopped(IndexFailure):
    """The index was closed or replaced during the work."""

    def __init__(self, message: str = "The knowledge base is closing.") -> None:
        super().__init__(message)
