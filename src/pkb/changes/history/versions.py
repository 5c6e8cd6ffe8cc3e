"""Finds the earlier versions of a note, in the changes that touched it and in pkb's latest copy of it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from pkb.changes.history.view import HistoryView
from pkb.changes.outside.recorder import OutsideRecorder
from pkb.errors import NotFound
from pkb.sources.base import NoteStore, content_version

_MOST_LISTED = 10


class KeptVersion(NamedTuple):
    store: NoteStore
    path: str
    data: bytes
    time: float
    """The last time at which pkb knew the note to have this content."""
    origin: str
    """Where the version comes from, in words such as `before change 12`."""

    @property
    def version(self) -> str:
        return content_version(self.data)


def find_version(recorder: OutsideRecorder, view: HistoryView, path: str, version: str) -> KeptVersion:
    for kept in _kept_versions(recorder, view, path):
        if kept.version == version.strip():
            return kept
    others = {kept.version: kept.origin for kept in islice(_kept_versions(recorder, view, path), 2 * _MOST_LISTED)}
    listed = ", ".join(f"{other} ({origin})" for other, origin in islice(others.items(), _MOST_LISTED))
    advice = f"The latest that are kept: {listed}." if others else "None of its versions is."
    raise NotFound(f"The version {version[:40]!r} of {path!r} is not kept. {advice}")


def _kept_versions(recorder: OutsideRecorder, view: HistoryView, path: str) -> Iterator[KeptVersion]:
    """Yields every kept version, the newest first."""
    store = recorder.store
    if recorder.is_enabled:
        for copy in recorder.copies.get([path]).values():
            yield KeptVersion(store, path, copy.data, datetime.now().timestamp(), "as it was last seen")
    for entry, step in view.steps_of(path):
        name = view.log.name(entry.number)
        if step.after is not None:
            yield KeptVersion(store, path, step.after, entry.time, f"after change {name}")
        if step.before is not None:
            yield KeptVersion(store, path, step.before, entry.time, f"before change {name}")
