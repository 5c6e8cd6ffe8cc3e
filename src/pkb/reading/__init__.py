"""From the index to results: one function for each operation. Each takes the index, and reads a snapshot of it."""

from pkb.reading import (
    archive,
    asking,
    bases,
    browsing,
    downloads,
    fetching,
    links,
    naming,
    searching,
    statuses,
    threads,
    versions,
    viewing,
)

__all__ = [
    "archive",
    "asking",
    "bases",
    "browsing",
    "downloads",
    "fetching",
    "links",
    "naming",
    "searching",
    "statuses",
    "threads",
    "versions",
    "viewing",
]
