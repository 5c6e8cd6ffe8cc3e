"""The operations that read, as one function each. Each takes the index, and builds its result from a snapshot of it.

`KnowledgeBase` calls them. Read `searching.py` or `fetching.py` first. Most begin with `naming.resolve`, which finds
the item that a caller means, and end with the snapshot's caveats, which say what the answer may lack.
"""

from pkb.reading import (
    archive,
    bases,
    browsing,
    downloads,
    fetching,
    links,
    naming,
    searching,
    sql_and_grep,
    status,
    threads,
    versions,
    viewing,
)

__all__ = [
    "archive",
    "bases",
    "browsing",
    "downloads",
    "fetching",
    "links",
    "naming",
    "searching",
    "sql_and_grep",
    "status",
    "threads",
    "versions",
    "viewing",
]
