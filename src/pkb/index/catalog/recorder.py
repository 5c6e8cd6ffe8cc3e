"""Makes every change to the files and their jobs. A file's state and its job always change together."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pkb.formats.names import name_key
from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.failures import Failure, FailureCode, stored_failure
from pkb.index.catalog.item_recorder import ItemRecorder
from pkb.index.catalog.jobs import IS_DUE, LONGEST_PAUSE_SECONDS
from pkb.index.catalog.links import LinkRecorder
from pkb.index.catalog.records import FileState, Job, NewItem, Span, Task, joined_flags
from pkb.index.catalog.schema import IN_LIST, INCOMPLETE

if TYPE_CHECKING:  # It would cost every worker the import of the settings.
    from pkb.sources.base import File

FIRST_PAUSE_SECONDS = 2.0
_IN_CLOUD = Failure(FailureCode.IN_CLOUD, "It is only in the cloud, and is read once it has been downloaded.")
_LISTED_COLUMNS = "name, version, is_settled, size, modified, identity, label, state"
_LISTED = (
    f"INSERT INTO files (source, path, {_LISTED_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
    f" SET ({_LISTED_COLUMNS}) = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10), failure = NULL, reason = NULL"
)
_FILE = "SELECT file FROM files WHERE source = ? AND path = ?"


@contextmanager
def recording(catalog: Catalog, source: str, *, is_urgent: bool = False) -> Iterator["Recorder"]:
    """Opens one write transaction for a source. Searches find an urgent change before the text index holds it."""
    with catalog.database.transaction():
        yield Recorder(catalog, source, is_urgent)


class Recorder:
    def __init__(self, catalog: Catalog, source: str, is_urgent: bool) -> None:
        self._catalog = catalog
        self._source = source
        self._run = catalog.database.run
        self._run_many = catalog.database.run_many
        self._links = LinkRecorder(catalog.database, source)
        self.items = ItemRecorder(catalog, is_urgent=is_urgent)

    def is_current(self, job: Job) -> bool:
        """Whether the job is still wanted. If not, someone else has done it, or its file has changed again."""
        return bool(self._run("SELECT 1 FROM jobs WHERE job = ?", [job.number]))

    def mark_scanned(self) -> None:
        """Records a complete scan, which also ends an outage."""
        self._cancel_full_scan()
        sql = "INSERT INTO sources (source, synced) VALUES (?, ?2) ON CONFLICT DO UPDATE SET synced = ?2, outage = NULL"
        self._run(sql, [self._source, time.time()])

    def start_outage(self, outage: str, least_pause: float) -> None:
        """Records why the source is unavailable, and schedules the next scan after a pause that doubles each time."""
        sql = "INSERT INTO sources (source, outage, attempts) VALUES (?, ?2, 1)"
        again = "ON CONFLICT DO UPDATE SET outage = ?2, attempts = attempts + 1 RETURNING attempts"
        [(attempts,)] = self._run(f"{sql} {again}", [self._source, outage])
        self._cancel_full_scan()
        self._queue(Task.RESCAN, None, attempts, _due(attempts, least_pause))

    def pause_source(self, outage: str, seconds: float) -> None:
        """Records an outage that lasts just as long as the source's server has asked."""
        self.start_outage(outage, 0)
        due = time.time() + min(seconds, LONGEST_PAUSE_SECONDS)
        self._run("UPDATE jobs SET due = ? WHERE file IS NULL AND source = ?", [due, self._source])

    def require_full_scan(self) -> None:
        """Queues a scan of the whole source, which counts as incomplete until then."""
        self._run("UPDATE sources SET synced = NULL WHERE source = ?", [self._source])
        self._cancel_full_scan()
        self._queue(Task.RESCAN, None)

    def end_outage(self) -> None:
        """What has arrived during the outage is still missing, so a scan is queued."""
        self._run("UPDATE sources SET outage = NULL WHERE source = ?", [self._source])
        self.require_full_scan()

    def set_watch_problem(self, problem: str | None) -> None:
        self._run("UPDATE sources SET watch_problem = ? WHERE source = ?", [problem, self._source])

    def set_checkpoint(self, checkpoint: str) -> None:
        self._run("UPDATE sources SET checkpoint = ? WHERE source = ?", [checkpoint, self._source])

    def set_backlog(self, notice: str | None) -> None:
        self._run("UPDATE sources SET backlog = ? WHERE source = ?", [notice, self._source])

    def change_task(self, old: Task, new: Task) -> None:
        self._run("UPDATE jobs SET task = ? WHERE task = ? AND source = ?", [new, old, self._source])

    def queue_changed(self, tasks: Mapping["File", Task | None]) -> None:
        """Records new or changed files, and queues their jobs. A file without a task is of a kind that is not read."""
        self._run("INSERT OR IGNORE INTO sources (source) VALUES (?)", [self._source])
        paths = [file.path for file in tasks]
        sql = f"SELECT path FROM files WHERE path {IN_LIST} AND source = ? AND name NOT NULL"
        known = {path for (path,) in self._run(sql, [json.dumps(paths), self._source])}
        rows = []
        for file, task in tasks.items():
            state = FileState.WAITING if task else FileState.IGNORED
            listed = (file.path, name_key(file.path), file.version, file.settled, file.size, file.modified)
            rows.append((self._source, *listed, file.identity, file.label, state))
        self._run_many(_LISTED, rows)
        sql = "REPLACE INTO jobs (task, source, file, attempts) SELECT ?, files.source, file, coalesce(attempts, 0)"
        queued = [(task, self._source, file.path) for file, task in tasks.items() if task]
        self._run_many(f"{sql} FROM files LEFT JOIN jobs USING (file) WHERE files.source = ? AND path = ?", queued)
        ignored = [(self._source, file.path) for file, task in tasks.items() if not task]
        self._run_many(f"DELETE FROM jobs WHERE file = ({_FILE})", ignored)
        self._resolve_again([path for path in paths if path not in known])

    def mark_settled(self, files: Iterable["File"]) -> None:
        """Records that these files are unchanged, and old enough for their versions to be trusted."""
        sql = "UPDATE files SET is_settled = 1 WHERE source = ? AND path = ? AND version = ?"
        self._run_many(sql, [(self._source, file.path, file.version) for file in files])

    def update_flags(self, files: Iterable["File"]) -> None:
        sql = "UPDATE files SET flags = ? WHERE source = ? AND path = ? RETURNING file"
        for file in files:
            for (number,) in self._run(sql, [joined_flags(file.flags), self._source, file.path]):
                self.items.mark_changed(number)

    def add_placeholder(self, file: "File", id: str, name: NewItem | None, *, has_text: bool) -> None:
        """Records a file that is only in the cloud. If it was read before it was evicted, it keeps its text."""
        before = self._catalog.files.get(self._source, file.path)
        state = FileState.FAILED if has_text else FileState.IGNORED
        is_stub = not file.size  # A stub tells no size, and is taken to be unchanged.
        if before and (is_stub or (file.size, file.modified) == (before.size, before.modified)):
            if before.state in (FileState.READ, FileState.IGNORED):
                state = before.state
            file = file._replace(size=before.size, modified=before.modified)
        self.queue_changed({file._replace(settled=True): None})
        [(number,)] = self._run(_FILE, [self._source, file.path])
        self._set_state(number, state, _IN_CLOUD)
        if name:
            unqueued = Job(0, 0, number, self._source, file.path, file.size, file.modified)
            self.keep_findable(unqueued, id, name)

    def add_skipped(self, path: str, failure: Failure) -> None:
        """Records a file or folder that is there, but could not be listed."""
        if not failure.is_temporary:
            self.remove([file for (file,) in self._run(f"{_FILE} AND name NOT NULL", [self._source, path])])
        sql = "INSERT INTO files (source, path, version) VALUES (?, ?, '') ON CONFLICT DO UPDATE SET version = ''"
        [(file,)] = self._run(f"{sql} RETURNING file", [self._source, path])
        [(attempts,)] = self._run("SELECT total(attempts) FROM jobs WHERE file = ?", [file])
        self._fail(file, int(attempts), failure)

    def remove_missing(self, versions: Mapping[str, str], *, at_once: bool) -> None:
        """Removes the files that their source has stopped listing, or queues their removal.

        `versions` has the version that each path had then, so that a file which has since come back stays.
        """
        files = []
        for path, version in versions.items():
            files += [file for (file,) in self._run(f"{_FILE} AND version = ?", [self._source, path, version])]
        if at_once:
            self.remove(files)
            return
        for file in files:
            self._queue(Task.REMOVE, file)

    def remove(self, files: Sequence[int]) -> None:
        if files:
            self.items.delete_in_files(files)
            self._run(f"DELETE FROM jobs WHERE file {IN_LIST}", [json.dumps(files)])
            gone = self._run(f"DELETE FROM files WHERE file {IN_LIST} RETURNING path", [json.dumps(files)])
            self._resolve_again([path for (path,) in gone])

    def store_items(self, job: Job, id: str, items: Sequence[NewItem]) -> None:
        """Stores a file's items and links, and ends its job. If a text is missing, the file is queued again."""
        if not self.items.has_contents_of(items):
            self._queue(Task.DOCUMENT, job.file, job.attempts)
            return
        if self.items.replace(job, id, items):
            for item in items:
                self._links.add(job.file, job.path, item)
        self.finish_job(job)

    def store_span(self, job: Job, container: str, span: Span, id: str = "", items: Sequence[NewItem] = ()) -> None:
        """Adds an item of a container, or records where a known one has moved."""
        is_known = self._run("SELECT 1 FROM spans WHERE file = ? AND span = ?", [job.file, span.checksum])
        self._run("REPLACE INTO spans VALUES (?, ?, ?, ?)", [job.file, *span])
        self._run("UPDATE files SET container = ?1 WHERE file = ?2 AND container IS NOT ?1", [container, job.file])
        if not is_known:  # Two threads may read one container at once.
            self.items.add(job, id, span.checksum, items)

    def finish_job(self, job: Job, failure: Failure | None = None) -> None:
        """Ends a job, and queues OCR if pages need it.

        The file's state follows from the items that it has now, unless a part of it has met with `failure`.
        """
        sql = "SELECT scanned NOT NULL, message IS NULL AND chars = 0, failure, reason FROM items"
        incomplete = self._run(f"{sql} CROSS JOIN contents USING (content) WHERE file = ? AND {INCOMPLETE}", [job.file])
        needs_ocr = False
        for has_scanned_pages, has_no_text, code, reason in incomplete:
            needs_ocr = needs_ocr or has_scanned_pages
            if has_no_text:
                failure = failure or stored_failure(code, reason)
        if failure:
            self._fail(job.file, job.attempts, failure)
        else:
            is_read = self._run("SELECT 1 FROM items WHERE file = ? AND format NOT NULL LIMIT 1", [job.file])
            self._set_state(job.file, FileState.READ if is_read else FileState.IGNORED)
            self._run("DELETE FROM jobs WHERE job = ?", [job.number])
        if needs_ocr and not (failure and failure.is_temporary):
            self._queue(Task.OCR, job.file, job.attempts)

    def fail_job(self, job: Job, failure: Failure, id: str, name: NewItem) -> None:
        """Records that the whole file has failed. Its earlier items stay only if the failure is temporary."""
        self._fail(job.file, job.attempts, failure)
        if not failure.is_temporary:
            self.items.delete_in_files([job.file])
        self.keep_findable(job, id, name)

    def keep_findable(self, job: Job, id: str, name: NewItem) -> None:
        """Adds the item `name` if the file has no other, so that a search still finds the file by its name."""
        if not self._run("SELECT 1 FROM items WHERE file = ? LIMIT 1", [job.file]):
            self.items.add(job, id, "", [name])

    def postpone_retries(self) -> None:
        """Postpones the retries that a scan did not reach, as happens below a folder that it cannot enter."""
        sql = f"SELECT file, attempts FROM jobs WHERE {IS_DUE} AND task = 'rescan' AND source = ?2 AND file NOT NULL"
        for file, attempts in self._run(sql, [time.time(), self._source]):
            self._queue(Task.RESCAN, file, attempts + 1, _due(attempts + 1))

    def read_again(self, file: int) -> None:
        self._set_state(file, FileState.WAITING)
        self._queue(Task.DOCUMENT, file)

    def _fail(self, file: int, attempts: int, failure: Failure) -> None:
        self._set_state(file, FileState.FAILED, failure)
        if failure.is_temporary:
            self._queue(Task.RESCAN, file, attempts + 1, _due(attempts + 1))
        else:
            self._run("DELETE FROM jobs WHERE file = ?", [file])

    def _set_state(self, file: int, state: FileState, failure: Failure | None = None) -> None:
        code, reason = failure or (None, None)
        self._run("UPDATE files SET state = ?, failure = ?, reason = ? WHERE file = ?", [state, code, reason, file])

    def _queue(self, task: Task, file: int | None, attempts: int = 0, due: float = 0) -> None:
        self._run("REPLACE INTO jobs VALUES (NULL, ?, ?, ?, ?, ?)", [task, self._source, file, attempts, due])

    def _cancel_full_scan(self) -> None:
        self._run("DELETE FROM jobs WHERE file IS NULL AND source = ?", [self._source])

    def _resolve_again(self, paths: Sequence[str]) -> None:
        if paths:
            self._links = LinkRecorder(self._catalog.database, self._source)
            self._links.resolve_again(paths)


def _due(attempts: int, least_pause: float = 0) -> float:
    """Returns the time of the next attempt. The pause doubles with each failure."""
    doublings = min(attempts - 1, 30)  # Without a bound, the power would overflow in the end.
    pause = max(FIRST_PAUSE_SECONDS, least_pause) * 2.0**doublings
    return time.time() + min(pause, LONGEST_PAUSE_SECONDS)
