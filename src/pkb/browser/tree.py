"""The folder tree as one long list of rows, of which the page holds only those around what it shows."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydantic_core import to_json

from pkb.browser.sidebar_results import TreeRow, TreeRows
from pkb.browser.sorting import natural_key
from pkb.formats.names import with_parents
from pkb.formats.table import format_named, is_picture
from pkb.index.catalog import FileState
from pkb.index.catalog.listings import Listed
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

    @property
    def key(self) -> str:
        return f"{self.source}:{self.path}"


class _Entry(NamedTuple):
    key: str
    name: str
    parent: _Folder
    what: Listed | _Folder
    held: int | None = None


class _Sorted:
    """The folders of one state of a base. Each is sorted once, so scrolling through a large one is cheap."""

    def __init__(self, state: object) -> None:
        self.state = state
        self._held: dict[_Folder, tuple[list[_Entry], list[_Entry]]] = {}

    def entries(self, snapshot: Snapshot, folder: _Folder, opened: set[str]) -> list[_Entry]:
        if folder not in self._held:
            self._held[folder] = _folders_in(snapshot, folder), _files_in(snapshot, folder)
        folders, files = self._held[folder]
        entries = []
        for entry in folders:
            entries.append(entry)
            if entry.key in opened and isinstance(entry.what, _Folder):
                entries += self.entries(snapshot, entry.what, opened)
        return entries + files


_latest: WeakKeyDictionary[Sources, _Sorted] = WeakKeyDictionary()
"""For each base that is open."""


def tree_rows(kb: KnowledgeBase, unfolded: Collection[str], wanted: Wanted) -> TreeRows:
    return kb.with_snapshot(lambda snapshot: _rows_in(snapshot, unfolded, wanted))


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


def _folders_in(snapshot: Snapshot, parent: _Folder) -> list[_Entry]:
    def entry(name: str, source: str, path: str, held: int) -> _Entry:
        folder = _Folder(source, path, parent.level + 1)
        return _Entry(folder.key, name, parent, folder, held)

    counts = snapshot.listings.folders(parent.source, parent.path, with_junk=_shows_junk(snapshot, parent.source))
    prefix = f"{parent.path}/" if parent.path else ""
    entries = [entry(name, parent.source, prefix + name, counts[name]) for name in sorted(counts, key=natural_key)]
    for source in snapshot.sources.names[1:] if parent.level == 1 else ():
        below = snapshot.listings.folders(source, "", with_junk=False)
        held = sum(below.values()) + len(snapshot.listings.files(source, "", with_junk=False))
        entries.append(entry(f"{source}:", source, "", held))
    return entries


def _files_in(snapshot: Snapshot, parent: _Folder) -> list[_Entry]:
    """Files by name. Messages and conversations follow under their titles, the newest first."""
    named, dated = [], []
    for file in snapshot.listings.files(parent.source, parent.path, with_junk=_shows_junk(snapshot, parent.source)):
        key = _key_of(parent.source, file.path, file.span)
        if file.title is not None and (file.span or file.kind == "message"):
            dated.append(_Entry(key, file.title, parent, file))
        else:
            name = file.path.rpartition("/")[2]
            named.append(_Entry(key, name[:-3] if name[1:].lower().endswith(".md") else name, parent, file))
    return sorted(named, key=lambda entry: (natural_key(entry.name), entry.key)) + dated


def _shows_junk(snapshot: Snapshot, source: str) -> bool:
    """As `browse` does: only where it can be moved."""
    return source == snapshot.sources.first.name


def _key_of(source: str, path: str, span: str | None) -> str:
    return f"{source}:{path}/{span}" if span else f"{source}:{path}"


def _place_of(snapshot: Snapshot, id: str, opened: set[str]) -> tuple[str | None, set[str]]:
    """The key of its row, and those of the folders above. An attachment is where its message is."""
    keys = [_key_of(copy.source, copy.path, copy.span) for copy in snapshot.items.copies(id)]
    source, path = snapshot.sources.locate(id)
    if not keys and snapshot.files.is_file(source.name, path):
        keys = [_key_of(source.name, path, None)]
    places = [(key, _folders_above(key)) for key in keys]
    return min(places, key=lambda place: len(place[1] - opened), default=(None, set()))


def _folders_above(key: str) -> set[str]:
    source, _, path = key.partition(":")
    return {f"{source}:{folder}" for folder in ("", *with_parents(path.rpartition("/")[0]))}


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
        rows = [_row(snapshot, entry) for entry in entries[start : middle + reach + 1]]
        if len(to_json(rows, exclude_none=True)) <= _MOST_BYTES:
            return start, rows
        reach //= 2


def _row(snapshot: Snapshot, entry: _Entry) -> TreeRow:
    parent, file = entry.parent, entry.what
    row = TreeRow(key=entry.key, folder=parent.key, level=parent.level, name=entry.name[:_LONGEST_NAME], kind="folder")
    if isinstance(file, Listed):
        row.id = file.id or snapshot.sources.id_of(parent.source, file.path)
        row.kind = _kind_of(file)
        row.has_failed = file.state == FileState.FAILED or None
    row.count = entry.held
    return row


def _kind_of(file: Listed) -> str:
    """Which icon it gets. A file that waits to be read goes by its name."""
    if is_picture(file.path):
        return "picture"
    named = format_named(file.path)
    return _OWN_ICONS.get(PurePosixPath(file.path).suffix.lower()) or file.kind or (named.kind if named else "document")
