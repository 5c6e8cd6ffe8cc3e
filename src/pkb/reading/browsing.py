"""Lists what is in a folder. A mailbox file counts as a folder, and so does every source but the first, as `name:`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches

from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, NotFound
from pkb.formats.names import fold_name, with_parents
from pkb.formats.table import is_note
from pkb.index.catalog import FileState
from pkb.index.catalog.items import ItemGroup
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.model import Count, Folder, Listing
from pkb.notices import join_notices
from pkb.reading.searching import as_item
from pkb.sources.base import NoteStore, Source

_PAGE_SIZE = 100
_MOST_SUGGESTIONS = 5
_MOST_COUNTED = 100
_MOST_COMPLETIONS = 101
"""One more than a client takes, so that it can be told that there are more."""


def browse(index: Index, folder: str, cursor: str | None) -> Listing:
    with index.snapshot() as snapshot:
        sources = snapshot.sources
        start = position_of(cursor, folder)
        source, path = locate_folder(snapshot, folder)
        groups = snapshot.items.groups(source.name, path)
        other_files = _other_files(snapshot, source, path)
        folders = _subfolders(snapshot, source, path, groups, other_files)
        if source is sources.first and not path:
            for other in list(sources)[1:]:
                its_groups = snapshot.items.groups(other.name, "")
                item_count = sum(group.items for group in its_groups)
                other_count = len(_other_files(snapshot, other, ""))
                folders.append(Folder(path=f"{other.name}:", count=item_count, other_files=other_count or None))
                groups += its_groups
        # Folders and then items share the pages. Other files are paged beside them.
        shown = folders[start : start + _PAGE_SIZE]
        room = _PAGE_SIZE - len(shown)
        skipped = max(0, start - len(folders))
        items = snapshot.items.in_folder(source.name, path, room + 1, skipped)
        others = sorted(file for file in other_files if file.rpartition("/")[0] == path)
        has_more = len(items) > room or max(len(folders), len(others)) > start + _PAGE_SIZE
        tags, properties = ([], []) if cursor else _tags_and_properties(groups)
        return Listing(
            folder=sources.id_of(source.name, path),
            folders=shown,
            items=[as_item(item) for item in items[:room]],
            other_files=[sources.id_of(source.name, file) for file in others[start : start + _PAGE_SIZE]] or None,
            tags=tags,
            properties=properties,
            next_cursor=cursor_at(start + _PAGE_SIZE, folder) if has_more else None,
            **snapshot.completeness.caveats(),
        )


def completions(index: Index, typed: str, kind: str | None) -> list[str]:
    """Returns the ids, or the folders, that could complete what has been typed."""
    with index.snapshot() as snapshot:
        if kind != "folder":
            return snapshot.items.complete_id(typed.encode(errors="replace").decode(), kind, _MOST_COMPLETIONS)
        folders = {f"{source.name}:" for source in list(snapshot.sources)[1:]}
        for source in snapshot.sources:
            for folder in {group.folder for group in snapshot.items.groups(source.name, "")}:
                folders.update(snapshot.sources.id_of(source.name, path) for path in with_parents(folder))
    typed = fold_name(typed)
    fitting = [folder for folder in sorted(folders) if typed in fold_name(folder)]
    return sorted(fitting, key=lambda folder: not fold_name(folder).startswith(typed))


def locate_folder(snapshot: Snapshot, folder: str) -> tuple[Source, str]:
    """Returns the source and path of a folder that is named in any letter case. A source's name means its root."""
    folder = folder.encode(errors="replace").decode()
    source, path = snapshot.sources.locate(folder)
    path = "" if path in (".", "./") else path.strip("/")
    if not path or snapshot.items.has_folder(source.name, path) or snapshot.files.is_folder(source.name, path):
        return source, path
    source.guards.check_readable(f"{path}/")
    if isinstance(source, NoteStore):
        spelled = source.spelling(path)
        if any(file.path != spelled for file in source.listing(spelled)):
            return source, spelled
    if named := next((other for other in snapshot.sources if other.name == path), None):
        return named, ""
    if folder != folder.strip():
        return locate_folder(snapshot, folder.strip())
    if snapshot.files.is_file(source.name, path):
        raise InvalidInput(f"{folder!r} is a file, not a folder. Read it with `fetch`.")
    if snapshot.completeness.indexing and not isinstance(source, NoteStore):  # A store has just been asked itself.
        return source, path
    snapshot.check_reachable(source.name, path)
    near = ", ".join(map(repr, _similar_folders(snapshot, path)))
    advice = f"Did you mean {near}?" if near else "`browse` with no folder lists the top ones."
    why_missing = None if isinstance(source, NoteStore) else snapshot.completeness.why_missing
    raise NotFound(join_notices(f"There is no folder {folder[:200]!r}, or it is empty.", advice, why_missing))


