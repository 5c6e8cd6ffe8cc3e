"""The index as the layers above see it: kept fresh, shared between processes, and rebuilt when it is damaged."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import wraps
from threading import Event, Lock, Thread
from typing import Concatenate, ParamSpec, TypeVar

from pkb.config import Config
from pkb.config_file import ConfigFile
from pkb.errors import InvalidInput, Unavailable, using_own_files
from pkb.index.catalog import Task, WorkerFailed, maintenance, recording
from pkb.index.errors import IndexUnavailable, Stopped, TextUnavailable
from pkb.index.folders import purge_elsewhere
from pkb.index.generation import Generation
from pkb.index.index_folder import coverage_of
from pkb.index.ingest.context import Signals
from pkb.index.ingest.scan_observer import ListingComparison as ListingComparison
from pkb.index.ingest.scan_observer import ListingDifferences as ListingDifferences
from pkb.index.ingest.scan_observer import ScanObserver
from pkb.index.ingest.sync import SourceSync
from pkb.index.link_graph import LinkGraph, StagedChanges
from pkb.index.snapshot import Snapshot
from pkb.sources.base import Source
from pkb.sources.ids import Sources

P = ParamSpec("P")
T = TypeVar("T")
Method = Callable[Concatenate["Index", P], T]
_TICK_SECONDS = 1.0
"""The time between two ticks. Each looks for work that another process has left, and tries to become leader."""
FIRST_SCAN_SECONDS = 3
"""How long the first read after the start may wait for the first scan."""
_WORTH_WAITING_FOR = 2000
"""With this many steps left or more, the first read does not wait for them."""
_RECOVERIES = 2
_JOIN_SECONDS = 5


def _recovering(method: Method[P, T]) -> Method[P, T]:
    """Makes a method of `Index` run under `with_recovery`."""

    @wraps(method)
    def run(index: "Index", /, *arguments: P.args, **named: P.kwargs) -> T:
        return index.with_recovery(lambda: method(index, *arguments, **named))

    return run


class Index:
    """Opens its folder on first use. It is updated by `sync`, or in the background after `start_watching`."""

    def __init__(self, config: Config, config_file: ConfigFile | None = None) -> None:
        """With a `config_file`, later changes to that file's `exclude`, `protect` and `junk` take effect."""
        self.sources = Sources(config.sources)
        self.config = config
        self._config_file = config_file
        self._latest = config
        self._signals = Signals()
        self._reloading, self._opening = Lock(), Lock()
        self._generation: Generation | None = None
        self._needs_sync = False
        """Whether the generation was replaced while no background thread is there to fill the new one."""
        self._closed = Event()
        self._threads: list[Thread] = []
        """Empty unless `start_watching` was called. Then one thread ticks, and one loads the embedding model."""
        self._first_scan_deadline = 0.0

    @property
    def latest_config(self) -> Config:
        """The settings as of the last `reload_settings`. `config` is what the process started with."""
        return self._latest

    @contextmanager
    def snapshot(self, *, fresh: bool = True, with_text: bool = False) -> Iterator[Snapshot]:
        """Gives a consistent view of the index for reading.

        A `fresh` one obeys the settings as they are now, and has what any process or replica has written. A search
        passes `with_text`, which also updates the text index if nothing in the background does.
        """
        if fresh:
            self._freshen(with_text)
        generation = self._current()
        lag = generation.health.lag()
        committed = generation.text.latest_commit()
        with generation.catalog.snapshot():
            yield Snapshot(generation, committed, lag)

    def with_recovery(self, use: Callable[[], T]) -> T:
        """Runs `use`, and runs it again if the index turns out to be damaged or is replaced meanwhile."""
        with using_own_files():
            for _ in range(_RECOVERIES):
                generation = self._current()
                with suppress(Stopped), generation.repairing(), generation.text.checking_for_damage():
                    return use()
                self._signals.tick_wanted.set()
            return use()

    def start_watching(self) -> None:
        """Starts the threads that keep the index fresh until `close`."""
        generation = self._current()
        load_model = generation.vectors.open_search
        self._threads = [Thread(target=work, daemon=True) for work in (self._keep_ticking, load_model)]
        self._expect_first_scan(generation)
        for thread in self._threads:
            thread.start()

    @_recovering
    def sync(self, *, remote: bool = True) -> None:
        """Updates the catalog and the text index, and returns when they hold everything that is available."""
        self.reload_settings()
        generation = self._current()
        self._needs_sync = False
        generation.scheduler.sync(remote=remote)

    def sync_local(self) -> None:
        """Syncs the local sources before a first answer. An unwritable text index gives a notice, not an error."""
        with self._tolerating_unwritable_text():
            self.sync(remote=False)

    @_recovering
    def sync_vectors(self) -> None:
        self._current().vectors.compute_and_wait()

    @_recovering
    def sync_notes(self, source: Source) -> None:
        """Scans a source and reads all of its changed notes, since a move or a rename must know every note."""
        sync = self._sync_of(source)
        sync.scan()
        sync.run(Task.WRITTEN)
        sync.run(Task.NOTE)
        if outage := self._current().catalog.files.outage(source.name):
            raise Unavailable(f"Nothing was moved or renamed, because the notes could not be searched. {outage}")

    @_recovering
    def sync_notes_if_missing(self, source: Source) -> None:
        """Like `sync_notes`, but only if notes are known to be missing, as most are during a first index."""
        is_scanned = self._current().catalog.files.source(source.name).is_scanned
        if not is_scanned or self._sync_of(source).is_due(Task.NOTE):
            self.sync_notes(source)

    @_recovering
    def read_written_notes(self, source: Source, but: Collection[str] = ()) -> None:
        """Reads the notes that a large change has left in the queue, unless all of them are in `but`."""
        if not self._current().catalog.jobs.paths(Task.WRITTEN, source.name).issubset(but):
            self._sync_of(source).run(Task.WRITTEN)

    @_recovering
    def end_outage(self, source: str) -> None:
        """Ends a source's outage, so that it is scanned again at once."""
        catalog = self._current().catalog
        if catalog.files.outage(source):
            with recording(catalog, source) as recorder:
                recorder.end_outage()

    def refresh(self, source: Source, paths: Collection[str]) -> None:
        """Takes in the paths that pkb has just written to."""
        with self._tolerating_unwritable(source):
            self.with_recovery(lambda: self._sync_of(source).scan(paths, is_own_write=True))
        self._signals.tick_wanted.set()

    def read_now(self, source: Source, path: str, *, only_if_small: bool = False) -> None:
        """Reads a file ahead of the queue, because it was asked for by its id."""
        self._sync_of(source).read_now(path, only_if_small=only_if_small)

    def in_worker(self, function: Callable[..., T], *arguments: object) -> T:
        """Runs work on a file that may hang or crash in a worker process, under the limits of reading one."""
        try:
            return self._current().workers.call(function, *arguments)
        except WorkerFailed as error:
            if error.failure.is_temporary:
                raise Unavailable(error.failure.reason) from None
            raise InvalidInput(error.failure.reason) from None

    def link_graph(
        self, source: Source, draft: StagedChanges | None = None, moves: Mapping[str, str] | None = None
    ) -> LinkGraph:
        """Returns a graph for a writer. Unlike a snapshot's, it sees the catalog as it changes."""
        return LinkGraph(self._current().catalog, source, draft, moves)

    @_recovering
    def revision(self) -> object:
        """Returns a value that differs after every change to any item."""
        self.reload_settings()
        return self._current().catalog.changes.position()

    @_recovering
    def purge(self, source: Source, paths: list[str]) -> None:
        """Erases every trace of deleted text from this index, and these files from every other index."""
        self.reload_settings()
        self.refresh(source, paths)  # Another program may just have taken the text out.
        self.read_written_notes(source)
        generation = self._current()
        maintenance.erase_deleted(generation.catalog)
        generation.text.rebuild()
        purge_elsewhere(generation.folder, source, paths, self.config.state)
        generation.vectors.erase_deleted()

    def observe_scans(self, source: Source, observer: ScanObserver) -> None:
        """Shows every scan of `source` to the observer from now on."""
        self._signals.observers[source.name] = observer

    def pause_watcher(self) -> AbstractContextManager[object]:
        """Pauses the watcher during a write. The guards do not change meanwhile, either."""
        return self._signals.writing

    def reload_settings(self) -> None:
        """Reloads `exclude`, `protect` and `junk`. If that changes the coverage, the generation is replaced."""
        with self._reloading:
            if not self._config_file:
                return
            config = self._config_file.load()
            if config is self._latest:
                return
            with self.pause_watcher(), self._opening:
                self.sources.apply_settings(config.sources)
                self._latest = config
                if self._generation and self._generation.folder.coverage != coverage_of(self.sources):
                    self._generation.stop.set()

    def close(self) -> None:
        self._closed.set()
        self._signals.tick_wanted.set()
        if self._generation:
            self._generation.stop.set()
        for thread in self._threads:
            thread.join(_JOIN_SECONDS)
        with self._opening:
            if self._generation:
                self._generation.close()
        for source in self.sources:
            source.close()

    def _current(self) -> Generation:
        """Returns the open generation, after opening a new one if there is none or it is outdated."""
        with self._opening, using_own_files():
            generation = self._generation
            while not generation or not (self._closed.is_set() or generation.is_current):
                old = generation
                generation = Generation(self.config, self._latest, self._config_file, self.sources, self._signals)
                self._generation = generation
                self._expect_first_scan(generation)
                if old:
                    self._needs_sync = not self._threads
                    old.close()
            return generation

    def _sync_of(self, source: Source) -> SourceSync:
        return self._current().scheduler.syncs[source.name]

    def _expect_first_scan(self, generation: Generation) -> None:
        if self._threads:
            generation.health.unscanned = {source.name for source in self.sources}
            self._first_scan_deadline = time.monotonic() + FIRST_SCAN_SECONDS
            self._signals.tick_wanted.set()

    def _freshen(self, with_text: bool) -> None:
        """Takes in what a read must not miss: changed settings, and notes that pkb has written anywhere."""
        self.reload_settings()
        generation = self._current()
        if self._needs_sync:
            self.sync_local()
        if self._first_scan_deadline:
            self._await_first_scan()
        with self._tolerating_unwritable(self.sources.first):
            if self._threads:
                generation.use_settings(self._latest)
            for sync in generation.scheduler.syncs.values():
                sync.scan_just_changed()
            for store in self.sources.note_stores:
                generation.scheduler.syncs[store.name].run(Task.WRITTEN)
            if with_text and not self._threads:
                self._catch_up_text(generation)

    def _catch_up_text(self, generation: Generation) -> None:
        """Updates the text index, unless it is up to date or another process is writing it."""
        with self.snapshot(fresh=False) as snapshot:
            is_behind = snapshot.text.changes_behind
        if is_behind and not generation.locks.is_held("text"):
            with self._tolerating_unwritable_text():
                generation.text.catch_up()

    @contextmanager
    def _tolerating_unwritable(self, source: Source) -> Iterator[None]:
        """Turns a failure to write the index into a notice. Answers come from what it already holds."""
        try:
            yield
        except IndexUnavailable as error:
            self._current().health.missed_changes(source.name, error)

    @contextmanager
    def _tolerating_unwritable_text(self) -> Iterator[None]:
        """Turns a failure to write the text index into a notice, which ends with its next commit.

        No scan is needed then, since the catalog has missed nothing.
        """
        try:
            yield
        except TextUnavailable as error:
            self._current().health.failed("text", error)
        else:
            self._current().health.recovered("text")

    def _await_first_scan(self) -> None:
        """Waits briefly for the first scan of the local sources, since a small base is complete within moments."""
        while time.monotonic() < self._first_scan_deadline and not self._closed.is_set():
            unscanned = self._current().health.unscanned
            has_scanned_local = all(source.remote for source in self.sources if source.name in unscanned)
            with self.snapshot(fresh=False) as snapshot:
                if has_scanned_local and not _is_nearly_done(snapshot):
                    break
            time.sleep(0.02)
        self._first_scan_deadline = 0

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
        self.reload_settings()
        generation = self._current()
        generation.use_settings(self._latest)
        generation.scheduler.tick()


def _is_nearly_done(snapshot: Snapshot) -> bool:
    """Whether local work is left, but so little that it is worth waiting for."""
    return 0 < snapshot.completeness.local_work < _WORTH_WAITING_FOR
