"""Every change to the catalog. Callers hold a transaction."""

import json
import time
from collections.abc import Iterable, Sequence
from typing import Literal

from pkb.index.catalog.catalog import IN_LIST, Catalog
from pkb.index.catalog.entries import Content, Entry, fold_name, name_key
from pkb.index.ingest.outcomes import Outcome, Unread
from pkb.index.ingest.spans import Span
from pkb.sources.base import File, Skipped
from pkb.sources.ids import Sources

Queue = Literal["written", "notes", "documents"]
"""What a file that has been listed, but not yet read, waits in. Every read waits for what pkb has `written` itself."""


class Recorder:
    def __init__(self, catalog: Catalog, sources: Sources) -> None:
        self._catalog = catalog
        self._sources = sources
        self._run = catalog.run

    def file(self, source: str, file: File, queue: Queue | None = None, problem: str | None = None) -> None:
        self._run(
            "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [source, file.path, name_key(file.path), file.version, file.size, file.modified, queue, problem],
        )

    def is_queued(self, source: str, file: File) -> bool:
        """If not, someone else has read it, or it has changed again."""
        sql = "SELECT 1 FROM files WHERE source = ? AND path = ? AND version = ? AND queue IS NOT NULL"
        return bool(self._run(sql, [source, file.path, file.version]))

    def outcome(self, source: str, file: File, outcome: Outcome) -> None:
        if outcome is None:
            self.removal(source, file.path)
        elif isinstance(outcome, Unread):
            self.file(source, file._replace(version="") if outcome.temporary else file, problem=outcome.reason)
            if not outcome.temporary:
                self.entries(source, file.path, [])
        elif self.has_contents_of(outcome):
            self.entries(source, file.path, outcome)
            self.file(source, file)

    def skipped(self, source: str, skipped: Skipped) -> None:
        self._run(
            "INSERT INTO files (source, path, version, problem) VALUES (?, ?, '', ?3)"
            " ON CONFLICT DO UPDATE SET version = '', queue = NULL, problem = ?3",
            [source, skipped.path, skipped.reason],
        )
        if not skipped.temporary:
            self.entries(source, skipped.path, [])

    def removal(self, source: str, path: str) -> None:
        self._run("DELETE FROM files WHERE source = ? AND path = ?", [source, path])
        self.entries(source, path, [])

    def scan(self, source: str, problem: str | None) -> None:
        self._run(
            "INSERT INTO scans VALUES (?, ?2, ?3)"
            " ON CONFLICT DO UPDATE SET synced = coalesce(?2, synced), problem = ?3",
            [source, None if problem else time.time(), problem],
        )

    def entries(self, source: str, path: str, entries: Sequence[Entry]) -> None:
        """Replace all that is known to be in a file."""
        sql = "SELECT item, span, digest, date, title, message_id, details FROM items WHERE source = ? AND path = ?"
        known = self._run(sql, [source, path])
        if [row[1:] for row in known] != [("", e.digest, e.date, e.title, e.message_id, e.details) for e in entries]:
            self._delete([item for item, *_ in known])
            self._add(source, path, "", entries)
        if not entries or any(span for _, span, *_ in known):
            self._run("DELETE FROM spans WHERE source = ? AND path = ?", [source, path])

    def span(self, source: str, path: str, span: Span, entries: Sequence[Entry] = ()) -> None:
        """Add a message of an mbox, or say where a known one has moved."""
        where = [source, path, span.checksum]
        self._run("REPLACE INTO spans VALUES (?, ?, ?, ?, ?)", [*where, span.start, span.length])
        # Two threads may read one mbox at once.
        if entries and not self._run("SELECT 1 FROM items WHERE source = ? AND path = ? AND span = ?", where):
            self._add(source, path, span.checksum, entries)

    def span_removal(self, source: str, path: str, span: str) -> None:
        where = "source = ? AND path = ? AND span = ?"
        self._run(f"DELETE FROM spans WHERE {where}", [source, path, span])
        self._delete([item for (item,) in self._run(f"SELECT item FROM items WHERE {where}", [source, path, span])])

    def content(self, digest: str, content: Content) -> None:
        """Replace a text that items already use."""
        self._run(
            "UPDATE contents SET text = ?, outline = ?, links = ?, pages = ?, scanned = ?, problem = ?"
            " WHERE digest = ?",
            [*content, digest],
        )
        self._changed(id for (id,) in self._run("SELECT DISTINCT id FROM items WHERE digest = ?", [digest]))

    def mark_urgent(self, since: int) -> None:
        """Searches find these changes before the text index holds them."""
        self._run("UPDATE ids SET urgent = 1 WHERE seq > ?", [since])

    def has_contents_of(self, entries: Iterable[Entry]) -> bool:
        """A worker leaves out a text that the catalog has, which may since have been dropped."""
        brought = {entry.digest for entry in entries if entry.content}
        sql = "SELECT 1 FROM contents WHERE digest = ?"
        return all(entry.digest in brought or self._run(sql, [entry.digest]) for entry in entries)

    def drop_unused_contents(self) -> None:
        """Not at once, because a file that was moved shows up again with the same content."""
        self._run(
            "DELETE FROM contents WHERE digest IN released"
            " AND NOT EXISTS (SELECT 1 FROM items WHERE items.digest = contents.digest)"
        )
        self._run("DELETE FROM released")

    def forget_files_over_limits(self) -> None:
        over = "SELECT digest FROM contents WHERE problem NOT NULL AND instr(problem, '`limits.')"
        unread = "SELECT source, path FROM files WHERE problem NOT NULL AND instr(problem, '`limits.')"
        for source, path in self._run(f"SELECT source, path FROM items WHERE digest IN ({over}) UNION {unread}"):
            self.removal(source, path)
        self._run(f"DELETE FROM contents WHERE digest IN ({over})")

    def _add(self, source: str, path: str, span: str, entries: Sequence[Entry]) -> None:
        id = self._sources.id_of(source, path)
        for entry in entries:
            if entry.kind == "message":
                id = self._message_id(entry)
                self._join_thread([*entry.references, entry.message_id or ""])
            own_id = f"{id}/{entry.title}" if entry.message_id and entry.kind == "document" else id
            if entry.content:
                self._run(
                    "INSERT INTO contents (digest, text, outline, links, pages, scanned, problem)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                    [entry.digest, *entry.content],
                )
            [(item,)] = self._run(
                "INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING item",
                [own_id, source, path, span, *entry[:6], entry.message_id, entry.tags, entry.keys, entry.details],
            )
            self._catalog.run_many("INSERT INTO names VALUES (?, ?)", {(item, fold_name(n)) for n in entry.names})
            if entry.link_keys:
                self._catalog.run_many("INSERT INTO links VALUES (?, ?)", [(item, key) for key in entry.link_keys])
            self._changed([own_id])

    def _delete(self, items: list[int]) -> None:
        if not items:
            return
        listed = [json.dumps(items)]
        for table in ("names", "links"):
            self._run(f"DELETE FROM {table} WHERE item {IN_LIST}", listed)
        gone = self._run(f"DELETE FROM items WHERE item {IN_LIST} RETURNING id, digest", listed)
        self._catalog.run_many("REPLACE INTO released VALUES (?)", [(digest,) for _, digest in gone])
        self._changed(id for id, _ in gone)

    def _changed(self, ids: Iterable[str]) -> None:
        self._catalog.run_many(
            "INSERT INTO ids VALUES (NULL, ?, (SELECT coalesce(max(seq), 0) + 1 FROM ids), 0)"
            " ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, urgent = 0",
            [(id,) for id in ids],
        )

    def _message_id(self, message: Entry) -> str:
        """Copies share an id. Another message that reuses the Message-ID gets one of its own, and keeps it."""
        plain = f"mail:{message.message_id}"
        own = f"{plain}~{message.digest[:8]}"
        sql = "SELECT ?, id FROM ids WHERE id = ? UNION ALL SELECT digest, id FROM items WHERE message_id = ?"
        taken: dict[str, str] = dict(
            self._run(f"{sql} AND +kind = 'message'", [message.digest, own, message.message_id])
        )
        return taken.get(message.digest) or (own if plain in taken.values() else plain)

    def _join_thread(self, message_ids: list[str]) -> None:
        """A missing parent is listed too, so that it joins the replies to it."""
        sql = f"SELECT DISTINCT thread FROM threads WHERE message_id {IN_LIST}"
        thread, *others = [thread for (thread,) in self._run(sql, [json.dumps(message_ids)])] or message_ids[:1]
        for other in others:
            self._run("UPDATE threads SET thread = ? WHERE thread = ?", [thread, other])
        self._catalog.run_many("INSERT OR IGNORE INTO threads VALUES (?, ?)", [(id, thread) for id in message_ids])
