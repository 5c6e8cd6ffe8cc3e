"""Lists documents and attachments by folder, name and date, rather than by their words."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from pkb.cursors import cursor_at, position_of
from pkb.formats.table import is_conversation, is_document, is_note, is_picture
from pkb.index.catalog import FileState, StoredItem, to_dated
from pkb.index.index import Index
from pkb.index.search.date_filters import start_of_day
from pkb.index.snapshot import Snapshot
from pkb.index.text.analysis import fold
from pkb.model import Document, Documents, FoundDocuments
from pkb.reading.browsing import locate_folder
from pkb.reading.dated_entries import ONLY_OTHER_DATES, calendar_notice
from pkb.reading.searching import checked_limit

OnFolder = Callable[[int, int, str], None]
"""Is called with how many folders have been searched, their total, and the last one. It may raise to cancel."""
_MOST_FOLDERS = 100
_LEAST_PHOTO_BYTES = 30_000
"""A smaller picture in a message is taken for a logo."""
_OTHER_KINDS = "Files of other kinds are left out: {:,}. `name` = `*` lists all but notes and mail."
_STILL_SYNCING = "The archive is still being synced, so documents may be missing."


class DocumentFilter(NamedTuple):
    folder: str | None = None
    name: str | None = None
    added_within_days: float | None = None
    after: str | None = None
    before: str | None = None


class _ListedFile(NamedTuple):
    document: Document
    moment: float
    is_document: bool
    """False for logos, code and the like, which are listed only when asked for by name."""
    is_attached: bool = False
    is_calendar: bool = False


def find_documents(
    index: Index, wanted: DocumentFilter, limit: int, cursor: str | None, on_folder: OnFolder | None
) -> FoundDocuments:
    limit = checked_limit(limit)
    start = position_of(cursor, *wanted)
    is_wanted = _test_for(wanted)
    is_by_name = bool((wanted.name or "").strip())
    top = wanted.folder if wanted.folder and wanted.folder.strip("/") else None
    with index.snapshot() as snapshot:
        by_folder = _files_by_folder(snapshot, top)
        completeness = snapshot.completeness
    found: dict[str, _ListedFile] = {}
    folders = []
    left_out = 0
    for done, folder in enumerate(sorted(by_folder), 1):
        files = list(filter(is_wanted, by_folder[folder]))
        if not is_by_name:
            left_out += len([file for file in files if not (file.is_document or file.is_attached)])
            files = [file for file in files if file.is_document]
        if files:
            found |= {file.document.id: file for file in files}
            folders.append(folder)
        if on_folder:
            on_folder(done, len(by_folder), folder)
    newest = sorted(found.values(), key=lambda file: (-file.moment, file.document.id))
    still_syncing = _STILL_SYNCING if completeness.indexing else None
    other_kinds = _OTHER_KINDS.format(left_out) if left_out and top else None
    of_dates = None if start else _date_notice(wanted, by_folder, is_empty=not found)
    return FoundDocuments(
        documents=[file.document for file in newest[start : start + limit]],
        folders=folders[:_MOST_FOLDERS],
        next_cursor=cursor_at(start + limit, *wanted) if len(newest) > start + limit else None,
        **completeness.caveats(still_syncing, other_kinds, of_dates),
    )


def recent_documents(index: Index, limit: int) -> Documents:
    found = find_documents(index, DocumentFilter(), limit, None, None)
    return Documents(documents=found.documents, indexing=found.indexing, notice=found.notice)


def _date_notice(wanted: DocumentFilter, by_folder: dict[str, list[_ListedFile]], *, is_empty: bool) -> str | None:
    """Says that `after` and `before` do not look into files: where nothing is listed, or most files are calendars."""
    if not (wanted.after or wanted.before):
        return None
    is_wanted = _test_for(wanted._replace(after=None, before=None))
    of_any_date = [file for files in by_folder.values() for file in files if file.is_document and is_wanted(file)]
    calendars = sum(file.is_calendar for file in of_any_date)
    if calendars and (is_empty or calendars > len(of_any_date) / 2):
        return calendar_notice([wanted.after] if wanted.after else [], [wanted.before] if wanted.before else [])
    return ONLY_OTHER_DATES if is_empty and of_any_date else None


def _files_by_folder(snapshot: Snapshot, top: str | None) -> dict[str, list[_ListedFile]]:
    """Returns the files in and below the folder `top`, or with None those of all sources, by their folder's id."""
    roots = [locate_folder(snapshot, top)] if top else [(source, "") for source in snapshot.sources]
    by_folder = defaultdict(list)
    for source, under in roots:
        for folder, file in _files_under(snapshot, source.name, under):
            by_folder[snapshot.sources.id_of(source.name, folder)].append(file)
    return by_folder


def _files_under(snapshot: Snapshot, source: str, under: str) -> Iterator[tuple[str, _ListedFile]]:
    """Yields each file with its folder, even if it has not been read. An mbox is the folder of its attachments."""
    for item in snapshot.items.documents(source, under):
        document = Document(id=item.id, name=item.title, size_bytes=item.size, date=item.date)
        folder = item.path if item.span else item.path.rpartition("/")[0]
        is_attached, is_calendar = bool(item.message_id), item.format == "calendar"
        yield folder, _ListedFile(document, item.moment, _is_document(item), is_attached, is_calendar)
    for file in snapshot.files.without_items(source, under):
        folder, _, name = file.path.rpartition("/")
        if file.state is not FileState.IGNORED and file.modified and not is_note(name):
            date, moment = to_dated(file.modified)
            id = snapshot.sources.id_of(source, file.path)
            document = Document(id=id, name=name, size_bytes=file.size, date=date)
            yield folder, _ListedFile(document, moment, is_document(name))


def _is_document(item: StoredItem) -> bool:
    if not item.message_id:
        is_read_as_document = item.format not in (None, "text") and not is_conversation(item.format)
        return is_document(item.title) or is_read_as_document
    if is_picture(item.title):
        return item.size >= _LEAST_PHOTO_BYTES
    return item.format != "calendar" and (is_document(item.title) or is_note(item.title))


def _test_for(wanted: DocumentFilter) -> Callable[[_ListedFile], bool]:
    earliest = start_of_day(wanted.after, "after") if wanted.after else float("-inf")
    latest = start_of_day(wanted.before, "before") if wanted.before else float("inf")
    if wanted.added_within_days is not None:
        earliest = max(earliest, time.time() - wanted.added_within_days * 86_400)
    pattern = fold(wanted.name or "").strip()
    return lambda file: earliest <= file.moment < latest and _name_matches(file.document.name, pattern)


def _name_matches(name: str, pattern: str) -> bool:
    """Matches a pattern with `*` or `?` against the whole name. Any other is words that the name must hold."""
    if "*" in pattern or "?" in pattern:
        return fnmatchcase(fold(name), pattern.replace("[", "[[]"))
    return all(word in fold(name) for word in pattern.split())
