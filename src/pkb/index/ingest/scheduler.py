"""Decides what is done when. `sync` does everything in order, and `tick` starts what is due in background threads."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event, Thread
from typing import Protocol

from pkb.index.catalog import Task, maintenance, recording
from pkb.index.errors import TextUnavailable
from pkb.index.ingest.context import Context
from pkb.index.ingest.mail_sync import MailSync
from pkb.index.ingest.sync import SourceSync
from pkb.index.locks import LeaderElection
from pkb.sources.base import Source
from pkb.sources.mail_account import MailAccount

Work = Callable[[], None]
_READING = (Task.WRITTEN, Task.NOTE, Task.DOCUMENT)
_OCR_TASKS = (Task.OCR, Task.PICTURE)
_FEW_SCANNED_PAGES = 10
_FEW_PICTURES = 100
"""A command that only reads does not wait for more scanned pages or pictures than these."""
_GATHER_SECONDS = 0.2
"""A pause that turns a burst of writes into one commit. Searches find the writes meanwhile."""
_LONGEST_WRITE_SECONDS = 10
_PAUSE_AFTER_FAILURE_SECONDS = 2
_PAUSE_PER_SECOND_WASTED = 5
_LONGEST_PAUSE_SECONDS = 30
_JOIN_SECONDS = 5


class Follower(Protocol):
    """An index that remembers the `seq` of the last change that it holds, so that it recovers from any crash."""

    def is_due(self) -> bool:
        """Whether there are changes that it should take in now."""

    def catch_up(self) -> None:
        """Takes in the changes after its `seq`. Only one thread of all processes does so at a time."""

    def stop_idle(self) -> None:
        """Ends a worker that has nothing more to do, to give back its memory."""


class Scheduler:
    def __init__(self, context: Context, text: Follower, vectors: Follower) -> None:
        self.syncs = {source.name: _sync_of(context, source) for source in context.sources}
        self._context = context
        self._catalog = context.catalog
        self._health = context.health
        self._stop = context.stop
        self._text = text
        self._vectors = vectors
        self._election = LeaderElection(context.catalog.path.parent)
        self._threads: dict[str, Thread] = {}

    def sync(self, *, remote: bool) -> None:
        """Lists and compares, reads what differs, removes what is gone, and lets the text index follow.

        Without `remote`, it leaves out remote sources and long runs of OCR.
        """
        syncs = [sync for sync in self.syncs.values() if remote or not sync.source.remote]
        if remote:
            maintenance.retry_now(self._catalog)
        for sync in syncs:
            sync.scan()
        with self._text_following():
            for task in (*_READING, Task.REMOVE):
                for sync in syncs:
                    sync.run(task)
            if remote or self._catalog.jobs.count(Task.PICTURE) <= _FEW_PICTURES:
                for sync in syncs:
                    sync.run(Task.PICTURE)
            if remote or self._catalog.jobs.count_scanned_pages() <= _FEW_SCANNED_PAGES:
                for sync in syncs:
                    sync.run(Task.OCR)
        self._text.catch_up()
        self._clean_up()
        self._health.forget_all_but(())
        self._health.clear_marker_if_healthy()

    def tick(self) -> None:
        """Starts a thread for each piece of work that is due.

        Of the processes on one index, the leader does the jobs.
        """
        self._election.run_for_leader()
        due = dict(self._due())
        self._health.forget_all_but(due)
        if self._election.is_leader:
            self._health.clear_marker_if_healthy()  # The leader's watchers find what another process has missed.
        for name, work in due.items():
            if not self._is_running(name):
                self._threads[name] = Thread(target=self._attempt, args=[name, work], name="pkb-index", daemon=True)
                self._threads[name].start()

    def join(self) -> None:
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline - time.monotonic()))
        self._election.release()

    def _due(self) -> Iterator[tuple[str, Work]]:
        """Yields the work that should be running, each piece under the name by which `Health` knows it."""
        for sync in self.syncs.values():
            name = sync.source.name
            if self._election.is_leader:
                yield f"watch {name}", partial(self._watch, sync)
            needs_first_scan = not self._election.is_leader and name in self._health.unscanned
            if needs_first_scan or self._health.has_missed_changes(name):
                yield f"scan {name}", partial(self._scan, sync, {""})
        is_reading = self._catalog.jobs.has_files_to_read()
        if not self._election.is_leader:
            if not is_reading:
                yield "stop idle", self._stop_idle
            return
        for sync in self.syncs.values():
            for task in _next_tasks(sync, is_reading):
                yield f"{task} {sync.source.name}", partial(self._run, sync, task)
        if self._text.is_due():
            yield "text", self._write_text
        elif not is_reading:
            yield "clean up", self._clean_up
            if not self._health.unscanned and self._vectors.is_due():
                yield "vectors", self._vectors.catch_up  # They come last, since keywords find an item without them.

    def _is_running(self, name: str) -> bool:
        return name in self._threads and self._threads[name].is_alive()

    def _attempt(self, name: str, work: Work) -> None:
        """Runs `work`. After a failure the thread stays for a pause, so that no tick restarts the work too soon."""
        started = time.monotonic()
        try:
            with self._context.repairing():
                work()
                self._health.recovered(name)
        except Exception as error:
            if not self._stop.is_set():
                self._health.failed(name, error)
                wasted = time.monotonic() - started
                pause = _PAUSE_AFTER_FAILURE_SECONDS + _PAUSE_PER_SECOND_WASTED * wasted
                self._stop.wait(min(pause, _LONGEST_PAUSE_SECONDS))

    def _watch(self, sync: SourceSync) -> None:
        name = sync.source.name
        for paths in sync.source.watch(self._stop):
            self._scan(sync, paths)
            self._health.recovered(f"watch {name}")
            if self._catalog.files.source(name).watch_problem != sync.source.watch_problem:
                with recording(self._catalog, name) as recorder:
                    recorder.set_watch_problem(sync.source.watch_problem)

    def _scan(self, sync: SourceSync, paths: set[str]) -> None:
        self._await_own_write()
        sync.scan(paths)
        self._health.unscanned.discard(sync.source.name)
        self._context.signals.tick_wanted.set()

    def _run(self, sync: SourceSync, task: Task) -> None:
        if task is Task.WRITTEN and not self._stop.wait(_GATHER_SECONDS):
            self._await_own_write()
        sync.run(task)
        if task in _READING:
            self._context.signals.tick_wanted.set()

    def _write_text(self) -> None:
        if not self._stop.wait(_GATHER_SECONDS):
            self._await_own_write()
            self._text.catch_up()
            self._context.signals.tick_wanted.set()

    def _await_own_write(self) -> None:
        """Waits while pkb writes notes. It polls slowly, since one write is often followed by the next."""
        deadline = time.monotonic() + _LONGEST_WRITE_SECONDS
        while self._context.signals.writing.locked() and time.monotonic() < deadline:
            if self._stop.wait(_GATHER_SECONDS):
                return

    @contextmanager
    def _text_following(self) -> Iterator[None]:
        """Keeps the text index catching up in another thread for as long as the block runs."""
        done = Event()

        def follow() -> None:
            with suppress(TextUnavailable):  # The sync tries again at its end, when the cause may have passed.
                while not done.wait(0.05):
                    if self._text.is_due():
                        self._text.catch_up()

        with ThreadPoolExecutor(1, "pkb-text") as thread:
            following = thread.submit(follow)
            try:
                yield
            finally:
                done.set()
            following.result()

    def _stop_idle(self) -> None:
        for pool in (self._context.workers, self._context.questions, self._text, self._vectors):
            pool.stop_idle()

    def _clean_up(self) -> None:
        self._stop_idle()
        jobs = self._catalog.jobs
        if maintenance.needs_cleaning(self._catalog) and not (jobs.has_files_to_read() or jobs.count(Task.PICTURE)):
            self._catalog.checkpoint_log()
            maintenance.clean(self._catalog)
        if not (jobs.has_files_to_read() or jobs.count(Task.OCR)):
            self._context.ocr_cache.clear()


def _sync_of(context: Context, source: Source) -> SourceSync:
    return MailSync(context, source) if isinstance(source, MailAccount) else SourceSync(context, source)


def _next_tasks(sync: SourceSync, is_any_reading: bool) -> Iterator[Task]:
    """Yields the tasks of one source that should run now.

    Notes come before documents: there are fewer, and they are asked about most. Pictures and OCR wait until no source
    has anything else to read.
    """
    yield from filter(sync.is_due, (Task.RESCAN, Task.DEFERRED, Task.WRITTEN))
    for task in (Task.NOTE, Task.DOCUMENT, Task.REMOVE, *_OCR_TASKS):
        if sync.is_due(task) and not (task in _OCR_TASKS and is_any_reading):
            yield task
            return
