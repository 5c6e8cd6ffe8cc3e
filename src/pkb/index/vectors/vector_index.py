"""Has a worker compute the vectors, opens them for searches, and reports how far they are."""

import logging
import time
from contextlib import closing, suppress
from threading import Lock
from typing import TYPE_CHECKING

from pkb.errors import PkbError
from pkb.index.catalog import WorkerFailed
from pkb.index.errors import IndexFailure
from pkb.index.ingest.context import Context
from pkb.index.ingest.worker_pool import WorkerPool
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.runtime import missing_runtime
from pkb.index.vectors.sharing import SharedVectors
from pkb.index.vectors.store import Extent, Owner, VectorStore, store_path
from pkb.index.vectors.worker import HUB_ENVIRONMENT, embed_backlog
from pkb.model import Progress

if TYPE_CHECKING:
    from pkb.index.vectors.vector_search import VectorSearch

log = logging.getLogger(__name__)
_FIRST_RETRY_SECONDS = 10
_LAST_RETRY_SECONDS = 1800
_QUERY_RETRY_SECONDS = 15
_LINGER_SECONDS = 20
"""How long an idle worker stays. One edit is seldom the last, and a new worker costs as much as ten passages."""


class VectorIndex:
    def __init__(self, context: Context) -> None:
        self._catalog = context.catalog
        self._locks = context.locks
        self._config = context.config
        self._settings = context.config.embeddings
        self._missing_runtime = missing_runtime(self._settings) if self._config.semantic else None
        self._is_on = self._config.semantic and not self._missing_runtime
        self._stop = context.stop
        self._workers = WorkerPool(None, niceness=10, environment=HUB_ENVIRONMENT)
        self._opening, self._loading = Lock(), Lock()
        self._opened: VectorStore | None = None
        self._loaded: tuple[object, VectorSearch] | None = None
        self._computed_at = 0.0
        self._next_try, self._pause = 0.0, _FIRST_RETRY_SECONDS
        self._query_failure = 0.0, ""

    def is_due(self) -> bool:
        return self._is_on and time.monotonic() > self._next_try and bool(self._waiting())

    def catch_up(self) -> None:
        """Computes the missing vectors in the background. After each failure it waits longer before it is due."""
        if self._compute(is_awaited=False):
            self._pause = _FIRST_RETRY_SECONDS
        else:
            self._next_try = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _LAST_RETRY_SECONDS)

    def compute_and_wait(self) -> None:
        """Returns when all vectors are there, or when they cannot be had, which is logged."""
        while self._is_on and self._waiting() and self._compute(is_awaited=True):
            if self._stop.wait(0.1):
                break
        self._workers.stop_idle()

    def stop_idle(self) -> None:
        if time.monotonic() > self._computed_at + _LINGER_SECONDS:
            self._workers.stop_idle()

    def close(self) -> None:
        self._workers.close()
        if self._opened:
            self._opened.close()

    def open_search(self) -> "VectorSearch | None":
        """Returns None while there is nothing to search. It loads the model from disk, but never awaits a download."""
        if not self._is_on or self.query_problem:
            return None
        try:
            profile, owner = self._model()
            if not (profile and owner):
                return None
            with self._loading:
                key = self._store, owner.id, profile
                if not self._loaded or self._loaded[0] != key:
                    if not self._store.has_vectors(owner.id):
                        return None
                    from pkb.index.vectors.vector_search import VectorSearch

                    self._loaded = key, VectorSearch(self._catalog, self._store, owner.id, self._settings, profile)
                search = self._loaded[1]
            search.refresh()
        except PkbError as error:
            self.query_failed(error)
            return None
        return search

    def query_failed(self, error: PkbError) -> None:
        """Turns search by meaning off for a moment, so that the next searches do not wait for the same failure."""
        self._query_failure = time.monotonic() + _QUERY_RETRY_SECONDS, str(error)

    @property
    def query_problem(self) -> str | None:
        until, problem = self._query_failure
        return problem if time.monotonic() < until else None

    def progress(self) -> Progress | None:
        """Counts the items that have vectors. Returns None when none are missing."""
        waiting = self._waiting() if self._is_on else 0
        if not waiting:
            return None
        total = sum(self._catalog.items.count_by_kind().values())
        return Progress(done=max(total - waiting, 0), total=max(total, 1))

    def describe(self, progress: Progress | None) -> str:
        """Says for `status` whether search by meaning works, and why not."""
        if not self._config.semantic:
            return "Off, since `semantic` is false."
        if self._missing_runtime:
            return f"Not available, so search uses keywords alone. {self._missing_runtime}"
        try:
            return self._describe(progress)
        except PkbError as error:
            return f"Not available, so search uses keywords alone. {error}"

    def erase_deleted(self) -> None:
        """Erases the vectors of deleted texts, since something of a text can be guessed from its vector."""
        if store_path().exists():
            self._store.forget_changed(self._catalog)
            with closing(SharedVectors(self._config.state)) as sharing:
                sharing.forget(self._store.sweep(grace_seconds=0))
            self._store.erase_deleted()

    @property
    def _store(self) -> VectorStore:
        with self._opening:
            if not (self._opened and self._opened.is_current):
                if self._opened:
                    self._opened.close()
                self._opened = VectorStore()
            return self._opened

    def _model(self) -> tuple[Profile | None, Owner | None]:
        profile = self._store.profile(self._settings)
        return profile, profile and self._store.owner(self._catalog, profile)

    def _waiting(self) -> int:
        """Counts the changes that have no vectors yet."""
        owner = None
        with suppress(PkbError):  # `describe` tells of it.
            _, owner = self._model()
        if not owner:
            return self._catalog.changes.count_after(0)
        return self._catalog.changes.count_after(owner.seen) + owner.waiting

    def _describe(self, progress: Progress | None) -> str:
        profile, owner = self._model()
        model = self._settings.model
        problem = self.query_problem or (progress and self._store.problem(self._settings))
        is_idle = not self._locks.is_held("vectors")
        next_step = " A running server does that, or `pkb sync`." if is_idle else ""
        if self.query_problem or (problem and not owner):
            return f"Not available, so search uses keywords alone. {problem}"
        if not (profile and owner):
            step = "has not been loaded" if is_idle else "is being downloaded or loaded"
            return f"Not yet, so search uses keywords alone: {model} {step}.{next_step}"
        words = f"On, with {model}."
        counts = self._store.count_without_passages(owner.id)
        if progress:
            words += f" {progress.done:,} of {progress.total:,} items have vectors"
            if sketched := counts[Extent.SKETCH]:
                words += f", and {sketched:,} more have one for their opening"
            words += ". The rest is found by keywords until it is computed."
            words += f" {problem}" if problem else next_step
        if foreign := counts[Extent.FOREIGN]:
            words += f" It reads only English, so {foreign:,} in other languages are found by keywords alone."
        return words

    def _compute(self, *, is_awaited: bool) -> bool:
        """Runs the worker, unless another process is doing so. Returns False if it failed."""
        if not (lock := self._locks.take_if_free("vectors")):
            return True
        self._set_problem(None)
        try:
            self._workers.call(embed_backlog, self._catalog.path, self._settings, self._config.state, is_awaited)
            return True
        except IndexFailure:
            raise
        except PkbError as error:
            problem = str(error)
        except WorkerFailed as error:  # Its message may quote a note.
            problem = f"The process that computes vectors failed ({error.failure.code}), perhaps for lack of memory."
        finally:
            self._computed_at = time.monotonic()
            lock.release()
        log.warning("%s", problem)
        self._set_problem(problem)
        return False

    def _set_problem(self, problem: str | None) -> None:
        with suppress(PkbError):  # Then the store is the problem, and `describe` tells of that.
            self._store.set_problem(self._settings, problem)
