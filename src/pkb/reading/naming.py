"""From whatever a caller calls an item to the item: an id, a file name, a title, an alias, a wikilink or a URI."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from pkb.changes import daily
from pkb.changes.draft import Draft
from pkb.changes.names import is_legible, path_for_title
from pkb.errors import InvalidInput, NotFound, Unavailable
from pkb.index.catalog.catalog import Stored, name_key
from pkb.index.index import Index
from pkb.sources.base import NoteStore, Source
from pkb.sources.guards import fold_path

_URI = re.compile(r"pkb://(?:notes|documents|messages)/(.+)", re.DOTALL)
_WIKILINK = re.compile(r"!?\[\[([^\[\]|#]+?)(?:#([^\[\]|]*?))?(?:\\?\|.*)?\]\]", re.DOTALL)
_LONGEST_NAME = 4000
_MOST_CANDIDATES = 10


class Target(NamedTuple):
    id: str
    source: Source
    path: str
    """Of the file that is the item, or that holds it."""
    section: str | None = None
    """The heading that a wikilink named."""

    @property
    def is_mail(self) -> bool:
        return self.id.startswith("mail:")


def resolve(index: Index, draft: Draft | None, name: str) -> Target:
    if not is_legible(name) or len(name) > _LONGEST_NAME:
        raise InvalidInput("That is not an id: it is empty, too long or not text. Take one from `search` or `browse`.")
    if uri := _URI.fullmatch(name):
        name = unquote(uri[1])
    if found := _by_id(index, draft, name):
        return found
    link = _WIKILINK.fullmatch(name.strip())
    name = (link[1] if link else name).strip()
    ids = _ids_called(index, draft, name)
    if len(ids) > 1 and not link:
        listed = ", ".join(map(repr, ids[:_MOST_CANDIDATES]))
        raise InvalidInput(f"{len(ids)} items are called {name!r}. Give the id of one: {listed}.")
    if ids and (found := _by_id(index, draft, ids[0])):
        return found._replace(section=link[2] if link and link[2] and not link[2].startswith("^") else None)
    raise _not_found(index, name)


def is_folder(index: Index, name: str) -> bool:
    source, path = index.sources.locate(name)
    return bool(index.catalog.paths_under(source.name, path))


def uri_of(kind: str, id: str) -> str:
    return f"pkb://{kind}s/{quote(id, safe='/:@')}"


def url_of(source: Source, item: Stored) -> str:
    return f"mid:{quote(item.message_id, safe='@')}" if item.message_id else source.url(item.path)


def _by_id(index: Index, draft: Draft | None, id: str) -> Target | None:
    if id.startswith("mail:"):
        item = index.catalog.item(id) or index.catalog.item(f"mail:{id[5:].strip('<> ')}")
        if item:
            return Target(item.id, index.sources[item.source], item.path)
    source, path = index.sources.locate(id)
    if id.startswith(daily.PREFIX) and isinstance(source, NoteStore):
        with suppress(InvalidInput):
            path = daily.daily_path(source, id)
    if source.guards.hides(path):
        return None
    for spelled in (path, f"{path}.md"):
        if real := _existing(index, draft if source is index.sources.first else None, source, spelled):
            return Target(index.sources.id_of(source.name, real), source, real)
    return None


def _existing(index: Index, draft: Draft | None, source: Source, path: str) -> str | None:
    if draft and (path in draft or (path := draft.spelling(path)) in draft):
        return path if draft.exists(path) else None
    if isinstance(source, NoteStore):
        with suppress(Unavailable):  # The catalog still knows it.
            real = source.spelling(path)
            if source.stat(real):
                return None if source.guards.hides(real) else real
            if not index.catalog.outage(source.name):
                return None
    known = index.catalog.files_named(source.name, name_key(path))
    return path if path in known else next((other for other in known if fold_path(other) == fold_path(path)), None)


def _ids_called(index: Index, draft: Draft | None, name: str) -> list[str]:
    """By the first way of naming that fits anything. The shortest path comes first, as for a wikilink."""
    if _by_id(index, draft, name):
        return [name]
    with suppress(InvalidInput):
        if written := _by_id(index, draft, path_for_title(name)):
            return [written.id]
    endings = (fold_path(f"/{name}"), fold_path(f"/{name}.md"))
    files = [
        (source.name, path)
        for source in index.sources
        for path in index.catalog.files_named(source.name, name_key(name))
    ]
    files += [(index.sources.first.name, path) for path in (draft.paths if draft else ())]
    by_file = {index.sources.id_of(source, path) for source, path in files if fold_path(f"/{path}").endswith(endings)}
    by_title = index.catalog.ids_named(name)
    for ids in (by_file, [id for id in by_title if not id.startswith("mail:")], by_title, [f"mail:{name}"]):
        if present := [id for id in ids if _by_id(index, draft, id)]:
            return sorted(present, key=lambda id: (len(id), id))
    return []


def _not_found(index: Index, name: str) -> NotFound:
    source, path = index.sources.locate(name)
    if name.startswith(daily.PREFIX) and isinstance(source, NoteStore):
        path = daily.daily_path(source, name)
        source.guards.check_readable(path)
        return NotFound(f"The daily note {path!r} does not exist yet. An `append` to {name} creates it.")
    if not name.startswith("mail:"):
        source.guards.check_readable(path.removesuffix("/"))
        if is_folder(index, name):
            return NotFound(f"{name!r} is a folder. List it with `browse`.")
    near = ", ".join(map(repr, index.near_names(name)))
    advice = f"Did you mean {near}?" if near else "Find it with `search`."
    waiting = " The index is not complete yet, so it may still turn up." if index.state()["indexing"] else ""
    return NotFound(f"Nothing is called {name!r}. {advice}{waiting}")
