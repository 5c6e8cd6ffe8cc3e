"""Documents and attachments by folder, name and date, rather than by their words."""

import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple

from pkb.formats.documents import is_document
from pkb.index.analyser import fold
from pkb.index.index import Index
from pkb.index.query import start_of_day
from pkb.model import Document, Documents, FoundDocuments
from pkb.reading.browsing import INSIDE, inside, locate_folder
from pkb.reading.cursors import cursor_at, position_of

OnFolder = Callable[[int, int, str], None]
"""Is told how many folders have been searched, of how many, and which was the last. It may raise to cancel."""
_MOST_FOLDERS = 100
_COLUMNS = "id, title, size, date, moment"


class Wanted(NamedTuple):
    folder: str | None
    name: str | None
    added_within_days: float | None
    after: str | None
    before: str | None


def find_documents(
    index: Index, wanted: Wanted, limit: int, cursor: str | None, on_folder: OnFolder | None
) -> FoundDocuments:
    state, start = index.state(), position_of(cursor, *wanted)
    earliest = start_of_day(wanted.after, "after") if wanted.after else float("-inf")
    latest = start_of_day(wanted.before, "before") if wanted.before else float("inf")
    if wanted.added_within_days is not None:
        earliest = max(earliest, time.time() - wanted.added_within_days * 86_400)
    where = inside(*locate_folder(index, wanted.folder)) if (wanted.folder or "").strip("/") else ()
    sql = f"SELECT source, path, span, {_COLUMNS} FROM items WHERE kind = 'document' AND {INSIDE if where else 'true'}"
    rows = sorted(
        (index.sources.id_of(source, path if span else path.rpartition("/")[0]), *row)
        for source, path, span, *row in index.catalog.run(sql, where)
    )
    by_folder = [(folder, list(group)) for folder, group in groupby(rows, key=lambda row: row[0])]
    found, folders = {}, []
    for done, (folder, group) in enumerate(by_folder, 1):
        here = {row[1]: row[1:] for row in group if earliest <= row[-1] < latest and _is_called(row[2], wanted.name)}
        found |= here
        folders += [folder] if here else []
        if on_folder:
            on_folder(done, len(by_folder), folder)
    newest = sorted(found.values(), key=lambda row: (-row[-1], row[0]))
    if state["indexing"]:
        state["notice"] = (
            f"The archive is still being synced, so documents may be missing. {state['notice'] or ''}".strip()
        )
    return FoundDocuments(
        documents=[_document(*row) for row in newest[start : start + limit]],
        folders=folders[:_MOST_FOLDERS],
        next_cursor=cursor_at(start + limit, *wanted) if len(newest) > start + limit else None,
        **state,
    )


def recent_documents(index: Index, limit: int) -> Documents:
    found = find_documents(index, Wanted(None, None, None, None, None), limit, None, None)
    return Documents(documents=found.documents, indexing=found.indexing, notice=found.notice)


def _is_called(name: str, pattern: str | None) -> bool:
    """Logos and other attached files that are no documents are listed only when asked for by name."""
    if not pattern:
        return is_document(name) or name.lower().endswith((".txt", ".md"))
    name, pattern = fold(name), fold(pattern)
    if "*" in pattern or "?" in pattern:
        return fnmatchcase(name, pattern.replace("[", "[[]"))
    return all(word in name for word in pattern.split())


def _document(id: str, name: str, size: int, date: str, moment: float) -> Document:
    return Document(id=id, name=name, size_bytes=size, date=date)
