"""The index as the layers above see it: kept fresh, shared between processes, and rebuilt when it is damaged."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import wraps
from threading import Event, Lock, Thread
from typing import Concatenate, ParamSpec, TypeVar

from pkb.config import Config, ConfigFile
from pkb.errors import InvalidInput, Unavailable, using_own_files
from pkb.index.catalog import Failed, Task, maintenance, recording
from pkb.index.errors import IndexUnavailable, Stopped, TextUnavailable
from pkb.index.folder import coverage_of
from pkb.index.folders import purge_elsewhere
from pkb.index.generation import Generation
from pkb.index.ingest.context import Signals
from pkb.index.ingest.sync import SourceSync
from pkb.index.ingest.witness import Comparison as Comparison
from pkb.index.ingest.witness import Suspects as Suspects
from pkb.index.ingest.witness import Witness
from pkb.index.link_graph import LinkGraph, Overlay
from pkb.index.snapshot import Snapshot
from pkb.sources.base import Source
from pkb.sources.ids import Sources

P = ParamSpec("P")
T = TypeVar("T")
Method = Callable[Concatenate["Index", P], T]
_TICK_SECONDS = 1.0
"""Between two looks for work that another process has left, and two tries for the lead."""
FIRST_LOOK_SECONDS = 3
_WORTH_WAITING_FOR = 2000
_RECOVERIES = 2


def _recovering(method: Method[P, T]) -> Method[P, T]:
    @wraps(method)
    def run(index: "Index", /, *arguments: P.args, **named: P.kwargs) -> T:
        return index.with_recovery(lambda: method(index, *arguments, **named))

    return run


class Index:
    def __init__(self, config: Config, config_file: ConfigFile | None = None) -> None:
        """The guards follow `config_file`, if there is one."""
        self.sources = Sources(config.sources)
        self.config = config
        self._config_file = config_file
        self._latest = config
        self._signals = Signals()
        self._renewing, self._opening = Lock(), Lock()
        self._generation: Generation | None = None
        self._needs_sync = False
        self._closed = Event()
        self._threads: list[Thread] = []
        """While it follows: one that ticks, and one that loads the model."""
        self._first_look_ends = 0.0

    @property
    def latest_config(self) -> Config:
        """As of the last `renew_guards`."""
        return self._latest

    @contextmanager
    def snapshot(self, *, fresh: bool = True, with_text: bool = False) -> Iterator[Snapshot]:
        """A `fresh` one obeys the settings as they are now, and has what any process or replica has written.

        `with_text` is for a search, which writes the text index itself where nothing in the background does.
        """
        if fresh:
            self._freshen(with_text)
        generation = self._current()
        lag = generation.health.lag()
        committed = generation.text.committed()
        with generation.catalog.snapshot():
            yield Snapshot(generation, committed, lag)

    def with_recovery(self, use: Callable[[], T]) -> T:
        """Run `use`, and again if the index turns out to be damaged, or is replaced meanwhile."""
        with using_own_files():
            for _ in range(_RECOVERIES):
                generation = self._current()
                with suppress(Stopped), generation.repairing(), generation.text.finding_damage():
                    return use()
                self._signals.tick_wanted.set()
            return use()

    def follow(self) -> None:
        """Keep the index fresh until `close`."""
        generation = self._current()
        self._threads = [Thread(target=work, daemon=True) for work in (self._keep_ticking, generation.vectors.search)]
        self._expect_first_look(generation)
        for thread in self._threads:
            thread.start()

    @_recovering
    def sync(self, *, remote: bool = True) -> None:
        """Returns when the index is complete, but for what is unavailable."""
        self.renew_guards()
        generation = self._current()
        self._needs_sync = False
        generation.scheduler.sync(remote=remote)

    def sync_local(self) -> None:
        """Before a first answer, which need not fail with the text index."""
        with self._going_on_if_text_unwritable():
            self.sync(remote=False)

    @_recovering
    def sync_vectors(self) -> None:
        self._current().vectors.complete()

    @_recovering
    def sync_notes(self, source: Source) -> None:
        """For a move or a rename, which must know every note."""
        sync = self._sync_of(source)
        sync.scan()
        sync.run(Task.WRITTEN)
        sync.run(Task.NOTE)
        if outage := self._current().catalog.files.outage(source.name):
            raise Unavailable(f"Nothing was moved or renamed, because the notes could not be searched. {outage}")

    @_recovering
    def await_notes(self, source: Source) -> None:
        """Read the notes that are known to be missing, as most are during a first index."""
        is_scanned = self._current().catalog.files.source(source.name).is_scanned
        if not is_scanned or self._sync_of(source).is_due(Task.NOTE):
            self.sync_notes(source)

    @_recovering
    def await_written(self, source: Source, but: Collection[str] = ()) -> None:
        """Read what a large change has left in the queue, if that is anything `but` these notes."""
        if not self._current().catalog.jobs.paths(Task.WRITTEN, source.name).issubset(but):
            self._sync_of(source).run(Task.WRITTEN)

    @_recovering
    def retry(self, source: str) -> None:
        catalog = self._current().catalog
        if catalog.files.outage(source):
            with recording(catalog, source) as record:
                record.source_mended()

    def refresh(self, source: Source, paths: Collection[str]) -> None:
        """After pkb has written to these paths."""
        with self._going_on_if_unwritable(source):
            self.with_recovery(lambda: self._sync_of(source).scan(paths, is_own_write=True))
        self._signals.tick_wanted.set()

    def read_now(self, source: Source, path: str, *, only_if_small: bool = False) -> None:
        """For a file that is asked for by id before its turn has come."""
        self._sync_of(source).read_now(path, only_if_small=only_if_small)

    def in_worker(self, function: Callable[..., T], *arguments: object) -> T:
        """For work on a file that may hang or crash, under the limits of reading one."""
        try:
            return self._current().workers.call(function, *arguments)
        except Failed as error:
            raise (Unavailable if error.failure.may_pass else InvalidInput)(error.failure.reason) from None

    def link_graph(
        self, source: Source, overlay: Overlay | None = None, moves: Mapping[str, str] | None = None
    ) -> LinkGraph:
        """For a writer. It sees the catalog as it changes."""
        return LinkGraph(self._current().catalog, source, overlay, moves)

    @_recovering
    def revision(self) -> object:
        """Differs after every change to any item."""
        self.renew_guards()
        return self._current().catalog.changes.position()

    @_recovering
    def purge(self, source: Source, paths: list[str]) -> None:
        """Leave no trace of deleted text, and none of these files in any other index."""
        self.renew_guards()
        self.refresh(source, paths)  # Another program may just have taken the text out.
        self.await_written(source)
        generation = self._current()
        maintenance.erase_deleted(generation.catalog)
        generation.text.start_again()
        purge_elsewhere(generation.folder, source, paths, self.config.state)
        generation.vectors.erase_deleted()

    def share_scans(self, source: Source, witness: Witness) -> None:
        self._signals.witnesses[source.name] = witness

    def pause_watcher(self) -> AbstractContextManager[object]:
        """For the time of a write. The guards do not change meanwhile, either."""
        return self._signals.writing

    def renew_guards(self) -> None:
        """Take `exclude`, `protect` and `junk` as they are now. Another coverage means another index."""
        with self._renewing:
            if not self._config_file or (config := self._config_file.load()) is self._latest:
                return
            with self.pause_watcher(), self._opening:
                self.sources.renew_guards(config.sources)
                self._latest = config
                if self._generation and self._generation.folder.coverage != coverage_of(self.sources):
                    self._generation.stop.set()

    def close(self) -> None:
        self._closed.set()
        self._signals.tick_wanted.set()
        if self._generation:
            self._generation.stop.set()
        for thread in self._threads:
            thread.join(5)
        with self._opening:
            if self._generation:
                self._generation.close()
        for source in self.sources:
            source.close()

    def _current(self) -> Generation:
        with self._opening, using_own_files():
            generation = self._generation
            while not generation or not (self._closed.is_set() or generation.is_current):
                old = generation
                generation = Generation(self.config, self._latest, self._config_file, self.sources, self._signals)
                self._generation = generation
                self._expect_first_look(generation)
                if old:
                    self._needs_sync = not self._threads
                    old.close()
            return generation

    def _sync_of(self, source: Source) -> SourceSync:
        return self._current().scheduler.syncs[source.name]

    def _expect_first_look(self, generation: Generation) -> None:
        if self._threads:
            generation.health.unseen = {source.name for source in self.sources}
            self._first_look_ends = time.monotonic() + FIRST_LOOK_SECONDS
            self._signals.tick_wanted.set()

    def _freshen(self, with_text: bool) -> None:
        self.renew_guards()
        generation = self._current()
        if self._needs_sync:
            self.sync_local()
        if self._first_look_ends:
            self._await_first_look()
        with self._going_on_if_unwritable(self.sources.first):
            if self._threads:
                generation.use_settings(self._latest)
            for sync in generation.scheduler.syncs.values():
                sync.scan_just_changed()
            for store in self.sources.note_stores:
                generation.scheduler.syncs[store.name].run(Task.WRITTEN)
            if with_text and not self._threads:
                with self.snapshot(fresh=False) as snapshot:
                    is_behind = snapshot.text.behind
                if is_behind and not generation.locks.is_held("text"):
                    with self._going_on_if_text_unwritable():
                        generation.text.catch_up()

    @contextmanager
    def _going_on_if_unwritable(self, source: Source) -> Iterator[None]:
        """Answers then come from what the index has, with a notice."""
        try:
            yield
        except IndexUnavailable as error:
            self._current().health.missed_changes(source.name, error)

    @contextmanager
    def _going_on_if_text_unwritable(self) -> Iterator[None]:
        """No change of a source is missed then, so the notice ends with the next commit."""
        try:
            yield
        except TextUnavailable as error:
            self._current().health.failed("text", error)
        else:
            self._current().health.recovered("text")

    def _await_first_look(self) -> None:
        """A small base is complete within moments of the start, and that is worth waiting for."""
        while time.monotonic() < self._first_look_ends and not self._closed.is_set():
            unseen = self._current().health.unseen
            has_looked = all(source.remote for source in self.sources if source.name in unseen)
            with self.snapshot(fresh=False) as snapshot:
                if has_looked and not 0 < snapshot.completeness.local_work < _WORTH_WAITING_FOR:
                    break
            time.sleep(0.02)
        self._first_look_ends = 0

    def _keep_ticking(self) -> None:
        while not self._closed.is_set():
            self._signals.tick_wanted.clear()
            try:
                self._tick()
            except Exception as error:
                if self._generation and not self._closed.is_set():
                    self._generation.health.failed("tick", error)
                self._closed.wait(_TICK_SECONDS)
            self._signals.tick_wanted.wait(_TICK_SECONDS)

    @_recovering
    def _tick(self) -> None:
        self.renew_guards()
        generation = self._current()
        generation.use_settings(self._latest)
        generation.scheduler.tick()
