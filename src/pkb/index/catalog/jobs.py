"""Reads the job table, which holds all work that the catalog still needs. A file has at most one job.

A job without a file is the next attempt to scan a whole source.
"""

import time
from typing import NamedTuple

from pkb.index.catalog.records import Job, Task
from pkb.state.database import Sqlite

LONGEST_PAUSE_SECONDS = 3600
_EAGER_ATTEMPTS = 3
"""Until a file has failed this often, any scan that lists it tries it again, whether or not that is due."""
IS_DUE = f"due NOT BETWEEN ? AND ?1 + {LONGEST_PAUSE_SECONDS}"
"""Takes the time as its first parameter. A job further ahead than the longest pause was set by a wrong clock."""
_JOBS = (
    "SELECT job, attempts, file, jobs.source, path, size, modified, identity, label FROM jobs JOIN files USING (file)"
)


class Waiting(NamedTuple):
    task: Task
    source: str
    jobs: int


class Jobs:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def has_due(self, task: Task, source: str) -> bool:
        """While a source has an outage, only the next attempt to scan it counts."""
        is_away = self._run("SELECT 1 FROM sources WHERE source = ? AND outage NOT NULL", [source])
        sql = f"SELECT 1 FROM jobs WHERE {IS_DUE} AND task = ?2 AND source = ?3"
        return bool(self._run(f"{sql} {'AND file IS NULL' if is_away else ''} LIMIT 1", [time.time(), task, source]))

    def has_files_to_read(self) -> bool:
        """Whether notes or documents of any source wait to be read, so that more changes are about to come."""
        sources = [source for (source,) in self._run("SELECT source FROM sources")]
        return any(self.has_due(task, source) for task in (Task.NOTE, Task.DOCUMENT) for source in sources)

    def oldest(self, task: Task, source: str, after: int, limit: int) -> list[Job]:
        """Returns the jobs numbered above `after`, oldest first.

        Each stays in the table until its outcome is recorded.
        """
        sql = f"{_JOBS} WHERE task = ? AND jobs.source = ? AND job > ? ORDER BY job LIMIT ?"
        return list(map(Job._make, self._run(sql, [task, source, after, limit])))

    def newest(self, task: Task, source: str, limit: int) -> list[Job]:
        """Returns the jobs of the most recently modified files."""
        sql = f"{_JOBS} WHERE task = ? AND jobs.source = ? ORDER BY modified DESC, job DESC LIMIT ?"
        return list(map(Job._make, self._run(sql, [task, source, limit])))

    def waiting_job(self, source: str, path: str) -> Job | None:
        """Returns the job that reads this file, if the file waits to be read."""
        sql = f"{_JOBS} WHERE files.source = ? AND path = ? AND state = 'waiting' AND +task != 'remove'"
        return next(map(Job._make, self._run(sql, [source, path])), None)

    def paths(self, task: Task, source: str) -> set[str]:
        sql = "SELECT path FROM jobs JOIN files USING (file) WHERE task = ? AND jobs.source = ?"
        return {path for (path,) in self._run(sql, [task, source])}

    def paths_to_retry(self, source: str, *, eagerly: bool) -> set[str]:
        """Returns the paths that have failed and are to be scanned again. "" stands for the whole source."""
        sql = "SELECT coalesce(path, '') FROM jobs LEFT JOIN files USING (file)"
        where = f"({IS_DUE} OR attempts < ?2) AND task = 'rescan' AND jobs.source = ?3"
        attempts = _EAGER_ATTEMPTS if eagerly else 0
        return {path for (path,) in self._run(f"{sql} WHERE {where}", [time.time(), attempts, source])}

    def waiting(self) -> list[Waiting]:
        rows = self._run("SELECT task, source, count(*) FROM jobs GROUP BY task, source")
        return [Waiting(Task(task), source, count) for task, source, count in rows]

    def count(self, task: Task) -> int:
        return int(self._run("SELECT count(*) FROM jobs WHERE task = ?", [task])[0][0])

    def count_scanned_pages(self) -> int:
        sql = "SELECT content FROM jobs JOIN items USING (file) WHERE task = 'ocr'"
        return int(self._run(f"SELECT total(json_array_length(scanned)) FROM contents WHERE content IN ({sql})")[0][0])
