"""Following the files of one change through the moves, deletions and undos that came after it."""

from collections.abc import Sequence

from pkb.state.history import ChangeLog, Step, StepHeader


def track_files(log: ChangeLog, number: int, steps: Sequence[Step]) -> tuple[dict[str, str], set[str]]:
    """For each path of the change, where its file is now or was last; and the paths whose file another has replaced."""
    tracker = _FileTracker(log, steps)
    for header in log.path_changes(after=number):
        tracker.follow(header)
    return tracker.current_paths, tracker.replaced()


class _FileTracker:
    """A file goes by the path that it had in the change."""

    def __init__(self, log: ChangeLog, steps: Sequence[Step]) -> None:
        self._log = log
        self.current_paths = {step.path: step.path for step in steps}
        self._file_at = {step.path: step.path for step in steps if step.origin or step.after is not None}
        self._taken_paths: set[str] = set()
        """The paths that other files have taken."""
        self._departures: dict[str, dict[int, str]] = {}
        """By a path and a change, the file that left that path in that change."""
        self._undo_chains: dict[int, list[int]] = {}

    def replaced(self) -> set[str]:
        return {
            file
            for file, path in self.current_paths.items()
            if path in self._taken_paths or self._file_at.get(path, file) != file
        }

    def follow(self, header: StepHeader) -> None:
        if header.origin:
            self._arrive(header.path, self._leave(header.origin, header.change), header.change)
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
        if file := file or self._restored_file(path, change):
            self._file_at[path] = file
            self.current_paths[file] = path
            self._taken_paths.discard(path)
        else:
            self._taken_paths.add(path)

    def _restored_file(self, path: str, change: int) -> str | None:
        """Only an undo brings the same file back. Anything else is another that has taken its name."""
        if not (departures := self._departures.get(path)):
            return None
        return next((departures[related] for related in self._undo_chain(change) if related in departures), None)

    def _undo_chain(self, change: int) -> list[int]:
        """A change, what it undoes, what that undoes, and so on. They all take the same files back and forth."""
        if change not in self._undo_chains:
            chain = self._undo_chains[change] = [change]
            for member in chain:
                entry = self._log.get(member)
                chain += [undone for undone in entry.undoes if undone not in chain] if entry else []
        return self._undo_chains[change]
