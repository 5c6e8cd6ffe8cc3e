"""Keeps a copy of each note, and records an outside change whenever a note turns out to differ from its copy."""

import json
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from pkb.changes.draft import version_of
from pkb.changes.outside.coalescing import Coalescer
from pkb.changes.outside.erasing import erase_abandoned, erase_excluded, erase_store
from pkb.config import Config
from pkb.formats.note import logseq
from pkb.formats.vault_files import is_vault_text
from pkb.sources.base import File, NoteStore, content_version
from pkb.state.change_log import Step
from pkb.state.copies import Copies, Copy, pack
from pkb.state.database import Database
from pkb.state.outside_log import OutsideLog

_UPKEEP_INTERVAL_SECONDS = 3600

Observations = Mapping[str, Copy | None]
"""What each path holds now. None means that its file is gone."""
MissingByVersion = Mapping[str, deque[str]]
"""The paths of the notes that have disappeared, by their last version. They may have been renamed."""


class OutsideRecorder:
    def __init__(self, store: NoteStore, state: Database, config: Config, latest_config: Callable[[], Config]) -> None:
        """`config` is what the process started with, and `latest_config` returns what the settings say now."""
        self.store = store
        self.copies = Copies(state, store.location)
        self._state = state
        self._log = OutsideLog(state, store.location, config.history_days, config.outside_history_days)
        self._config = config
        self._latest_config = latest_config

    @property
    def is_enabled(self) -> bool:
        """Whether copies are kept: the store holds files, is still a source, and the setting is not 0."""
        if self.store.database:  # No other program writes pkb's tables.
            return False
        latest = self._latest_config()
        is_a_source = latest is self._config or any(map(self.store.settings.is_same_place, latest.sources.values()))
        return is_a_source and not self.is_turned_off

    @property
    def is_turned_off(self) -> bool:
        """Whether `outside_history_days` is 0, or was 0 when the process started."""
        return not (self._config.outside_history_days and self._latest_config().outside_history_days)

    def keeps(self, path: str) -> bool:
        """Whether this is the kind of file that gets a copy."""
        return is_vault_text(path) and not logseq.is_backup(path)

    def can_read(self, file: File) -> bool:
        """Whether a file is small enough, and is no cloud drive's placeholder, which opening would download."""
        return not file.is_placeholder and file.size <= self._config.limits.text_mb * 2**20

    def apply_settings(self) -> None:
        """Erases what is turned off, excluded or too old. It costs one query unless some of that may be due."""
        if self.store.database:
            return
        last = self.copies.last_upkeep()
        if not self.is_enabled:
            if last and self.is_turned_off:  # A source that is missing from the settings may be a slip in them.
                erase_store(self._state, self.store.location)
            return
        exclusions = json.dumps(self.store.guards.exclusions)
        if last and last.exclusions != exclusions:
            erase_excluded(self._state, self.store.location, self.store.guards)
        if not last or last.exclusions != exclusions or abs(self._log.now() - last.time) > _UPKEEP_INTERVAL_SECONDS:
            self.copies.record_upkeep(exclusions)
            self._log.expire_outside()
            erase_abandoned(self._state, self._config.outside_history_days)

    def pending_paths(self) -> set[str]:
        """Returns the paths that pkb itself is in the middle of changing."""
        headers = [header for entry in self._log.pending() for header in self._log.headers(entry.number)]
        return {path for header in headers for path in header.paths}

    def record(
        self, observations: Observations, revision: int, missing_notes: MissingByVersion, *, is_part_of_more: bool
    ) -> int | None:
        """Updates the copies, logs the differences, and returns their number.

        If the copies have changed since `revision`, or pkb has written meanwhile, the observations may be outdated:
        it stores none of them and gives None.
        """
        with self._state.transaction():
            if not self.copies.begin_revision(after=revision):
                return None
            # In this order, a change that finishes between the two checks is still seen by one of them.
            if not self.pending_paths().isdisjoint(observations) or self._catch_up():
                return None
            return self._record(observations, missing_notes, is_part_of_more)

    def before_change(self, steps: Sequence[Step]) -> None:
        """Logs the outside edits that a change of pkb's has found. Call it in the transaction that adds the change."""
        if self.is_enabled and self.copies.begin_revision():
            self._catch_up()
            self._record_found(steps)

    def after_change(self, number: int, steps: Sequence[Step]) -> None:
        """Updates the copies after a change of pkb's. Call it in the transaction that marks the change as applied."""
        if self.is_enabled and self.copies.begin_revision():
            self._catch_up()
            self._update_copies(number, steps)

    def close_change(self, number: int) -> None:
        """Stops an outside change from growing, so that its undo covers no edit which came after the planning."""
        with self._state.transaction():
            self.copies.begin_revision()
            self._log.close(number)

    def take_over(self, location: str) -> None:
        """Takes over the copies from the store's earlier location, except of notes that already have a history here."""
        self.apply_settings()
        earlier = Copies(self._state, location)
        with self._state.transaction():
            if self.is_enabled and self.copies.begin_revision():
                self._catch_up()
                self.copies.advance_to_newest()  # The changes that come with the copies must not be applied to them.
                changed = {path for header in self._log.headers_from(0) for path in header.paths}
                for path in earlier.stamps("").keys() - changed:
                    if not self.store.guards.why_hidden(path):
                        self.copies.put(copy._replace(stamp="") for copy in earlier.get([path]).values())
            earlier.remove_all()

    def has_copy(self, path: str) -> bool:
        return self.is_enabled and bool(self.copies.versions([path]))

    def renew_copy(self, path: str) -> None:
        """Replaces a note's copy with its current content, so that a purge leaves no older text there."""
        with self._state.transaction():
            if self.is_enabled and self.copies.begin_revision():
                self._catch_up()
        if not self.has_copy(path):
            return
        file = None if self.store.guards.why_hidden(path) else self.store.stat(path)
        data = self.store.read_if_present(path) if file and self.can_read(file) else None
        with self._state.transaction():
            self.copies.begin_revision()
            self.copies.remove([path])
            self.copies.put(filter(None, [_make_copy(path, data)]))

    def _catch_up(self) -> bool:
        """Applies to the copies those of pkb's changes that they lack, and returns whether there were any.

        A server of 0.1.0 that is still running logs its changes, but knows nothing of the copies.
        """
        missed = self._log.finished_after(self.copies.last_change())
        for entry in missed:
            steps = [step for step in self._log.steps(entry.number).values() if step.path not in entry.conflicts]
            self._record_found(steps)
            self._update_copies(entry.number, steps)
        return bool(missed)

    def _record_found(self, steps: Sequence[Step]) -> None:
        """Logs an outside change for the files that these steps found to be different from their copies."""
        found = {step.path: step.before for step in steps if not step.origin and self.keeps(step.path)}
        for step in steps:
            if step.origin:  # The copies still have the paths from before the rename.
                if step.path in found:
                    found[step.origin] = found[step.path]
                found[step.path] = None
        versions = self.copies.versions(list(found))
        differing = {
            path: data
            for path, data in found.items()
            if path in versions and version_of(data) != versions[path].version
        }
        if differing:
            self._record({path: _make_copy(path, data) for path, data in differing.items()}, {}, is_part_of_more=False)

    def _update_copies(self, number: int, steps: Sequence[Step]) -> None:
        for step in steps:
            if step.origin and self._is_copied(step.path):
                self.copies.rename(step.origin, step.path)
            elif step.origin and self.keeps(step.origin):
                self.copies.remove([step.origin])
        written = [step for step in steps if not step.origin and self._is_copied(step.path)]
        self.copies.remove(step.path for step in written if step.after is None)
        copies = [_make_copy(step.path, step.after, step.attributes) for step in written]
        self.copies.put(filter(None, copies))
        self.copies.advance_to(number)

    def _is_copied(self, path: str) -> bool:
        return self.keeps(path) and not self.store.guards.excludes(path)

    def _record(self, observations: Observations, missing_notes: MissingByVersion, is_part_of_more: bool) -> int:
        coalescer = Coalescer(self._log)
        known = self.copies.get(list(observations))
        steps = []
        for path, now in observations.items():
            was = known.get(path)
            if was and not (now and now.version == was.version):
                steps.append(Step(path, None, was.data, now.data if now else None, was.attributes))
            elif now and not was and coalescer.was_just_deleted(path):
                steps.append(Step(path, None, None, now.data))
            elif now and not was and (origin := self._take_origin(missing_notes, now.version)):
                steps.append(Step(path, origin))
                known.pop(origin, None)
        self.copies.remove(path for path in known if not observations[path])
        self.copies.put(filter(None, observations.values()))
        if steps:
            coalescer.record(steps, is_part_of_more=is_part_of_more)
            self._log.shrink_outside(self._config.outside_history_mb * 2**20)
        return len(steps)

    def _take_origin(self, missing_notes: MissingByVersion, version: str) -> str | None:
        """Returns the path of a missing note with this content, as the origin of a rename, and removes its copy."""
        origins = missing_notes.get(version)
        while origins:
            origin = origins.popleft()
            copied = self.copies.versions([origin]).get(origin)
            if copied and copied.version == version:
                self.copies.remove([origin])
                return origin
        return None


def _make_copy(path: str, data: bytes | None, attributes: dict[str, object] | None = None) -> Copy | None:
    return None if data is None else Copy(path, content_version(data), pack(data), attributes=attributes)
