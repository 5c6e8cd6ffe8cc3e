"""Follows files through the moves, deletions and undos in the change log."""

from collections.abc import Sequence
from typing import NamedTuple

from pkb.state.change_log import ChangeLog, Step, StepHeader


class TrackedFiles(NamedTuple):
    current_paths: dict[str, str]
    """For each path in the change, where its file is now or was last."""
    replaced: set[str]
    """The paths in the change whose file is gone, with another file in its last place."""


def track_files(log: ChangeLog, number: int, steps: Sequence[Step]) -> TrackedFiles:
    """Follows the files of the change `number` through all later changes."""
    tracker = _FileTracker(log, steps)
    for header in log.path_changes(after=number):
        tracker.follow(header)
    return TrackedFiles(tracker.current_paths, tracker.replaced())


def last_departure(log: ChangeLog, path: str) -> StepHeader | None:
    """Follows the last file that left `path`, and returns its deletion or its latest move. None if no file left."""
    departure = next(reversed(log.departures(path)), None)
    while departure and departure.origin:
        since = departure.change
        following = next((later for later in log.departures(departure.path) if later.change > since), None)
        if following is None:
            break
        departure = following
    return departure


class _FileTracker:
    """Replays later steps. It identifies each file by the path that the file had in the tracked change."""

    def __init__(self, log: ChangeLog, steps: Sequence[Step]) -> None:
        self._log = log
        self.current_paths = {step.path: step.path for step in steps}
        """For each tracked file, where it is now or was last."""
        self._file_at = {step.path: step.path for step in steps if step.origin or step.after is not None}
        """For each path, the tracked file that is there now."""
        self._taken_paths: set[str] = set()
        """The paths that hold a file which is not tracked."""
        self._departures: dict[str, dict[int, str]] = {}
        """For each path and change number, the tracked file that left that path in that change."""
        self._undo_chains: dict[int, list[int]] = {}

    def replaced(self) -> set[str]:
        return {
            file
            for file, path in self.current_paths.items()
            if path in self._taken_paths or self._file_at.get(path, file) != file
        }

    def follow(self, header: StepHeader) -> None:
        if header.origin:
            file = self._leave(header.origin, header.change)
            self._arrive(header.path, file, header.change)
        elif header.creates:
            self._arrive(header.path, None, header.change)
        else:
            self._leave(header.path, header.change)

    def _leave(self, path: str, change: int) -> str | None:
        self._taken_paths.discard(path)
        file = self._file_at.pop(path, None)
        if file:
            self._departures.setdefault(path, {}).update(dict.fromkeys(self._undo_chain(change), file))
        return file

    def _arrive(self, path: str, file: str | None, change: int) -> None:
        self._file_at.pop(path, None)
        file = file or self._restored_file(path, change)
        if file:
            self._file_at[path] = file
            self.current_paths[file] = path
            self._taken_paths.discard(path)
        else:
            self._taken_paths.add(path)

    def _restored_file(self, path: str, change: int) -> str | None:
        """Returns the tracked file that this change brings back to `path`, which only an undo can do."""
        if not (departures := self._departures.get(path)):
            return None
        return next((departures[related] for related in self._undo_chain(change) if related in departures), None)

    def _undo_chain(self, change: int) -> list[int]:
        """Returns the change, what it undoes, what that undoes, and so on. All of them act on the same files."""
        if change not in self._undo_chains:
            chain = self._undo_chains[change] = [change]
            for member in chain:  # The list grows during the loop.
                if entry := self._log.get(member):
                    chain += [undone for undone in entry.undoes if undone not in chain]
        return self._undo_chains[change]
