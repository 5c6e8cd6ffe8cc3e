"""Finds the notes that differ from their copies, among the files that a scan has listed."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Lock

from pkb.changes.draft import is_present
from pkb.changes.notices import listed
from pkb.changes.outside.recorder import MissingByVersion, OutsideRecorder
from pkb.errors import Forbidden, PkbError
from pkb.index.index import ListingComparison, ListingDifferences
from pkb.sources.base import File, content_version
from pkb.state.copies import Copy, CopyVersions, pack

_FEW_FILES = 100
"""Up to this many files are compared before the index reads them, so that a text which a search showed has a copy."""
_BATCH_FILES = 1000
_BATCH_BYTES = 8 * 2**20
_PARALLEL_DOWNLOADS = 8
_PAUSE_AFTER_FAILURE_SECONDS = 30

logger = logging.getLogger(__name__)


class ChangeDetector:
    """Compares one store with its copies. The index calls `stamps` and `on_scan` in each scan.

    It takes no write lock, so it neither holds up a writer nor waits for one.
    """

    def __init__(self, recorder: OutsideRecorder) -> None:
        self._recorder = recorder
        self._store = recorder.store
        self._copies = recorder.copies
        self._background = ThreadPoolExecutor(1, "pkb-outside")
        self._waiting: dict[str, File | None] = {}
        self._queue_lock = Lock()
        self._latest_job: Future[None] | None = None
        self._closed = Event()
        self._resume_at = 0.0
        self.problem: str | None = None
        """Why the last scan could not be compared."""

    def stamps(self, under: str) -> dict[str, str] | None:
        """Returns the stamps of the copies at and below `under`, or None if the scan need not compare them.

        A failure here must not fail the scan. A later scan or `check_now` makes up for it.
        """
        if time.monotonic() >= self._resume_at:
            with self._pausing_after_failure():
                return self._stamps(under)
        return None

    def on_scan(self, suspects: ListingDifferences) -> None:
        """Compares the files that a scan listed with other stamps: at once if they are few, else in the background."""
        if len(suspects) > _FEW_FILES or (suspects and self._store.remote):
            self._queue(suspects)
        elif suspects:
            with self._pausing_after_failure():
                self._compare(suspects)

    def check_now(self) -> str | None:
        """Compares the whole store now. Returns a notice about the files that it could not check.

        Unlike the index, it takes a folder that has become empty to mean that its notes were deleted.
        """
        self.wait()
        comparison = ListingComparison(self._stamps)
        comparison.begin("")
        if self._recorder.is_enabled:
            for entry in self._store.listing():
                comparison.add(entry)
        suspects = comparison.differences()
        self._compare(suspects)
        unreadable = [path for path, file in suspects.items() if file and not self._recorder.can_read(file)]
        unseen = comparison.unreachable + unreadable
        if not unseen:
            return None
        return f"In {self._store.name!r}, changes to {listed(unseen)} are not seen. `status` says why."

    def wait(self) -> None:
        if latest := self._latest_job:
            latest.result()

    def close(self) -> None:
        with self._queue_lock:
            self._closed.set()
        self._background.shutdown()

    def _stamps(self, under: str) -> dict[str, str] | None:
        self._recorder.apply_settings()
        return self._copies.stamps(under) if self._recorder.is_enabled else None

    def _queue(self, suspects: ListingDifferences) -> None:
        with self._queue_lock:
            if not (self._waiting or self._closed.is_set()):
                self._latest_job = self._background.submit(self._compare_waiting)
            self._waiting |= suspects

    def _compare_waiting(self) -> None:
        with self._queue_lock:
            suspects, self._waiting = self._waiting, {}
        with self._pausing_after_failure():
            self._compare(suspects)

    def _compare(self, suspects: ListingDifferences) -> None:
        """Compares in batches. Existing files go first, since one may be a missing note under a new name."""
        missing = sorted(path for path, file in suspects.items() if not file and self._is_gone(path))
        present = sorted(path for path, file in suspects.items() if file and self._is_wanted(file))
        left = deque([*present, *missing])
        missing_notes = self._group_by_version(missing)
        most_files, differences = _BATCH_FILES, 0
        while left and not self._closed.is_set():
            batch = _take_batch(left, suspects, most_files)
            found = self._compare_batch(batch, missing_notes, is_part_of_more=differences > 0)
            if found is None:  # A writer came between. A smaller batch fits between two writes.
                left.extendleft(reversed(list(batch)))
                most_files = max(1, len(batch) // 2)
            else:
                most_files, differences = _BATCH_FILES, differences + found

    def _compare_batch(
        self, batch: ListingDifferences, missing_notes: MissingByVersion, *, is_part_of_more: bool
    ) -> int | None:
        """Returns the number of differences, or None if a writer interfered and the batch must be read again."""
        revision = self._copies.revision()
        if revision is None:  # Another process has turned the outside history off.
            return 0
        busy = self._recorder.pending_paths()
        versions = self._copies.versions(list(batch))
        files = [file for path, file in batch.items() if file and path not in busy]
        files = [file for file in files if file.path not in versions or versions[file.path].stamp != file.version]
        observations: dict[str, Copy | None] = {
            copy.path: copy
            for copy in self._read_all(files)
            if versions.get(copy.path) != CopyVersions(copy.stamp, copy.version, copy.attributes)
        }
        missing = [path for path, file in batch.items() if not file and path in versions and path not in busy]
        observations |= dict.fromkeys(filter(self._is_gone, missing))
        if not observations:
            return 0
        return self._recorder.record(observations, revision, missing_notes, is_part_of_more=is_part_of_more)

    def _read_all(self, files: list[File]) -> list[Copy]:
        if not self._store.remote:
            return list(filter(None, map(self._read, files)))
        with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
            return list(filter(None, pool.map(self._read, files)))

    def _read(self, file: File) -> Copy | None:
        """Returns a new copy of a file. None if it cannot be read, in which case it keeps its old copy."""
        if self._closed.is_set() or self._store.guards.excludes(file.path):
            return None
        try:
            data, attributes = self._store.read_listed(file)
        except PkbError:
            return None
        return Copy(file.path, content_version(data), pack(data), file.version if file.settled else "", attributes)

    def _is_wanted(self, file: File) -> bool:
        return self._recorder.keeps(file.path) and self._recorder.can_read(file)

    def _is_gone(self, path: str) -> bool:
        try:
            return not self._store.guards.why_hidden(path) and not is_present(self._store, path)
        except Forbidden:  # Its folder has become a symlink.
            return True

    def _group_by_version(self, paths: list[str]) -> MissingByVersion:
        versions = self._copies.versions(paths)
        missing_notes: dict[str, deque[str]] = defaultdict(deque)
        for path in paths:
            if path in versions:
                missing_notes[versions[path].version].append(path)
        return missing_notes

    @contextmanager
    def _pausing_after_failure(self) -> Iterator[None]:
        try:
            yield
            self.problem = None
        except PkbError as error:
            self.problem = f"What other programs change in {self._store.name!r} is not being kept. {error}"
            if not self._closed.is_set():
                logger.warning("%s", self.problem)
            self._resume_at = time.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS


def _take_batch(left: deque[str], suspects: ListingDifferences, most_files: int) -> ListingDifferences:
    batch: dict[str, File | None] = {}
    size = 0
    while left and len(batch) < most_files and size < _BATCH_BYTES:
        path = left.popleft()
        file = suspects[path]
        batch[path] = file
        size += file.size if file else 0
    return batch
