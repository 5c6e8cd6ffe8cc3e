"""Following the files of one change through the moves, deletions and undos that came after it."""

from collections.abc import Sequence

from pkb.state.history import ChangeLog, Step, Trace


def whereabouts(log: ChangeLog, number: int, steps: Sequence[Step]) -> tuple[dict[str, str], set[str]]:
    """For each path of the change, where its file is now or was last; and the paths whose file another has replaced."""
    trail = _Trail(log, steps)
    for trace in log.path_changes(after=number):
        trail.follow(trace)
    return trail.now, trail.replaced()


class _Trail:
    """A file goes by the path that it had in the change."""

    def __init__(self, log: ChangeLog, steps: Sequence[Step]) -> None:
        self._log = log
        self.now = {step.path: step.path for step in steps}
        self._at = {step.path: step.path for step in steps if step.origin or step.after is not None}
        self._strangers: set[str] = set()
        """The paths that other files have taken."""
        self._departures: dict[str, dict[int, str]] = {}
        """By a path and a change, the file that left that path in that change."""
        self._lineages: dict[int, list[int]] = {}

    def replaced(self) -> set[str]:
        return {file for file, path in self.now.items() if path in self._strangers or self._at.get(path, file) != file}

    def follow(self, trace: Trace) -> None:
        if trace.origin:
            self._arrive(trace.path, self._leave(trace.origin, trace.change), trace.change)
        elif trace.creates:
            self._arrive(trace.path, None, trace.change)
        else:
            self._leave(trace.path, trace.change)

    def _leave(self, path: str, change: int) -> str | None:
        self._strangers.discard(path)
        file = self._at.pop(path, None)
        if file:
            self._departures.setdefault(path, {}).update(dict.fromkeys(self._lineage(change), file))
        return file

    def _arrive(self, path: str, file: str | None, change: int) -> None:
        self._at.pop(path, None)
        if file := file or self._returning(path, change):
            self._at[path] = file
            self.now[file] = path
            self._strangers.discard(path)
        else:
            self._strangers.add(path)

    def _returning(self, path: str, change: int) -> str | None:
        """Only an undo brings the same file back. Anything else is another that has taken its name."""
        if not (departures := self._departures.get(path)):
            return None
        return next((departures[related] for related in self._lineage(change) if related in departures), None)

    def _lineage(self, change: int) -> list[int]:
        """A change, what it undoes, what that undoes, and so on. They all take the same files back and forth."""
        if change not in self._lineages:
            lineage = self._lineages[change] = [change]
            for member in lineage:
                entry = self._log.get(member)
                lineage += [undone for undone in entry.undoes if undone not in lineage] if entry else []
        return self._lineages[change]
