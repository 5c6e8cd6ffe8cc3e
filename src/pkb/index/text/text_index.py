"""Keeps the tantivy index up to date with the catalog's numbered changes, and gives searches a view of it."""

import gc
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import RLock
from typing import NamedTuple

import tantivy
from tantivy import Searcher

from pkb.errors import using_own_files
from pkb.index.catalog import Catalog, WorkerFailed
from pkb.index.catalog.changes import ItemChange
from pkb.index.errors import TextDamaged, TextUnavailable
from pkb.index.ingest.context import Context
from pkb.index.ingest.file_reader import SMALL_BYTES
from pkb.index.ingest.scanning import AWAITED_BYTES
from pkb.index.ingest.worker_pool import WorkerPool
from pkb.index.text.damage import check_intact, may_come_from_tantivy, with_retries
from pkb.index.text.fields import FacetsOf
from pkb.index.text.reader import TextView
from pkb.index.text.windows import open_windows
from pkb.index.text.writer import CHANGES_AT_ONCE, TextWriter, last_change_in, write_for_a_while

_MOST_OVERLAID = 2000
_MOST_OVERLAID_CHARS = 16 << 20
_BATCHING_SECONDS = 3
_CHANGES_PER_SECOND_OF_COMMIT = 500
_LONGEST_COMMIT_SECONDS = 30
_WORKER_ATTEMPTS = 3


class TextCommit(NamedTuple):
    """The text index on disk, as of one commit."""

    name: str
    """The name of its folder. A text index that is built again gets a new one."""
    seq: int = 0
    """The number of the last change that it holds."""
    searcher: Searcher | None = None
    opened: tantivy.Index | None = None
    windows: Searcher | None = None


