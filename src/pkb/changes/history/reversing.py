"""Recognizes a move or a rename in the log, to name the call that reverses it, and what its undo leaves behind.

The log holds the bytes of a change and not its arguments, so the names are read from the notes before and after.
"""

import json
import posixpath
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from pkb.changes.draft import Draft
from pkb.changes.history.file_tracking import track_files
from pkb.changes.notices import listed
from pkb.changes.references.rewriter import Rewriter
from pkb.changes.renaming.properties import property_names, warn_about_property
from pkb.changes.renaming.tags import warn_about_tag
from pkb.formats.note.heading_titles import with_titles
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.text import decode
from pkb.index.index import Index
from pkb.index.link_graph import anchors_in, as_stored
from pkb.sources.base import NoteStore
from pkb.state.change_log import ChangeLog, LogEntry, Step

_MAY_RENAME = ("rename", "script", "undo")
"""The operations whose changes can hold a rename."""


class _Rename(NamedTuple):
    what: Literal["heading", "tag", "property"]
    old: str
    new: str
    step: Step
    """The step of a note in which the name changed."""


def reverse_call(store: NoteStore, log: ChangeLog, entry: LogEntry, id_of: Callable[[str], str]) -> str | None:
    """Returns the call of `move` or `rename` that reverses a change and keeps later edits, if there is one."""
    steps = list(log.steps(entry.number).values())
    arguments = None
    if entry.operation == "move":
        arguments = _reverse_move(store, log, entry, steps, id_of)
    elif entry.operation == "rename" and (rename := _find_rename(steps, store.settings.encoding)):
        is_of_one_note = rename.what == "heading" or len(steps) == 1
        path = _current_path(log, entry, rename.step)
        if is_of_one_note and not store.stat(path):
            return None
        id = id_of(path) if is_of_one_note else f"{store.name}:"
        arguments = {"what": rename.what, "old": rename.new, "new": rename.old, "id": id}
    return f"`{entry.operation}` with {json.dumps(arguments, ensure_ascii=False)}" if arguments else None


def leftovers_notice(draft: Draft, index: Index, log: ChangeLog, entry: LogEntry) -> str | None:
    """Names the files that still use the new name, once `draft` holds the undo of a rename."""
    if entry.operation not in _MAY_RENAME:
        return None
    rename = _find_rename(log.steps(entry.number).values(), draft.store.settings.encoding)
    # In a script, one tag that takes the place of another is most often an edit, as from `to-read` to `read`.
    if rename is None or (rename.what == "tag" and entry.operation != "rename"):
        return None
    rewriter = Rewriter(draft, index, "undone")
    if rename.what == "heading":
        path = _current_path(log, entry, rename.step)
        notes = [rewriter.id_of(note) for note in _linking_to_lost_heading(draft, index, path, rename.step)]
        return f"Links in {listed(notes)} still name the heading {rename.new!r}, and lead nowhere." if notes else None
    warn_about = warn_about_tag if rename.what == "tag" else warn_about_property
    warn_about(rewriter, rename.new)
    return rewriter.result().notice


def _reverse_move(
    store: NoteStore, log: ChangeLog, entry: LogEntry, steps: Sequence[Step], id_of: Callable[[str], str]
) -> dict[str, str] | None:
    """Returns the arguments of the move back, unless the file or folder is gone, or its old name is taken."""
    moved = [step for step in steps if step.origin]
    current_paths, replaced = track_files(log, entry.number, moved)
    if not moved or replaced or any(store.stat(step.origin or "") for step in moved):
        return None
    path, origin = moved[0].path, moved[0].origin or ""
    if not entry.vacated:
        path = current_paths[path]
        return {"id": id_of(path), "to": id_of(origin)} if store.stat(path) else None
    old_folder = min(entry.vacated, key=len)
    new_folder = path.removesuffix(origin.removeprefix(old_folder))
    is_as_moved = new_folder in entry.created and store.stat(path) and store.missing_folders([f"{old_folder}/file"])
    return {"id": f"{id_of(new_folder)}/", "to": id_of(old_folder)} if is_as_moved else None


def _current_path(log: ChangeLog, entry: LogEntry, step: Step) -> str:
    return track_files(log, entry.number, [step]).current_paths[step.path]


def _find_rename(steps: Iterable[Step], encoding: str | None) -> _Rename | None:
    """Returns the one property, tag or heading that the steps have replaced with another, or None."""
    found: list[_Rename] = []
    for step in steps:
        if step.before and step.after and is_markdown(step.path):
            before = Note(step.path, decode(step.before, encoding).text)
            after = Note(step.path, decode(step.after, encoding).text)
            found += _renames_in(step, before, after)
            if found and found[-1].what == "property":  # Parsing the other notes would only confirm it.
                return found[-1]
    if tags := [rename for rename in found if rename.what == "tag"]:
        old, new = _outer_tag(tag.old for tag in tags), _outer_tag(tag.new for tag in tags)
        return tags[0]._replace(old=old, new=new) if old and new and old != new else None
    # A heading that holds a link to the renamed one changes with it.
    headings = [rename for rename in found if not any(f"#{other.old}" in rename.old for other in found)]
    return headings[0] if len(headings) == 1 else None


def _renames_in(step: Step, before: Note, after: Note) -> list[_Rename]:
    old_keys, new_keys = property_names(before), property_names(after)
    lost, gained = old_keys - new_keys, new_keys - old_keys
    if lost and len(gained) == 1:
        return [_Rename("property", min(lost), min(gained), step)]
    old_tags, new_tags = set(before.written_tags), set(after.written_tags)
    lost, gained = old_tags - new_tags, new_tags - old_tags
    if lost and gained:
        return [_Rename("tag", _outer_tag(lost), _outer_tag(gained), step)]
    old_titles, new_titles = _titles(before), _titles(after)
    if len(old_titles) != len(new_titles):
        return []
    return [_Rename("heading", old, new, step) for old, new in zip(old_titles, new_titles, strict=True) if old != new]


def _titles(note: Note) -> list[str]:
    return [heading.text for heading in with_titles(note.structure.headings)]


def _outer_tag(tags: Iterable[str]) -> str:
    """Returns the tag in which all of `tags` are nested, in any letter case, or "" if there is none."""
    first, *others = sorted(tags)
    while first and not all(f"{other}/".casefold().startswith(f"{first}/".casefold()) for other in others):
        first = posixpath.dirname(first).rstrip("/")
    return first


def _linking_to_lost_heading(draft: Draft, index: Index, path: str, step: Step) -> list[str]:
    """Returns the notes with a link to a heading that the note had after `step`, and lacks in the draft."""
    graph = index.link_graph(draft.store, draft)
    anchors = anchors_in(decode(step.after or b"", draft.store.settings.encoding).text)
    links = {**graph.fragment_backlinks(path)}
    own = [as_stored(link) for link in Note(path, graph.text_of(path)).all_links if not link.target]
    links[path] = [*links.get(path, ()), *own]
    return sorted(
        note
        for note, of_note in links.items()
        if any(
            graph.has_broken_fragment(link, path) and not anchors.is_broken(link.fragment, link.style)
            for link in of_note
        )
    )
