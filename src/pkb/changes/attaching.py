"""Copies a document, a mail attachment or a picture into a vault."""

import posixpath
import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from pkb.changes import names
from pkb.changes.draft import Draft
from pkb.changes.notices import listed
from pkb.changes.references.broken_links import unchecked_links_notice
from pkb.changes.references.new_links import link_to
from pkb.errors import Conflict, Forbidden, InvalidInput, explained
from pkb.formats.names import name_key
from pkb.formats.note.note import is_markdown
from pkb.formats.note.resolving import LinkResolver
from pkb.index.catalog import StoredLink
from pkb.index.index import Index
from pkb.notices import join_notices
from pkb.sources.obsidian import attachment_settings

_USUAL_FOLDERS = ("Attachments", "assets")
_NOT_IN_WIKILINKS = re.compile(r" *[#^\[\]][ #^\[\]]*")
_LONGEST_STEM = 100


class FileToAttach(NamedTuple):
    """The file that is to be copied."""

    id: str
    name: str
    """A file name without folders, already made safe for every file system."""
    data: bytes
    notice: str | None = None
    """Why pkb could not read the file, or all of it."""


class StagedAttachment(NamedTuple):
    path: str
    link: str
    notice: str | None = None


def attach(draft: Draft, index: Index, original: FileToAttach, place: str | None) -> StagedAttachment:
    """Stages a copy at `place`, which is a folder or a path. Without one, it goes to the attachment folder."""
    path = _destination(draft, index, original, (place or "").strip())
    if draft.exists(path):
        return StagedAttachment(path, link_to(draft, index, path), "It is in the vault already, so nothing was copied.")
    captured = [index.sources.id_of(draft.store.name, note) for note in _notes_captured_by(draft, index, path)]
    unchecked = _unchecked_notice(draft, index, path)
    with explained(after=" Give another name or folder as `to`.", only=Forbidden):
        draft.write(path, original.data)
    notice = f"Links in {listed(captured)} now lead to the copy, not to its namesake. If that is wrong, `undo`."
    return StagedAttachment(path, link_to(draft, index, path), join_notices(notice if captured else None, unchecked))


def _destination(draft: Draft, index: Index, original: FileToAttach, place: str) -> str:
    """Returns a path that is free, or that already holds the same bytes."""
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
    """Returns the attachment folder of the vault's settings, or else an existing folder with a usual name.

    Obsidian's own default is the top folder, but a person who keeps a folder for attachments wants them there.
    """
    folder = attachment_settings(draft.store).folder
    if folder is not None:
        return folder
    for name in _USUAL_FOLDERS:
        if not draft.store.guards.why_hidden(f"{name}/"):
            spelled = draft.spelling(name)
            if names.is_folder(draft, spelled):
                return spelled
    return ""


def _named_path(draft: Draft, original: FileToAttach, name: str) -> str:
    """Returns the path for a name that the caller chose, with the original's extension."""
    suffix = posixpath.splitext(original.name)[1]
    stem, given = posixpath.splitext(name)
    if given and not suffix:
        raise InvalidInput(f"{original.name!r} has no extension, and a copy cannot gain one. Leave out {given!r}.")
    has_suffix = given.lower() == suffix.lower()
    path = draft.spelling(names.new_path(draft, stem, given) if has_suffix else names.new_path(draft, name, suffix))
    if _is_taken(draft, path) and not _has_content(draft, path, original.data):
        raise Conflict(f"{path!r} exists already, with other content. Choose another name, or give only a folder.")
    return path


def _free_path(draft: Draft, index: Index, original: FileToAttach, folder: str) -> str:
    """Returns the first path in `folder` that holds the same bytes, or is free and is known to capture no link."""
    paths = (draft.spelling(names.new_path(draft, posixpath.join(folder, name))) for name in _candidate_names(original))

    def is_usable(path: str) -> bool:
        if _has_content(draft, path, original.data):
            return True
        if _is_taken(draft, path):
            return False
        has_namesake = index.link_graph(draft.store, draft).paths_named(name_key(path))
        return not (has_namesake and (_notes_captured_by(draft, index, path) or unchecked_links_notice(draft, index)))

    return next(filter(is_usable, paths))


def _candidate_names(original: FileToAttach) -> Iterator[str]:
    """Yields `name`, `name 1`, `name 2` and so on, as Obsidian does, without the signs that a wikilink cannot hold."""
    stem, suffix = posixpath.splitext(original.name)
    stem = _NOT_IN_WIKILINKS.sub(" ", stem)[:_LONGEST_STEM].strip(". ") or "attachment"
    yield stem + suffix
    for number in count(1):
        yield f"{stem} {number}{suffix}"


def _is_taken(draft: Draft, path: str) -> bool:
    """Whether a file or folder has this path. `a.pdf.md` takes `a.pdf` too, as links to it would lead to the note."""
    has_twin = not is_markdown(path) and not draft.store.guards.why_hidden(f"{path}.md") and draft.exists(f"{path}.md")
    return draft.exists(path) or has_twin or names.is_folder(draft, path)


def _has_content(draft: Draft, path: str, data: bytes) -> bool:
    if path not in draft:
        file = draft.store.stat(path)
        if not file or file.size != len(data) or file.is_placeholder:
            return False
    return draft.read(path) == data


def _unchecked_notice(draft: Draft, index: Index, path: str) -> str | None:
    """Warns if a new file at `path` may capture links that the index does not know."""
    graph = index.link_graph(draft.store, draft)
    may_have_namesake = not graph.knows_all_files or graph.paths_named(name_key(path))
    unchecked = unchecked_links_notice(draft, index) if may_have_namesake else None
    return unchecked and f"Links to another file of this name may now lead to the copy. {unchecked}"


def _notes_captured_by(draft: Draft, index: Index, path: str) -> list[str]:
    """Returns the notes with a link that leads to another file, but would lead to a new file at `path`."""
    before = index.link_graph(draft.store, draft)
    key = name_key(path)
    if not (namesakes := before.paths_named(key)):
        return []
    after = LinkResolver(lambda _: [*namesakes, path])

    def is_captured(link: StoredLink, note: str) -> bool:
        was = before.resolve(link.target, link.style, note)
        now = after.resolve(link.target, link.style, note)
        return bool(was and now and now.path == path)

    return sorted(note for note, links in before.links({key}).items() if any(is_captured(link, note) for link in links))
