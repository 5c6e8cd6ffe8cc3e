"""The jobs that read files: get at their bytes, have them extracted, and record what came of it."""

from collections.abc import Sequence
from contextlib import ExitStack

from pkb.config import Limits
from pkb.errors import NotFound
from pkb.formats.format import Format
from pkb.formats.table import PICTURE, format_named
from pkb.formats.unread import is_never_read
from pkb.index.catalog import Failure, Job, recording
from pkb.index.catalog.failures import too_large
from pkb.index.ingest.batches import batches, extract
from pkb.index.ingest.containers import read_container
from pkb.index.ingest.context import Context
from pkb.index.ingest.downloads import Downloads, detached_files
from pkb.index.ingest.extraction import Container, Outcome, Request
from pkb.index.ingest.new_items import by_name_alone, refiled
from pkb.index.ingest.workers import in_parallel
from pkb.sources.base import NotNow, Source
from pkb.sources.skipping import LARGEST_UNNAMED_BYTES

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
        """At once, since a few small ones are not worth starting a worker for."""
        for batch in batches(jobs):
            self._record(batch, self._outcomes(batch, are_few=True), is_urgent=True)

    def _outcomes(self, jobs: Sequence[Job], *, are_few: bool = False) -> list[Outcome | NotNow]:
        limits = self._context.limits()
        settled = {job: self._without_reading(job, limits) for job in jobs}
        small = [job.path for job in jobs if job.size <= _IN_MEMORY_BYTES and not settled[job]]
        fetched = self._downloads.in_memory([path for path in small if are_few or not self._source.local_path(path)])
        with ExitStack() as spooled:
            planned = [settled[job] or self._plan(job, fetched.get(job.path), spooled) for job in jobs]
            requests = [request for request in planned if isinstance(request, Request)]
            is_small = are_few and len(fetched) == len(requests) and sum(map(len, fetched.values())) <= SMALL_BYTES
            outcomes = iter(extract(self._context, self._source, requests, here=is_small))
        return [next(outcomes) if isinstance(step, Request) else step for step in planned]

    def _plan(self, job: Job, fetched: bytes | None, spooled: ExitStack) -> Request | Outcome | NotNow:
        try:
            data = self._downloads.on_disk(job.path, spooled) if fetched is None else fetched
            parts = detached_files(self._source, job.path)
            detached = {name: self._downloads.on_disk(path, spooled) for name, path in parts.items()}
        except NotNow as wait:
            return wait
        except (OSError, NotFound) as error:
            return self._downloads.failure(job.path, error)
        is_in_junk = self._source.guards.skips_mail_in(job.path)
        return Request(job.path, job.size, job.modified, data, detached=detached, is_in_junk=is_in_junk)

    def _without_reading(self, job: Job, limits: Limits) -> Outcome:
        """What its name and size settle. None if they settle nothing."""
        named = format_named(job.path)
        is_local = bool(self._source.local_path(job.path))
        if not self._is_worth_opening(job, named):
            return [by_name_alone(job.path, job.size, job.modified)]
        if not named:
            return None
        if named.split:
            return None if is_local else Container(named.name)
        setting = "text_mb" if named.kind == "note" else "document_mb"
        most_mb = getattr(limits, setting)
        if job.size <= most_mb * 2**20:
            return None
        if named.kind != "message":
            return [by_name_alone(job.path, job.size, job.modified, named, too_large(setting, most_mb))]
        return None if is_local else too_large(setting, most_mb)

    def _is_worth_opening(self, job: Job, named: Format | None) -> bool:
        if named:
            return named is not PICTURE or self._source.settings.pictures
        is_within_reach = bool(self._source.local_path(job.path)) or job.size <= LARGEST_UNNAMED_BYTES
        return is_within_reach and not is_never_read(job.path)

    def _record(self, jobs: Sequence[Job], outcomes: Sequence[Outcome | NotNow], is_urgent: bool) -> None:
        """A job whose file must not be asked for now stays as it is."""
        with recording(self._context.catalog, self._source.name, is_urgent=is_urgent) as record:
            for job, outcome in zip(jobs, outcomes, strict=True):
                if isinstance(outcome, Container | NotNow) or not record.is_current(job):
                    continue
                id = self._context.sources.id_of(job.source, job.path)
                if outcome is None:
                    record.remove([job.file])
                elif isinstance(outcome, Failure):
                    record.failed(job, outcome, id, by_name_alone(job.path, job.size, job.modified))
                else:
                    record.read(job, id, refiled(outcome, job) if job.label else outcome)
        for job, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, Container):
                read_container(self._context, self._downloads, job, outcome.format)
