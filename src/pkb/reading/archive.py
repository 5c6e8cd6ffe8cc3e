"""Documents and attachments by folder, name and date, rather than by their words."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from pkb.cursors import cursor_at, position_of
from pkb.formats.table import is_document, is_note
from pkb.index.catalog import FileState, dated
from pkb.index.index import Index
from pkb.index.search.filters import start_of_day
from pkb.index.snapshot import Snapshot
from pkb.index.text.analysis import fold
from pkb.model import Document, Documents, FoundDocuments
from pkb.reading.browsing import locate_folder
from pkb.reading.searching import bounded

OnFolder = Callable[[int, int, str], None]
"""Is told how many folders have been searched, of how many, and which was the last. It may raise to cancel."""
_MOST_FOLDERS = 100
_STILL_SYNCING = "The archive is still being synced, so documents may be missing."


class Wanted(NamedTuple):
    folder: str | None = None
    name: str | None = None
    added_within_days: float | None = None
    after: str | None = None
    before: str | None = None


class _Listed(NamedTuple):
    document: Document
    moment: float


def find_documents(
    index: Index, wanted: Wanted, limit: int, cursor: str | None, on_folder: OnFolder | None
) -> FoundDocuments:
    limit, start, is_wanted = bounded(limit), position_of(cursor, *wanted), _condition(wanted)
    with index.snapshot() as snapshot:
        is_narrowed = wanted.folder and wanted.folder.strip("/")
        places = (
            [locate_folder(snapshot, wanted.folder or "")] if is_narrowed else [(one, "") for one in snapshot.sources]
        )
        by_folder: dict[str, list[_Listed]] = defaultdict(list)
        for source, under in places:
            for folder, listed in _documents(snapshot, source.name, under):
                by_folder[snapshot.sources.id_of(source.name, folder)].append(listed)
        caveats = snapshot.completeness.caveats(_STILL_SYNCING if snapshot.completeness.indexing else None)
    found: dict[str, _Listed] = {}
    folders = []
    for done, folder in enumerate(sorted(by_folder), 1):
        if here := {listed.document.id: listed for listed in by_folder[folder] if is_wanted(listed)}:
            found |= here
            folders.append(folder)
        if on_folder:
            on_folder(done, len(by_folder), folder)
    newest = sorted(found.values(), key=lambda listed: (-listed.moment, listed.document.id))
    return FoundDocuments(
        documents=[listed.document for listed in newest[start : start + limit]],
        folders=folders[:_MOST_FOLDERS],
        next_cursor=cursor_at(start + limit, *wanted) if len(newest) > start + limit else None,
        **caveats,
    )


def recent_documents(index: Index, limit: int) -> Documents:
    found = find_documents(index, Wanted(), limit, None, None)
    return Documents(documents=found.documents, indexing=found.indexing, notice=found.notice)


def _documents(snapshot: Snapshot, source: str, under: str) -> Iterator[tuple[str, _Listed]]:
    """With its folder. An mbox counts as that of its attachments. A file is listed even if it has not been read."""
    for item in snapshot.items.documents(source, under):
        document = Document(id=item.id, name=item.title, size_bytes=item.size, date=item.date)
        yield item.path if item.span else item.path.rpartition("/")[0], _Listed(document, item.moment)
    for file in snapshot.files.without_items(source, under):
        folder, _, name = file.path.rpartition("/")
        if is_document(name) and file.state is not FileState.IGNORED and file.modified:
            date, moment = dated(file.modified)
            id = snapshot.sources.id_of(source, file.path)
            yield folder, _Listed(Document(id=id, name=name, size_bytes=file.size, date=date), moment)


def _condition(wanted: Wanted) -> Callable[[_Listed], bool]:
    earliest = start_of_day(wanted.after, "after") if wanted.after else float("-inf")
    latest = start_of_day(wanted.before, "before") if wanted.before else float("inf")
    if wanted.added_within_days is not None:
        earliest = max(earliest, time.time() - wanted.added_within_days * 86_400)
    pattern = fold(wanted.name or "").strip()
    return lambda listed: earliest <= listed.moment < latest and _is_called(listed.document.name, pattern)


def _is_called(name: str, pattern: str) -> bool:
    """Logos and other attached files that are no documents are listed only when asked for by name."""
    if not pattern:
        return is_document(name) or is_note(name)
    if "*" in pattern or "?" in pattern:
        return fnmatchcase(fold(name), pattern.replace("[", "[[]"))
    return all(word in fold(name) for word in pattern.split())
