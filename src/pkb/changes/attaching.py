"""Copying a document, an attachment or a picture into a vault."""

import posixpath
import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from pkb.changes import names
from pkb.changes.draft import Draft
from pkb.changes.notices import listed
from pkb.changes.references.new_links import link_to
from pkb.errors import Conflict, Forbidden, InvalidInput, explained
from pkb.formats.names import name_key
from pkb.formats.note.note import is_markdown
from pkb.formats.note.resolving import LinkResolver
from pkb.index.catalog import StoredLink
from pkb.index.index import Index
from pkb.sources.obsidian import attachment_settings

_USUAL_FOLDERS = ("Attachments", "assets")
_NOT_IN_WIKILINKS = re.compile(r" *[#^\[\]][ #^\[\]]*")
_LONGEST_STEM = 100


class Original(NamedTuple):
    id: str
    name: str
    """One that a file can have."""
    data: bytes


class AttachedFile(NamedTuple):
    path: str
    link: str
    notice: str | None = None


def attach(draft: Draft, index: Index, original: Original, place: str | None) -> AttachedFile:
    path = _destination(draft, index, original, (place or "").strip())
    if draft.exists(path):
        return AttachedFile(path, link_to(draft, index, path), "It is in the vault already, so nothing was copied.")
    captured = [index.sources.id_of(draft.store.name, note) for note in _notes_captured_by(draft, index, path)]
    with explained(after=" Give another name or folder as `to`.", only=Forbidden):
        draft.write(path, original.data)
    notice = f"Links in {listed(captured)} now lead to the copy, not to its namesake. If that is wrong, `undo`."
    return AttachedFile(path, link_to(draft, index, path), notice if captured else None)


def _destination(draft: Draft, index: Index, original: Original, place: str) -> str:
    """A path that is free, or that holds these very bytes."""
    if not place:
        source, path = index.sources.locate(original.id)
        if source is draft.store and not original.id.startswith("mail:") and _has_content(draft, path, original.data):
            return path
        return _free_path(draft, index, original, _default_folder(draft))
    names.check_name(place)
    names.check_separators(draft, place)
    if place in ("/", ".", "./"):
        return _free_path(draft, index, original, "")
    name = place.removeprefix("./").rstrip("/")
    if place.endswith("/") or names.is_folder(draft, name):
        return _free_path(draft, index, original, name)
    return _named_path(draft, original, name)


def _default_folder(draft: Draft) -> str:
    """Obsidian's own default is the top, but whoever keeps a folder for attachments wants them there."""
    folder = attachment_settings(draft.store).folder
    if folder is not None:
        return folder
    visible = (name for name in _USUAL_FOLDERS if not draft.store.guards.hides(f"{name}/"))
    return next((name for name in map(draft.spelling, visible) if names.is_folder(draft, name)), "")


def _named_path(draft: Draft, original: Original, name: str) -> str:
    suffix = posixpath.splitext(original.name)[1]
    stem, given = posixpath.splitext(name)
    if given and not suffix:
        raise InvalidInput(f"{original.name!r} has no extension, and a copy cannot gain one. Leave out {given!r}.")
    has_suffix = given.lower() == suffix.lower()
    path = draft.spelling(names.new_path(draft, stem, given) if has_suffix else names.new_path(draft, name, suffix))
    if _is_taken(draft, path) and not _has_content(draft, path, original.data):
        raise Conflict(f"{path!r} exists already, with other content. Choose another name, or give only a folder.")
    return path


def _free_path(draft: Draft, index: Index, original: Original, folder: str) -> str:
    paths = (draft.spelling(names.new_path(draft, posixpath.join(folder, name))) for name in _candidate_names(original))
    return next(
        path
        for path in paths
        if _has_content(draft, path, original.data)
        or not (_is_taken(draft, path) or _notes_captured_by(draft, index, path))
    )


def _candidate_names(original: Original) -> Iterator[str]:
    """Those that a wikilink can hold, numbered as Obsidian does."""
    stem, suffix = posixpath.splitext(original.name)
    stem = _NOT_IN_WIKILINKS.sub(" ", stem)[:_LONGEST_STEM].strip(". ") or "attachment"
    yield stem + suffix
    for number in count(1):
        yield f"{stem} {number}{suffix}"


def _is_taken(draft: Draft, path: str) -> bool:
    """A link to `a.pdf` would lead to the note `a.pdf.md` beside it."""
    has_twin = not is_markdown(path) and not draft.store.guards.hides(f"{path}.md") and draft.exists(f"{path}.md")
    return draft.exists(path) or has_twin or names.is_folder(draft, path)


def _has_content(draft: Draft, path: str, data: bytes) -> bool:
    if path not in draft:
        file = draft.store.stat(path)
        if not file or file.size != len(data) or file.is_placeholder:
            return False
    return draft.read(path) == data


def _notes_captured_by(draft: Draft, index: Index, path: str) -> list[str]:
    """The notes with a link to another file, which a new file at `path` would take over."""
    before = index.link_graph(draft.store, draft)
    key = name_key(path)
    if not (namesakes := before.paths_named(key)):
        return []
    after = LinkResolver(lambda _: [*namesakes, path])

    def is_captured(link: StoredLink, note: str) -> bool:
        was, now = (resolver.resolve(link.target, link.style, note) for resolver in (before, after))
        return bool(was and now and now.path == path)

    return sorted(note for note, links in before.links({key}).items() if any(is_captured(link, note) for link in links))
