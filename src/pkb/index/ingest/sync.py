"""Bringing the catalog up to date: list what changed, queue it, and read the queues."""

from collections.abc import Collection
from functools import partial
from threading import Event

from pkb.config import Limits
from pkb.errors import ConfigError, Unavailable
from pkb.formats.note.note import is_note
from pkb.index.catalog.catalog import Catalog, Corrupt
from pkb.index.catalog.recording import Queue, Recorder
from pkb.index.ingest.jobs import Jobs, Mailbox, batches
from pkb.index.ingest.mailboxes import Mailboxes
from pkb.index.ingest.retries import Retries
from pkb.index.ingest.scanning import UNSETTLED, Differences, compare, queue_for
from pkb.index.ingest.workers import Stopped, Workers
from pkb.sources.base import File, NoteStore, Source
from pkb.sources.ids import Sources

_FEW_NOTES = 100
"""So many changed notes are read at once, and found by the very next search."""
_IS_AWAY = "SELECT 1 FROM scans WHERE source = ? AND problem NOT NULL"
_HAS_UNREAD = "SELECT 1 FROM files WHERE problem NOT NULL AND +source = ? AND version = '' LIMIT 1"
_HAS_QUEUE = "SELECT 1 FROM files WHERE queue IN ('written', 'notes', 'documents') AND source = ? LIMIT 1"


class Sync:
    def __init__(self, catalog: Catalog, sources: Sources, limits: Limits, workers: Workers, stop: Event) -> None:
        self._catalog = catalog
        self._workers = workers
        self._record = Recorder(catalog, sources)
        self._jobs = Jobs(catalog.path, limits, workers, stop)
        self._mailboxes = Mailboxes(catalog, self._record, self._jobs, workers)
        self._retries, self._file_retries = Retries(), Retries()
        self._gone_later: dict[str, dict[str, str]] = {}
        """Mail that was moved or renumbered stays searchable until it has been downloaded again."""

    def scan(self, source: Source, paths: Collection[str] = ("",), *, written: bool = False) -> None:
        """Notes that pkb has `written` itself are read at once or, if they are many, before the next read."""
        if not written and self._catalog.outage(source.name):
            paths = ("",)  # Only the whole tells a deleted file from an unmounted disk.
        try:
            found = compare(self._catalog, source, paths, trust_empty=written)
            notes = [file for file in found.changed if is_note(file.path)]
            at_once = notes if len(notes) <= _FEW_NOTES and (written or not source.remote) else []
            self._enqueue(source, found, set(at_once), written)
            if at_once:
                self._read_at_once(source, at_once)
            source.remember_place()
        except (Unavailable, ConfigError) as error:
            self.failed(source, error)
        else:
            if "" in paths:
                self._record.scan(source.name, None)

    def read_queue(self, source: Source, queue: Queue) -> None:
        sql = "SELECT path, version, size, modified FROM files WHERE queue = ? AND source = ? AND path > ?"
        after = ""
        while rows := self._catalog.run(f"{sql} ORDER BY path LIMIT 10000", [queue, source.name, after]):
            if not self.read_queued(source, [File(*row) for row in rows], urgent=queue == "written"):
                return
            after = rows[-1][0]

    def read_queued(self, source: Source, files: list[File], *, urgent: bool = False) -> bool:
        """False if the source has gone away. What was not read stays in its queue."""
        try:
            for batch, outcomes in self._workers.map(partial(self._jobs.read, source), batches(files)):
                with self._catalog.transaction():
                    _, seq = self._catalog.position()
                    for file, outcome in zip(batch, outcomes, strict=True):
                        if not isinstance(outcome, Mailbox) and self._record.is_queued(source.name, file):
                            self._record.outcome(source.name, file, outcome)
                    if urgent:
                        self._record.mark_urgent(seq)
                    self._remove_what_was_replaced(source)
                for file, outcome in zip(batch, outcomes, strict=True):
                    if isinstance(outcome, Mailbox):
                        self._mailboxes.read(source, file)
                        self._remove_what_was_replaced(source)
        except (Unavailable, ConfigError) as error:
            self.failed(source, error)
            return False
        return True

    def failed(self, source: Source, error: Exception) -> None:
        if isinstance(error, Corrupt | Stopped):
            raise error
        if isinstance(error, ConfigError):
            self._retries.refused(source)
        self._record.scan(source.name, str(error))

    def retry_if_due(self, source: Source) -> None:
        """A remote source that has failed, as a whole or in a file, does not wait for its next refresh."""
        for has_fault, retries in ((_IS_AWAY, self._retries), (_HAS_UNREAD, self._file_retries)):
            if self._catalog.run(has_fault, [source.name]):
                if retries.take_turn(source):
                    self.scan(source)
                return
            if not self._catalog.run(_HAS_QUEUE, [source.name]):
                retries.recovered(source)

    def _enqueue(self, source: Source, found: Differences, except_for: set[File], written: bool) -> None:
        changed = [file for file in found.changed if file not in except_for]
        self._gone_later.pop(source.name, None)
        if not (changed or found.skipped or found.gone or found.settled):
            return
        with self._catalog.transaction():
            _, seq = self._catalog.position()
            awaited = self._catalog.written(source.name)
            for file in changed:
                is_awaited = (written and is_note(file.path)) or file.path in awaited
                self._record.file(source.name, file, "written" if is_awaited else queue_for(source, file.path))
            self._catalog.run_many(
                "UPDATE files SET version = ?1 WHERE source = ?2 AND path = ?3 AND version = ?1 || ?4",
                [(file.version, source.name, file.path, UNSETTLED) for file in found.settled],
            )
            for skipped in found.skipped:
                self._record.skipped(source.name, skipped)
            if not isinstance(source, NoteStore) and self._catalog.run(_HAS_QUEUE, [source.name]):
                self._gone_later[source.name] = found.gone
            else:
                self._remove(source, found.gone)
            self._record.mark_urgent(seq)

    def _remove_what_was_replaced(self, source: Source) -> None:
        if self._gone_later.get(source.name) and not self._catalog.run(_HAS_QUEUE, [source.name]):
            with self._catalog.transaction():
                self._remove(source, self._gone_later.pop(source.name, {}))

    def _remove(self, source: Source, gone: dict[str, str]) -> None:
        sql = "SELECT 1 FROM files WHERE source = ? AND path = ? AND version = ?"
        for path, version in gone.items():
            if self._catalog.run(sql, [source.name, path, version]):
                self._record.removal(source.name, path)

    def _read_at_once(self, source: Source, files: list[File]) -> None:
        """Inside the transaction, so that of two processes the later one stores the later text."""
        with self._catalog.transaction():
            _, seq = self._catalog.position()
            for batch in batches(files):
                for file, outcome in zip(batch, self._jobs.read(source, batch, few=True), strict=True):
                    assert not isinstance(outcome, Mailbox)
                    self._record.outcome(source.name, file, outcome)
            self._record.mark_urgent(seq)
