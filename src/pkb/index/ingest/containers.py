"""Updates the items of a container, such as an mbox. Only the items that the catalog lacks are read."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

from pkb.errors import NotFound
from pkb.formats.format import EMPTY_FILE_MESSAGE
from pkb.formats.table import container_format
from pkb.index.catalog import Failure, FailureCode, Job, WorkerFailed, recording
from pkb.index.errors import IndexFailure
from pkb.index.ingest.batches import batches, extract
from pkb.index.ingest.context import Context
from pkb.index.ingest.downloads import Downloads
from pkb.index.ingest.extraction import CHANGED, ExtractionRequest
from pkb.index.ingest.new_items import name_only_item
from pkb.index.ingest.spans import spans_from, without_gaps
from pkb.index.ingest.worker_pool import in_parallel

_SLOWEST_BYTES_PER_SECOND = 5 << 20
"""Splitting a container gets extra time for its size, at this rate."""
_NO_MESSAGES = Failure(
    FailureCode.DAMAGED, "It is named like an mbox, but no message in it begins with a `From ` line. Export it again."
)


def read_container(context: Context, downloads: Downloads, job: Job, format: str) -> None:
    with ExitStack() as spooled:
        try:
            failure = _update(context, job, format, downloads.on_disk(job.path, spooled))
        except WorkerFailed as error:
            failure = error.failure
        except IndexFailure:
            raise
        except (OSError, NotFound) as error:
            failure = downloads.failure(job.path, error) or CHANGED
    with recording(context.catalog, job.source) as recorder:
        if recorder.is_current(job):
            recorder.finish_job(job, failure)
            if failure:
                recorder.keep_findable(job, context.id_of(job), name_only_item(job.path, job.size, job.modified))


def _update(context: Context, job: Job, format: str, on_disk: str) -> Failure | None:
    """Brings the stored spans and items in line with the container.

    A container that has only grown is split from its last known item on.
    """
    known = context.catalog.files.spans(job.file)
    seconds = context.workers.seconds + job.size / _SLOWEST_BYTES_PER_SECOND
    kept = without_gaps(known.values())
    last = kept.pop() if kept else None
    has_grown, found = context.workers.call(spans_from, on_disk, format, last, seconds=seconds)
    spans = {span.checksum: span for span in (kept + found if has_grown else found)}
    with recording(context.catalog, job.source) as recorder:
        if not recorder.is_current(job):
            return None
        # The span "" stands for the item that the file was before it became a container.
        recorder.items.delete_in_spans(job.file, list({"", *known} - spans.keys()))
        for checksum in known.keys() & spans.keys():
            if known[checksum] != spans[checksum]:
                recorder.store_span(job, format, spans[checksum])
    if not spans:
        return _NO_MESSAGES if job.size else Failure(FailureCode.DAMAGED, EMPTY_FILE_MESSAGE)
    new = (span for span in spans.values() if span.checksum not in known)
    requests = (
        ExtractionRequest(job.path, span.length, job.modified, on_disk, container=format, span=span) for span in new
    )
    return _add(context, job, requests)


def _add(context: Context, job: Job, requests: Iterable[ExtractionRequest]) -> Failure | None:
    """Extracts and stores items.

    Returns why one was left out, if any was. A temporary failure goes before the others, so that it is retried.
    """
    failures = []
    id = context.id_of(job)
    extract_batch = partial(extract, context, context.sources[job.source])
    for batch, outcomes in in_parallel(extract_batch, batches(requests)):
        with recording(context.catalog, job.source) as recorder:
            if not recorder.is_current(job):
                break
            for request, outcome in zip(batch, outcomes, strict=True):
                assert request.span
                if isinstance(outcome, list) and recorder.items.has_contents_of(outcome):
                    recorder.store_span(job, request.container, request.span, id, outcome)
                else:
                    code, reason = outcome if isinstance(outcome, Failure) else CHANGED
                    what = "message" if container_format(request.container).kind == "message" else "item"
                    failures.append(Failure(code, f"The {what} at byte {request.span.start:,} was left out. {reason}"))
    return max(failures, key=lambda failure: failure.is_temporary, default=None)
