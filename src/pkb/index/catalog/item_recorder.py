"""Adding and deleting items, each time with a numbered change. Callers hold a transaction."""

import json
from collections.abc import Sequence
from itertools import count, repeat

from pkb.index.catalog.catalog import Catalog
from pkb.index.catalog.records import Content, Job, NewItem
from pkb.index.catalog.schema import IN_LIST

_NEXT_SEQ = "(SELECT coalesce(max(seq), 0) + 1 FROM ids)"
_NEW_ITEM = f"INSERT INTO items VALUES (NULL{', ?' * 18})"
_CONTENT_COLUMNS = (
    "chars, pages, scanned, recognised, failure, reason, encoding, date, has_pictures, markup, outline, text"
)
_CONTENT_VALUES = ", ".join("?" for _ in _CONTENT_COLUMNS.split())

_PARTS = {"names": "item", "tags": "number, item", "properties": "number", "tasks": "number", "people": "item"}
"""The tables that hold more of an item, and the columns by which their rows belong to it."""


class ItemRecorder:
    def __init__(self, catalog: Catalog, *, is_urgent: bool = False) -> None:
        self._catalog = catalog
        self._run = catalog.database.run
        self._run_many = catalog.database.run_many
        self._insert = catalog.database.insert
        self._is_urgent = is_urgent

    def has_contents_of(self, items: Sequence[NewItem]) -> bool:
        """A worker leaves out a text that the catalog has, which may since have been dropped."""
        brought = {item.digest for item in items if item.content}
        return all(item.digest in brought or self._catalog.items.has_content(item.digest) for item in items)

    def replace(self, job: Job, id: str, items: Sequence[NewItem]) -> bool:
        """All that a file holds. False if those are the items that it had."""
        sql = "SELECT span, digest, items.date, title, message_id, details FROM items JOIN contents USING (content)"
        known = self._run(f"{sql} LEFT JOIN messages USING (message) WHERE file = ? ORDER BY item", [job.file])
        if known == [("", new.digest, new.dated.date, new.title, new.message_id, new.details_json) for new in items]:
            sql = "UPDATE items SET modified = ?2 WHERE file = ?1 AND modified != ?2 RETURNING 1"
            if self._run(sql, [job.file, job.modified]):
                self.mark_changed(job.file)
            return False
        if known:
            self.delete_in_files([job.file])
        self.add(job, id, "", items)
        return True

    def add(self, job: Job, id: str, span: str, items: Sequence[NewItem]) -> None:
        """`id` is that of the file. A message has its own, and lends it to the attachments that follow it."""
        message = None
        for item in items:
            own_id = id
            folder: str | None = job.path if span else job.path.rpartition("/")[0]
            if item.kind == "message":
                message = self._join_thread(item)
                own_id = id = self._message_id(item, message)
            elif message:
                own_id, folder = f"{id}/{item.title}", None
            elif item.key:
                item = self._with_own_key(id, item)
                own_id = f"{id}/{item.key}"
            elif item.format in (None, "image"):
                folder = None
            content, chars = self._store(item)
            number = self._change(own_id, chars)
            modified = item.dated.moment if span else job.modified
            keys = [number, job.file, span, content, message, item.fingerprint, job.source, folder]
            fields = [item.kind, item.title, *item.dated, item.size, modified, item.format, item.key]
            row = self._insert(_NEW_ITEM, [*keys, *fields, item.labels_json, item.details_json])
            self._add_parts(job, item, number, row)

    def mark_changed(self, file: int) -> None:
        """For what filters know of its items besides their bytes: its flags, or when it was modified."""
        for id, chars in self._run("SELECT id, chars FROM items JOIN ids USING (number) WHERE file = ?", [file]):
            self._change(id, chars)

    def delete_in_files(self, files: Sequence[int]) -> None:
        listed = json.dumps(files)
        self._run(f"DELETE FROM spans WHERE file {IN_LIST}", [listed])
        self._delete(f"file {IN_LIST}", [listed])

    def delete_in_spans(self, file: int, checksums: Sequence[str]) -> None:
        where, parameters = f"file = ? AND span {IN_LIST}", [file, json.dumps(checksums)]
        self._run(f"DELETE FROM spans WHERE {where}", parameters)
        self._delete(where, parameters)

    def replace_content(self, digest: str, content: Content) -> None:
        """A text that items already use."""
        sql = f"UPDATE contents SET ({_CONTENT_COLUMNS}) = ({_CONTENT_VALUES}) WHERE digest = ?"
        for (number,) in self._run(f"{sql} RETURNING content", [*_columns(content), digest]):
            self._sign(number, content)
        sql = "SELECT DISTINCT id FROM contents JOIN items USING (content) JOIN ids USING (number) WHERE digest = ?"
        for (id,) in self._run(sql, [digest]):
            self._change(id, content.chars)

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
                self._run_many(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def _delete(self, where: str, parameters: Sequence[object]) -> None:
        """The contents stay for now, because a file that was moved shows up again with the same."""
        for table in ("links", "missing_anchors", "citations", "web_hosts"):
            self._run(f"DELETE FROM {table} WHERE note IN (SELECT file FROM items WHERE {where})", parameters)
        for table, key in _PARTS.items():
            self._run(f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM items WHERE {where})", parameters)
        self._run(f"INSERT OR IGNORE INTO released SELECT content FROM items WHERE {where}", parameters)
        sql = f"SELECT id, chars, number FROM ids WHERE number IN (SELECT number FROM items WHERE {where})"
        changed = self._run(sql, parameters)
        self._run(f"DELETE FROM items WHERE {where}", parameters)
        for id, chars, number in changed:
            has_copies = self._run("SELECT 1 FROM items WHERE number = ? LIMIT 1", [number])
            self._change(id, chars if has_copies else 0)

    def _change(self, id: str, chars: int) -> int:
        """Gives the id's number."""
        values = [id, chars, self._is_urgent]
        if number := self._insert(f"INSERT OR IGNORE INTO ids VALUES (NULL, ?, {_NEXT_SEQ}, ?, ?)", values):
            return number
        self._run(f"UPDATE ids SET seq = {_NEXT_SEQ}, chars = ?2, is_urgent = ?3 WHERE id = ?1", values)
        return int(self._run("SELECT number FROM ids WHERE id = ?", [id])[0][0])

    def _store(self, item: NewItem) -> tuple[int, int]:
        """Gives the number of its content, and the length of that."""
        sql = f"INSERT OR IGNORE INTO contents (digest, {_CONTENT_COLUMNS}) VALUES (?, {_CONTENT_VALUES})"
        if item.content and (number := self._insert(sql, [item.digest, *_columns(item.content)])):
            self._sign(number, item.content)
            return number, item.content.chars
        return self._run("SELECT content, chars FROM contents WHERE digest = ?", [item.digest])[0]

    def _sign(self, number: int, content: Content) -> None:
        if content.chars:
            self._run("REPLACE INTO signatures VALUES (?, ?)", [number, content.signature])

    def _with_own_key(self, container: str, item: NewItem) -> NewItem:
        """Exports that were joined by hand can hold two versions of a conversation."""
        is_taken = self._catalog.items.get(f"{container}/{item.key}")
        return item._replace(key=f"{item.key}~{item.digest:.8}") if is_taken else item

    def _message_id(self, item: NewItem, message: int) -> str:
        """Copies share an id. Another message that reuses the Message-ID gets one of its own, and keeps it."""
        plain = f"mail:{item.message_id}"
        own = f"{plain}~{item.fingerprint:.8}"
        earlier = "SELECT ?, id FROM ids WHERE id = ?"
        present = "SELECT fingerprint, id FROM items JOIN ids USING (number)"
        sql = f"{earlier} UNION ALL {present} WHERE message = ? AND +kind = 'message'"
        taken: dict[str | None, str] = dict(self._run(sql, [item.fingerprint, own, message]))
        return taken.get(item.fingerprint) or (own if plain in taken.values() else plain)

    def _join_thread(self, item: NewItem) -> int:
        """Gives the message's number. A missing parent is listed too, so that it joins the replies to it."""
        members = dict.fromkeys([*item.references, item.message_id])
        sql = f"SELECT message_id, message, thread FROM messages WHERE message_id {IN_LIST}"
        known = self._run(sql, [json.dumps(list(members))])
        numbers = {message_id: number for message_id, number, _ in known}
        threads = sorted({thread for _, _, thread in known})
        thread, *others = threads or self._run("SELECT coalesce(max(thread), 0) + 1 FROM messages")[0]
        for other in others:
            self._run("UPDATE messages SET thread = ? WHERE thread = ?", [thread, other])
        for message_id in members.keys() - numbers.keys():
            numbers[message_id] = self._insert("INSERT INTO messages VALUES (NULL, ?, ?)", [message_id, thread])
        return int(numbers[item.message_id])


def _columns(content: Content) -> list[object]:
    scanned = json.dumps(content.scanned) if content.scanned else None
    recognised = json.dumps(content.recognised) if content.recognised else None
    code, reason = content.failure or (None, None)
    about = [content.chars, content.pages, scanned, recognised, code, reason, content.encoding, content.date]
    return [*about, content.has_unread_pictures, content.packed_markup, content.outline, content.packed]
