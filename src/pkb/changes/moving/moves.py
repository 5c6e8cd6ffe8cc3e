"""Works out where a file or a folder moves to, and checks that nothing is in the way."""

import posixpath
from collections.abc import Iterator

from pkb.changes.draft import Draft
from pkb.changes.moving.relinking import move_and_relink
from pkb.changes.names import check_separators, is_folder, new_folder, new_path
from pkb.changes.references.rewriter import Rewritten
from pkb.errors import Conflict, InvalidInput, explained
from pkb.formats.names import with_parents
from pkb.formats.note.note import is_markdown
from pkb.index.index import Index

_HOW_TO_MERGE = (
    " To merge the two notes, add the existing note's text to the one that you are moving, `delete` the existing note,"
    " and repeat this move. The links to both then lead to the merged note."
)


def destination(draft: Draft, path: str, to: str, *, folder: bool) -> str:
    """Returns the new path. `to` is that, or a folder to move into if it ends in `/`. A file keeps its extension."""
    check_separators(draft, to)
    moves_into = to.rstrip().endswith("/")
    wanted = _wanted_path(draft, path, to, folder=folder, moves_into=moves_into)
    spelled = draft.spelling(wanted)
    if spelled == path:  # Only the letter case changes.
        spelled = posixpath.join(posixpath.dirname(path), posixpath.basename(wanted))
        if folder and spelled != path and _is_same_on_disk(draft, path, spelled):
            raise InvalidInput(f"This disk takes {spelled!r} for {path!r}. Move the folder to another name first.")
    elif folder and not moves_into and is_folder(draft, spelled):
        raise Conflict(f"The folder {spelled!r} exists already. To move into it, say '{spelled}/'.")
    if not folder and is_markdown(spelled) and not is_markdown(path):
        # Otherwise any file could be edited as a note, and then be given its name back by an undo.
        raise InvalidInput(f"{path!r} is not a Markdown note, and a move cannot make it one. Leave out the extension.")
    if folder and spelled.startswith(f"{path}/"):
        raise InvalidInput(f"The folder {path!r} cannot be moved into itself. Choose a place outside it.")
    return spelled


def move(draft: Draft, index: Index, path: str, to: str, *, folder: bool) -> Rewritten:
    """Stages the move of a file, or of all files in a folder, with the links that must change."""
    moves = {old: to + old[len(path) :] for old in draft.under(path)} if folder else {path: to}
    if folder and not is_folder(draft, to):
        check_free(draft, path, to)  # Nothing is below it, so nothing can be in the way.
    else:
        is_note = not folder and is_markdown(path)
        with explained(after=_HOW_TO_MERGE if is_note else "", only=Conflict):
            for old, new in moves.items():
                check_free(draft, old, new)
    relinked = move_and_relink(draft, index, moves, path)
    if folder:
        draft.vacated += {parent for old in moves for parent in _folders_up_to(path, old)}
    return relinked


def check_free(draft: Draft, path: str, to: str) -> None:
    """Raises `Conflict` if a file other than `path` is at `to`."""
    there = draft.spelling(to)
    if there != path and draft.exists(there):
        raise Conflict(f"{there!r} exists already, so {path!r} cannot take that name. Move or delete it first.")


def _wanted_path(draft: Draft, path: str, to: str, *, folder: bool, moves_into: bool) -> str:
    """Returns the safe path that `to` asks for, before it is matched with the spelling of what exists."""
    name = posixpath.basename(path)
    place = to.strip().removeprefix("./").rstrip("/")
    exists = is_folder(draft, place)
    if to.strip() in ("/", ".", "./"):
        return name
    if moves_into or (exists and not folder):
        parent = place if exists else new_folder(draft, place)
        return f"{parent}/{name}"
    if folder:
        return place if exists else new_folder(draft, place)
    stem, given_suffix = posixpath.splitext(place)
    _, suffix = posixpath.splitext(path)
    keeps_kind = given_suffix.lower() == suffix.lower() or (is_markdown(place) and is_markdown(path))
    return new_path(draft, stem, given_suffix) if keeps_kind else new_path(draft, place, suffix)


def _is_same_on_disk(draft: Draft, folder: str, other: str) -> bool:
    """Whether the store finds a file of `folder` under `other` too, as a disk that ignores letter case does."""
    return any(draft.store.stat(other + file.removeprefix(folder)) for file in draft.under(folder))


def _folders_up_to(top: str, file: str) -> Iterator[str]:
    """Yields the folders above a file, from its own up to and including `top`."""
    return (parent for parent in with_parents(posixpath.dirname(file)) if len(parent) >= len(top))
