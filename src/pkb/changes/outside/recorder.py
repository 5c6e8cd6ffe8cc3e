"""Keeping a copy of each note, and recording a change whenever a note turns out to differ from it."""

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
from pkb.state.clock import DAY_SECONDS
from pkb.state.copies import Copies, Copy, pack
from pkb.state.database import Database
from pkb.state.history import Step
from pkb.state.outside_log import OutsideLog

Observations = Mapping[str, Copy | None]
"""By path, what is there now."""
MissingByVersion = Mapping[str, deque[str]]
"""By their last version, the notes that are no longer at their paths. They may have been renamed."""


class OutsideRecorder:
    def __init__(self, store: NoteStore, state: Database, config: Config, latest_config: Callable[[], Config]) -> None:
        """`config` is what the process started with, and `latest` gives what its settings say now."""
        self.store = store
        self.copies = Copies(state, store.location)
        self._state = state
        self._log = OutsideLog(state, store.location, config.history_days, config.outside_history_days)
        self._config = config
        self._latest_config = latest_config

    @property
    def is_enabled(self) -> bool:
        if self.store.database:  # No other program writes pkb's tables.
            return False
        latest_config = self._latest_config()
        is_a_source = latest_config is self._config or any(
            map(self.store.settings.is_same_place, latest_config.sources.values())
        )
        return is_a_source and not self.is_turned_off

    @property
    def is_turned_off(self) -> bool:
        return not (self._config.outside_history_days and self._latest_config().outside_history_days)

    def keeps(self, path: str) -> bool:
        return is_vault_text(path) and not logseq.is_backup(path)

    def can_read(self, file: File) -> bool:
        """To open a cloud drive's placeholder would download it."""
        return not file.is_placeholder and file.size <= self._config.limits.text_mb * 2**20

    def apply_settings(self) -> None:
        """Erase what is turned off, excluded or too old. It costs one query unless some of that may be due."""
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
        if not last or last.exclusions != exclusions or abs(self._log.now() - last.time) > DAY_SECONDS / 24:
            self.copies.record_upkeep(exclusions)
            self._log.expire_outside()
            erase_abandoned(self._state, self._config.outside_history_days)

    def pending_paths(self) -> set[str]:
        """Those that pkb itself is changing."""
        headers = [header for entry in self._log.pending() for header in self._log.headers(entry.number)]
        return {path for header in headers for path in (header.path, header.origin) if path}

    def record(
        self, observations: Observations, revision: int, missing_notes: MissingByVersion, *, is_part_of_more: bool
    ) -> int | None:
        """Gives the number of differences, or None if the sightings may be outdated, since `revision` is."""
        with self._state.transaction():
            if not self.copies.begin_revision(after=revision):
                return None
            return self._record(observations, missing_notes, is_part_of_more)

    def before_change(self, steps: Sequence[Step]) -> None:
        """In the transaction that records a change of pkb's. What it has found in the files may be news."""
        if not (self.is_enabled and self.copies.begin_revision()):
            return
        found = {step.path: step.before for step in steps if not step.origin and self.keeps(step.path)}
        for step in steps:
            if step.origin:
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

    def after_change(self, steps: Sequence[Step]) -> None:
        """In the transaction that marks it as done."""
        if not (self.is_enabled and self.copies.begin_revision()):
            return
        for step in steps:
            if step.origin and self.keeps(step.path):
                self.copies.rename(step.origin, step.path)
            elif step.origin and self.keeps(step.origin):
                self.copies.remove([step.origin])
        written = [step for step in steps if not step.origin and self.keeps(step.path)]
        self.copies.remove(step.path for step in written if step.after is None)
        copies = [_make_copy(step.path, step.after, step.attributes) for step in written]
        self.copies.put(filter(None, copies))

    def close_change(self, number: int) -> None:
        """Before it is undone: what comes after the undo was planned must not become part of it."""
        with self._state.transaction():
            self.copies.begin_revision()
            self._log.close(number)

    def take_over(self, location: str) -> None:
        """The copies of the store that these notes were in before, but for those that have a history here by now."""
        self.apply_settings()
        earlier = Copies(self._state, location)
        with self._state.transaction():
            if self.is_enabled and self.copies.begin_revision():
                changed = {path for header in self._log.headers_from(0) for path in (header.path, header.origin)}
                for path in earlier.stamps("").keys() - changed:
                    if not self.store.guards.hides(path):
                        self.copies.put(copy._replace(stamp="") for copy in earlier.get([path]).values())
            earlier.remove_all()

    def has_copy(self, path: str) -> bool:
        return self.is_enabled and bool(self.copies.versions([path]))

    def renew_copy(self, path: str) -> None:
        """For a purge: the copy holds no more than the note does."""
        if not self.has_copy(path):
            return
        file = None if self.store.guards.hides(path) else self.store.stat(path)
        data = self.store.read_if_present(path) if file and self.can_read(file) else None
        with self._state.transaction():
            self.copies.begin_revision()
            self.copies.remove([path])
            self.copies.put(filter(None, [_make_copy(path, data)]))

    def _record(self, observations: Observations, missing_notes: MissingByVersion, is_part_of_more: bool) -> int:
        coalescer = Coalescer(self._log)
        known = self.copies.get(list(observations))
        steps = []
        for path, now in observations.items():
            was = known.get(path)
            if was and not (now and now.version == was.version):
                steps.append(Step(path, None, was.data, now and now.data, was.attributes))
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
        origins = missing_notes.get(version)
        while origins:
            origin = origins.popleft()
            if (mark := self.copies.versions([origin]).get(origin)) and mark.version == version:
                self.copies.remove([origin])
                return origin
        return None


def _make_copy(path: str, data: bytes | None, attributes: dict[str, object] | None = None) -> Copy | None:
    return None if data is None else Copy(path, content_version(data), pack(data), attributes=attributes)
