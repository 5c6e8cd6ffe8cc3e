"""The folder tree as one long list of rows, of which the page holds only those around what it shows."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydantic_core import to_json

from pkb.browser.sidebar.mailboxes import folder_name, is_storage, sender_name
from pkb.browser.sidebar.results import TreeRow, TreeRows
from pkb.browser.sidebar.sorting import natural_key
from pkb.browser.snapshots import with_snapshot
from pkb.formats.names import with_parents
from pkb.formats.table import is_note, is_picture
from pkb.formats.unread import suffix_of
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


class Wanted(NamedTuple):
    """The row of an item's `id`, that with a `key`, or the next from `position` whose name begins as `typed`."""

    position: int
    id: str | None
    key: str | None
    typed: str | None


class _Folder(NamedTuple):
    source: str
    path: str
    level: int
    """That of its rows."""
    held: int = 0

    @property
    def key(self) -> str:
        return _key_of(self.source, self.path)


class _Entry(NamedTuple):
    key: str
    name: str
    parent: _Folder
    what: _Folder | ListedFile | int
    """A message is only its number, since a folder may have 100,000."""


class _Contents(NamedTuple):
    folders: list[_Entry]
    leaves: list[_Entry]
    sources: list[_Entry]


class _Sorted:
    """The folders of one state of a base. Each is sorted once, so scrolling through a large one is cheap."""

    def __init__(self, state: object) -> None:
        self.state = state
        self._held: dict[_Folder, _Contents] = {}

    def entries(self, snapshot: Snapshot, folder: _Folder, opened: set[str]) -> list[_Entry]:
        if folder not in self._held:
            self._held[folder] = _contents_of(snapshot, folder)
        folders, leaves, sources = self._held[folder]
        return [*self._unfolded(snapshot, folders, opened), *leaves, *self._unfolded(snapshot, sources, opened)]

    def _unfolded(self, snapshot: Snapshot, folders: list[_Entry], opened: set[str]) -> list[_Entry]:
        entries = []
        for entry in folders:
            entries.append(entry)
            if entry.key in opened and isinstance(entry.what, _Folder):
                entries += self.entries(snapshot, entry.what, opened)
        return entries


_latest: WeakKeyDictionary[Sources, _Sorted] = WeakKeyDictionary()
"""For each base that is open."""


def tree_rows(kb: KnowledgeBase, unfolded: Collection[str], wanted: Wanted) -> TreeRows:
    return with_snapshot(kb, lambda snapshot: _rows_in(snapshot, unfolded, wanted))


def _rows_in(snapshot: Snapshot, unfolded: Collection[str], wanted: Wanted) -> TreeRows:
    key, above = _place_of(snapshot, wanted.id, set(unfolded)) if wanted.id else (wanted.key, set())
    root = _Folder(snapshot.sources.first.name, "", 1)
    entries = _sorted_for(snapshot).entries(snapshot, root, above.union(unfolded))
    found = _find(entries, key, wanted)
    middle = min(wanted.position, len(entries)) if found is None else found
    start, rows = _rows_around(snapshot, entries, middle)
    caveats = snapshot.completeness.caveats()
    return TreeRows(rows=rows, start=start, total=len(entries), found=found, above=sorted(above), **caveats)


def _sorted_for(snapshot: Snapshot) -> _Sorted:
    # A file that waits to be read has no item yet, so no numbered change tells of it.
    state = snapshot.changes.position(), snapshot.files.count_by_state()
    known = _latest.get(snapshot.sources)
    if not known or known.state != state:
        known = _latest[snapshot.sources] = _Sorted(state)
    return known


def _contents_of(snapshot: Snapshot, parent: _Folder) -> _Contents:
    """Folders and then files by name. Messages and conversations follow, the newest first."""
    paths, folders = [parent.path], []
    for path in paths:  # It grows by the folders that have no row of their own.
        for folder in _folders_in(snapshot, parent, path):
            if is_storage(snapshot.listings, folder.source, folder.path):
                paths.append(folder.path)
            else:
                name = folder_name(snapshot.listings, folder.source, folder.path)
                folders.append(_Entry(folder.key, name, parent, folder))
    files = [entry for path in paths for entry in _files_in(snapshot, parent, path)]
    sources = _further_sources(snapshot, parent) if parent.level == 1 else []
    return _Contents(_by_name(folders), _by_name(files) + _messages_in(snapshot, parent, paths), sources)


def _by_name(entries: list[_Entry]) -> list[_Entry]:
    return sorted(entries, key=lambda entry: (natural_key(entry.name), entry.key))


def _folders_in(snapshot: Snapshot, parent: _Folder, path: str) -> list[_Folder]:
    counts = snapshot.listings.children(parent.source, path, with_junk=_shows_junk(snapshot, parent))
    prefix = f"{path}/" if path else ""
    return [_Folder(parent.source, prefix + name, parent.level + 1, held) for name, held in counts.items() if name]


def _files_in(snapshot: Snapshot, parent: _Folder, path: str) -> list[_Entry]:
    files = snapshot.listings.files(parent.source, path, with_junk=_shows_junk(snapshot, parent))
    return [_Entry(_key_of(parent.source, file.path), _name_of(file.path), parent, file) for file in files]


