"""Bringing the items of a container, such as an mbox, up to date. Only those that the catalog lacks are read."""

from contextlib import ExitStack

from pkb.errors import NotFound
from pkb.index.catalog import Failed, Failure, FailureCode, Job, recording
from pkb.index.catalog.records import Span
from pkb.index.errors import IndexFailure
from pkb.index.ingest.batches import BatchExtractor, batches
from pkb.index.ingest.context import Context
from pkb.index.ingest.downloads import Downloads
from pkb.index.ingest.extraction import CHANGED, Request
from pkb.index.ingest.spans import spans_from, without_gaps
from pkb.index.ingest.workers import in_parallel

_SLOWEST_BYTES_PER_SECOND = 5 << 20
_NO_MESSAGES = Failure(
    FailureCode.DAMAGED, "It is named like an mbox, but no message in it begins with a `From ` line. Export it again."
)


class ContainerReader:
    def __init__(self, context: Context, downloads: Downloads, extractor: BatchExtractor) -> None:
        self._catalog = context.catalog
        self._downloads = downloads
        self._extractor = extractor
        self._workers = context.workers

    def read(self, job: Job, format: str) -> None:
        with ExitStack() as spooled:
            try:
                failure = self._update(job, format, self._downloads.on_disk(job.path, spooled))
            except Failed as error:
                failure = error.failure
            except IndexFailure:
                raise
            except (OSError, NotFound) as error:
                failure = self._downloads.failure(job.path, error) or CHANGED
        with recording(self._catalog, job.source) as record:
            if self._catalog.jobs.is_current(job):
                record.finished(job, failure)

    def _update(self, job: Job, format: str, on_disk: str) -> Failure | None:
        known = self._catalog.files.spans(job.file)
        spans = self._spans(job, format, on_disk, known)
        with recording(self._catalog, job.source) as record:
            if not self._catalog.jobs.is_current(job):
                return None
            # "" is what the file held before it became a container.
            record.items.delete_in_spans(job.file, list({"", *known} - spans.keys()))
            for checksum in known.keys() & spans.keys():
                if known[checksum] != spans[checksum]:
                    record.span(job, format, spans[checksum])
        if job.size and not spans:
            return _NO_MESSAGES
        return self._add(job, format, on_disk, [span for span in spans.values() if span.checksum not in known])

    def _spans(self, job: Job, format: str, on_disk: str, known: dict[str, Span]) -> dict[str, Span]:
        """By checksum. A file that has only grown is read from its last known item on."""
        earlier = without_gaps(known.values())
        last = earlier.pop() if earlier else None
        seconds = self._workers.seconds + job.size / _SLOWEST_BYTES_PER_SECOND
        has_grown, found = self._workers.call(spans_from, on_disk, format, last, seconds=seconds)
        return {span.checksum: span for span in (earlier + found if has_grown else found)}

    def _add(self, job: Job, format: str, on_disk: str, spans: list[Span]) -> Failure | None:
        """Gives the reason for which an item was left out, if one was. One that may pass goes before the others."""
        failures = []
        requests = (Request(job.path, span.length, job.modified, on_disk, format, span) for span in spans)
        for batch, outcomes in in_parallel(self._extractor.extract, batches(requests)):
            with recording(self._catalog, job.source) as record:
                if not self._catalog.jobs.is_current(job):
                    break
                for request, outcome in zip(batch, outcomes, strict=True):
                    assert request.span
                    if isinstance(outcome, list) and record.items.has_contents_of(outcome):
                        record.span(job, format, request.span, outcome)
                    else:
                        code, reason = outcome if isinstance(outcome, Failure) else CHANGED
                        where = f"The message at byte {request.span.start:,} was left out."
                        failures.append(Failure(code, f"{where} {reason}"))
        return max(failures, key=lambda failure: failure.may_pass, default=None)
