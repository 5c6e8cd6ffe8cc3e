"""The process that downloads the model and computes vectors. Each line that it prints is for its parent's log."""

import logging
import os
import pickle
import signal
import sys
import time
from contextlib import closing
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from pkb.config import Embeddings
from pkb.errors import PkbError
from pkb.index.catalog.catalog import Catalog
from pkb.index.vectors.sharing import Sharing
from pkb.index.vectors.store import Store

ENVIRONMENT = {
    **dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_HUB_DISABLE_PROGRESS_BARS"), "1"),
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONIOENCODING": "utf-8",
}
_LINGER_SECONDS = 20
"""One edit is seldom the last, and a start costs as much as ten passages."""
_MOST_THREADS = 8


class Job(NamedTuple):
    catalog: Path
    settings: Embeddings
    state: str | None
    is_awaited: bool
    """By someone who has asked for the vectors, and so lends all cores."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    (log := logging.getLogger("pkb")).addHandler(logging.StreamHandler(sys.stdout))
    job: Job = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.nice(3 if job.is_awaited else 10)
    try:
        with closing(Store()) as store:
            _work(job, store)
    except Exception as error:  # The words of an unexpected one may quote a note.
        log.error("%s", error if isinstance(error, PkbError) else f"Computing vectors failed ({type(error).__name__}).")
        os._exit(1)
    os._exit(0)


def _work(job: Job, store: Store) -> None:
    from pkb.index.vectors.embedder import Embedder

    threads = min((os.cpu_count() or 1) // (1 if job.is_awaited else 4), _MOST_THREADS) or 1
    embedder = Embedder(Catalog(job.catalog), store, job.settings, Sharing(job.state), threads)
    last_work = time.monotonic()
    while job.catalog.exists() and store.is_current:
        if embedder.step():
            last_work = time.monotonic()
        elif job.is_awaited or time.monotonic() > last_work + _LINGER_SECONDS:
            return embedder.tidy()
        else:
            time.sleep(0.25)
    return None


def _end_with_parent() -> None:
    """The parent holds the pipe open for as long as it lives."""
    if sys.platform == "win32":
        # There, a thread that blocks on standard input keeps native modules from loading.
        import _winapi
        import msvcrt

        try:
            while _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0)):
                time.sleep(0.5)
        finally:
            os._exit(0)
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
