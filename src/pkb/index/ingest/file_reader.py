"""Does the jobs that read files: gets their bytes, has them extracted, and records the outcome."""

from collections.abc import Sequence
from contextlib import ExitStack

from pkb.config import Limits
from pkb.errors import NotFound
from pkb.formats.format import Format
from pkb.formats.table import PICTURE, format_by_path
from pkb.formats.unsupported import is_never_read
from pkb.index.catalog import Failure, Job, recording
from pkb.index.catalog.failures import too_large
from pkb.index.ingest.batches import batches, extract
from pkb.index.ingest.containers import read_container
from pkb.index.ingest.context import Context
from pkb.index.ingest.downloads import Downloads, detached_files
from pkb.index.ingest.extraction import ExtractionRequest, FoundContainer, Outcome
from pkb.index.ingest.new_items import name_only_item, refiled
from pkb.index.ingest.worker_pool import in_parallel
from pkb.sources.base import Postponed, Source
from pkb.sources.skipping import MAX_SNIFFED_BYTES

SMALL_BYTES = 256 << 10
"""The most that the serving process parses at a time."""
_IN_MEMORY_BYTES = 16 << 20


class FileReader:
    def __init__(self, context: Context, source: Source) -> None:
        self._context = context
        self._source = source
        self._downloads = Downloads(source, context.catalog.path.with_name("spool"))

    def read(self, jobs: Sequence[Job], *, is_urgent: bool = False) -> None:
        for batch, outcomes in in_parallel(self._outcomes, batches(jobs)):
            self._record(batch, outcomes, is_urgent)

    def read_few_notes(self, jobs: Sequence[Job]) -> None:
        """Reads notes in this process if they are small, since that is quicker than starting a worker."""
        for batch in batches(jobs):
            self._record(batch, self._outcomes(batch, may_read_in_process=True), is_urgent=True)

    def _outcomes(self, jobs: Sequence[Job], *, may_read_in_process: bool = False) -> list[Outcome | Postponed]:
        """Returns one outcome for each job. Only the files whose names and sizes settle nothing are fetched."""
        limits = self._context.limits()
        decided = {job: self._without_reading(job, limits) for job in jobs}
        small = [job.path for job in jobs if job.size <= _IN_MEMORY_BYTES and not decided[job]]
        if not may_read_in_process:  # A worker opens a local file itself.
            small = [path for path in small if not self._source.local_path(path)]
        fetched = self._downloads.in_memory(small)
        with ExitStack() as spooled:
            planned = [decided[job] or self._plan(job, fetched.get(job.path), spooled) for job in jobs]
            requests = [request for request in planned if isinstance(request, ExtractionRequest)]
            is_all_in_memory = len(fetched) == len(requests)
            in_process = may_read_in_process and is_all_in_memory and sum(map(len, fetched.values())) <= SMALL_BYTES
            outcomes = iter(extract(self._context, self._source, requests, in_process=in_process))
        return [next(outcomes) if isinstance(step, ExtractionRequest) else step for step in planned]

    def _plan(self, job: Job, fetched: bytes | None, spooled: ExitStack) -> ExtractionRequest | Outcome | Postponed:
        """Returns the request for a worker, or else the reason why the file's bytes cannot be had."""
        try:
            data = self._downloads.on_disk(job.path, spooled) if fetched is None else fetched
            parts = detached_files(self._source, job.path)
            detached = {name: self._downloads.on_disk(path, spooled) for name, path in parts.items()}
        except Postponed as wait:
            return wait
        except (OSError, NotFound) as error:
            return self._downloads.failure(job.path, error)
        is_in_junk = self._source.guards.skips_mail_in(job.path)
        return ExtractionRequest(job.path, job.size, job.modified, data, detached=detached, is_in_junk=is_in_junk)

    def _without_reading(self, job: Job, limits: Limits) -> Outcome:
        """Returns the outcome that follows from the file's name and size, or None if it must be opened."""
        named = format_by_path(job.path)
        is_local = bool(self._source.local_path(job.path))
        if not self._is_worth_opening(job, named):
            return [name_only_item(job.path, job.size, job.modified)]
        if not named:
            return None
        if named.split:
            return None if is_local else FoundContainer(named.name)
        setting = "text_mb" if named.kind == "note" else "document_mb"
        most_mb = getattr(limits, setting)
        if job.size <= most_mb * 2**20:
            return None
        if named.kind != "message":
            return [name_only_item(job.path, job.size, job.modified, named, too_large(setting, most_mb))]
        # A local file that is named like one message may turn out to be an mbox, to which the limit does not apply.
        return None if is_local else too_large(setting, most_mb)

    def _is_worth_opening(self, job: Job, named: Format | None) -> bool:
        if named:
            return named is not PICTURE or self._source.settings.pictures
        is_cheap_to_fetch = bool(self._source.local_path(job.path)) or job.size <= MAX_SNIFFED_BYTES
        return is_cheap_to_fetch and not is_never_read(job.path)

    def _record(self, jobs: Sequence[Job], outcomes: Sequence[Outcome | Postponed], is_urgent: bool) -> None:
        """Stores a batch in one transaction, and then reads its containers. A `Postponed` leaves its job queued."""
        with recording(self._context.catalog, self._source.name, is_urgent=is_urgent) as recorder:
            for job, outcome in zip(jobs, outcomes, strict=True):
                if isinstance(outcome, FoundContainer | Postponed) or not recorder.is_current(job):
                    continue
                id = self._context.id_of(job)
                if outcome is None:
                    recorder.remove([job.file])
                elif isinstance(outcome, Failure):
                    recorder.fail_job(job, outcome, id, name_only_item(job.path, job.size, job.modified))
                else:
                    recorder.store_items(job, id, refiled(outcome, job) if job.label else outcome)
        for job, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, FoundContainer):
                read_container(self._context, self._downloads, job, outcome.format)
