"""Search by meaning as the index sees it: have vectors computed, lend them to a search, and say how far they are."""

import logging
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, Lock
from typing import TYPE_CHECKING

from pkb.config import Config
from pkb.errors import PkbError
from pkb.index.generation import Generation
from pkb.index.vectors.child import ENVIRONMENT, Job
from pkb.index.vectors.profile import Profile
from pkb.index.vectors.sharing import Sharing
from pkb.index.vectors.store import Owner, Store, store_path
from pkb.model import Progress

if TYPE_CHECKING:
    from pkb.index.vectors.similarity import Similarity

log = logging.getLogger(__name__)
_FIRST_RETRY_SECONDS = 10
_LAST_RETRY_SECONDS = 1800
_QUERY_RETRY_SECONDS = 15


class Meaning:
    def __init__(self, current: Callable[[], Generation], config: Config, stop: Event) -> None:
        self._current = current
        self._config = config
        self._settings = config.embeddings
        self._stop = stop
        self._opening, self._loading = Lock(), Lock()
        self._opened: Store | None = None
        self._loaded: tuple[object, Similarity] | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._next_try, self._pause = 0.0, _FIRST_RETRY_SECONDS
        self._query_failure = 0.0, ""

    @property
    def is_due(self) -> bool:
        return self._config.semantic and time.monotonic() > self._next_try and bool(self._waiting())

    def keep_up(self) -> None:
        """For a server's background. After a failure it is due again, ever more rarely."""
        if self._compute(is_awaited=False):
            self._pause = _FIRST_RETRY_SECONDS
        else:
            self._next_try, self._pause = time.monotonic() + self._pause, min(2 * self._pause, _LAST_RETRY_SECONDS)

    def warm_up(self) -> None:
        self.similarity()

    def complete(self) -> None:
        """Returns when all vectors are there, or when they cannot be had, which is logged."""
        while self._config.semantic and self._waiting() and self._compute(is_awaited=True) and not self._stop.wait(0.1):
            pass

    def similarity(self) -> "Similarity | None":
        """None while there is nothing to search. It loads the model from disk, but never waits for a download."""
        if not self._config.semantic or self.query_problem:
            return None
        try:
            profile, owner = self._model()
            if not (profile and owner):
                return None
            with self._loading:
                key = self._store, owner.id, profile
                if not self._loaded or self._loaded[0] != key:
                    if not self._store.run("SELECT 1 FROM items WHERE owner = ? AND rows > x'' LIMIT 1", [owner.id]):
                        return None
                    from pkb.index.vectors.similarity import Similarity

                    self._loaded = key, Similarity(self._current().catalog, *key[:2], self._settings, profile)
                similarity = self._loaded[1]
            similarity.refresh()
        except PkbError as error:
            self.query_failed(error)
            return None
        return similarity

    def query_failed(self, error: PkbError) -> None:
        """The next searches do not wait for the same failure."""
        self._query_failure = time.monotonic() + _QUERY_RETRY_SECONDS, str(error)

    @property
    def query_problem(self) -> str | None:
        until, problem = self._query_failure
        return problem if time.monotonic() < until else None

    def progress(self) -> Progress | None:
        """In items. None when nothing is missing."""
        if not (self._config.semantic and (waiting := self._waiting())):
            return None
        [(total,)] = self._current().catalog.run("SELECT count(DISTINCT id) FROM items")
        return Progress(done=max(total - waiting, 0), total=max(total, 1))

    def describe(self, progress: Progress | None) -> str:
        if not self._config.semantic:
            return "Off, since `semantic` is false."
        try:
            return self._describe(progress)
        except PkbError as error:
            return f"Not available, so search uses keywords alone. {error}"

    def forget_past(self) -> None:
        """A vector is no text, but something of a text can be guessed from it."""
        if store_path().exists():
            self._store.forget_changed(self._current().catalog)
            with closing(Sharing(self._config.state)) as sharing:
                sharing.forget(self._store.sweep(grace_seconds=0))
            self._store.erase_deleted()

    def close(self) -> None:
        if child := self._child:
            child.kill()
        if self._opened:
            self._opened.close()

    @property
    def _store(self) -> Store:
        with self._opening:
            if not (self._opened and self._opened.is_current):
                if self._opened:
                    self._opened.close()
                self._opened = Store()
            return self._opened

    def _model(self) -> tuple[Profile | None, Owner | None]:
        profile = self._store.profile(self._settings)
        return profile, profile and self._store.owner(self._current().catalog, profile)

    def _waiting(self) -> int:
        owner = None
        with suppress(PkbError):  # `describe` tells of it.
            owner = self._model()[1]
        [(unseen,)] = self._current().catalog.run(
            "SELECT count(*) FROM ids WHERE seq > ?", [owner.seen if owner else 0]
        )
        return int(unseen + (owner.waiting if owner else 0))

    def _describe(self, progress: Progress | None) -> str:
        profile, owner = self._model()
        model = self._settings.model
        problem = self.query_problem or (progress and self._store.problem(self._settings))
        with self._current().lock("vectors", wait=False) as is_idle:
            next_step = " A running server does that, or `pkb sync`." * is_idle
        if self.query_problem or (problem and not owner):
            return f"Not available, so search uses keywords alone. {problem}"
        if not (profile and owner):
            step = "has not been loaded" if is_idle else "is being downloaded or loaded"
            return f"Not yet, so search uses keywords alone: {model} {step}.{next_step}"
        words = f"On, with {model}."
        if progress:
            words += f" {progress.done:,} of {progress.total:,} items have vectors. The rest are found by keywords"
            words += f" until theirs are computed.{f' {problem}' if problem else next_step}"
        [(foreign,)] = self._store.run("SELECT count(*) FROM items WHERE owner = ? AND is_foreign", [owner.id])
        if foreign:
            words += f" It reads only English, so {foreign:,} in other languages are found by keywords alone."
        return words

    def _compute(self, *, is_awaited: bool) -> bool:
        """False if it failed. Where another process is at it, this one leaves it alone."""
        generation = self._current()
        with generation.lock("vectors", wait=False) as mine:
            if not mine:
                return True
            self._set_problem(None)
            problem = self._run_child(Job(generation.catalog.path, self._settings, self._config.state, is_awaited))
            if problem and not self._stop.is_set():
                self._set_problem(problem)
            return not problem

    def _set_problem(self, problem: str | None) -> None:
        with suppress(PkbError):  # Then the store is the problem, and `describe` tells of that.
            self._store.set_problem(self._settings, problem)

    def _run_child(self, job: Job) -> str | None:
        """Gives the reason if it failed."""
        # -P: a module in the current folder, which may be the user's notes, must not be imported.
        self._child = child = subprocess.Popen(
            [sys.executable, "-P", "-m", "pkb.index.vectors.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT,
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )
        assert child.stdin and child.stdout
        said = ""
        with suppress(OSError), child:
            if not self._stop.is_set():
                pickle.dump(job, child.stdin)
                child.stdin.flush()
                for line in child.stdout:
                    log.warning("%s", said := line.decode(errors="replace").strip())
        if not child.wait():
            return None
        return (
            said
            if said and child.returncode == 1
            else "The process that computes vectors ended, perhaps for lack of memory."
        )
