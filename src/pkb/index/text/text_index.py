"""The tantivy index, which follows the catalog's numbered changes."""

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
from pkb.index.catalog import Catalog, Failed
from pkb.index.catalog.changes import ItemChange
from pkb.index.errors import TextDamaged, TextUnavailable
from pkb.index.ingest.context import Context
from pkb.index.ingest.file_reader import SMALL_BYTES
from pkb.index.ingest.scanning import AWAITED_BYTES
from pkb.index.ingest.workers import Workers
from pkb.index.text.damage import check_intact, may_be_tantivys, with_retries
from pkb.index.text.fields import FacetsOf
from pkb.index.text.reader import TextView
from pkb.index.text.windows import open_windows
from pkb.index.text.writer import CHANGES_AT_ONCE, TextWriter, last_change_in, write_for_a_while

_MOST_OVERLAID = 2000
_MOST_OVERLAID_CHARS = 16 << 20
_SLOW_ARRIVALS_SECONDS = 3
_WORKER_ATTEMPTS = 3


class Committed(NamedTuple):
    """What is on disk."""

    name: str
    held: int = 0
    """The number of the last change in it."""
    searcher: Searcher | None = None
    opened: tantivy.Index | None = None
    windows: Searcher | None = None


class TextIndex:
    def __init__(self, context: Context, facets_of: FacetsOf) -> None:
        self._catalog = context.catalog
        self._locks = context.locks
        self._facets_of = facets_of
        # Only one process can write the text index, so it goes before those that feed it.
        self._workers = Workers(None, niceness=2)
        self._opening = RLock()
        self._committed = Committed("")
        self._latest: tuple[object, TextView] | None = None
        self._written = time.monotonic()

    def committed(self) -> Committed:
        """To be asked before the catalog's snapshot begins, so that it is never the newer of the two."""
        with self._opening:
            name, seq = self._catalog.changes.position()
            if self._committed.name not in ("", name):
                self.unmap()
                self._remove_stale_if_free()
            if (self._committed.name, self._committed.held) != (name, seq):
                self._committed = with_retries(self._folder(name), partial(self._open, name))
            if self._committed.held > seq and self._committed.held > self._catalog.changes.position().seq:
                raise TextDamaged("The text index is ahead of the catalog, and is being built again. Try again.")
            return self._committed

    def view(self, committed: Committed) -> TextView:
        """As of the catalog's snapshot. Changes that the disk lacks go into a small index in memory."""
        changes = self._catalog.changes
        name, seq = changes.position()
        if committed.name != name:
            committed = Committed(name)
        key, latest = (name, seq, committed.held), self._latest
        if latest and latest[0] == key:
            return latest[1]
        behind = changes.count_after(committed.held)
        numbers = _worth_overlaying(
            changes.latest(committed.held, _MOST_OVERLAID, only_urgent=behind > CHANGES_AT_ONCE)
        )
        overlay = partial(TextWriter(self._catalog, self._facets_of).in_memory, numbers)
        behind -= len(numbers)
        view = TextView(committed.searcher, committed.windows, overlay, numbers, behind, changes.languages())
        self._latest = key, view
        return view

    @contextmanager
    def finding_damage(self) -> Iterator[None]:
        """A search fails on a damaged file with the same exceptions as on a bug."""
        try:
            yield
        except BaseException as error:
            if may_be_tantivys(error):
                check_intact(self._folder(self._committed.name))
            raise

    def is_due(self) -> bool:
        """While more changes are about to come, a few wait for them."""
        behind = self._catalog.changes.count_after(self.committed().held)
        if 0 < behind <= CHANGES_AT_ONCE and self._catalog.jobs.has_reading():
            return time.monotonic() > self._written + _SLOW_ARRIVALS_SECONDS
        return behind > 0

    def catch_up(self) -> None:
        target = self._catalog.changes.position().seq
        if self.committed().held >= target:
            return
        with self._locks.holding("text"):
            while (committed := self.committed()).held < target:
                remove_stale_text(self._catalog)
                self._commit(self._folder(committed.name), committed.held)
                self._written = time.monotonic()

    def start_again(self) -> None:
        """Under the new name that the catalog has given it. Nothing of the old one stays."""
        self.unmap()
        with self._locks.holding("text"):
            remove_stale_text(self._catalog)
        self.catch_up()

    def stop_idle(self) -> None:
        self._workers.stop_idle()

    def close(self) -> None:
        self._workers.close()

    def unmap(self) -> None:
        """Until the next use. Windows cannot delete a file while any process has it mapped."""
        with self._opening:
            self._committed, self._latest = Committed(""), None
        if sys.platform == "win32":
            gc.collect()  # A finished search may still refer to it, in a cycle.

    def _remove_stale_if_free(self) -> None:
        """The process that has replaced the text index may have been kept from that by this one."""
        if lock := self._locks.take_if_free("text"):
            try:
                remove_stale_text(self._catalog)
            finally:
                lock.release()

    def _commit(self, folder: Path, held: int) -> None:
        with using_own_files():
            folder.mkdir(mode=0o700, exist_ok=True)
        changes = self._catalog.changes.after(held, CHANGES_AT_ONCE + 1)
        if len(changes) <= CHANGES_AT_ONCE and sum(change.chars for change in changes) <= SMALL_BYTES:
            with_retries(folder, partial(TextWriter(self._catalog, self._facets_of).commit, folder, [changes]))
            return
        # Each commit is a segment to search or to merge, so they grow rarer as the index grows.
        seconds = min(max(held / 500, 1), 30)
        for attempts_left in reversed(range(_WORKER_ATTEMPTS)):
            try:
                self._workers.call(write_for_a_while, self._catalog.path, folder, self._facets_of, held, seconds)
                return
            except Failed as error:
                check_intact(folder)
                if not attempts_left:
                    raise TextUnavailable(f"Cannot write the text index. {error.failure.reason}") from None

    def _open(self, name: str) -> Committed:
        if not (self._folder(name) / "meta.json").exists():
            return Committed(name)
        index = self._committed.opened if self._committed.name == name else None
        if index is None:
            index = tantivy.Index.open(str(self._folder(name)))
            index.config_reader("manual")
        index.reload()
        searcher = index.searcher()
        if not searcher.num_docs:  # Its first commit is under way.
            return Committed(name, opened=index)
        windows = open_windows(self._folder(name))
        return Committed(name, last_change_in(searcher), searcher, index, windows.searcher() if windows else None)

    def _folder(self, name: str) -> Path:
        return self._catalog.path.parent / name


def remove_stale_text(catalog: Catalog) -> None:
    current = catalog.changes.position().text_index
    for folder in catalog.path.parent.glob("text-*"):
        if folder.name != current:
            shutil.rmtree(folder, ignore_errors=True)


def _worth_overlaying(changes: Sequence[ItemChange]) -> list[int]:
    """A search analyses these itself, so a long text is left to the worker."""
    numbers, room = [], _MOST_OVERLAID_CHARS
    for change in changes:
        if change.chars <= min(room, AWAITED_BYTES if change.is_urgent else SMALL_BYTES):
            numbers.append(change.number)
            room -= change.chars
    return numbers
