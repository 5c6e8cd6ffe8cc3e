"""The catalog's schema and all of its SQL, behind typed records."""

from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.failures import Failed, Failure, FailureCode
from pkb.index.catalog.recorder import Recorder, recording
from pkb.index.catalog.records import Content, FileState, Job, NewItem, StoredFile, StoredItem, StoredLink, Task, dated

__all__ = [
    "Catalog",
    "Content",
    "Failed",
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
    "dated",
    "recording",
]
