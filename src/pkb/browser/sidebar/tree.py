"""Serves the folder tree as one long list of rows, of which the page holds only those near the visible ones."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydantic_core import to_json

from pkb.browser.sidebar.mailboxes import folder_name, is_storage_folder, sender_name
from pkb.browser.sidebar.results import TreeRow, TreeRows
from pkb.browser.sidebar.sorting import natural_key
from pkb.browser.snapshots import with_snapshot
from pkb.formats.names import with_parents
from pkb.formats.table import is_note, is_picture
from pkb.formats.unsupported import suffix_of
from pkb.index.catalog import FileState, StoredItem
from pkb.index.catalog.listings import ListedFile
from pkb.index.snapshot import Snapshot
from pkb.index.text.analysis import fold
from pkb.knowledge_base import KnowledgeBase
from pkb.sources.ids import Sources

_ROWS_TO_EACH_SIDE = 200
_MOST_BYTES = 250_000
_LONGEST_NAME = 200
_OWN_ICONS = {".base": "base", ".canvas": "canvas", ".svg": "picture"}


class WantedRows(NamedTuple):
    """The row to look for: by an item's `id`, by `key`, or the next from `position` whose name starts with `typed`."""

    position: int
    id: str | None
    key: str | None
    typed: str | None


class _Folder(NamedTuple):
    source: str
    path: str
    level: int
    """The depth of the rows inside the folder, from 1."""
    item_count: int = 0

    @property
    def key(self) -> str:
        return _key_of(self.source, self.path)


class _TreeEntry(NamedTuple):
    """A row before its details are loaded."""

    key: str
    name: str
    parent: _Folder
    subject: _Folder | ListedFile | int
    """A message is stored as only its number, since a folder may hold 100,000."""


class _RowLocation(NamedTuple):
    key: str | None
    above: set[str]
    """The keys of the folders that enclose the row."""


class _Contents(NamedTuple):
    folders: list[_TreeEntry]
    leaves: list[_TreeEntry]
    sources: list[_TreeEntry]


class _FolderCache:
    """Caches the sorted contents of folders for one state of the index, so that scrolling through them is cheap."""

    def __init__(self, state: object) -> None:
        self.state = state
        self._contents: dict[_Folder, _Contents] = {}

    def entries(self, snapshot: Snapshot, folder: _Folder, opened: set[str]) -> list[_TreeEntry]:
        if folder not in self._contents:
            self._contents[folder] = _contents_of(snapshot, folder)
        folders, leaves, sources = self._contents[folder]
        return [*self._unfolded(snapshot, folders, opened), *leaves, *self._unfolded(snapshot, sources, opened)]

    def _unfolded(self, snapshot: Snapshot, folders: list[_TreeEntry], opened: set[str]) -> list[_TreeEntry]:
        entries = []
        for entry in folders:
            entries.append(entry)
            if entry.key in opened and isinstance(entry.subject, _Folder):
                entries += self.entries(snapshot, entry.subject, opened)
        return entries


_caches: WeakKeyDictionary[Sources, _FolderCache] = WeakKeyDictionary()
"""The cache of each open knowledge base."""


def tree_rows(kb: KnowledgeBase, unfolded: Collection[str], wanted: WantedRows) -> TreeRows:
    return with_snapshot(kb, lambda snapshot: _rows_in(snapshot, unfolded, wanted))


def _rows_in(snapshot: Snapshot, unfolded: Collection[str], wanted: WantedRows) -> TreeRows:
    key, above = _locate_row(snapshot, wanted.id, set(unfolded)) if wanted.id else (wanted.key, set())
    root = _Folder(snapshot.sources.first.name, "", 1)
    entries = _cache_for(snapshot).entries(snapshot, root, above.union(unfolded))
    found = _find(entries, key, wanted)
    middle = min(wanted.position, len(entries)) if found is None else found
    start, rows = _rows_around(snapshot, entries, middle)
    caveats = snapshot.completeness.caveats()
    return TreeRows(rows=rows, start=start, total=len(entries), found=found, above=sorted(above), **caveats)


def _cache_for(snapshot: Snapshot) -> _FolderCache:
    # A file that waits to be read has no item yet, so no numbered change tells of it.
    state = snapshot.changes.position(), snapshot.files.count_by_state()
    known = _caches.get(snapshot.sources)
    if not known or known.state != state:
        known = _caches[snapshot.sources] = _FolderCache(state)
    return known


def _contents_of(snapshot: Snapshot, parent: _Folder) -> _Contents:
    """Lists a folder: its folders and then its files by name, and then messages and conversations, newest first."""
    paths, folders = [parent.path], []
    for path in paths:  # The loop appends the storage folders, whose contents are listed here too.
        for folder in _folders_in(snapshot, parent, path):
            if is_storage_folder(snapshot.listings, folder.source, folder.path):
                paths.append(folder.path)
            else:
                name = folder_name(snapshot.listings, folder.source, folder.path)
                folders.append(_TreeEntry(folder.key, name, parent, folder))
    files = [entry for path in paths for entry in _files_in(snapshot, parent, path)]
    sources = _further_sources(snapshot, parent) if parent.level == 1 else []
    return _Contents(_by_name(folders), _by_name(files) + _messages_in(snapshot, parent, paths), sources)


def _by_name(entries: list[_TreeEntry]) -> list[_TreeEntry]:
    return sorted(entries, key=lambda entry: (natural_key(entry.name), entry.key))


def _folders_in(snapshot: Snapshot, parent: _Folder, path: str) -> list[_Folder]:
    counts = snapshot.listings.children(parent.source, path, with_junk=_shows_junk(snapshot, parent))
    prefix = f"{path}/" if path else ""
    return [_Folder(parent.source, prefix + name, parent.level + 1, count) for name, count in counts.items() if name]


