"""Stores links by URL, but not where they lead, which depends on the sources. Of a web link it keeps only the host."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pkb.formats.note.urls import item_urls, url_key, web_hosts
from pkb.formats.text import line_numbers
from pkb.index.catalog.records import Citation, NewCitations
from pkb.index.catalog.schema import IN_LIST, checksum, checksums
from pkb.state.database import Sqlite


class StoredCitations:
    def __init__(self, database: Sqlite) -> None:
        self._run = database.run
        self._run_many = database.run_many

    def in_note(self, source: str, path: str) -> list[Citation]:
        return self._select("files CROSS JOIN citations ON note = file WHERE source = ? AND path = ?", [source, path])

    def with_keys(self, keys: Iterable[str] | None) -> list[Citation]:
        """Returns the citations with one of these `url_key`s, and a few with the same checksum. None gives all."""
        tables = "citations CROSS JOIN files ON file = note"
        if keys is None:
            return self._select(tables, [])
        return self._select(f"{tables} WHERE key {IN_LIST}", [checksums(keys)])

    def notes_with_hosts(self, hosts: Collection[str]) -> set[tuple[str, str]]:
        """Returns the source and path of each note with a web link to one of `hosts`."""
        sql = f"SELECT source, path FROM web_hosts CROSS JOIN files ON file = note WHERE host {IN_LIST}"
        return set(self._run(sql, [checksums(hosts)])) if hosts else set()

    def add(self, note: int, new: NewCitations) -> None:
        if new.urls:
            self._run_many("INSERT OR IGNORE INTO citations VALUES (?, ?, ?, ?, ?)", [(note, *url) for url in new.urls])
        if new.hosts:
            self._run_many("INSERT OR IGNORE INTO web_hosts VALUES (?, ?)", [(note, host) for host in new.hosts])

    def _select(self, rest: str, parameters: Sequence[Any]) -> list[Citation]:
        return sorted(map(Citation._make, self._run(f"SELECT source, path, offset, line, url FROM {rest}", parameters)))


def new_citations(text: str) -> NewCitations:
    urls = item_urls(text)
    lines = line_numbers(text, [offset for offset, _ in urls]) if urls else {}
    rows = [(offset, lines[offset], url, checksum(url_key(url))) for offset, url in urls]
    return NewCitations(rows, list(map(checksum, web_hosts(text))))
