"""Downloads the messages of a mail account: each only once, the newest first, and within the daily budget."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from pkb.index.catalog import Failure, FailureCode, Job, Task, recording
from pkb.index.catalog.mail import KnownMessage
from pkb.index.ingest.batches import batches
from pkb.index.ingest.context import Context
from pkb.index.ingest.file_reader import FileReader
from pkb.index.ingest.new_items import name_only_item, refiled
from pkb.sources.budget import MB, format_local_time
from pkb.sources.mail_account import MailAccount

_ROUND_JOBS = 4000
_ROUND_BYTES = 32 * MB
"""The size of one round. Mail that arrives during a long download waits for no more than this."""
_NEW_MAIL_SECONDS = 2 * 86_400
"""Mail up to this age may use the whole budget. Older mail gets only a part of it."""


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
        """Queues the deferred messages again if the budget has room, and updates the notice about them."""
        self._reviewed_limit = self._budget.limit
        newest = self._catalog.jobs.newest(Task.DEFERRED, self._name, 1)
        can_go_on = newest and (self._affordable(newest) or self._is_too_large(newest[0]))
        frees_up_at = self._budget.frees_up_at()
        with recording(self._catalog, self._name) as recorder:
            if can_go_on:
                recorder.change_task(Task.DEFERRED, Task.DOCUMENT)
            recorder.set_backlog(self._backlog_notice(frees_up_at))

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
        """Copies the messages that the catalog has under another path, and returns the newest of the rest."""
        self._copy(self._mail.copies(self._name) | self._moved())
        return _one_of_each(self._catalog.jobs.newest(Task.DOCUMENT, self._name, _ROUND_JOBS))

    def _moved(self) -> dict[Job, KnownMessage]:
        """Pairs new messages with those that have gone from another folder.

        A sender may reuse a Message-ID, so it counts only together with size and time, and only if the pair is unique.
        """
        arrivals = self._mail.arrivals(self._name)
        message_ids = self._account.message_ids(sorted({arrival.job.path for arrival in arrivals}))
        matches = [arrival for arrival in arrivals if message_ids.get(arrival.job.path) == arrival.message_id]
        of_job = Counter(match.job for match in matches)
        of_original = Counter(match.original for match in matches)
        return {job: original for job, original, _ in matches if of_job[job] == 1 and of_original[original] == 1}

    def _copy(self, originals: dict[Job, KnownMessage]) -> None:
        for batch in batches(originals):
            with recording(self._catalog, self._name) as recorder:
                for job in filter(recorder.is_current, batch):
                    if items := self._mail.items_of(originals[job]):
                        copied = refiled(items, job, old_label=originals[job].label)
                        recorder.store_items(job, self._context.id_of(job), copied)

    def _affordable(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Returns as many of the first jobs as fit into the budget and into one round."""
        used, planned = self._budget.used(), 0
        for count, job in enumerate(jobs):
            is_new = job.modified > time.time() - _NEW_MAIL_SECONDS
            limit = self._budget.limit if is_new else self._budget.limit_of_old_mail
            if planned > _ROUND_BYTES or used + planned + job.size > limit:
                return jobs[:count]
            planned += job.size
        return jobs

    def _is_too_large(self, job: Job) -> bool:
        """Whether a message could never fit the budget, and so would hold up all older mail for ever."""
        return job.size > self._budget.limit_of_old_mail

    def _give_up(self, jobs: Sequence[Job]) -> None:
        reason = f"It is too large for the daily budget. Raise {self._budget.setting}."
        with recording(self._catalog, self._name) as recorder:
            for job in filter(recorder.is_current, jobs):
                name = name_only_item(job.path, job.size, job.modified)
                recorder.fail_job(job, Failure(FailureCode.UNREACHABLE, reason), self._context.id_of(job), name)

    def _defer_the_rest(self) -> None:
        frees_up_at = self._budget.frees_up_at()
        with recording(self._catalog, self._name) as recorder:
            recorder.change_task(Task.DOCUMENT, Task.DEFERRED)
            recorder.set_backlog(self._backlog_notice(frees_up_at))

    def _backlog_notice(self, frees_up_at: float) -> str | None:
        if not (backlog := self._mail.backlog(self._name)):
            return None
        missing = "1 message" if backlog.messages == 1 else f"{backlog.messages:,} messages"
        return (
            f"The source {self._name!r} still lacks {missing}, from {format_local_time(backlog.newest)} back, since it "
            f"downloads at most {self._budget.limit / MB:,g} MB a day ({self._budget.setting}). "
            f"It goes on by itself, at the earliest {format_local_time(frees_up_at)}."
        )


def _one_of_each(jobs: Sequence[Job]) -> list[Job]:
    """Keeps one copy of each message: that in the fullest folder, since each further folder costs two commands."""
    copies: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        copies[job.identity or job.path].append(job)
    fullness = Counter(job.label for job in jobs)
    return [max(alike, key=lambda job: fullness[job.label]) for alike in copies.values()]
