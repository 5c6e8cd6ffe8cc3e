"""Reads what the catalog knows of a mail account, so that its server need not be asked again."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pkb.index.catalog.records import Dated, Job, NewItem
from pkb.index.catalog.schema import IN_LIST
from pkb.state.database import Sqlite

_JOB = "jobs.job, jobs.attempts, new.file, new.source, new.path, new.size, new.modified, new.identity, new.label"
_UNREAD = "jobs.task IN ('document', 'deferred')"
_IS_REUSABLE = "old.state = 'read' AND old.version != '' AND old.container IS NULL"
"""The earlier file was read in full as one message, and is not marked to be read again."""


class ListedMessage(NamedTuple):
    path: str
    size: int
    modified: float
    identity: str | None
    flags: str


class KnownMessage(NamedTuple):
    """The file of a message that has been read, whose items can be copied instead of downloading it again."""

    file: int
    label: str | None


class Arrival(NamedTuple):
    """A new message with the size and time of one that has gone, so it may only have been moved."""

    job: Job
    original: KnownMessage
    message_id: str
    """The Message-ID of the one that has gone."""


class Backlog(NamedTuple):
    messages: int
    newest: float


class StoredMail:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def checkpoint(self, source: str) -> str | None:
        rows = self._run("SELECT checkpoint FROM sources WHERE source = ?", [source])
        return rows[0][0] if rows else None

    def listed(self, source: str) -> Iterator[ListedMessage]:
        sql = "SELECT path, size, modified, identity, flags FROM files WHERE source = ? AND flags NOT NULL"
        return map(ListedMessage._make, self._run(sql, [source]))

    def paths_with_label(self, source: str, is_meant: Callable[[str], bool]) -> set[str]:
        """Returns the paths of all copies of the messages that have a label for which `is_meant` holds.

        Only the user's own labels count, which are those that have a folder of the same name.
        """
        own = "source = ?1 AND substr(path, 1, length(label) + 1) = label || '/'"
        labels = [label for (label,) in self._run(f"SELECT DISTINCT label FROM files WHERE {own}", [source])]
        identities = f"SELECT identity FROM files WHERE {own} AND label {IN_LIST}"
        sql = f"SELECT path FROM files WHERE source = ?1 AND identity IN ({identities})"
        return {path for (path,) in self._run(sql, [source, json.dumps(list(filter(is_meant, labels)))])}

    def backlog(self, source: str) -> Backlog | None:
        """Counts the messages that wait for the daily budget. Copies count once."""
        sql = "SELECT count(DISTINCT coalesce(identity, file)), max(modified) FROM jobs JOIN files USING (file)"
        [(messages, newest)] = self._run(f"{sql} WHERE task = 'deferred' AND jobs.source = ?", [source])
        return Backlog(messages, newest) if messages else None

    def copies(self, source: str) -> dict[Job, KnownMessage]:
        """Pairs each unread file with a read one to which the server gives the same identity."""
        old = "files old INDEXED BY files_by_identity ON (old.identity, old.source) = (new.identity, new.source)"
        sql = f"SELECT old.file, old.label, {_JOB} FROM jobs CROSS JOIN files new USING (file) CROSS JOIN {old}"
        where = f"{_UNREAD} AND jobs.source = ? AND {_IS_REUSABLE} AND old.size = new.size"
        rows = self._run(f"{sql} WHERE {where}", [source])
        return {Job(*job): KnownMessage(file, label) for file, label, *job in rows}

    def arrivals(self, source: str) -> list[Arrival]:
        sql = f"""
            SELECT old.file, old.label, message_id, {_JOB} FROM jobs gone
            CROSS JOIN files old ON old.file = gone.file
            CROSS JOIN files new INDEXED BY files_by_arrival
                ON (new.modified, new.size, new.source) = (old.modified, old.size, old.source) AND new.flags NOT NULL
            CROSS JOIN jobs ON jobs.file = new.file
            CROSS JOIN items INDEXED BY items_by_file ON items.file = old.file AND kind = 'message'
            CROSS JOIN messages USING (message)
            WHERE gone.task = 'remove' AND gone.source = ? AND {_IS_REUSABLE} AND {_UNREAD} AND new.identity IS NULL"""
        rows = self._run(sql, [source])
        return [Arrival(Job(*job), KnownMessage(file, label), message_id) for file, label, message_id, *job in rows]

    def items_of(self, original: KnownMessage) -> list[NewItem]:
        """Returns a message and its attachments, to be `refiled`. They need no references: the thread is known."""
        columns = (
            "item, kind, format, title, items.date, moment, size, digest, details, labels, message_id, fingerprint"
        )
        tables = "items JOIN contents USING (content) JOIN messages USING (message)"
        rows = self._run(f"SELECT {columns} FROM {tables} WHERE file = ? ORDER BY item", [original.file])
        items = []
        for item, kind, format, title, date, moment, size, digest, details, labels, message_id, fingerprint in rows:
            names = [key for (key,) in self._run("SELECT key FROM names WHERE item = ?", [item])]
            new = NewItem(kind, format, title, Dated(date, moment), size, digest, None, details, labels, names)
            items.append(new._replace(message_id=message_id, fingerprint=fingerprint))
        return items
