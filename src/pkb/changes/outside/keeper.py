"""Keeping a copy of each note, and recording a change whenever a note turns out to differ from it."""

import json
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from pkb.changes.draft import version_of
from pkb.changes.outside.bursts import Bursts
from pkb.changes.outside.erasing import erase_abandoned, erase_excluded, erase_store
from pkb.config import Config
from pkb.formats.note import logseq
from pkb.formats.vault_files import is_vault_text
from pkb.sources.base import File, NoteStore, content_version
from pkb.state.clock import DAY_SECONDS
from pkb.state.copies import Copies, Copy, pack
from pkb.state.database import Database
from pkb.state.history import Step
from pkb.state.outside import OutsideLog

Sightings = Mapping[str, Copy | None]
"""By path, what is there now."""
Departed = Mapping[str, deque[str]]
"""By their last version, the notes that are no longer at their paths. They may have been renamed."""


class Keeper:
    def __init__(self, store: NoteStore, state: Database, config: Config, latest: Callable[[], Config]) -> None:
        """`config` is what the process started with, and `latest` gives what its settings say now."""
        self.store = store
        self.copies = Copies(state, store.location)
        self._state = state
        self._log = OutsideLog(state, store.location, config.history_days, config.outside_history_days)
        self._config = config
        self._latest = latest

    @property
    def is_on(self) -> bool:
        if self.store.database:  # No other program writes pkb's tables.
            return False
        latest = self._latest()
        is_a_source = latest is self._config or any(map(self.store.settings.is_same_place, latest.sources.values()))
        return is_a_source and not self.is_turned_off

    @property
    def is_turned_off(self) -> bool:
        return not (self._config.outside_history_days and self._latest().outside_history_days)

    def keeps(self, path: str) -> bool:
        return is_vault_text(path) and not logseq.is_backup(path)

    def can_read(self, file: File) -> bool:
        """To open a cloud drive's placeholder would download it."""
        return not file.is_placeholder and file.size <= self._config.limits.text_mb * 2**20

    def obey_settings(self) -> None:
        """Erase what is turned off, excluded or too old. It costs one query unless some of that may be due."""
        if self.store.database:
            return
        last = self.copies.last_upkeep()
        if not self.is_on:
            if last and self.is_turned_off:  # A source that is missing from the settings may be a slip in them.
                erase_store(self._state, self.store.location)
            return
        exclusions = json.dumps(self.store.guards.exclusions)
        if last and last.exclusions != exclusions:
            erase_excluded(self._state, self.store.location, self.store.guards)
        if not last or last.exclusions != exclusions or abs(self._log.now() - last.time) > DAY_SECONDS / 24:
            self.copies.note_upkeep(exclusions)
            self._log.expire_outside()
            erase_abandoned(self._state, self._config.outside_history_days)

    def busy_paths(self) -> set[str]:
        """Those that pkb itself is changing."""
        traces = [trace for entry in self._log.pending() for trace in self._log.traces(entry.number)]
        return {path for trace in traces for path in (trace.path, trace.origin) if path}

    def record(self, sightings: Sightings, revision: int, departed: Departed, *, is_part_of_more: bool) -> int | None:
        """Gives the number of differences, or None if the sightings may be outdated, since `revision` is."""
        with self._state.transaction():
            if not self.copies.begin_revision(after=revision):
                return None
            return self._record(sightings, departed, is_part_of_more)

    def before_change(self, steps: Sequence[Step]) -> None:
        """In the transaction that records a change of pkb's. What it has found in the files may be news."""
        if not (self.is_on and self.copies.begin_revision()):
            return
        found = {step.path: step.before for step in steps if not step.origin and self.keeps(step.path)}
        for step in steps:
            if step.origin:
                if step.path in found:
                    found[step.origin] = found[step.path]
                found[step.path] = None
        marks = self.copies.marks(list(found))
        news = {path: data for path, data in found.items() if path in marks and version_of(data) != marks[path].version}
        if news:
            self._record({path: _copy(path, data) for path, data in news.items()}, {}, is_part_of_more=False)

    def after_change(self, steps: Sequence[Step]) -> None:
        """In the transaction that marks it as done."""
        if not (self.is_on and self.copies.begin_revision()):
            return
        for step in steps:
            if step.origin and self.keeps(step.path):
                self.copies.rename(step.origin, step.path)
            elif step.origin and self.keeps(step.origin):
                self.copies.remove([step.origin])
        written = [step for step in steps if not step.origin and self.keeps(step.path)]
        self.copies.remove(step.path for step in written if step.after is None)
        copies = [_copy(step.path, step.after, step.attributes) for step in written]
        self.copies.put(filter(None, copies))

    def close_change(self, number: int) -> None:
        """Before it is undone: what comes after the undo was planned must not become part of it."""
        with self._state.transaction():
            self.copies.begin_revision()
            self._log.close(number)

    def take_over(self, location: str) -> None:
        """The copies of the store that these notes were in before, but for those that have a history here by now."""
        self.obey_settings()
        earlier = Copies(self._state, location)
        with self._state.transaction():
            if self.is_on and self.copies.begin_revision():
                changed = {path for trace in self._log.traces_from(0) for path in (trace.path, trace.origin)}
                for path in earlier.stamps("").keys() - changed:
                    if not self.store.guards.hides(path):
                        self.copies.put(copy._replace(stamp="") for copy in earlier.get([path]).values())
            earlier.remove_all()

    def has_copy(self, path: str) -> bool:
        return self.is_on and bool(self.copies.marks([path]))

    def renew_copy(self, path: str) -> None:
        """For a purge: the copy holds no more than the note does."""
        if not self.has_copy(path):
            return
        file = None if self.store.guards.hides(path) else self.store.stat(path)
        data = self.store.read_if_present(path) if file and self.can_read(file) else None
        with self._state.transaction():
            self.copies.begin_revision()
            self.copies.remove([path])
            self.copies.put(filter(None, [_copy(path, data)]))

    def _record(self, sightings: Sightings, departed: Departed, is_part_of_more: bool) -> int:
        bursts = Bursts(self._log)
        known = self.copies.get(list(sightings))
        steps = []
        for path, now in sightings.items():
            was = known.get(path)
            if was and not (now and now.version == was.version):
                steps.append(Step(path, None, was.data, now and now.data, was.attributes))
            elif now and not was and bursts.was_just_deleted(path):
                steps.append(Step(path, None, None, now.data))
            elif now and not was and (origin := self._take_origin(departed, now.version)):
                steps.append(Step(path, origin))
                known.pop(origin, None)
        self.copies.remove(path for path in known if not sightings[path])
        self.copies.put(filter(None, sightings.values()))
        if steps:
            bursts.record(steps, is_part_of_more=is_part_of_more)
            self._log.shrink_outside(self._config.outside_history_mb * 2**20)
        return len(steps)

    def _take_origin(self, departed: Departed, version: str) -> str | None:
        origins = departed.get(version)
        while origins:
            origin = origins.popleft()
            if (mark := self.copies.marks([origin]).get(origin)) and mark.version == version:
                self.copies.remove([origin])
                return origin
        return None


def _copy(path: str, data: bytes | None, attributes: dict[str, object] | None = None) -> Copy | None:
    return None if data is None else Copy(path, content_version(data), pack(data), attributes=attributes)
