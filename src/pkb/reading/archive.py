"""Documents and attachments by folder, name and date, rather than by their words."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from pkb.cursors import cursor_at, position_of
from pkb.formats.table import is_conversation, is_document, is_note, is_picture
from pkb.index.catalog import FileState, StoredItem, dated
from pkb.index.index import Index
from pkb.index.search.date_filters import start_of_day
from pkb.index.snapshot import Snapshot
from pkb.index.text.analysis import fold
from pkb.model import Document, Documents, FoundDocuments
from pkb.reading.browsing import locate_folder
from pkb.reading.searching import checked_limit

OnFolder = Callable[[int, int, str], None]
"""Is told how many folders have been searched, of how many, and which was the last. It may raise to cancel."""
_MOST_FOLDERS = 100
_LEAST_PHOTO_BYTES = 30_000
_OTHER_KINDS = "Files of other kinds are left out: {:,}. `name` = `*` lists all but notes and mail."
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
    is_document: bool
    """Logos, code and the like are listed only when asked for by name."""
    is_attached: bool = False


def find_documents(
    index: Index, wanted: Wanted, limit: int, cursor: str | None, on_folder: OnFolder | None
) -> FoundDocuments:
    limit, start, is_wanted = checked_limit(limit), position_of(cursor, *wanted), _condition(wanted)
    with index.snapshot() as snapshot:
        is_narrowed = wanted.folder and wanted.folder.strip("/")
        places = (
            [locate_folder(snapshot, wanted.folder or "")] if is_narrowed else [(one, "") for one in snapshot.sources]
        )
        by_folder: dict[str, list[_Listed]] = defaultdict(list)
        for source, under in places:
            for folder, listed in _documents(snapshot, source.name, under):
                by_folder[snapshot.sources.id_of(source.name, folder)].append(listed)
        completeness = snapshot.completeness
    found: dict[str, _Listed] = {}
    folders = []
    left_out, is_by_name = 0, bool((wanted.name or "").strip())
    for done, folder in enumerate(sorted(by_folder), 1):
        fitting = list(filter(is_wanted, by_folder[folder]))
        left_out += sum(not (is_by_name or listed.is_document or listed.is_attached) for listed in fitting)
        if here := {listed.document.id: listed for listed in fitting if is_by_name or listed.is_document}:
            found |= here
            folders.append(folder)
        if on_folder:
            on_folder(done, len(by_folder), folder)
    newest = sorted(found.values(), key=lambda listed: (-listed.moment, listed.document.id))
    still_syncing = _STILL_SYNCING if completeness.indexing else None
    other_kinds = _OTHER_KINDS.format(left_out) if left_out and is_narrowed else None
    return FoundDocuments(
        documents=[listed.document for listed in newest[start : start + limit]],
        folders=folders[:_MOST_FOLDERS],
        next_cursor=cursor_at(start + limit, *wanted) if len(newest) > start + limit else None,
        **completeness.caveats(still_syncing, other_kinds),
    )


def recent_documents(index: Index, limit: int) -> Documents:
    found = find_documents(index, Wanted(), limit, None, None)
    return Documents(documents=found.documents, indexing=found.indexing, notice=found.notice)


def _documents(snapshot: Snapshot, source: str, under: str) -> Iterator[tuple[str, _Listed]]:
    """With its folder. An mbox counts as that of its attachments. A file is listed even if it has not been read."""
    for item in snapshot.items.documents(source, under):
        document = Document(id=item.id, name=item.title, size_bytes=item.size, date=item.date)
        folder = item.path if item.span else item.path.rpartition("/")[0]
        yield folder, _Listed(document, item.moment, _is_document(item), bool(item.message_id))
    for file in snapshot.files.without_items(source, under):
        folder, _, name = file.path.rpartition("/")
        if file.state is not FileState.IGNORED and file.modified and not is_note(name):
            date, moment = dated(file.modified)
            id = snapshot.sources.id_of(source, file.path)
            document = Document(id=id, name=name, size_bytes=file.size, date=date)
            yield folder, _Listed(document, moment, is_document(name))


def _is_document(item: StoredItem) -> bool:
    if not item.message_id:
        is_read_as_document = item.format not in (None, "text") and not is_conversation(item.format)
        return is_document(item.title) or is_read_as_document
    if is_picture(item.title):
        return item.size >= _LEAST_PHOTO_BYTES
    return item.format != "calendar" and (is_document(item.title) or is_note(item.title))


def _condition(wanted: Wanted) -> Callable[[_Listed], bool]:
    earliest = start_of_day(wanted.after, "after") if wanted.after else float("-inf")
    latest = start_of_day(wanted.before, "before") if wanted.before else float("inf")
    if wanted.added_within_days is not None:
        earliest = max(earliest, time.time() - wanted.added_within_days * 86_400)
    pattern = fold(wanted.name or "").strip()
    return lambda listed: earliest <= listed.moment < latest and _is_called(listed.document.name, pattern)


def _is_called(name: str, pattern: str) -> bool:
    if "*" in pattern or "?" in pattern:
        return fnmatchcase(fold(name), pattern.replace("[", "[[]"))
    return all(word in fold(name) for word in pattern.split())
