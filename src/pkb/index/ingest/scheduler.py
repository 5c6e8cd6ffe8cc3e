"""What is done when. `sync` does it all in order, and `tick` starts what is due in threads of their own."""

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
from pkb.index.locks import Lead
from pkb.sources.base import Source
from pkb.sources.mail_account import MailAccount

Work = Callable[[], None]
_READING = (Task.WRITTEN, Task.NOTE, Task.DOCUMENT)
_LAST = (Task.OCR, Task.PICTURE)
_FEW_SCANNED_PAGES = 10
_FEW_PICTURES = 100
"""A command that only reads does not wait for more of either."""
_GATHER_SECONDS = 0.2
"""A burst of writes becomes one commit. Searches find them meanwhile."""
_LONGEST_WRITE_SECONDS = 10
_PAUSE_AFTER_FAILURE_SECONDS = 2


class Follower(Protocol):
    """An index that remembers the number of the last change that it holds, so a crash at any point mends itself."""

    def is_due(self) -> bool:
        """Whether there are changes that it should take in now."""

    def catch_up(self) -> None:
        """Take in the changes after its number. One thread of all processes does so at a time."""

    def stop_idle(self) -> None:
        """Give back the memory of a worker that has nothing more to do."""


class Scheduler:
    def __init__(self, context: Context, text: Follower, vectors: Follower) -> None:
        self.syncs = {source.name: _sync_of(context, source) for source in context.sources}
        self._context = context
        self._catalog = context.catalog
        self._health = context.health
        self._stop = context.stop
        self._text = text
        self._vectors = vectors
        self._lead = Lead(context.catalog.path.parent)
        self._threads: dict[str, Thread] = {}

    def sync(self, *, remote: bool) -> None:
        """List and compare, read what differs, remove what is gone, and let the text index follow."""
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
        self._health.tell_if_well()

    def tick(self) -> None:
        """Of all processes on one index, the one that holds the lead does the work."""
        self._lead.contend()
        due = dict(self._due())
        self._health.forget_all_but(due)
        if self._lead.is_ours:
            self._health.tell_if_well()  # What another process has missed, the watchers find.
        for name, work in due.items():
            if not self._is_running(name):
                self._threads[name] = Thread(target=self._attempt, args=[name, work], name="pkb-index", daemon=True)
                self._threads[name].start()

    def join(self) -> None:
        deadline = time.monotonic() + 5
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline - time.monotonic()))
        self._lead.release()

    def _due(self) -> Iterator[tuple[str, Work]]:
        for sync in self.syncs.values():
            name = sync.source.name
            if self._lead.is_ours:
                yield f"watch {name}", partial(self._watch, sync)
            if self._health.has_missed_changes(name) or (not self._lead.is_ours and name in self._health.unseen):
                yield f"scan {name}", partial(self._scan, sync, {""})
        is_reading = self._catalog.jobs.has_reading()
        if not self._lead.is_ours:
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
            if not self._health.unseen and self._vectors.is_due():
                yield "vectors", self._vectors.catch_up  # They come last, since keywords find an item without them.

    def _is_running(self, name: str) -> bool:
        return name in self._threads and self._threads[name].is_alive()

    def _attempt(self, name: str, work: Work) -> None:
        """After a failure the thread stays for a pause, so that no tick starts the work again too soon."""
        started = time.monotonic()
        try:
            with self._context.repairing():
                work()
                self._health.recovered(name)
        except Exception as error:
            if not self._stop.is_set():
                self._health.failed(name, error)
                self._stop.wait(min(_PAUSE_AFTER_FAILURE_SECONDS + 5 * (time.monotonic() - started), 30))

    def _watch(self, sync: SourceSync) -> None:
        name = sync.source.name
        for paths in sync.source.watch(self._stop):
            self._scan(sync, paths)
            self._health.recovered(f"watch {name}")
            if self._catalog.files.source(name).watch_problem != sync.source.watch_problem:
                with recording(self._catalog, name) as record:
                    record.watch_problem(sync.source.watch_problem)

    def _scan(self, sync: SourceSync, paths: set[str]) -> None:
        self._await_own_write()
        sync.scan(paths)
        self._health.unseen.discard(sync.source.name)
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
        """It looks seldom, since one write is often followed by the next."""
        deadline = time.monotonic() + _LONGEST_WRITE_SECONDS
        while self._context.signals.writing.locked() and time.monotonic() < deadline:
            if self._stop.wait(_GATHER_SECONDS):
                return

    @contextmanager
    def _text_following(self) -> Iterator[None]:
        done = Event()

        def follow() -> None:
            with suppress(TextUnavailable):  # It may have passed by the end of the sync, which tries again.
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
        if maintenance.needs_cleaning(self._catalog) and not (jobs.has_reading() or jobs.count(Task.PICTURE)):
            self._catalog.shorten_log()
            maintenance.clean(self._catalog)
        if not (jobs.has_reading() or jobs.count(Task.OCR)):
            self._context.kept_scans.clear()


def _sync_of(context: Context, source: Source) -> SourceSync:
    return MailSync(context, source) if isinstance(source, MailAccount) else SourceSync(context, source)


def _next_tasks(sync: SourceSync, is_any_reading: bool) -> Iterator[Task]:
    """Notes come before documents: there are fewer, and they are what is asked about most. Pictures come last."""
    yield from filter(sync.is_due, (Task.RESCAN, Task.DEFERRED, Task.WRITTEN))
    for task in (Task.NOTE, Task.DOCUMENT, Task.REMOVE, *_LAST):
        if sync.is_due(task) and not (task in _LAST and is_any_reading):
            yield task
            return
