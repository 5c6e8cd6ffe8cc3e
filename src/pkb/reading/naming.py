"""Finds the item that a caller means by an id, a file name, a title, an alias, a wikilink or a URI."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from pkb.changes import daily
from pkb.changes.draft import Draft
from pkb.changes.history.histories import Histories
from pkb.changes.names import USE_SLASHES_ADVICE, is_valid_name, path_for_title
from pkb.errors import InvalidInput, NotFound, Unavailable
from pkb.formats.names import fold_name, name_key, with_parents
from pkb.index.catalog import StoredItem
from pkb.index.index import Index
from pkb.index.snapshot import Snapshot
from pkb.notices import join_notices
from pkb.sources.base import NoteStore, Source

_URI = re.compile(r"pkb://(?:notes|documents|messages)/(?P<id>.+)", re.DOTALL)
_WIKILINK = re.compile(r"!?\[\[(?P<name>[^\[\]|#]+?)(?:#(?P<section>[^\[\]|]*?))?(?:\\?\|.*)?\]\]", re.DOTALL)
_LONGEST_NAME = 4000
_MOST_CANDIDATES = 10


class ResolvedItem(NamedTuple):
    id: str
    source: Source
    path: str
    """The path of the file that is the item, or that holds it."""
    section: str | None = None
    """The heading or block that a wikilink named."""
    is_contained: bool = False
    """Whether it is mail, or another item that the id of its file does not name."""
    notice: str | None = None
    """Says if the name may also fit an item that the index lacks."""


def resolve(snapshot: Snapshot, draft: Draft | None, name: str, *, adds_suffix: bool = True) -> ResolvedItem:
    """Returns the one item with that name, as `draft` has it if there is one. Raises if there is none, or several.

    With `adds_suffix`, `paper` finds `paper.pdf` if nothing else is called so. The wikilink `[[paper]]` never does.
    """
    if not is_valid_name(name) or len(name) > _LONGEST_NAME:
        raise InvalidInput("That is not an id: it is empty, too long or not text. Take one from `search` or `browse`.")
    if uri := _URI.fullmatch(name):
        name = unquote(uri["id"])
    if found := _by_id(snapshot, draft, name):
        return found
    link = _WIKILINK.fullmatch(name.strip())
    name = (link["name"] if link else name).strip()
    ids = _ids_named(snapshot, draft, name)
    if not ids and adds_suffix and not link:
        ids = _ids_with_suffix(snapshot, draft, name)
    if len(ids) > 1 and not link:
        listed = ", ".join(map(repr, ids[:_MOST_CANDIDATES]))
        raise InvalidInput(f"{len(ids)} items are called {name!r}. Give the id of one: {listed}.")
    if ids and (found := _by_id(snapshot, draft, ids[0])):
        section = link["section"] if link else None
        return found._replace(section=section or None, notice=_namesakes_notice(snapshot, draft, name, found))
    raise _not_found(snapshot, name)


def id_for_name(index: Index, histories: Histories, name: str) -> str:
    """Returns the id of the item with that name, or else of the deleted or moved file that had it, or else the name."""
    with index.snapshot() as snapshot:
        try:
            return resolve(snapshot, None, name, adds_suffix=False).id
        except NotFound:
            source, path = snapshot.sources.locate(name)
            if snapshot.files.is_folder(source.name, path):
                raise InvalidInput(f"{name!r} is a folder. Name one file in it, or leave `id` out.") from None
    gone = [file.id for file in histories.gone_files(name)]
    if len(gone) > 1:
        listed = ", ".join(map(repr, gone[:_MOST_CANDIDATES]))
        raise InvalidInput(f"{len(gone)} deleted or moved files were called {name!r}. Give the id of one: {listed}.")
    return gone[0] if gone else name


def unknown_name_notice(index: Index, name: str) -> str | None:
    """Returns a notice if `name` is no id, and may be the name of a note that the index lacks."""
    with index.snapshot(fresh=False) as snapshot:
        if snapshot.knows_all_notes or exact_id(snapshot, name):
            return None
    return f"Some notes are not indexed yet, so one may be called {name!r}. Give its id."


def exact_id(snapshot: Snapshot, id: str) -> str | None:
    """Returns an id as its source spells it. Returns None if nothing has that id, even if something has that name."""
    target = _by_id(snapshot, None, id) if is_valid_name(id) and len(id) <= _LONGEST_NAME else None
    return target.id if target else None


def uri_of(kind: str, id: str) -> str:
    return f"pkb://{kind}s/{quote(id, safe='/:@')}"


def url_of(source: Source, item: StoredItem) -> str:
    return f"mid:{quote(item.message_id, safe='@')}" if item.message_id else source.url(item.path)


def _namesakes_notice(snapshot: Snapshot, draft: Draft | None, name: str, found: ResolvedItem) -> str | None:
    """A file's name is known once its source is listed, but a title or an alias only once the note is read."""
    is_file_name = name_key(name) == name_key(found.path)
    is_certain = snapshot.completeness.is_listed if is_file_name else snapshot.knows_all_notes
    if is_certain or _by_id(snapshot, draft, name):
        return None
    return f"Some notes are not indexed yet, so another one may be called {name!r} too."


