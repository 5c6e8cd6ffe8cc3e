"""Bringing the messages of an mbox up to date. Only those that the catalog lacks are read."""

from contextlib import ExitStack
from functools import partial

from pkb.errors import NotFound
from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.recording import Recorder
from pkb.index.ingest.extraction import Job
from pkb.index.ingest.jobs import Jobs, batches
from pkb.index.ingest.outcomes import Unread
from pkb.index.ingest.spans import Span, current_spans
from pkb.index.ingest.workers import Workers
from pkb.sources.base import File, Source

_NO_MESSAGES = "It is named like an mbox, but no message in it begins with a `From ` line. Export it again."


class Mailboxes:
    def __init__(self, catalog: Catalog, record: Recorder, jobs: Jobs, workers: Workers) -> None:
        self._catalog = catalog
        self._record = record
        self._jobs = jobs
        self._workers = workers

    def read(self, source: Source, file: File) -> None:
        known = self._known(source, file)
        with ExitStack() as spooled:
            try:
                on_disk = self._jobs.on_disk(source, file.path, spooled)
                spans = current_spans(on_disk, known.values())
            except (OSError, NotFound) as error:
                failure = self._jobs.failure(source, file.path, error)
                with self._catalog.transaction():
                    self._record.outcome(source.name, file, failure)
                return
            self._follow_compaction(source, file, known, spans)
            left_out = self._add(source, file, on_disk, [span for span in spans.values() if span.checksum not in known])
        with self._catalog.transaction():
            if not self._record.is_queued(source.name, file):
                return
            if left_out and left_out.temporary:
                self._record.outcome(source.name, file, left_out)
            else:
                problem = left_out.reason if left_out else _NO_MESSAGES if file.size and not spans else None
                self._record.file(source.name, file, problem=problem)

    def _known(self, source: Source, file: File) -> dict[str, Span]:
        sql = "SELECT span, start, length FROM spans WHERE source = ? AND path = ?"
        return {row[0]: Span(*row) for row in self._catalog.run(sql, [source.name, file.path])}

    def _follow_compaction(self, source: Source, file: File, known: dict[str, Span], spans: dict[str, Span]) -> None:
        with self._catalog.transaction():
            # "" is what the file held before it became an mbox.
            for checksum in {"", *known} - spans.keys():
                self._record.span_removal(source.name, file.path, checksum)
            for checksum in known.keys() & spans.keys():
                if known[checksum] != spans[checksum]:
                    self._record.span(source.name, file.path, spans[checksum])

    def _add(self, source: Source, file: File, on_disk: str, spans: list[Span]) -> Unread | None:
        """Gives the reason for which a message was left out, if one was."""
        unread = None
        jobs = (Job(file.path, span.length, file.modified, on_disk, span) for span in spans)
        for batch, outcomes in self._workers.map(partial(self._jobs.extract, source), batches(jobs)):
            with self._catalog.transaction():
                if not self._record.is_queued(source.name, file):
                    break
                for job, outcome in zip(batch, outcomes, strict=True):
                    assert job.span
                    if isinstance(outcome, Unread):
                        reason = f"The message at byte {job.span.start:,} was left out. {outcome.reason}"
                        unread = unread if unread and unread.temporary else outcome._replace(reason=reason)
                    elif outcome is not None and self._record.has_contents_of(outcome):
                        self._record.span(source.name, file.path, job.span, outcome)
                    else:
                        unread = Unread("It changed while it was read, and will be read again.", temporary=True)
        return unread
