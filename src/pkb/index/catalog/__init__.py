"""The catalog: an SQLite database of every file, item and text. All of its SQL is here, behind typed records.

Read `schema.py` first, then `catalog.py` for the reads and `recorder.py` for the writes. The modules named `statement*`
and `views.py` run a caller's own SQL.

Many queries fix their plan, since the planner has no statistics: `CROSS JOIN` keeps the order of the tables, `INDEXED
BY` names the index to use, and a `+` before a column keeps SQLite from using an index on it.
"""

from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.failures import Failure, FailureCode, WorkerFailed
from pkb.index.catalog.recorder import Recorder, recording
from pkb.index.catalog.records import (
    Content,
    FileState,
    Job,
    NewItem,
    StoredFile,
    StoredItem,
    StoredLink,
    Task,
    to_dated,
)

__all__ = [
    "Catalog",
    "Content",
    "Failure",
    "FailureCode",
    "FileState",
    "Job",
    "NewItem",
    "Recorder",
    "StoredFile",
    "StoredItem",
    "StoredLink",
    "Task",
    "WorkerFailed",
    "recording",
    "to_dated",
]
