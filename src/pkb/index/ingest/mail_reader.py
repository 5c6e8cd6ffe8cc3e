"""Reading a mail account: each message once, the newest first, and within its daily budget."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from pkb.index.catalog import Failure, FailureCode, Job, Task, recording
from pkb.index.catalog.mail import Original
from pkb.index.ingest.batches import batches
from pkb.index.ingest.context import Context
from pkb.index.ingest.file_reader import FileReader
from pkb.index.ingest.new_items import by_name_alone, refiled
from pkb.sources.budget import MB, clock_time
from pkb.sources.mail_account import MailAccount

_ROUND_JOBS = 4000
_ROUND_BYTES = 32 * MB
"""Mail that arrives during a long download waits for no more than this."""
_NEW_MAIL_SECONDS = 2 * 86_400


class MailReader:
    def __init__(self, context: Context, account: MailAccount, files: FileReader) -> None:
        self._context = context
        self._catalog = context.catalog
        self._mail = context.catalog.mail
        self._account = account
        self._name = account.name
        self._budget = account.budget
        self._files = files
        self._reviewed_limit = self._budget.limit

    @property
    def has_new_budget(self) -> bool:
        return self._budget.limit != self._reviewed_limit

    def review_backlog(self) -> None:
        """What was deferred goes on once the budget has room for it."""
        self._reviewed_limit = self._budget.limit
        newest = self._catalog.jobs.newest(Task.DEFERRED, self._name, 1)
        can_go_on = newest and (self._affordable(newest) or self._is_too_large(newest[0]))
        frees_up_at = self._budget.frees_up_at()
        with recording(self._catalog, self._name) as record:
            if can_go_on:
                record.change_task(Task.DEFERRED, Task.DOCUMENT)
            record.backlog(self._backlog_notice(frees_up_at))

    def read(self) -> None:
        while jobs := self._next_round():
            self._budget.check_not_paused()
            if too_large := list(filter(self._is_too_large, jobs)):
                self._give_up(too_large)
            elif affordable := self._affordable(jobs):
                self._files.read(affordable)
            else:
                self._defer_the_rest()

    def _next_round(self) -> list[Job]:
        self._copy(self._mail.copies(self._name) | self._moved())
        return _one_of_each(self._catalog.jobs.newest(Task.DOCUMENT, self._name, _ROUND_JOBS))

    def _moved(self) -> dict[Job, Original]:
        """A sender may reuse a Message-ID, so it counts only together with size and time, and only if it is unique."""
        arrivals = self._mail.arrivals(self._name)
        message_ids = self._account.message_ids(sorted({arrival.job.path for arrival in arrivals}))
        matches = [arrival for arrival in arrivals if message_ids.get(arrival.job.path) == arrival.message_id]
        jobs, originals = Counter(match.job for match in matches), Counter(match.original for match in matches)
        return {job: original for job, original, _ in matches if jobs[job] == originals[original] == 1}

    def _copy(self, originals: dict[Job, Original]) -> None:
        for batch in batches(originals):
            with recording(self._catalog, self._name) as record:
                for job in filter(record.is_current, batch):
                    if items := self._mail.items_of(originals[job]):
                        id = self._context.sources.id_of(job.source, job.path)
                        record.read(job, id, refiled(items, job, old_label=originals[job].label))

    def _affordable(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Those at the start, as far as the budget and one round go."""
        used, planned = self._budget.used(), 0
        for count, job in enumerate(jobs):
            is_new = job.modified > time.time() - _NEW_MAIL_SECONDS
            limit = self._budget.limit if is_new else self._budget.limit_of_old_mail
            if planned > _ROUND_BYTES or used + planned + job.size > limit:
                return jobs[:count]
            planned += job.size
        return jobs

    def _is_too_large(self, job: Job) -> bool:
        """It would hold up all older mail for ever."""
        return job.size > self._budget.limit_of_old_mail

    def _give_up(self, jobs: Sequence[Job]) -> None:
        reason = f"It is too large for the daily budget. Raise {self._budget.setting}."
        with recording(self._catalog, self._name) as record:
            for job in filter(record.is_current, jobs):
                id = self._context.sources.id_of(job.source, job.path)
                name = by_name_alone(job.path, job.size, job.modified)
                record.failed(job, Failure(FailureCode.UNREACHABLE, reason), id, name)

    def _defer_the_rest(self) -> None:
        frees_up_at = self._budget.frees_up_at()
        with recording(self._catalog, self._name) as record:
            record.change_task(Task.DOCUMENT, Task.DEFERRED)
            record.backlog(self._backlog_notice(frees_up_at))

    def _backlog_notice(self, frees_up_at: float) -> str | None:
        if not (backlog := self._mail.backlog(self._name)):
            return None
        missing = "1 message" if backlog.messages == 1 else f"{backlog.messages:,} messages"
        return (
            f"The source {self._name!r} still lacks {missing}, from {clock_time(backlog.newest)} back, since it "
            f"downloads at most {self._budget.limit / MB:,g} MB a day ({self._budget.setting}). "
            f"It goes on by itself, at the earliest {clock_time(frees_up_at)}."
        )


def _one_of_each(jobs: Sequence[Job]) -> list[Job]:
    """Of a message's copies, the one in the fullest folder, since each further folder costs two commands."""
    copies: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        copies[job.identity or job.path].append(job)
    fullness = Counter(job.label for job in jobs)
    return [max(alike, key=lambda job: fullness[job.label]) for alike in copies.values()]
