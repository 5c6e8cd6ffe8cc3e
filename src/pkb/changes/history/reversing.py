"""Names the call that reverses a move or a rename, and the uses of a new name that an undo leaves behind."""

import json
from collections.abc import Callable, Iterator, Sequence

from pkb.changes.draft import Draft
from pkb.changes.history.file_tracking import track_files
from pkb.changes.notices import listed
from pkb.changes.references.rewriter import Rewriter
from pkb.changes.renaming.properties import warn_about_property
from pkb.changes.renaming.tags import warn_about_tag
from pkb.formats.note.note import Note
from pkb.formats.text import decode
from pkb.index.index import Index
from pkb.index.link_graph import anchors_in, as_stored
from pkb.sources.base import NoteStore
from pkb.state.change_log import ChangeLog, LogEntry, Rename, Step


def reverse_call(store: NoteStore, log: ChangeLog, entry: LogEntry, id_of: Callable[[str], str]) -> str | None:
    """Returns the call of `move` or `rename` that reverses a change and keeps later edits, if there is one."""
    steps = list(log.steps(entry.number).values())
    arguments = None
    if entry.operation == "move":
        arguments = _reverse_move(store, log, entry, steps, id_of)
    elif entry.operation == "rename" and len(entry.renames) == 1:
        arguments = _reverse_rename(store, log, entry, steps, id_of)
    return f"`{entry.operation}` with {json.dumps(arguments, ensure_ascii=False)}" if arguments else None


def leftovers_notice(draft: Draft, index: Index, log: ChangeLog, entry: LogEntry) -> str | None:
    """Names the files that still use the new names, once `draft` holds the undo of a change with renames."""
    if not entry.renames:
        return None
    rewriter = Rewriter(draft, index, "undone")
    for rename in _to_new_names(entry.renames):
        warn_about = warn_about_tag if rename.what == "tag" else warn_about_property
        warn_about(rewriter, rename.new, restored=rename.old)
    steps = list(log.steps(entry.number).values())
    paths = _paths_after_undo(draft, log, entry, steps)
    notices = []
    for step in steps:
        titles = [repr(new) for what, _, new, path in entry.renames if what == "heading" and path == step.path]
        if titles and step.after and draft.exists(paths[step.path]):
            linking = _linking_to_lost_heading(draft, index, paths[step.path], step)
            if notes := listed(list(map(rewriter.id_of, linking))):
                notices.append(f"Links in {notes} still name the heading {' or '.join(titles)}, and lead nowhere.")
    return rewriter.result(*notices).notice


def record_reverse_renames(draft: Draft, log: ChangeLog, entry: LogEntry) -> None:
    """Records that the undo in `draft` renames everything back, so that its own undo can name what is left behind."""
    if not entry.renames:
        return
    paths = _paths_after_undo(draft, log, entry, list(log.steps(entry.number).values()))
    for what, old, new, path in reversed(entry.renames):
        draft.renames.append(Rename(what, new, old, paths.get(path, path) if path else None))


def _to_new_names(renames: Sequence[Rename]) -> Iterator[Rename]:
    """Yields the first rename to each tag or property, except to those that the undo brings back, as after a swap."""
    seen = set()
    for rename in renames:
        if rename.what != "heading" and (rename.what, rename.new) not in seen:
            yield rename
        seen |= {(rename.what, rename.old), (rename.what, rename.new)}


def _paths_after_undo(draft: Draft, log: ChangeLog, entry: LogEntry, steps: Sequence[Step]) -> dict[str, str]:
    """Maps each path in a change to where its file is in `draft`, which holds the undo."""
    staged = draft.moves()
    stored_at = track_files(log, entry.number, steps).current_paths
    return {path: staged.get(stored, stored) for path, stored in stored_at.items()}


def _reverse_rename(
    store: NoteStore, log: ChangeLog, entry: LogEntry, steps: Sequence[Step], id_of: Callable[[str], str]
) -> dict[str, str] | None:
    """Returns the arguments of the rename back, unless its note is gone."""
    [rename] = entry.renames
    id = f"{store.name}:"
    if rename.path:
        current_paths, replaced = track_files(log, entry.number, steps)
        path = current_paths.get(rename.path)
        if not path or rename.path in replaced or not store.stat(path):
            return None
        id = id_of(path)
    return {"what": rename.what, "old": rename.new, "new": rename.old, "id": id}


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
    is_in_use = any(now.startswith(f"{new_folder}/") and store.stat(now) for now in current_paths.values())
    is_as_moved = new_folder in entry.created and is_in_use and store.missing_folders([f"{old_folder}/file"])
    return {"id": f"{id_of(new_folder)}/", "to": id_of(old_folder)} if is_as_moved else None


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
