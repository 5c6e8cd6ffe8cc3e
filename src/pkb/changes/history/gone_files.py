"""Finds out from the change log what has become of a file that is not where a caller looks for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.changes.history.file_tracking import last_departure
from pkb.changes.history.view import HistoryView
from pkb.changes.notices import listed
from pkb.formats.names import fold_name
from pkb.notices import join_notices
from pkb.sources.base import NoteStore


class GoneFile(NamedTuple):
    id: str
    """Where the file is now, or where it was when it was deleted."""
    is_deleted: bool
    change: str
    """The change that deleted it, or that moved it last."""


def gone_files(store: NoteStore, view: HistoryView, name: str) -> Iterator[GoneFile]:
    """Yields the files with a visible history that had this name, or this end of a path, until they left it."""
    endings = (fold_name(f"/{name}"), fold_name(f"/{name}.md"))
    for path in view.log.known_paths():
        if not fold_name(f"/{path}").endswith(endings) or not (last := last_departure(view.log, path)):
            continue
        if any(map(store.guards.why_hidden, (path, last.path))) or store.stat(path):
            continue
        is_deleted = not last.origin
        is_there = store.stat(last.path) is not None
        # If the source disagrees with the log, something has happened since that the log does not know.
        if is_there != is_deleted and any(view.steps_of(last.path)):
            yield GoneFile(view.id_of(last.path), is_deleted, view.log.name(last.change))


def gone_notice(files: Sequence[GoneFile]) -> str | None:
    moved = [file.id for file in files if not file.is_deleted]
    deleted = [file.id for file in files if file.is_deleted]
    way_back = "`history` with that `id` and `outside` gives the change to `undo`."
    return join_notices(
        f"Moved to: {listed(moved)}." if moved else None,
        f"Deleted: {listed(deleted)}. {way_back}" if deleted else None,
    )
