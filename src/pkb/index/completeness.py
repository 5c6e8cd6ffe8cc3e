"""The one account of what the index lacks, from which every answer takes its `indexing` and its `notice`."""

from typing import NamedTuple, TypedDict

from pkb.index.catalog import FailureCode, Task
from pkb.index.catalog.failures import MAY_PASS
from pkb.index.catalog.records import StoredSource
from pkb.index.ingest.context import Context
from pkb.index.ingest.health import Lag
from pkb.index.ingest.tesseract import tesseract_installed
from pkb.index.text.reader import TextView
from pkb.model import Progress


class Caveats(TypedDict):
    """The fields of a result that say what it may be missing."""

    indexing: Progress | None
    notice: str | None


class Completeness(NamedTuple):
    indexing: Progress | None
    """The work that is under way."""
    local_work: int
    """How much of that needs no other machine."""
    notices: list[str]
    """What is missing, and will stay so until something else changes."""
    unsearched: str | None
    """What only a search lacks, since it needs a file's text."""
    is_listed: bool
    """Whether the files of every source have been listed, and none is known to have changed unseen."""

    def caveats(self, *further: str | None) -> Caveats:
        return {"indexing": self.indexing, "notice": " ".join(filter(None, [*self.notices, *further])) or None}


def completeness_of(context: Context, view: TextView, lag: Lag) -> Completeness:
    """A file that has failed for good is still found by its name and has its reason in `status`, so it is no news."""
    catalog = context.catalog
    stored = {source.name: catalog.files.source(source.name) for source in context.sources}
    left = local = view.behind
    without_ocr = 0
    for task, name, jobs in catalog.jobs.waiting():
        if task is Task.OCR and not tesseract_installed():
            without_ocr += jobs
        elif task is not Task.RESCAN and not stored[name].outage and not _is_in_backlog(task, stored[name]):
            left += jobs
            local += 0 if context.sources[name].remote else jobs
    left += sum(not source.is_scanned for source in stored.values())
    if not left and lag.has_unseen:
        left = 1

    notices = []
    if lag.failure:
        notices.append(f"The index cannot be updated, so recent changes may be missing. {lag.failure}")
    for name, source in stored.items():
        if source.outage:
            notices.append(
                f"The source {name!r} is unavailable, so its results may be stale or missing. {source.outage}"
            )
        elif source.watch_problem and context.locks.is_held("lead"):
            notices.append(source.watch_problem)
        if source.backlog:
            notices.append(source.backlog)
    failures = catalog.files.count_failures()
    if unread := sum(failures.get(code, 0) for code in MAY_PASS):
        notices.append(f"Something may be missing: {_files(unread)} could not be read for now. `status` says why.")
    if in_cloud := failures.get(FailureCode.IN_CLOUD):
        notices.append(f"Something may be missing: {_files(in_cloud)} in a cloud drive must be downloaded to be read.")
    unsearched = f"The pictures and scans in {_files(without_ocr)} are not searched, since Tesseract is not installed."
    indexing = Progress(done=view.held, total=view.held + left) if left else None
    is_listed = all(source.is_scanned for source in stored.values()) and not (lag.has_unseen or lag.failure)
    return Completeness(indexing, local, notices, unsearched if without_ocr else None, is_listed)


def _is_in_backlog(task: Task, source: StoredSource) -> bool:
    return task is Task.DEFERRED and bool(source.backlog)


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count:,} files"
