"""The tantivy index, which follows the catalog's numbered changes."""

import shutil
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock

import tantivy
from tantivy import Searcher

from pkb.errors import Unavailable
from pkb.index.catalog.catalog import Catalog
from pkb.index.ingest.workers import WorkerFailed, Workers
from pkb.index.text.analysis import Analyser
from pkb.index.text.fields import schema
from pkb.index.text.reader import TextView
from pkb.index.text.writer import (
    CHANGES_AT_ONCE,
    SHORT_RUN_BYTES,
    add_items,
    last_change_in,
    write_changes,
    write_changes_in_worker,
)

_CALLERS = (__name__, TextView.__module__, write_changes.__module__)
"""The modules that touch the files. A ValueError from any other is a bug, and no reason to rebuild."""
_MOST_OVERLAID = 2000
_LONGEST_RUN_SECONDS = 30
_SLOW_ARRIVALS_SECONDS = 3


class DamagedText(Unavailable):
    """The text index alone is built again, from the catalog."""


class TextIndex:
    def __init__(self, catalog: Catalog, languages: Sequence[str], worker: Workers) -> None:
        self._catalog = catalog
        self._worker = worker
        self._languages = languages
        self._opened: tuple[str, tantivy.Index] | None = None
        self._latest: tuple[tuple[str, int, int], TextView] | None = None
        self._viewing = Lock()

    def view(self) -> TextView:
        """All that has been written so far, but for what a bulk sync has yet to bring."""
        with self._viewing, translated_failures():
            name, seq = self._catalog.position()
            if self._latest and self._latest[0] == (name, seq, seq):
                return self._latest[1]
            searcher, held = self._searcher(name)
            if held > seq:
                name, seq = self._catalog.position()
            if held > seq:
                raise DamagedText("The text index is ahead of the catalog, and is being built again. Try again.")
            if not (self._latest and self._latest[0] == (name, seq, held)):
                self._latest = (name, seq, held), self._overlaid(searcher, held)
            return self._latest[1]

    def is_behind(self) -> bool:
        with translated_failures():
            name, seq = self._catalog.position()
            if self._latest and self._latest[0] == (name, seq, seq):
                return False
            folder = self._catalog.path.with_name(name)
            return not (folder / "meta.json").exists() or self._searcher(name)[1] != seq

    def catch_up(self, stop: Event, more_is_coming: Callable[[], bool]) -> None:
        """The caller holds the lock that makes this process the only writer."""
        name, _ = self._catalog.position()
        folder = self._catalog.path.with_name(name)
        for stale in set(folder.parent.glob("text-*")) - {folder}:
            shutil.rmtree(stale, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        seconds, since = 1.0, time.monotonic()
        with translated_failures():
            while not stop.is_set() and self._catalog.position()[0] == name:
                coming, behind = more_is_coming(), self._behind(self._searcher(name)[1])
                if behind > CHANGES_AT_ONCE:
                    self._write_many(folder, seconds)
                    # Each commit is a segment to search or to merge, so they grow rarer as a long run goes on.
                    seconds, since = min(3 * seconds, _LONGEST_RUN_SECONDS), time.monotonic()
                    continue
                if not coming or (behind and time.monotonic() > since + _SLOW_ARRIVALS_SECONDS):
                    write_changes(self._catalog, folder, Analyser(self._languages), 0)
                    since = time.monotonic()
                if not coming or stop.wait(0.05):
                    break
        self._worker.rest()

    def _write_many(self, folder: Path, seconds: float) -> None:
        """In a process of its own, which takes neither the interpreter lock nor the memory of a server."""
        try:
            self._worker.call(write_changes_in_worker, self._catalog.path, folder, tuple(self._languages), seconds)
        except WorkerFailed:
            write_changes(self._catalog, folder, Analyser(self._languages), 0)  # Here the cause can be told.

    def _behind(self, held: int) -> int:
        return int(self._catalog.run("SELECT count(*) FROM ids WHERE seq > ?", [held])[0][0])

    def _overlaid(self, searcher: Searcher | None, held: int) -> TextView:
        """Changes that the index lacks go into a small one in memory, whose documents take their place."""
        behind = self._behind(held)
        which = "urgent AND" if behind > CHANGES_AT_ONCE else ""
        sql = f"SELECT number FROM ids WHERE {which} seq > ? ORDER BY seq DESC LIMIT {_MOST_OVERLAID}"
        numbers = [number for (number,) in self._catalog.run(sql, [held])] if behind else []
        overlay = None
        if numbers:
            index = tantivy.Index(schema())
            index.config_reader("manual")
            writer = index.writer(SHORT_RUN_BYTES, 1)
            add_items(writer, self._catalog, numbers, Analyser(self._languages))
            writer.commit()
            index.reload()
            overlay = index.searcher()
        return TextView(searcher, overlay, numbers, behind - len(numbers), self._languages)

    def _searcher(self, name: str) -> tuple[Searcher | None, int]:
        index = self._index(name)
        if index is None:
            return None, 0
        index.reload()
        searcher = index.searcher()
        return searcher, last_change_in(searcher)

    def _index(self, name: str) -> tantivy.Index | None:
        opened, folder = self._opened, self._catalog.path.with_name(name)
        if not (folder / "meta.json").exists():
            return None
        if opened is None or opened[0] != name:
            index = tantivy.Index.open(str(folder))
            index.config_reader("manual")
            opened = self._opened = name, index
        return opened[1]


@contextmanager
def translated_failures() -> Iterator[None]:
    """tantivy reports a damaged file as a ValueError, or as a panic that is no Exception at all."""
    try:
        yield
    except BaseException as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if type(error).__name__ not in ("ValueError", "PanicException") or frame.f_globals["__name__"] not in _CALLERS:
            raise
        if any(cause in str(error) for cause in ("No space left", "Too many open files", "LockBusy")):
            raise Unavailable(f"Cannot use the text index: {error}") from error
        raise DamagedText(f"The text index is damaged ({error}), and is being built again. Try again.") from error