def _by_id(snapshot: Snapshot, draft: Draft | None, id: str) -> ResolvedItem | None:
    item = snapshot.items.get(id)
    if not item and id.startswith("mail:"):
        message_id = id.removeprefix("mail:").strip("<> ")
        item = snapshot.items.get(f"mail:{message_id}")
    if item and (item.message_id or item.span):
        return ResolvedItem(item.id, snapshot.sources[item.source], item.path, is_contained=True)
    source, path = snapshot.sources.locate(id)
    if daily.is_daily_id(path) and isinstance(source, NoteStore):
        with suppress(InvalidInput):
            path = daily.daily_path(source, path)
    if source.guards.why_hidden(path):
        return None
    its_draft = draft if draft and source is draft.store else None
    for spelled in (path, f"{path}.md"):
        if real := _existing_path(snapshot, its_draft, source, spelled):
            return ResolvedItem(snapshot.sources.id_of(source.name, real), source, real)
    return None


def _existing_path(snapshot: Snapshot, draft: Draft | None, source: Source, path: str) -> str | None:
    """Returns the path as it is really spelled, or None. It asks the draft, then the store, then the catalog."""
    if draft:
        if path not in draft:
            path = draft.spelling(path)
        if path in draft:
            return path if draft.exists(path) else None
    if isinstance(source, NoteStore):
        with suppress(Unavailable):  # The catalog still knows it.
            real = source.spelling(path)
            if source.stat(real):
                return None if source.guards.why_hidden(real) else real
            if not _is_out_of_reach(snapshot, source, path):
                return None
    known = snapshot.files.named(source.name, name_key(path))
    return path if path in known else next((other for other in known if fold_name(other) == fold_name(path)), None)


def _is_out_of_reach(snapshot: Snapshot, source: Source, path: str) -> bool:
    """Whether a file may only seem to be missing, because its source or one of its folders cannot be read for now."""
    files = (snapshot.files.get(source.name, one) for one in with_parents(path))
    has_failed = any(file and file.failure and file.failure.is_temporary for file in files)
    return has_failed or bool(snapshot.files.outage(source.name))


def _ids_named(snapshot: Snapshot, draft: Draft | None, name: str) -> list[str]:
    """Returns the ids that fit in the first way of naming that fits any. The shortest is first, as for a wikilink."""
    if _by_id(snapshot, draft, name):
        return [name]
    named, title = snapshot.sources.locate(name)
    with suppress(InvalidInput):
        if written := _by_id(snapshot, draft, snapshot.sources.id_of(named.name, path_for_title(title))):
            return [written.id]
    endings = (fold_name(f"/{name}"), fold_name(f"/{name}.md"))
    key, id_of = name_key(name), snapshot.sources.id_of
    files = [(source, path) for source in snapshot.sources.names for path in snapshot.files.named(source, key)]
    if draft:
        files += [(draft.store.name, path) for path in draft.paths]
    by_file = {id_of(source, path) for source, path in files if fold_name(f"/{path}").endswith(endings)}
    by_title = snapshot.items.ids_named(name)
    by_title_without_mail = [id for id in by_title if not id.startswith("mail:")]
    for ids in (by_file, by_title_without_mail, by_title, [f"mail:{name}"]):
        if present := [id for id in ids if _by_id(snapshot, draft, id)]:
            return sorted(present, key=lambda id: (len(id), id))
    return []


def _ids_with_suffix(snapshot: Snapshot, draft: Draft | None, name: str) -> list[str]:
    """Returns the ids of the files that have this name, or this end of a path, once their suffix is taken off."""
    named, stem = snapshot.sources.locate(name)
    sources = [named] if name.startswith(f"{named.name}:") else list(snapshot.sources)
    ids = []
    for source in sources:
        for path in snapshot.files.named_with_suffix(source.name, name_key(stem)):
            without_suffix = path.rpartition(".")[0]
            if fold_name(f"/{without_suffix}").endswith(fold_name(f"/{stem}")):
                ids.append(snapshot.sources.id_of(source.name, path))
    return sorted(id for id in ids if _by_id(snapshot, draft, id))


def _not_found(snapshot: Snapshot, name: str) -> NotFound:
    source, path = snapshot.sources.locate(name)
    if path.startswith(daily.PREFIX) and isinstance(source, NoteStore):
        path = daily.daily_path(source, path)
        source.guards.check_readable(path)
        missing = f"The daily note {path!r} does not exist yet. An `append` to {name} creates it."
        namesakes = daily.namesakes_notice(snapshot, source, path)
        return NotFound(join_notices(missing, namesakes), missing_id=snapshot.sources.id_of(source.name, path))
    if "\\" in path and not name.startswith("mail:"):
        return NotFound(f"Nothing is called {name!r}. {USE_SLASHES_ADVICE}")
    if not name.startswith("mail:"):
        source.guards.check_readable(path.removesuffix("/"))
        if snapshot.files.is_folder(source.name, path):
            return NotFound(f"{name!r} is a folder. List it with `browse`.")
    near = ", ".join(map(repr, snapshot.similar_ids(name)))
    advice = f"Did you mean {near}?" if near else "Find it with `search`."
    message = join_notices(f"Nothing is called {name!r}.", advice, snapshot.completeness.why_missing)
    return NotFound(message, missing_id=name)
