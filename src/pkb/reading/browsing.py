"""What is in a folder. A mailbox file counts as one, and so does every source but the first, as `name:`."""

import json
from collections import Counter

from pkb.cursors import cursor_at, position_of
from pkb.errors import InvalidInput, NotFound
from pkb.index.catalog.catalog import below, name_key
from pkb.index.index import Index
from pkb.model import Count, Folder, Listing
from pkb.reading.searching import as_item
from pkb.sources.base import NoteStore, Source

_PAGE = 100
_MOST_COUNTED = 100
INSIDE = "source = ?1 AND (path >= ?2 AND path < ?3 OR path = ?4 AND span != '')"
"""Takes what `inside` gives."""
_NO_ATTACHMENT = "(kind = 'message' OR message_id IS NULL)"
_REST = "substr(path, length(?2) + 1)"
_CHILD = f"?2 || substr({_REST}, 1, instr({_REST} || '/', '/') - 1)"
_BELOW = "source = ?1 AND path >= ?2 AND path < ?3"


def browse(index: Index, folder: str, cursor: str | None) -> Listing:
    state, (source, path) = index.state(), locate_folder(index, folder)
    catalog, where, start = index.catalog, inside(source, path), position_of(cursor, folder)
    with catalog.snapshot():
        folders = _folders(index, source, path)
        shown = folders[start : start + _PAGE]
        room, skipped = _PAGE - len(shown), max(0, start - len(folders))
        direct = f"{INSIDE} AND (path = ?4 OR NOT instr({_REST}, '/') AND span = '') AND {_NO_ATTACHMENT}"
        order = "ORDER BY kind = 'message', iif(kind = 'message', -moment, lower(path))"
        items = catalog.items(f"{direct} {order} LIMIT ?5 OFFSET ?6", *where, room + 1, skipped)
        others = _other_files(index, source, path, start)
        tags, properties = _in_use(index, where if folder.strip("/") else None) if not cursor else ([], [])
    has_more = len(items) > room or len(folders) > start + _PAGE or len(others) > _PAGE
    return Listing(
        folder=index.sources.id_of(source.name, path),
        folders=shown,
        items=[as_item(item) for item in items[:room]],
        other_files=others[:_PAGE] or None,
        tags=tags,
        properties=properties,
        next_cursor=cursor_at(start + _PAGE, folder) if has_more else None,
        **state,
    )


def locate_folder(index: Index, folder: str) -> tuple[Source, str]:
    """In any letter case. A source's name will do for its root."""
    folder = folder.encode(errors="replace").decode()
    source, path = index.sources.locate(folder)
    path = "" if path in (".", "./") else path.strip("/")
    if not path or _has_items(index, source, path):
        return source, path
    source.guards.check_readable(f"{path}/")
    if isinstance(source, NoteStore):
        spelled = source.spelling(path)
        if any(file.path != spelled for file in source.listing(spelled)):
            return source, spelled
    if named := next((other for other in index.sources if other.name == path), None):
        return named, ""
    if folder != folder.strip():
        return locate_folder(index, folder.strip())
    if path in index.catalog.files_named(source.name, name_key(path)):
        raise InvalidInput(f"{folder!r} is a file, not a folder. Read it with `fetch`.")
    if index.state()["indexing"] and not isinstance(source, NoteStore):  # A store has just been asked itself.
        return source, path
    raise NotFound(f"There is no folder {folder[:200]!r}, or it is empty. `browse` with no folder lists the top ones.")


def inside(source: Source, folder: str) -> tuple[str, str, str, str]:
    return source.name, *below(folder), folder


def _has_items(index: Index, source: Source, folder: str) -> bool:
    return bool(index.catalog.items(f"{INSIDE} LIMIT 1", *inside(source, folder)))


def _folders(index: Index, source: Source, folder: str) -> list[Folder]:
    sql = (
        f"SELECT {_CHILD} AS child, count(*)"
        f" FROM items WHERE {_BELOW} AND (instr({_REST}, '/') OR span != '') AND {_NO_ATTACHMENT} GROUP BY child"
    )
    where = [source.name, *below(folder)]
    counts: dict[str, int] = dict(index.catalog.run(sql, where))
    if source is index.sources.first:  # A folder may hold only pictures.
        sql = f"SELECT DISTINCT {_CHILD} FROM files WHERE {_BELOW} AND instr({_REST}, '/')"
        counts = {path: 0 for (path,) in index.catalog.run(sql, where)} | counts
    folders = [
        Folder(path=index.sources.id_of(source.name, path), count=counts[path])
        for path in sorted(counts, key=str.lower)
    ]
    if source is index.sources.first and not folder:
        for other in list(index.sources)[1:]:
            sql = f"SELECT count(*) FROM items WHERE source = ? AND {_NO_ATTACHMENT}"
            [(count,)] = index.catalog.run(sql, [other.name])
            folders.append(Folder(path=f"{other.name}:", count=count))
    return folders


def _other_files(index: Index, source: Source, folder: str, start: int) -> list[str]:
    """Only where they can be moved: a mail folder is full of its server's own files."""
    if source is not index.sources.first:
        return []
    sql = (
        f"SELECT path FROM files WHERE {_BELOW} AND NOT instr({_REST}, '/') AND queue IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM items WHERE items.source = ?1 AND items.path = files.path)"
        " ORDER BY path LIMIT ?4 OFFSET ?5"
    )
    rows = index.catalog.run(sql, [source.name, *below(folder), _PAGE + 1, start])
    return [index.sources.id_of(source.name, path) for (path,) in rows]


def _in_use(index: Index, where: tuple[str, ...] | None) -> tuple[list[Count], list[Count]]:
    """Tags and properties, each under its most frequent spelling."""
    sql = f"SELECT tags, keys, count(*) FROM items WHERE {INSIDE if where else 'true'} GROUP BY tags, keys"
    tags, keys = Counter[str](), Counter[str]()
    for tags_json, keys_json, count in index.catalog.run(sql, where or ()):
        tags.update(dict.fromkeys(json.loads(tags_json), count))
        keys.update(dict.fromkeys(json.loads(keys_json), count))
    return _most_used(tags), _most_used(keys)


def _most_used(spellings: Counter[str]) -> list[Count]:
    usual: dict[str, str] = {}
    counts = Counter[str]()
    for name, count in spellings.most_common():
        counts[usual.setdefault(name.casefold(), name)] += count
    return [Count(name=name, count=count) for name, count in counts.most_common(_MOST_COUNTED)]