class TextIndex:
    def __init__(self, context: Context, facets_of: FacetsOf) -> None:
        self._catalog = context.catalog
        self._locks = context.locks
        self._facets_of = facets_of
        # Only one process can write the text index, so it gets a higher priority than those that extract text.
        self._workers = WorkerPool(None, niceness=2)
        self._opening = RLock()
        self._committed = TextCommit("")
        self._cached_view: tuple[object, TextView] | None = None
        self._written_at = time.monotonic()

    def latest_commit(self) -> TextCommit:
        """Opens the latest commit. Call it before the catalog's snapshot begins, so that it is never the newer one."""
        with self._opening:
            name, seq = self._catalog.changes.position()
            if self._committed.name not in ("", name):
                self.unmap()
                self._remove_stale_if_free()
            if (self._committed.name, self._committed.seq) != (name, seq):
                self._committed = with_retries(self._folder(name), partial(self._open, name))
            if self._committed.seq > seq and self._committed.seq > self._catalog.changes.position().seq:
                raise TextDamaged("The text index is ahead of the catalog, and is being built again. Try again.")
            return self._committed

    def view(self, committed: TextCommit) -> TextView:
        """Returns a view as of the catalog's snapshot. Changes that the disk lacks go into an overlay in memory."""
        changes = self._catalog.changes
        name, seq = changes.position()
        if committed.name != name:
            committed = TextCommit(name)
        key = (name, seq, committed.seq)
        cached_key, cached_view = self._cached_view or (None, None)
        if cached_view and cached_key == key:
            return cached_view
        behind = changes.count_after(committed.seq)
        latest = changes.latest(committed.seq, _MOST_OVERLAID, only_urgent=behind > CHANGES_AT_ONCE)
        numbers = _worth_overlaying(latest)
        overlay = partial(TextWriter(self._catalog, self._facets_of).in_memory, numbers)
        behind -= len(numbers)
        view = TextView(committed.searcher, committed.windows, overlay, numbers, behind, changes.languages())
        self._cached_view = key, view
        return view

    @contextmanager
    def checking_for_damage(self) -> Iterator[None]:
        """Checks the files when a search fails, since damage raises the same exceptions as a bug."""
        try:
            yield
        except BaseException as error:
            if may_come_from_tantivy(error):
                check_intact(self._folder(self._committed.name))
            raise

    def is_due(self) -> bool:
        """Tells whether to commit. While files are still being read, a few changes wait for more to join them."""
        behind = self._catalog.changes.count_after(self.latest_commit().seq)
        if 0 < behind <= CHANGES_AT_ONCE and self._catalog.jobs.has_files_to_read():
            return time.monotonic() > self._written_at + _BATCHING_SECONDS
        return behind > 0

    def catch_up(self) -> None:
        target = self._catalog.changes.position().seq
        if self.latest_commit().seq >= target:
            return
        with self._locks.holding("text"):
            committed = self.latest_commit()
            while committed.seq < target:
                remove_stale_text(self._catalog)
                self._commit(self._folder(committed.name), committed.seq)
                self._written_at = time.monotonic()
                committed = self.latest_commit()

    def rebuild(self) -> None:
        """Builds the index anew, under the new name that the catalog has given it, and removes the old one."""
        self.unmap()
        with self._locks.holding("text"):
            remove_stale_text(self._catalog)
        self.catch_up()

    def stop_idle(self) -> None:
        self._workers.stop_idle()

    def close(self) -> None:
        self._workers.close()

    def unmap(self) -> None:
        """Lets go of the files until the next use. Windows cannot delete a file while any process has it mapped."""
        with self._opening:
            self._committed, self._cached_view = TextCommit(""), None
        if sys.platform == "win32":
            gc.collect()  # A finished search may still refer to it, in a cycle.

    def _remove_stale_if_free(self) -> None:
        """Removes an old text index, which the process that replaced it could not while this one had it mapped."""
        if lock := self._locks.take_if_free("text"):
            try:
                remove_stale_text(self._catalog)
            finally:
                lock.release()

    def _commit(self, folder: Path, last_seq: int) -> None:
        """Writes changes after `last_seq`: a few small ones in this process, and all others in a worker."""
        with using_own_files():
            folder.mkdir(mode=0o700, exist_ok=True)
        changes = self._catalog.changes.after(last_seq, CHANGES_AT_ONCE + 1)
        if len(changes) <= CHANGES_AT_ONCE and sum(change.chars for change in changes) <= SMALL_BYTES:
            with_retries(folder, partial(TextWriter(self._catalog, self._facets_of).commit, folder, [changes]))
            return
        # Each commit is a segment to search or to merge, so they grow rarer as the index grows.
        seconds = min(max(last_seq / _CHANGES_PER_SECOND_OF_COMMIT, 1), _LONGEST_COMMIT_SECONDS)
        for attempts_left in reversed(range(_WORKER_ATTEMPTS)):
            try:
                self._workers.call(write_for_a_while, self._catalog.path, folder, self._facets_of, last_seq, seconds)
                return
            except WorkerFailed as error:
                check_intact(folder)
                if not attempts_left:
                    raise TextUnavailable(f"Cannot write the text index. {error.failure.reason}") from None

    def _open(self, name: str) -> TextCommit:
        if not (self._folder(name) / "meta.json").exists():
            return TextCommit(name)
        index = self._committed.opened if self._committed.name == name else None
        if index is None:
            index = tantivy.Index.open(str(self._folder(name)))
            index.config_reader("manual")
        index.reload()
        searcher = index.searcher()
        if not searcher.num_docs:  # Its first commit is under way.
            return TextCommit(name, opened=index)
        windows = open_windows(self._folder(name))
        return TextCommit(name, last_change_in(searcher), searcher, index, windows.searcher() if windows else None)

    def _folder(self, name: str) -> Path:
        return self._catalog.path.parent / name


def remove_stale_text(catalog: Catalog) -> None:
    """Removes every text index but the one that the catalog names."""
    current = catalog.changes.position().text_index
    for folder in catalog.path.parent.glob("text-*"):
        if folder.name != current:
            shutil.rmtree(folder, ignore_errors=True)


def _worth_overlaying(changes: Sequence[ItemChange]) -> list[int]:
    """Returns the items that are short enough for a search to analyse itself. The others wait for the worker."""
    numbers, room = [], _MOST_OVERLAID_CHARS
    for change in changes:
        if change.chars <= min(room, AWAITED_BYTES if change.is_urgent else SMALL_BYTES):
            numbers.append(change.number)
            room -= change.chars
    return numbers
