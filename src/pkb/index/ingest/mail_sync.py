"""Adapts `SourceSync` to a mail account, whose server is asked for nothing that the catalog already knows."""

from collections.abc import Collection, Iterator

from pkb.index.catalog import Job, Task, recording
from pkb.index.ingest.context import Context
from pkb.index.ingest.mail_reader import MailReader
from pkb.index.ingest.sync import SourceSync
from pkb.sources.base import File
from pkb.sources.mail_account import MailAccount


class MailSync(SourceSync):
    source: MailAccount

    def __init__(self, context: Context, account: MailAccount) -> None:
        super().__init__(context, account)
        self._reader = MailReader(context, account, self._files)
        self._checkpoint: str | None = ""
        """The catalog's checkpoint when this process last agreed with it. "" matches none that is stored."""

    def is_due(self, task: Task) -> bool:
        return self._reader.has_new_budget if task is Task.DEFERRED else super().is_due(task)

    def _scan(self, paths: Collection[str], *, is_own_write: bool) -> None:
        """Scans take turns, or each would ask for the same messages and queue them again."""
        with self._holding("scan"):
            self._resume()
            super()._scan(paths, is_own_write=is_own_write)
            self._checkpoint = self.source.checkpoint()
            with recording(self._catalog, self.source.name) as recorder:
                recorder.set_checkpoint(self._checkpoint)
        if "" in paths:
            self._reader.review_backlog()

    def _run(self, task: Task) -> None:
        if task is Task.DOCUMENT:
            self._reader.read()
        elif task is Task.DEFERRED:
            self._reader.review_backlog()
        else:
            super()._run(task)

    def _read_out_of_turn(self, job: Job) -> None:
        super()._read_out_of_turn(job)
        self._reader.review_backlog()

    def _paths_to_rescan(self) -> Collection[str]:
        """Always the whole account, since listing one message costs as many commands as its folder."""
        return ("",)

    def _resume(self) -> None:
        """Hands the account the catalog's last listing, unless this process made that listing itself."""
        stored = self._catalog.mail.checkpoint(self.source.name)
        if stored != self._checkpoint:
            self.source.resume(self._listed_before(), stored)
            self._checkpoint = stored

    def _listed_before(self) -> Iterator[File]:
        for path, size, modified, identity, flags in self._catalog.mail.listed(self.source.name):
            yield File(path, version="", size=size, modified=modified, flags=tuple(flags.split()), identity=identity)
