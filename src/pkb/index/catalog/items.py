"""Reads the items in the files, and their contents."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from pkb.formats.names import fold_name
from pkb.index.catalog.failures import Failure, stored_failure
from pkb.index.catalog.records import Content, StoredItem
from pkb.index.catalog.schema import IN_LIST, INCOMPLETE, IS_UNDATED, LAST_CHARACTER, at_or_below, folder_range
from pkb.state.database import Sqlite

_ITEMS = (
    "SELECT number, id, files.source, path, span, kind, format, title, items.date, moment, items.modified,"
    " items.size, digest, message_id, thread, details, flags FROM items JOIN ids USING (number)"
    " JOIN files USING (file) JOIN contents USING (content) LEFT JOIN messages USING (message)"
)


class ItemGroup(NamedTuple):
    """A count of the items in one folder with the same tags and properties. A container is the folder of its items."""

    folder: str
    tags: list[str]
    properties: list[str]
    items: int


class IncompleteItem(NamedTuple):
    id: str
    format: str | None
    failure: Failure | None
    scanned: list[int]


class Items:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run

    def get(self, id: str) -> StoredItem | None:
        return next(iter(self._select("id = ? ORDER BY item LIMIT 1", [id])), None)

    def copies(self, id: str) -> list[StoredItem]:
        return self._select("id = ? ORDER BY item", [id])

    def by_numbers(self, numbers: Iterable[int]) -> dict[int, list[StoredItem]]:
        """Returns the copies of each id that has one of these numbers and still exists."""
        found: dict[int, list[StoredItem]] = {}
        for item in self._select(f"items.number {IN_LIST}", [json.dumps(list(numbers))]):
            found.setdefault(item.number, []).append(item)
        return found

    def first_in(self, source: str, path: str) -> StoredItem | None:
        """Returns the item that a file is, or one of those that it contains."""
        items = self._select("files.source = ? AND path = ? ORDER BY span, item LIMIT 1", [source, path])
        return items[0] if items else None

    def in_folder(self, source: str, folder: str, limit: int, offset: int) -> list[StoredItem]:
        """Lists files by name, and then messages by date. Attachments, pictures and unread files are in no folder."""
        order = f"ORDER BY kind = 'message', {IS_UNDATED}, iif(kind = 'message', -moment, lower(path)), path, span"
        page = f"SELECT item FROM items JOIN files USING (file) WHERE items.source = ? AND folder = ? {order}"
        return self._select(f"item IN ({page} LIMIT ? OFFSET ?) {order}", [source, folder, limit, offset])

    def groups(self, source: str, folder: str) -> list[ItemGroup]:
        """Counts the items in and below `folder`."""
        where = f"source = ?1 AND {at_or_below('folder')}"
        sql = f"SELECT folder, labels, count(*) FROM items WHERE {where} GROUP BY folder, labels"
        rows = self._run(sql, [source, *folder_range(folder)])
        parse = cache(json.loads)  # Many folders have the same labels.
        groups = []
        for name, labels, count in rows:
            tags, properties = parse(labels)
            groups.append(ItemGroup(name, tags, properties, count))
        return groups

    def has_folder(self, source: str, folder: str) -> bool:
        sql = f"SELECT 1 FROM items WHERE source = ?1 AND {at_or_below('folder')} LIMIT 1"
        return bool(self._run(sql, [source, *folder_range(folder)]))

    def numbers_below(self, source: str, folder: str) -> set[int]:
        """Returns the numbers of the items in and below `folder`."""
        sql = f"SELECT number FROM items WHERE source = ?1 AND {at_or_below('folder')}"
        return {number for (number,) in self._run(sql, [source, *folder_range(folder)])}

    def documents(self, source: str, under: str) -> list[StoredItem]:
        where = f"kind = 'document' AND +files.source = ?1 AND {at_or_below('path')}"
        return self._select(where, [source, *folder_range(under)])

    def thread(self, thread: int) -> list[StoredItem]:
        """Returns each message of a thread once, by date."""
        members = "items.message IN (SELECT message FROM messages WHERE thread = ?)"
        return self._select(f"{members} AND +kind = 'message' GROUP BY number ORDER BY moment, id", [thread])

    def with_scanned_pages(self, file: int) -> list[StoredItem]:
        return self._select("items.file = ? AND scanned NOT NULL GROUP BY digest ORDER BY moment DESC", [file])

    def ids_named(self, name: str) -> list[str]:
        """Returns the ids of the items that have `name` as a title or an alias."""
        sql = "SELECT DISTINCT id FROM names JOIN items USING (item) JOIN ids USING (number) WHERE key = ?"
        return [id for (id,) in self._run(f"{sql} ORDER BY id LIMIT 50", [fold_name(name)])]

    def complete_id(self, typed: str, kind: str | None, limit: int) -> list[str]:
        """Completes `typed` to ids.

        First come the ids that begin with it, then those whose title, alias or file name does, then those that hold it.
        """
        by_id = "SELECT id FROM ids CROSS JOIN items USING (number)"
        by_name = "SELECT id FROM names CROSS JOIN items USING (item) JOIN ids USING (number)"
        folded = fold_name(typed)
        found: dict[str, None] = {}
        for sql, parameters in (
            (f"{by_id} WHERE id >= ? AND id < ?", [typed, typed + LAST_CHARACTER]),
            (f"{by_name} WHERE key >= ? AND key < ?", [folded, folded + LAST_CHARACTER]),
            (f"{by_id} WHERE instr(lower(id), ?)", [folded]),
            (f"{by_name} WHERE instr(key, ?)", [folded]),
        ):
            if len(found) < limit:
                rows = self._run(f"{sql} AND coalesce(?, kind) = kind LIMIT ?", [*parameters, kind, limit])
                found |= {id: None for (id,) in rows}
        return list(found)

    def count_by_kind(self) -> dict[str, int]:
        """Copies count once, and files that are known by their names alone do not count."""
        sql = "SELECT kind, count(*) FROM (SELECT DISTINCT kind, number FROM items) GROUP BY kind"
        counts: dict[str, int] = dict(self._run(sql))
        [(unread,)] = self._run("SELECT count(DISTINCT number) FROM items WHERE format IS NULL")
        return Counter(counts) - Counter(document=unread)

    def unread_attachments(self) -> list[str]:
        """Returns the names of the attachments of a kind that is not read. A message's copies count once."""
        sql = "SELECT title FROM items WHERE format IS NULL AND message NOT NULL GROUP BY number"
        return [name for (name,) in self._run(sql)]

    def in_same_mail(self, numbers: Sequence[int]) -> list[int]:
        """Returns the numbers of the messages that these items are or are attached to, and of all their attachments."""
        sql = f"""
            SELECT DISTINCT other.number FROM items own CROSS JOIN items other INDEXED BY items_by_file
                ON (other.file, other.span) = (own.file, own.span)
            WHERE own.number {IN_LIST} AND own.message NOT NULL"""
        return [number for (number,) in self._run(sql, [json.dumps(numbers)])]

    def has_task(self, source: str, among: Sequence[int] | None, lacking: str | None = None) -> bool:
        """Whether the source has a task. It must be `among` these items and be `lacking` that text, if given."""
        sql = "SELECT number FROM tasks WHERE source = ?1 AND (?2 IS NULL OR instr(text, ?2) = 0)"
        if among is None:
            return bool(self._run(f"{sql} LIMIT 1", [source, lacking]))
        return bool(self._run(f"{sql} AND +number {IN_LIST} LIMIT 1", [source, lacking, json.dumps(among)]))

    def has_mail(self) -> bool:
        return bool(self._run("SELECT 1 FROM items WHERE kind = 'message' LIMIT 1"))

    def senders_of_sent_mail(self) -> list[str]:
        return [address for (address,) in self._run("SELECT DISTINCT address FROM people WHERE is_me") if address]

    def content(self, digest: str) -> Content:
        return self.content_if_known(digest) or Content()

    def content_if_known(self, digest: str) -> Content | None:
        columns = "text, chars, outline, pages, scanned, recognised, failure, reason, encoding, date, has_pictures"
        rows = self._run(f"SELECT {columns}, markup FROM contents WHERE digest = ?", [digest])
        if not rows:
            return None
        text, chars, outline, pages, scanned, recognised, code, reason, encoding, date, has_pictures, markup = rows[0]
        return Content(
            packed=text,
            chars=chars,
            outline=outline,
            pages=pages,
            scanned=_pages(scanned),
            recognised=_pages(recognised),
            failure=stored_failure(code, reason),
            encoding=encoding,
            date=date,
            has_unread_pictures=bool(has_pictures),
            packed_markup=markup,
        )

    def has_content(self, digest: str) -> bool:
        return bool(self._run("SELECT 1 FROM contents WHERE digest = ?", [digest]))

    def incomplete(self) -> list[IncompleteItem]:
        """Returns the items that lack some or all of their text, sorted by id."""
        sql = "SELECT id, format, scanned, failure, reason FROM contents INDEXED BY contents_incomplete"
        tables = "CROSS JOIN items USING (content) JOIN ids USING (number)"
        rows = self._run(f"{sql} {tables} WHERE {INCOMPLETE} ORDER BY id")
        return [
            IncompleteItem(id, format, stored_failure(code, reason), _pages(scanned))
            for id, format, scanned, code, reason in rows
        ]

    def _select(self, where: str, parameters: Sequence[Any]) -> list[StoredItem]:
        return [StoredItem(*row) for row in self._run(f"{_ITEMS} WHERE {where}", parameters)]


def _pages(column: str | None) -> list[int]:
    return list(json.loads(column)) if column else []
