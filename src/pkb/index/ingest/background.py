"""The threads of a running server. Of all processes on one index, the one that holds the lead does the work."""

import logging
import time
from collections.abc import Callable
from functools import partial
from threading import Event, Thread
from typing import Any, get_args

from pkb.errors import PkbError
from pkb.index.catalog.recording import Queue
from pkb.index.ingest.upkeep import Upkeep
from pkb.index.vectors.vector_index import Meaning
from pkb.sources.base import Source
from pkb.sources.ids import Sources

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 1.0
"""Between two looks for work that another process has left, and two tries for the lead."""
_GATHER_SECONDS = 0.2
"""A burst of writes becomes one commit. Searches find them meanwhile."""
_RETRY_SECONDS = 30
_LONGEST_WRITE_SECONDS = 10
_FIRST_LOOK_SECONDS = 3
_WORTH_WAITING_FOR = 2000


class Background:
    def __init__(
        self,
        upkeep: Upkeep,
        meaning: Meaning,
        sources: Sources,
        mending: Callable[[Callable[[], Any]], Any],
        stop: Event,
    ) -> None:
        self._upkeep = upkeep
        self._meaning = meaning
        self._sources = sources
        self._mending = mending
        self._stop = stop
        self._wait_until = time.monotonic() + _FIRST_LOOK_SECONDS
        self._unseen = {source.name for source in sources if not source.remote}
        self._alarms: list[Event] = []
        self._threads: list[Thread] = []
        self._start(self._lead)
        self._start(partial(self._attempt, meaning.warm_up))

    @property
    def has_looked(self) -> bool:
        """Whether this process has seen what changed on this machine while no pkb was running."""
        return not self._unseen

    def await_first_look(self) -> None:
        """A small base is complete within moments of the start, and that is worth waiting for."""
        while time.monotonic() < self._wait_until and not self._stop.is_set():
            if self.has_looked and not 0 < self._mending(self._upkeep.local_work) < _WORTH_WAITING_FOR:
                self._wait_until = 0
                return
            time.sleep(0.02)

    def expect_work(self) -> None:
        """The index is new, as at a first start."""
        self._wait_until = time.monotonic() + _FIRST_LOOK_SECONDS
        self.wake()

    def wake(self) -> None:
        for alarm in self._alarms:
            alarm.set()

    def join(self) -> None:
        self.wake()
        deadline = time.monotonic() + 5
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _start(self, work: Callable[[], None]) -> None:
        self._threads.append(thread := Thread(target=work, name="pkb-index", daemon=True))
        thread.start()

    def _lead(self) -> None:
        while not self._stop.is_set():
            self._attempt(self._try_to_lead)
            self._stop.wait(_PAUSE_SECONDS)

    def _try_to_lead(self) -> None:
        generation = self._upkeep.current()
        with generation.lock("lead", wait=False) as leading:
            if not leading:
                for name in list(self._unseen):
                    self._scan(self._sources[name], {""})
                return
            self._upkeep.apply_limits()
            ended = Event()
            self._alarms = []
            for source in self._sources:
                self._start(partial(self._watch, source, ended))
                for queue in get_args(Queue):
                    self._start(partial(self._repeat, partial(self._read, source, queue), ended))
                if source.remote:
                    self._start(partial(self._repeat, partial(generation.sync.retry_if_due, source), ended))
            self._start(partial(self._repeat, self._text, ended))
            self._start(partial(self._repeat, self._rest, ended))
            self._start(partial(self._repeat, self._vectors, ended))
            try:
                while not self._stop.wait(_PAUSE_SECONDS) and generation.is_current:
                    self.wake()
            finally:
                ended.set()
                self.wake()

    def _watch(self, source: Source, ended: Event) -> None:
        def follow() -> None:
            for paths in source.watch(ended):
                self._mending(partial(self._scan, source, paths))

        while not ended.is_set():
            self._attempt(follow)
            ended.wait(_PAUSE_SECONDS)

    def _scan(self, source: Source, paths: set[str]) -> None:
        self._await_own_write()
        self._upkeep.scan(source, paths)
        self._unseen.discard(source.name)
        self.wake()

    def _await_own_write(self) -> None:
        """And a moment longer, since one write is often followed by the next."""
        deadline = time.monotonic() + _LONGEST_WRITE_SECONDS
        while self._upkeep.writing.locked() and time.monotonic() < deadline:
            if self._upkeep.writing.acquire(timeout=_LONGEST_WRITE_SECONDS):
                self._upkeep.writing.release()
            self._stop.wait(_GATHER_SECONDS)

    def _repeat(self, job: Callable[[], None], ended: Event) -> None:
        self._alarms.append(alarm := Event())
        while not (ended.is_set() or self._stop.is_set()):
            alarm.clear()
            self._attempt(job)
            alarm.wait()

    def _read(self, source: Source, queue: Queue) -> None:
        """Notes come first: there are few, and they are what is asked about most."""
        if not self._upkeep.is_waiting(queue, source):
            return
        if queue == "documents" and self._upkeep.is_waiting("notes", source):
            return
        if queue == "written" and not self._stop.wait(_GATHER_SECONDS):
            self._await_own_write()
        self._upkeep.read(source, queue)
        self.wake()

    def _text(self) -> None:
        if self._upkeep.current().text.is_behind() and not self._stop.wait(_GATHER_SECONDS):
            self._await_own_write()
            self._upkeep.text(more_is_coming=self._upkeep.is_reading)

    def _rest(self) -> None:
        if not self._upkeep.is_reading():
            self._upkeep.scanned_pages()
            self._upkeep.tidy()

    def _vectors(self) -> None:
        """They come last, since keywords find an item without them."""
        if self._meaning.is_due and self.has_looked and not self._upkeep.local_work():
            self._meaning.keep_up()

    def _attempt(self, job: Callable[[], None]) -> None:
        try:
            self._mending(job)
        except Exception as error:
            if not self._stop.is_set():
                log.error(
                    "Indexing failed, and will be tried again: %s", error, exc_info=not isinstance(error, PkbError)
                )
                self._stop.wait(_RETRY_SECONDS if isinstance(error, OSError) else _PAUSE_SECONDS * 5)
