"""Indexes long items once more, in windows of equal length, so that one good passage finds a book.

The windows have an index of their own, since among the items they would change what BM25 takes for the usual length.
That index only proposes candidates and raises their scores. The index of items confirms each candidate, so the windows
may be a moment ahead or behind.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import tantivy
from tantivy import Document, IndexWriter, Schema, SchemaBuilder

_WINDOW_CHARS = 1200
_OVERLAP_CHARS = 100
_LONG_CHARS = 2 * _WINDOW_CHARS
"""All three count the characters of stems."""


@cache
def window_schema() -> Schema:
    builder = SchemaBuilder()
    builder.add_text_field("body", tokenizer_name="whitespace", index_option="freq")
    builder.add_integer_field("number", indexed=True, fast=True)
    return builder.build()


def windows_folder(text_folder: Path) -> Path:
    return text_folder / "windows"


def open_windows(text_folder: Path) -> tantivy.Index | None:
    """Opens the index of windows. Returns None until there has been a long item."""
    if not (windows_folder(text_folder) / "meta.json").exists():
        return None
    index = tantivy.Index.open(str(windows_folder(text_folder)))
    index.config_reader("manual")
    return index


class WindowWriter:
    """Writes the windows of one commit. Most commits touch no long item, so it opens a writer only when needed."""

    def __init__(self, text_folder: Path, memory: int) -> None:
        self._folder = windows_folder(text_folder)
        self._memory = memory
        index = open_windows(text_folder)
        self._before = index.searcher() if index else None
        self._writer: IndexWriter | None = None

    def delete(self, number: int) -> None:
        if self._writer or (self._before and self._before.doc_freq("number", number)):
            self._opened().delete_documents_by_term("number", number)

    def add(self, item: Document) -> None:
        stems = item["body"][0]
        if len(stems) <= _LONG_CHARS:
            return
        writer, number, title = self._opened(), item["number"][0], item["title"][0]
        for words in _windows_of(stems):
            window = Document()
            window.add_text("body", f"{title} {words}")
            window.add_integer("number", number)
            writer.add_document(window)

    def commit(self) -> None:
        if self._writer:
            self._writer.commit()

    def close(self) -> None:
        if self._writer:
            self._writer.wait_merging_threads()

    def _opened(self) -> IndexWriter:
        if not self._writer:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            index = tantivy.Index(window_schema(), str(self._folder))
            index.config_reader("manual")
            self._writer = index.writer(self._memory, 1)
            self._writer.garbage_collect_files()  # Those of a commit that has failed.
        return self._writer


def _windows_of(stems: str) -> Iterator[str]:
    count = round(len(stems) / _WINDOW_CHARS)
    for index in range(count):
        start = stems.rfind(" ", 0, len(stems) * index // count) + 1
        end = stems.find(" ", len(stems) * (index + 1) // count + _OVERLAP_CHARS)
        yield stems[start : end if end >= 0 else None]
