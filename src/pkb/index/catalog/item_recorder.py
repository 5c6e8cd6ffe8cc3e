"""Adds and deletes items, and logs a change for each. The caller holds the transaction."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count, repeat

from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.records import Content, Job, NewItem
from pkb.index.catalog.schema import IN_LIST, placeholders

_NEXT_SEQ = "(SELECT coalesce(max(seq), 0) + 1 FROM ids)"

_PARTS = {"names": "item", "tags": "number, item", "properties": "number", "tasks": "number", "people": "item"}
"""The tables with further rows for an item, and the columns that tie those rows to it."""


class ItemRecorder:
    def __init__(self, catalog: Catalog, *, is_urgent: bool = False) -> None:
        self._catalog = catalog
        self._run = catalog.database.run
        self._run_many = catalog.database.run_many
        self._insert = catalog.database.insert
        self._is_urgent = is_urgent

    def has_contents_of(self, items: Sequence[NewItem]) -> bool:
        """Whether every item's text is at hand.

        A worker leaves out a text that the catalog has, but the catalog may have dropped it since.
        """
        brought = {item.digest for item in items if item.content}
        return all(item.digest in brought or self._catalog.items.has_content(item.digest) for item in items)

    def replace(self, job: Job, id: str, items: Sequence[NewItem]) -> bool:
        """Makes `items` all that the file holds. Returns False if it held just these already."""
        if self._run("SELECT 1 FROM files WHERE file = ? AND container NOT NULL", [job.file]):
            self.delete_in_files([job.file])
        sql = "SELECT span, digest, size, items.date, title, message_id, details FROM items"
        tables = "JOIN contents USING (content) LEFT JOIN messages USING (message)"
        known = self._run(f"{sql} {tables} WHERE file = ? ORDER BY item", [job.file])
        now = [("", new.digest, new.size, new.dated.date, new.title, new.message_id, new.details_json) for new in items]
        if known == now:
            sql = "UPDATE items SET modified = ?2 WHERE file = ?1 AND modified != ?2 RETURNING 1"
            if self._run(sql, [job.file, job.modified]):
                self.mark_changed(job.file)
            return False
        if known:
            self.delete_in_files([job.file])
        self.add(job, id, "", items)
        return True

    def add(self, job: Job, file_id: str, span: str, items: Sequence[NewItem]) -> None:
        """Adds one note or document, or a message followed by its attachments. `span` is "" outside a container."""
        parent_id = file_id
        message = None
        for item in items:
            folder: str | None = job.path if span else job.path.rpartition("/")[0]
            if item.kind == "message":
                message = self._join_thread(item)
                id = parent_id = self._message_id(item, message)
            elif message:  # An attachment.
                id, folder = f"{parent_id}/{item.title}", None
            elif item.key:  # A document in a container.
                item = self._with_own_key(parent_id, item)
                id = f"{parent_id}/{item.key}"
            else:
                id = file_id
                if item.format in (None, "image"):
                    folder = None
            content, chars = self._store(item)
            number = self._log_change(id, chars)
            row = {
                "number": number,
                "file": job.file,
                "span": span,
                "content": content,
                "message": message,
                "source": job.source,
                "folder": folder,
                "modified": item.dated.moment if span else job.modified,
                **_item_columns(item),
            }
            self._add_parts(job, item, number, self._insert_row("items", row))

    def mark_changed(self, file: int) -> None:
        """Logs a change to a file's items when only what filters see differs: its flags or its time."""
        for id, chars in self._run("SELECT id, chars FROM items JOIN ids USING (number) WHERE file = ?", [file]):
            self._log_change(id, chars)

    def delete_in_files(self, files: Sequence[int]) -> None:
        listed = json.dumps(files)
        self._run(f"DELETE FROM spans WHERE file {IN_LIST}", [listed])
        self._run(f"UPDATE files SET container = NULL WHERE file {IN_LIST} AND container NOT NULL", [listed])
        self._delete(f"file {IN_LIST}", [listed])

    def delete_in_spans(self, file: int, checksums: Sequence[str]) -> None:
        where, parameters = f"file = ? AND span {IN_LIST}", [file, json.dumps(checksums)]
        self._run(f"DELETE FROM spans WHERE {where}", parameters)
        has_spans = "EXISTS (SELECT 1 FROM spans WHERE file = ?1)"
        self._run(f"UPDATE files SET container = NULL WHERE file = ?1 AND NOT {has_spans}", [file])
        self._delete(where, parameters)

    def replace_content(self, digest: str, content: Content) -> None:
        """Changes a text that items already use, as OCR does."""
        row = _content_columns(content)
        sql = f"UPDATE contents SET ({', '.join(row)}) = ({placeholders(len(row))}) WHERE digest = ?"
        for (number,) in self._run(f"{sql} RETURNING content", [*row.values(), digest]):
            self._store_signature(number, content)
        sql = "SELECT DISTINCT id FROM contents JOIN items USING (content) JOIN ids USING (number) WHERE digest = ?"
        for (id,) in self._run(sql, [digest]):
            self._log_change(id, content.chars)

    def _insert_row(self, table: str, row: Mapping[str, object]) -> int | None:
        """Returns the number of the new row, or None if the table has its key already."""
        return self._insert(_insert_statement(table, *row), list(row.values()))

    def _add_parts(self, job: Job, item: NewItem, number: int, row: int | None) -> None:
        parts: dict[str, Sequence[tuple[object, ...]]] = {
            "names": [(row, name) for name in item.names],
            "tags": [(number, row, tag) for tag in item.tags],
            "properties": list(zip(repeat(number), repeat(job.file), count(), *item.properties)),
            "tasks": [(number, *task, job.source) for task in item.tasks],
            "people": [(row, position, *person) for position, person in enumerate(item.people)],
        }
        for table, rows in parts.items():
            if rows:
                self._run_many(f"INSERT OR IGNORE INTO {table} VALUES ({placeholders(len(rows[0]))})", rows)

    def _delete(self, where: str, parameters: Sequence[object]) -> None:
        """Deletes items. Their contents stay for now, because a moved file shows up again with the same bytes."""
        for table in ("links", "missing_anchors", "citations", "web_hosts"):
            self._run(f"DELETE FROM {table} WHERE note IN (SELECT file FROM items WHERE {where})", parameters)
        for table, key in _PARTS.items():
            self._run(f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM items WHERE {where})", parameters)
        self._run(f"INSERT OR IGNORE INTO maybe_unused SELECT content FROM items WHERE {where}", parameters)
        sql = f"SELECT id, chars, number FROM ids WHERE number IN (SELECT number FROM items WHERE {where})"
        changed = self._run(sql, parameters)
        self._run(f"DELETE FROM items WHERE {where}", parameters)
        for id, chars, number in changed:
            has_copies = self._run("SELECT 1 FROM items WHERE number = ? LIMIT 1", [number])
            self._log_change(id, chars if has_copies else 0)

    def _log_change(self, id: str, chars: int) -> int:
        """Logs a change to `id`, and returns the id's number."""
        values = [id, chars, self._is_urgent]
        if number := self._insert(f"INSERT OR IGNORE INTO ids VALUES (NULL, ?, {_NEXT_SEQ}, ?, ?)", values):
            return number
        self._run(f"UPDATE ids SET seq = {_NEXT_SEQ}, chars = ?2, is_urgent = ?3 WHERE id = ?1", values)
        return int(self._run("SELECT number FROM ids WHERE id = ?", [id])[0][0])

    def _store(self, item: NewItem) -> tuple[int, int]:
        """Stores the item's content unless it is known, and returns the content's number and length."""
        if item.content:
            number = self._insert_row("contents", {"digest": item.digest, **_content_columns(item.content)})
            if number:
                self._store_signature(number, item.content)
                return number, item.content.chars
        return self._run("SELECT content, chars FROM contents WHERE digest = ?", [item.digest])[0]

    def _store_signature(self, number: int, content: Content) -> None:
        if content.chars:
            self._run("REPLACE INTO signatures VALUES (?, ?)", [number, content.signature])

    def _with_own_key(self, container: str, item: NewItem) -> NewItem:
        """Makes the item's key unique. Exports that were joined by hand can hold a conversation twice."""
        is_taken = self._catalog.items.get(f"{container}/{item.key}")
        return item._replace(key=f"{item.key}~{item.digest:.8}") if is_taken else item

    def _message_id(self, item: NewItem, message: int) -> str:
        """Chooses a message's id.

        Copies share an id. A different message that reuses the Message-ID gets a suffix, and keeps it for good.
        """
        plain = f"mail:{item.message_id}"
        suffixed = f"{plain}~{item.fingerprint:.8}"
        earlier = "SELECT ?, id FROM ids WHERE id = ?"
        present = "SELECT fingerprint, id FROM items JOIN ids USING (number)"
        sql = f"{earlier} UNION ALL {present} WHERE message = ? AND +kind = 'message'"
        by_fingerprint: dict[str | None, str] = dict(self._run(sql, [item.fingerprint, suffixed, message]))
        if known := by_fingerprint.get(item.fingerprint):
            return known
        return suffixed if plain in by_fingerprint.values() else plain

    def _join_thread(self, item: NewItem) -> int:
        """Puts a message into the thread of those that it refers to, and returns its row in `messages`.

        A parent that is missing gets a row too, so that the replies to it share a thread.
        """
        members = dict.fromkeys([*item.references, item.message_id])
        sql = f"SELECT message_id, message, thread FROM messages WHERE message_id {IN_LIST}"
        known = self._run(sql, [json.dumps(list(members))])
        numbers = {message_id: number for message_id, number, _ in known}
        threads = sorted({thread for _, _, thread in known})
        if threads:
            thread, *others = threads
        else:
            [(thread,)] = self._run("SELECT coalesce(max(thread), 0) + 1 FROM messages")
            others = []
        for other in others:
            self._run("UPDATE messages SET thread = ? WHERE thread = ?", [thread, other])
        for message_id in members.keys() - numbers.keys():
            numbers[message_id] = self._insert("INSERT INTO messages VALUES (NULL, ?, ?)", [message_id, thread])
        return int(numbers[item.message_id])


@cache
def _insert_statement(table: str, *columns: str) -> str:
    """It is cached, since a first index runs two of these for every item."""
    return f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({placeholders(len(columns))})"


def _item_columns(item: NewItem) -> dict[str, object]:
    return {
        "kind": item.kind,
        "format": item.format,
        "title": item.title,
        "date": item.dated.date,
        "moment": item.dated.moment,
        "size": item.size,
        "part": item.key,
        "fingerprint": item.fingerprint,
        "labels": item.labels_json,
        "details": item.details_json,
    }


def _content_columns(content: Content) -> dict[str, object]:
    code, reason = content.failure or (None, None)
    return {
        "chars": content.chars,
        "pages": content.pages,
        "scanned": json.dumps(content.scanned) if content.scanned else None,
        "recognised": json.dumps(content.recognised) if content.recognised else None,
        "failure": code,
        "reason": reason,
        "encoding": content.encoding,
        "date": content.date,
        "has_pictures": content.has_unread_pictures,
        "markup": content.packed_markup,
        "outline": content.outline,
        "text": content.packed,
    }
