"""Writing the catalog's changes to the text index. A long run does this in a worker process."""

import os
import time
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import tantivy
from tantivy import Query, Searcher

from pkb.index.catalog.catalog import Catalog
from pkb.index.text.analysis import Analyser
from pkb.index.text.fields import document_for, schema

CHANGES_AT_ONCE = 200
_SENTINEL = -1
"""The `number` of a document whose `moment` is the last change that the index holds."""
_LONG_RUN_BYTES = 200_000_000
SHORT_RUN_BYTES = 15_000_000
"""The least memory that tantivy lets a writer have."""
_PATIENCE_SECONDS = 1.0


def write_changes(catalog: Catalog, folder: Path, analyser: Analyser, seconds: float) -> None:
    """One commit: at least one batch, and then all that arrives within `seconds`."""
    index = tantivy.Index(schema(), str(folder))
    index.config_reader("manual")
    writer, held = _writer(index, _LONG_RUN_BYTES if seconds else SHORT_RUN_BYTES), last_change_in(index.searcher())
    parent, started = os.getppid(), time.monotonic()
    latest = started
    while True:
        changes = catalog.run("SELECT number, seq FROM ids WHERE seq > ? ORDER BY seq LIMIT ?", [held, CHANGES_AT_ONCE])
        if changes:
            for number, _ in changes:
                writer.delete_documents_by_term("number", number)
            add_items(writer, catalog, [number for number, _ in changes], analyser)
            held, latest = changes[-1][1], time.monotonic()
        elif time.monotonic() > latest + _PATIENCE_SECONDS or not catalog.has_queue():
            break
        else:
            time.sleep(0.05)
        if time.monotonic() >= started + seconds or os.getppid() != parent:
            break
    writer.delete_documents_by_term("number", _SENTINEL)
    sentinel = tantivy.Document()
    sentinel.add_integer("number", _SENTINEL)
    sentinel.add_integer("moment", held)
    writer.add_document(sentinel)
    writer.commit()
    writer.wait_merging_threads()


def write_changes_in_worker(catalog_path: Path, folder: Path, languages: tuple[str, ...], seconds: float) -> None:
    with closing(Catalog(catalog_path)) as catalog:
        write_changes(catalog, folder, _lasting_analyser(languages), seconds)


def add_items(writer: tantivy.IndexWriter, catalog: Catalog, numbers: Sequence[int], analyser: Analyser) -> None:
    with catalog.snapshot():
        for number, copies in catalog.numbered(numbers).items():
            writer.add_document(document_for(number, copies, catalog.content(copies[0].digest).text, analyser))


def last_change_in(searcher: Searcher) -> int:
    hits = searcher.search(Query.term_query(schema(), "number", _SENTINEL, "basic"), 1, count=False).hits
    return int(searcher.fast_field_values("moment", [hits[0][1]])[0] or 0) if hits else 0


def _writer(index: tantivy.Index, memory: int) -> tantivy.IndexWriter:
    """The worker of a process that was killed may still be finishing its commit."""
    for _ in range(300):
        try:
            return index.writer(memory, 1)
        except ValueError as error:
            if "LockBusy" not in str(error):
                raise
            time.sleep(0.1)
    return index.writer(memory, 1)


@cache
def _lasting_analyser(languages: tuple[str, ...]) -> Analyser:
    return Analyser(languages)