def _messages_in(snapshot: Snapshot, parent: _Folder, paths: list[str]) -> list[_Entry]:
    entries: dict[str, _Entry] = {}
    folder = parent.key
    for row, number, title in snapshot.listings.messages(parent.source, paths):
        key = _key_in(folder, number)
        if key in entries:  # A second copy in the same folder.
            key += f"/{row}"
        entries[key] = _Entry(key, title, parent, number)
    return list(entries.values())


def _further_sources(snapshot: Snapshot, root: _Folder) -> list[_Entry]:
    entries = []
    for source in snapshot.sources.names[1:]:
        held = sum(snapshot.listings.children(source, "", with_junk=False).values())
        folder = _Folder(source, "", root.level + 1, held)
        entries.append(_Entry(folder.key, source, root, folder))
    return entries


def _shows_junk(snapshot: Snapshot, folder: _Folder) -> bool:
    """As `browse` does: only where it can be moved."""
    return folder.source == snapshot.sources.first.name


def _name_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[: -len(".md")] if suffix_of(name) == ".md" else name


def _key_of(source: str, path: str) -> str:
    return f"{source}:{path}"


def _key_in(folder: str, number: int) -> str:
    """Of a message. No path has two slashes in a row."""
    return f"{folder}//{number}"


def _place_of(snapshot: Snapshot, id: str, opened: set[str]) -> tuple[str | None, set[str]]:
    """The key of its row, and those of the folders above. An attachment is where its message is."""
    copies = snapshot.items.copies(id)
    if copies and copies[0].message_id and copies[0].kind != "message":
        copies = snapshot.items.copies(id.removesuffix(f"/{copies[0].title}"))
    places = [_place_of_item(snapshot, copy) for copy in copies]
    source, path = snapshot.sources.locate(id)
    if not places and snapshot.files.is_file(source.name, path):
        places = [_place_of_file(snapshot, source.name, path)]
    return min(places, key=lambda place: len(place[1] - opened), default=(None, set()))


def _place_of_item(snapshot: Snapshot, item: StoredItem) -> tuple[str, set[str]]:
    if not (item.span or item.kind == "message"):
        return _place_of_file(snapshot, item.source, item.path)
    folder = item.path if item.span else _folder_of(snapshot, item.source, item.path)
    return _key_in(_key_of(item.source, folder), item.number), _keys_down_to(item.source, folder)


def _place_of_file(snapshot: Snapshot, source: str, path: str) -> tuple[str, set[str]]:
    return _key_of(source, path), _keys_down_to(source, _folder_of(snapshot, source, path))


def _folder_of(snapshot: Snapshot, source: str, path: str) -> str:
    """The one in which its row is."""
    folders = with_parents(path.rpartition("/")[0])
    return next((folder for folder in folders if not is_storage(snapshot.listings, source, folder)), "")


def _keys_down_to(source: str, folder: str) -> set[str]:
    return {_key_of(source, path) for path in ("", *with_parents(folder))}


def _find(entries: Sequence[_Entry], key: str | None, wanted: Wanted) -> int | None:
    found: Iterable[int] = ()
    if key:
        found = (at for at, entry in enumerate(entries) if entry.key == key)
    elif wanted.typed:
        typed, first = fold(wanted.typed), min(wanted.position, len(entries))
        round_trip = chain(range(first, len(entries)), range(first))
        found = (at for at in round_trip if fold(entries[at].name).startswith(typed))
    return next(iter(found), None)


def _rows_around(snapshot: Snapshot, entries: Sequence[_Entry], middle: int) -> tuple[int, list[TreeRow]]:
    """Fewer, where paths are so long that they would not fit in a result."""
    reach = _ROWS_TO_EACH_SIDE
    while True:
        start = max(middle - reach, 0)
        near = entries[start : middle + reach + 1]
        messages = snapshot.items.numbered(entry.what for entry in near if isinstance(entry.what, int))
        rows = [_row(snapshot, entry, messages) for entry in near]
        if len(to_json(rows, exclude_none=True)) <= _MOST_BYTES:
            return start, rows
        reach //= 2


def _row(snapshot: Snapshot, entry: _Entry, messages: dict[int, list[StoredItem]]) -> TreeRow:
    parent = entry.parent
    row = TreeRow(key=entry.key, folder=parent.key, level=parent.level, name=entry.name[:_LONGEST_NAME], kind="folder")
    match entry.what:
        case _Folder(path=path, held=held):
            row.count, row.kind = held, "folder" if path else "source"
        case ListedFile(path, state):
            row.id, row.kind = snapshot.sources.id_of(parent.source, path), _kind_of(path)
            row.has_failed = state == FileState.FAILED or None
        case int(number):
            item = messages[number][0]
            row.id, row.kind, row.sender = item.id, item.kind, sender_name(item) or None
            row.date, row.undated = item.date, item.details.is_undated or None
    return row


def _kind_of(path: str) -> str:
    """Which icon a file gets."""
    return "picture" if is_picture(path) else "note" if is_note(path) else _OWN_ICONS.get(suffix_of(path), "document")
