"""Works out what the index lacks. Every answer takes its `indexing` and its `notice` from here."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypedDict

from pkb.index.catalog import FailureCode, Task
from pkb.index.catalog.failures import TEMPORARY_FAILURES
from pkb.index.catalog.records import StoredSource
from pkb.index.ingest.context import Context
from pkb.index.ingest.health import Lag
from pkb.index.ingest.tesseract import tesseract_installed
from pkb.index.text.reader import TextView
from pkb.model import Progress
from pkb.notices import join_notices


class Caveats(TypedDict):
    """The fields of a result that say what it may be missing."""

    indexing: Progress | None
    notice: str | None


class Completeness(NamedTuple):
    indexing: Progress | None
    """The work that is under way."""
    local_work: int
    """How many of the remaining steps need no other machine."""
    notices: list[str]
    """What is missing, and will stay so until something else changes."""
    ocr_notice: str | None
    """A notice of files whose text is missing. Only answers that depend on the text pass it on."""
    is_listed: bool
    """Whether the files of every source have been listed, and none is known to have changed unseen."""

    def caveats(self, *further: str | None) -> Caveats:
        """Returns the fields for a result, with the operation's `further` notices added."""
        return {"indexing": self.indexing, "notice": join_notices(*self.notices, *further)}

    @property
    def why_missing(self) -> str | None:
        """Why something that was not found may exist all the same. An error has no fields, so its message says that."""
        waiting = "The index is not complete yet, so it may still turn up." if self.indexing else None
        return join_notices(waiting, *self.notices)


def completeness_of(context: Context, view: TextView, lag: Lag) -> Completeness:
    stored = {source.name: context.catalog.files.source(source.name) for source in context.sources}
    jobs = _count_jobs(context, stored)
    unlisted_sources = sum(not source.is_scanned for source in stored.values())
    left = view.changes_behind + jobs.runnable + unlisted_sources
    if not left and lag.has_unscanned:
        left = 1
    ocr_notice = None
    if jobs.lacking_ocr:
        files = _files(jobs.lacking_ocr)
        ocr_notice = f"The pictures and scans in {files} are not searched, since Tesseract is not installed."
    return Completeness(
        indexing=Progress(done=view.item_count, total=view.item_count + left) if left else None,
        local_work=view.changes_behind + jobs.local,
        notices=list(_notices(context, stored, lag)),
        ocr_notice=ocr_notice,
        is_listed=not (unlisted_sources or lag.has_unscanned or lag.failure),
    )


class _JobCounts(NamedTuple):
    runnable: int
    local: int
    """The runnable jobs that need no other machine."""
    lacking_ocr: int


def _count_jobs(context: Context, stored: Mapping[str, StoredSource]) -> _JobCounts:
    runnable = local = lacking_ocr = 0
    for task, name, count in context.catalog.jobs.waiting():
        if task is Task.OCR and not tesseract_installed():
            lacking_ocr += count
        elif not _is_blocked(task, stored[name]):
            runnable += count
            if not context.sources[name].remote:
                local += count
    return _JobCounts(runnable, local, lacking_ocr)


def _is_blocked(task: Task, source: StoredSource) -> bool:
    """Whether such jobs wait for a retry, an outage or a budget. They get a notice, and do not count as progress."""
    waits_for_budget = task is Task.DEFERRED and bool(source.backlog)
    return task is Task.RESCAN or bool(source.outage) or waits_for_budget


def _notices(context: Context, stored: Mapping[str, StoredSource], lag: Lag) -> Iterator[str]:
    """A file that has failed for good gets no notice: it is found by its name, and `status` gives its reason."""
    if lag.failure:
        yield f"The index cannot be updated, so recent changes may be missing. {lag.failure}"
    for name in context.sources.added_since:
        yield f"The source {name!r} was added after pkb started. Its items are missing until pkb is restarted."
    for name, source in stored.items():
        if source.outage:
            yield f"The source {name!r} is unavailable, so its results may be stale or missing. {source.outage}"
        elif source.watch_problem and context.locks.is_held("lead"):
            yield source.watch_problem
        if source.backlog:
            yield source.backlog
    failures = context.catalog.files.count_failures()
    if unread := sum(failures.get(code, 0) for code in TEMPORARY_FAILURES):
        yield f"Something may be missing: {_files(unread)} could not be read for now. `status` says why."
    if in_cloud := failures.get(FailureCode.IN_CLOUD):
        yield f"Something may be missing: {_files(in_cloud)} in a cloud drive must be downloaded to be read."


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count:,} files"