def _files_in(snapshot: Snapshot, parent: _Folder, path: str) -> list[_TreeEntry]:
    files = snapshot.listings.files(parent.source, path, with_junk=_shows_junk(snapshot, parent))
    return [_TreeEntry(_key_of(parent.source, file.path), _name_of(file.path), parent, file) for file in files]


def _messages_in(snapshot: Snapshot, parent: _Folder, paths: list[str]) -> list[_TreeEntry]:
    entries: dict[str, _TreeEntry] = {}
    folder = parent.key
    for row, number, title in snapshot.listings.messages(parent.source, paths):
        key = _message_key(folder, number)
        if key in entries:  # A second copy in the same folder.
            key += f"/{row}"
        entries[key] = _TreeEntry(key, title, parent, number)
    return list(entries.values())


def _further_sources(snapshot: Snapshot, root: _Folder) -> list[_TreeEntry]:
    entries = []
    for source in snapshot.sources.names[1:]:
        count = sum(snapshot.listings.children(source, "", with_junk=False).values())
        folder = _Folder(source, "", root.level + 1, count)
        entries.append(_TreeEntry(folder.key, source, root, folder))
    return entries


def _shows_junk(snapshot: Snapshot, folder: _Folder) -> bool:
    """Whether to list mail that is skipped as junk. As in `browse`, it is listed only where it can be moved."""
    return folder.source == snapshot.sources.first.name


def _name_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[: -len(".md")] if suffix_of(name) == ".md" else name


def _key_of(source: str, path: str) -> str:
    return f"{source}:{path}"


def _message_key(folder: str, number: int) -> str:
    """Returns a message's key. It cannot equal a file's, since no path has two slashes in a row."""
    return f"{folder}//{number}"


def _locate_row(snapshot: Snapshot, id: str, opened: set[str]) -> _RowLocation:
    """Locates an item's row, choosing the copy that needs the fewest folders unfolded.

    An attachment has the row of its message.
    """
    copies = snapshot.items.copies(id)
    if copies and copies[0].message_id and copies[0].kind != "message":
        copies = snapshot.items.copies(id.removesuffix(f"/{copies[0].title}"))
    places = [_locate_item_row(snapshot, copy) for copy in copies]
    source, path = snapshot.sources.locate(id)
    if not places and snapshot.files.is_file(source.name, path):
        places = [_locate_file_row(snapshot, source.name, path)]
    return min(places, key=lambda place: len(place.above - opened), default=_RowLocation(None, set()))


def _locate_item_row(snapshot: Snapshot, item: StoredItem) -> _RowLocation:
    if not (item.span or item.kind == "message"):
        return _locate_file_row(snapshot, item.source, item.path)
    folder = item.path if item.span else _folder_of(snapshot, item.source, item.path)
    return _RowLocation(_message_key(_key_of(item.source, folder), item.number), _keys_down_to(item.source, folder))


def _locate_file_row(snapshot: Snapshot, source: str, path: str) -> _RowLocation:
    return _RowLocation(_key_of(source, path), _keys_down_to(source, _folder_of(snapshot, source, path)))


def _folder_of(snapshot: Snapshot, source: str, path: str) -> str:
    """Returns the folder under which a file's row is shown."""
    folders = with_parents(path.rpartition("/")[0])
    return next((folder for folder in folders if not is_storage_folder(snapshot.listings, source, folder)), "")


def _keys_down_to(source: str, folder: str) -> set[str]:
    return {_key_of(source, path) for path in ("", *with_parents(folder))}


def _find(entries: Sequence[_TreeEntry], key: str | None, wanted: WantedRows) -> int | None:
    found: Iterable[int] = ()
    if key:
        found = (at for at, entry in enumerate(entries) if entry.key == key)
    elif wanted.typed:
        typed, first = fold(wanted.typed), min(wanted.position, len(entries))
        round_trip = chain(range(first, len(entries)), range(first))
        found = (at for at in round_trip if fold(entries[at].name).startswith(typed))
    return next(iter(found), None)


def _rows_around(snapshot: Snapshot, entries: Sequence[_TreeEntry], middle: int) -> tuple[int, list[TreeRow]]:
    """Returns the rows around `middle`, and the index of the first. Very long paths reduce their number."""
    reach = _ROWS_TO_EACH_SIDE
    while True:
        start = max(middle - reach, 0)
        near = entries[start : middle + reach + 1]
        messages = snapshot.items.by_numbers(entry.subject for entry in near if isinstance(entry.subject, int))
        rows = [_row(snapshot, entry, messages) for entry in near]
        if len(to_json(rows, exclude_none=True)) <= _MOST_BYTES:
            return start, rows
        reach //= 2


def _row(snapshot: Snapshot, entry: _TreeEntry, messages: dict[int, list[StoredItem]]) -> TreeRow:
    parent = entry.parent
    row = TreeRow(key=entry.key, folder=parent.key, level=parent.level, name=entry.name[:_LONGEST_NAME], kind="folder")
    match entry.subject:
        case _Folder(path=path, item_count=count):
            row.count, row.kind = count, "folder" if path else "source"
        case ListedFile(path, state):
            row.id, row.kind = snapshot.sources.id_of(parent.source, path), _kind_of(path)
            row.has_failed = state == FileState.FAILED or None
        case int(number):
            item = messages[number][0]
            row.id, row.kind, row.sender = item.id, item.kind, sender_name(item) or None
            row.date, row.undated = item.date, item.details.is_undated or None
    return row


def _kind_of(path: str) -> str:
    """Returns the name of a file's icon."""
    if is_picture(path):
        return "picture"
    if is_note(path):
        return "note"
    return _OWN_ICONS.get(suffix_of(path), "document")
