"""A write-ahead journal, which applies a change to a note store completely or not at all.

A change is recorded as pending, with the bytes before and after, before any file is touched. Then the files are
written, and the change is marked as applied. If a write fails, the earlier ones are rolled back. If the process dies,
the next holder of the write lock finishes the change, or the rollback that was under way.

Notes in a database need none of that: one transaction holds both the record and the writes.
"""

import hashlib
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from pkb.changes.draft import Draft, is_present, version_of
from pkb.changes.outside.recorder import OutsideRecorder
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound, PkbError, Unavailable, explained
from pkb.index.index import Index
from pkb.sources.base import NoteStore, content_version
from pkb.state.change_log import ChangeLog, LogEntry, Step
from pkb.state.database import Database

_COMPLETED_LATER = "is recorded in full, and will be completed at the next write or start. Do not repeat it."
_TAKEN_BACK_LATER = "will be taken back whole by the next write or start."

logger = logging.getLogger(__name__)


class Journal:
    def __init__(self, store: NoteStore, state: Database, index: Index) -> None:
        config = index.config
        prefix = "" if store is index.sources.first else f"{store.name}:"
        # Notes in a database take their history with them, wherever that database is moved or restored.
        self.database, key = (store.database, "") if store.database else (state, store.location)
        self.log = ChangeLog(self.database, key, config.history_days, config.outside_history_days, prefix)
        self.recorder = OutsideRecorder(store, state, config, lambda: index.latest_config)
        self.store = store
        self._index = index
        self._lock_name = f"write-{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:16]}"
        self._threads = threading.Lock()

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Waits for every other writer, and then recovers any change that a dead one left pending."""
        with self._threads, self.database.lock(self._lock_name), self.store.write_lock():
            for entry in self.log.pending():
                self._recover(entry)
            yield

    def recover(self) -> None:
        """Finishes a change that was interrupted, and drops expired ones."""
        if self.log.pending():
            with self.write_lock():
                pass
        self.log.expire()

    def commit(self, draft: Draft, operation: str) -> str | None:
        """Applies a draft. Returns the id of the change, or None if no byte had to change. Needs the write lock."""
        if not (steps := draft.steps()):
            return None
        paths = _paths(steps)
        created = sorted(self.store.missing_folders(paths))

        if self.store.database:
            with self.store.transaction(), _saying_nothing_changed():
                entry = self._record(operation, steps, draft, created)
                for step in steps:
                    self._apply(step)
                self.log.finish(entry)
        else:
            with _saying_nothing_changed():
                entry = self._record(operation, steps, draft, created)
            self._apply_or_roll_back(entry, steps)
        self._refresh_index(paths)
        return self.log.name(entry.number)

    def _record(self, operation: str, steps: Sequence[Step], draft: Draft, created: list[str]) -> LogEntry:
        # A purge finds a note by its steps, so it would miss a rename in a note that has none.
        written = {step.path for step in steps if step.after is not None}
        renames = [rename for rename in draft.renames if rename.path is None or rename.path in written]
        with self.database.transaction():
            self.recorder.before_change(steps)
            return self.log.add(
                operation,
                steps,
                created=created,
                vacated=draft.vacated,
                undoes=draft.undoes,
                left_alone=draft.left_alone,
                renames=renames,
            )

    def _finish(self, entry: LogEntry, steps: Sequence[Step], conflicts: Sequence[str] = ()) -> None:
        with self.database.transaction():
            self.recorder.after_change(entry.number, [step for step in steps if step.path not in conflicts])
            self.log.finish(entry, conflicts)

    def _apply_or_roll_back(self, entry: LogEntry, steps: Sequence[Step]) -> None:
        rewrites = {step.path: step.after for step in steps if step.before is not None and step.after is not None}
        done = 0
        try:
            with self.store.transaction(rewrites):
                for step in steps:
                    self._apply(step)
                    done += 1
        except BaseException as error:
            # A write that timed out may have arrived all the same.
            is_doubtful = done < len(steps) and not isinstance(error, Conflict | Forbidden | InvalidInput | NotFound)
            self._roll_back(entry, steps[: done + 1] if is_doubtful else steps[:done], error)
            with _saying_nothing_changed():
                raise
        self.store.remove_leftovers([], entry.vacated)
        try:
            self._finish(entry, steps)
        except Unavailable as error:
            logger.warning("Change %s is applied, and is listed as pending until the next: %s", entry.number, error)

    def _roll_back(self, entry: LogEntry, begun: Sequence[Step], cause: BaseException) -> None:
        """Reverts the steps that were begun.

        The decision to revert is recorded first, so that if the write lock is lost, its next holder reverts too.
        """
        try:
            self.log.set_reverting(entry.number, len(begun))
        except PkbError as error:
            raise _unfinished_error(entry, cause, error, _COMPLETED_LATER) from cause
        else:
            self._revert_or_hand_over(entry, begun, cause)
        finally:
            self._refresh_index(_paths(begun))

    def _revert_or_hand_over(self, entry: LogEntry, begun: Sequence[Step], cause: BaseException) -> None:
        """Reverts the steps. If that fails, the change stays pending for the next writer, and the error says so."""
        try:
            self._revert(entry, begun)
        except PkbError as error:
            try:
                # If this succeeds, the lock is still held, so it was the store that refused the rollback.
                self.log.set_reverting(entry.number, None)
            except Unavailable:
                raise _unfinished_error(entry, cause, error, _TAKEN_BACK_LATER) from cause
            raise _unfinished_error(entry, cause, error, _COMPLETED_LATER) from cause

    def _revert(self, entry: LogEntry, steps: Sequence[Step]) -> None:
        for step in reversed(steps):
            self.log.check_lock()
            self._apply_idempotently(step.reversed())
        self.store.remove_leftovers([], entry.created)
        self.log.discard(entry.number)

    def _recover(self, entry: LogEntry) -> None:
        steps = list(self.log.steps(entry.number).values())
        # This comes first, since the dead writer's temporary files may have filled the disk.
        self.store.remove_leftovers(_paths(steps), [])
        try:
            if not self._finish_reverting(entry, steps):
                self._roll_forward(entry, steps)
        except Unavailable as error:
            raise Unavailable(f"The interrupted change {entry.number} must be completed first. {error}") from error
        self._refresh_index(_paths(steps))

    def _finish_reverting(self, entry: LogEntry, steps: Sequence[Step]) -> bool:
        """Resumes a rollback that was under way. Returns False if the change must be rolled forward instead."""
        if entry.reverting is None:
            return False
        try:
            self._revert(entry, steps[: entry.reverting])
        except (Conflict, Forbidden, NotFound):
            # Someone has since changed one of its files, so the history must keep what was there before.
            self.log.set_reverting(entry.number, None)
            return False
        return True

    def _roll_forward(self, entry: LogEntry, steps: Sequence[Step]) -> None:
        """Applies the steps that are still missing. A file that is in the way stays, and is recorded as a conflict."""
        conflicts: list[str] = []
        for step in steps:
            try:
                if step.path not in conflicts:
                    self._apply_idempotently(step)
            except Unavailable:
                raise
            except PkbError as error:
                logger.warning("The interrupted change %s leaves %r alone: %s", entry.number, step.path, error)
                conflicts.append(step.path)
        self.store.remove_leftovers([], [*entry.vacated, *entry.created])
        self._finish(entry, steps, conflicts)

    def _apply(self, step: Step) -> None:
        if step.origin:
            self.store.rename(step.origin, step.path)
        elif step.after is None:
            self.store.delete(step.path, content_version(step.before or b""))
        else:
            self.store.write(step.path, step.after, version_of(step.before), step.attributes)

    def _apply_idempotently(self, step: Step) -> None:
        """Applies a step that may have been applied already, in whole or in part."""
        try:
            self._apply_what_is_missing(step)
        except (Conflict, NotFound):
            # A writer that has just lost the lock may have been at this very step.
            self._apply_what_is_missing(step)

    def _apply_what_is_missing(self, step: Step) -> None:
        store = self.store
        if step.origin and is_present(store, step.path):
            if is_present(store, step.origin):
                # Half a rename leaves the same bytes under both names. Anything else is a conflict.
                store.delete(step.origin, content_version(store.read(step.path)))
        elif step.origin or store.read_if_present(step.path) != step.after:
            for path in _paths([step]):
                store.check_writable(path)
            self._apply(step)

    def _refresh_index(self, paths: list[str]) -> None:
        try:
            self._index.refresh(self.store, paths)
        except Exception:
            # The write is durable. If this failure were reported, the caller would repeat the write.
            logger.exception("The index will learn of this change at its next sync")


def _unfinished_error(entry: LogEntry, cause: BaseException, obstacle: PkbError, outcome: str) -> Unavailable:
    return Unavailable(f"{cause} Going back failed too: {obstacle} Change {entry.number} {outcome}")


def _saying_nothing_changed() -> AbstractContextManager[None]:
    return explained(after=" Nothing was changed.")


def _paths(steps: Sequence[Step]) -> list[str]:
    """Returns each path that the steps touch, once, in order."""
    paths = []
    for step in steps:
        if step.origin:
            paths.append(step.origin)
        paths.append(step.path)
    return list(dict.fromkeys(paths))
