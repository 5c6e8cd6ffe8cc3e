"""Workers that serve one test after another, as they serve one call after another in a server.

To start them anew is a large part of most tests' time. A test about their start or end is marked `own_workers`.
"""

import copy
import os
from collections import defaultdict
from contextlib import suppress

from pkb.index.ingest import worker_pool
from pkb.index.ingest.worker_pool import WorkerPool

_NOT_FOR_WORKERS = {"PKB_HOME", "PYTEST_CURRENT_TEST", "WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"}


class SpareWorkers:
    def __init__(self):
        self._spare = defaultdict(list)
        """By their pool's niceness, which tells extraction, the text index and questions apart."""
        self._started_in = {}

    def share(self, monkeypatch):
        """Pools then leave their idle workers here. One that has failed or is busy is ended as ever."""
        start, stop_idle = WorkerPool._start, WorkerPool.stop_idle

        def take_or_start(pool):
            if _embeds(pool):
                return start(_without_niceness(pool))
            surroundings = inherited()
            process = self._take(pool._niceness, surroundings) or start(_without_niceness(pool))
            self._started_in[process] = surroundings
            return process

        def leave_idle(pool):
            if _embeds(pool):
                stop_idle(pool)
            else:
                self._spare[pool._niceness].extend(_popped(pool._idle))

        monkeypatch.setattr(WorkerPool, "_start", take_or_start)
        monkeypatch.setattr(WorkerPool, "stop_idle", leave_idle)

    def end(self):
        for spare in list(self._spare.values()):
            for process in _popped(spare):
                worker_pool._end(process)

    def _take(self, kind, surroundings):
        for process in _popped(self._spare[kind]):
            if process.poll() is None and self._started_in.get(process) == surroundings:
                return process
            worker_pool._end(process)
        return None


def _embeds(pool):
    """Only that one has settings of its own. It looks for its model in PKB_HOME, so it is not shared."""
    return bool(pool._environment)


def inherited():
    """What a new worker would get from the test, such as the time zone and the way to Tesseract."""
    return os.getcwd(), {name: value for name, value in os.environ.items() if name not in _NOT_FOR_WORKERS}


def _without_niceness(pool):
    """Beside other tests, a worker that stands back would hardly get a turn."""
    pool = copy.copy(pool)
    pool._niceness = 0
    return pool


def _popped(processes):
    """Other threads may take from the list meanwhile."""
    with suppress(IndexError):
        while True:
            yield processes.pop()
