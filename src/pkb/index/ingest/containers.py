"""Bringing the items of a container, such as an mbox, up to date. Only those that the catalog lacks are read."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

from pkb.errors import NotFound
from pkb.formats.format import EMPTY
from pkb.formats.table import container_called
from pkb.index.catalog import Failed, Failure, FailureCode, Job, recording
from pkb.index.errors import IndexFailure
from pkb.index.ingest.batches import batches, extract
from pkb.index.ingest.context import Context
from pkb.index.ingest.downloads import Downloads
from pkb.index.ingest.extraction import CHANGED, Request
from pkb.index.ingest.new_items import by_name_alone
from pkb.index.ingest.spans import spans_from, without_gaps
from pkb.index.ingest.workers import in_parallel

_SLOWEST_BYTES_PER_SECOND = 5 << 20
_NO_MESSAGES = Failure(
    FailureCode.DAMAGED, "It is named like an mbox, but no message in it begins with a `From ` line. Export it again."
)


def read_container(context: Context, downloads: Downloads, job: Job, format: str) -> None:
    with ExitStack() as spooled:
        try:
            failure = _update(context, job, format, downloads.on_disk(job.path, spooled))
        except Failed as error:
            failure = error.failure
        except IndexFailure:
            raise
        except (OSError, NotFound) as error:
            failure = downloads.failure(job.path, error) or CHANGED
    with recording(context.catalog, job.source) as record:
        if record.is_current(job):
            record.finished(job, failure)
            if failure:
                id = context.sources.id_of(job.source, job.path)
                record.keep_known(job, id, by_name_alone(job.path, job.size, job.modified))


def _update(context: Context, job: Job, format: str, on_disk: str) -> Failure | None:
    """A file that has only grown is read from its last known item on."""
    known = context.catalog.files.spans(job.file)
    seconds = context.workers.seconds + job.size / _SLOWEST_BYTES_PER_SECOND
    kept = without_gaps(known.values())
    last = kept.pop() if kept else None
    has_grown, found = context.workers.call(spans_from, on_disk, format, last, seconds=seconds)
    spans = {span.checksum: span for span in (kept + found if has_grown else found)}
    with recording(context.catalog, job.source) as record:
        if not record.is_current(job):
            return None
        # "" is what the file held before it became a container.
        record.items.delete_in_spans(job.file, list({"", *known} - spans.keys()))
        for checksum in known.keys() & spans.keys():
            if known[checksum] != spans[checksum]:
                record.span(job, format, spans[checksum])
    if not spans:
        return _NO_MESSAGES if job.size else Failure(FailureCode.DAMAGED, EMPTY)
    new = (span for span in spans.values() if span.checksum not in known)
    return _add(context, job, (Request(job.path, span.length, job.modified, on_disk, format, span) for span in new))


def _add(context: Context, job: Job, requests: Iterable[Request]) -> Failure | None:
    """Gives the reason for which an item was left out, if one was. One that may pass goes before the others."""
    failures = []
    id = context.sources.id_of(job.source, job.path)
    for batch, outcomes in in_parallel(partial(extract, context, context.sources[job.source]), batches(requests)):
        with recording(context.catalog, job.source) as record:
            if not record.is_current(job):
                break
            for request, outcome in zip(batch, outcomes, strict=True):
                assert request.span
                if isinstance(outcome, list) and record.items.has_contents_of(outcome):
                    record.span(job, request.container, request.span, id, outcome)
                else:
                    code, reason = outcome if isinstance(outcome, Failure) else CHANGED
                    what = "message" if container_called(request.container).kind == "message" else "item"
                    failures.append(Failure(code, f"The {what} at byte {request.span.start:,} was left out. {reason}"))
    return max(failures, key=lambda failure: failure.may_pass, default=None)
