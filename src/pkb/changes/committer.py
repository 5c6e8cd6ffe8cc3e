"""Plans and commits a change to one source under its write lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pkb.changes.draft import Draft
from pkb.changes.journal import Journal
from pkb.changes.moving.relinking import relink_late_links
from pkb.errors import Conflict
from pkb.index.index import Index
from pkb.model import Changed

_ATTEMPTS = 20
_Result = TypeVar("_Result", bound=Changed)


class Committer:
    def __init__(self, index: Index, journal: Journal) -> None:
        self.store = journal.store
        self.log = journal.log
        self.recorder = journal.recorder
        self._index = index
        self._journal = journal

    def run(self, operation: str, plan: Callable[[Draft], _Result]) -> _Result:
        """Calls `plan` with an empty draft, and commits what it staged. After a conflict, it starts over."""
        with self._write_lock():
            attempts_left = _ATTEMPTS
            while True:
                draft = Draft(self.store)
                result = plan(draft)
                try:
                    result.change = self._journal.commit(draft, operation)
                    return result
                except Conflict:
                    # Another program saved in between. Plan again from its version; a plan with `if_version` raises.
                    attempts_left -= 1
                    if not attempts_left:
                        raise

    def commit(self, draft: Draft, operation: str) -> str | None:
        """Commits a draft that was planned without the lock, as a script's is. Returns the id of the change, if any."""
        with self._write_lock():
            for path in draft.paths:  # The draft may be older than the guards.
                self.store.check_writable(path)
            if draft.moves():
                self._index.sync_notes(self.store)
                relink_late_links(draft, self._index)
            return self._journal.commit(draft, operation)

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """Takes the write lock, checks that the source is still writable, and pauses the watcher."""
        with self._journal.write_lock():
            self._index.reload_settings()
            self._index.sources.writable_store(self.store)
            with self._index.pause_watcher():
                yield
