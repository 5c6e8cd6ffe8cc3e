"""Documents and attachments by folder, name and date, rather than by their words."""

import time
from collections import defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from pkb.cursors import cursor_at, position_of
from pkb.formats.table import is_document
from pkb.index.catalog.entries import dated
from pkb.index.index import Index
from pkb.index.search.query import start_of_day
from pkb.index.text.analysis import fold
from pkb.model import Document, Documents, FoundDocuments
from pkb.reading.browsing import INSIDE, inside, locate_folder

OnFolder = Callable[[int, int, str], None]
"""Is told how many folders have been searched, of how many, and which was the last. It may raise to cancel."""
_MOST_FOLDERS = 100


class Wanted(NamedTuple):
    folder: str | None = None
    name: str | None = None
    added_within_days: float | None = None
    after: str | None = None
    before: str | None = None


class _Row(NamedTuple):
    id: str
    name: str
    size: int
    date: str
    moment: float


def find_documents(
    index: Index, wanted: Wanted, limit: int, cursor: str | None, on_folder: OnFolder | None
) -> FoundDocuments:
    start, is_wanted = position_of(cursor, *wanted), _condition(wanted)
    where = inside(*locate_folder(index, wanted.folder)) if wanted.folder and wanted.folder.strip("/") else ()
    state, by_folder = _state(index, where), _by_folder(index, where)
    found: dict[str, _Row] = {}
    folders = []
    for done, folder in enumerate(sorted(by_folder), 1):
        if here := {row.id: row for row in by_folder[folder] if is_wanted(row)}:
            found |= here
            folders.append(folder)
        if on_folder:
            on_folder(done, len(by_folder), folder)
    newest = sorted(found.values(), key=lambda row: (-row.moment, row.id))
    page = newest[start : start + limit]
    return FoundDocuments(
        documents=[Document(id=row.id, name=row.name, size_bytes=row.size, date=row.date) for row in page],
        folders=folders[:_MOST_FOLDERS],
        next_cursor=cursor_at(start + limit, *wanted) if len(newest) > start + limit else None,
        **state,
    )


def recent_documents(index: Index, limit: int) -> Documents:
    found = find_documents(index, Wanted(), limit, None, None)
    return Documents(documents=found.documents, indexing=found.indexing, notice=found.notice)


def _state(index: Index, where: tuple[str, ...]) -> dict[str, Any]:
    """A list is taken to be complete, so it also tells of single files that could not be had."""
    state = index.state()
    sql = "SELECT count(*) FROM files INDEXED BY files_with_problems WHERE problem NOT NULL AND version = ''"
    within = " AND source = ?1 AND (path >= ?2 AND path < ?3 OR instr(?4 || '/', path || '/') = 1)"
    [(unread,)] = index.catalog.run(sql + within * bool(where), where)
    notices = [
        state["indexing"] and "The archive is still being synced, so documents may be missing.",
        unread and f"Documents may be missing: `status` names {unread:,} files or folders that could not be read.",
        state["notice"],
    ]
    return state | {"notice": " ".join(filter(None, notices)) or None}


def _by_folder(index: Index, where: tuple[str, ...]) -> dict[str, list[_Row]]:
    """An mbox counts as the folder of its attachments. A file is listed even before its text has been read."""
    by_folder: dict[str, list[_Row]] = defaultdict(list)
    id_of, within = index.sources.id_of, f" AND {INSIDE}" * bool(where)
    read = "SELECT source, path, span, id, title, size, date, moment FROM items WHERE kind = 'document'"
    waiting = "SELECT source, path, '' AS span, size, modified FROM files WHERE queue = 'documents'"
    with index.catalog.snapshot():
        for source, path, span, *row in index.catalog.run(read + within, where):
            by_folder[id_of(source, path if span else path.rpartition("/")[0])].append(_Row(*row))
        for source, path, _, size, modified in index.catalog.run(waiting + within, where):
            folder, _, name = path.rpartition("/")
            if is_document(name):
                by_folder[id_of(source, folder)].append(_Row(id_of(source, path), name, size, *dated(modified)))
    return by_folder


def _condition(wanted: Wanted) -> Callable[[_Row], bool]:
    earliest = start_of_day(wanted.after, "after") if wanted.after else float("-inf")
    latest = start_of_day(wanted.before, "before") if wanted.before else float("inf")
    if wanted.added_within_days is not None:
        earliest = max(earliest, time.time() - wanted.added_within_days * 86_400)
    pattern = fold(wanted.name or "").strip()
    return lambda row: earliest <= row.moment < latest and _is_called(row.name, pattern)


def _is_called(name: str, pattern: str) -> bool:
    """Logos and other attached files that are no documents are listed only when asked for by name."""
    if not pattern:
        return is_document(name) or name.lower().endswith((".txt", ".md"))
    if "*" in pattern or "?" in pattern:
        return fnmatchcase(fold(name), pattern.replace("[", "[[]"))
    return all(word in fold(name) for word in pattern.split())