def _similar_folders(snapshot: Snapshot, path: str) -> list[str]:
    """Returns the folders of that name in other places or sources, or else those of a similar name."""
    by_name = defaultdict(list)
    for source in snapshot.sources:
        folders = {file.rpartition("/")[0] for file in snapshot.files.versions(source.name, "").by_path}
        for folder in sorted({parent for innermost in folders for parent in with_parents(innermost)}):
            by_name[fold_name(folder.rpartition("/")[2])].append(snapshot.sources.id_of(source.name, folder))
    name = fold_name(path.rpartition("/")[2][:200])
    names = [name] if name in by_name else get_close_matches(name, by_name, cutoff=0.8)
    return [id for near in names for id in by_name[near]][:_MOST_SUGGESTIONS]


def _other_files(snapshot: Snapshot, source: Source, folder: str) -> list[str]:
    """Returns the files in and below `folder` that `browse` does not list as items.

    Junk is among them only in the first source, where it can be moved. A note that waits to be read is left out.
    """
    paths = snapshot.files.pictures_and_unread(source.name, folder)
    for file in snapshot.files.without_items(source.name, folder):
        is_skipped = file.state is FileState.IGNORED and source is not snapshot.sources.first
        if not (is_skipped or (file.state is FileState.WAITING and is_note(file.path))):
            paths.append(file.path)
    return paths


def _subfolders(
    snapshot: Snapshot, source: Source, parent: str, groups: Sequence[ItemGroup], other_files: Sequence[str]
) -> list[Folder]:
    """Returns the folders directly in `parent`, each with the counts of all that is below it."""
    prefix = f"{parent}/" if parent else ""

    def child_above(folder: str) -> str:
        if folder == parent:
            return parent
        return prefix + folder.removeprefix(prefix).partition("/")[0]

    items = Counter[str]()
    for group in groups:
        items[child_above(group.folder)] += group.items
    others = Counter(child_above(path.rpartition("/")[0]) for path in other_files)
    return [
        Folder(path=snapshot.sources.id_of(source.name, path), count=items[path], other_files=others[path] or None)
        for path in sorted({*items, *others} - {parent}, key=str.lower)
    ]


def _tags_and_properties(groups: Sequence[ItemGroup]) -> tuple[list[Count], list[Count]]:
    """Counts the tags and the properties in use, each under its most frequent spelling."""
    tags, properties = Counter[str](), Counter[str]()
    for group in groups:
        for tag in group.tags:
            tags[tag] += group.items
        for key in group.properties:
            properties[key] += group.items
    return _most_used(tags), _most_used(properties)


def _most_used(spellings: Counter[str]) -> list[Count]:
    usual: dict[str, str] = {}
    counts = Counter[str]()
    for name, count in spellings.most_common():
        usual_spelling = usual.setdefault(name.casefold(), name)
        counts[usual_spelling] += count
    return [Count(name=name, count=count) for name, count in counts.most_common(_MOST_COUNTED)]
