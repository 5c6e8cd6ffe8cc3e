"""Writes the catalog's changes to the text index. A worker does that for all but a few small ones."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import tantivy
from tantivy import Query, Searcher

from pkb.index.catalog import Catalog
from pkb.index.catalog.changes import ItemChange
from pkb.index.text.analysis import Analyser
from pkb.index.text.damage import with_retries
from pkb.index.text.fields import FacetsOf, document_for, schema
from pkb.index.text.windows import WindowWriter

CHANGES_AT_ONCE = 200
_SENTINEL = -1
"""The `number` of a document whose `moment` is the last change that the index holds."""
_WORKER_MEMORY = 200_000_000
_LEAST_MEMORY = 15_000_000
"""The least memory that tantivy lets a writer have."""
_PATIENCE_SECONDS = 1.0
"""How long a commit waits for a further change while files are still being read."""
_POLL_SECONDS = 0.05


class TextWriter:
    def __init__(self, catalog: Catalog, facets_of: FacetsOf, analyser: Analyser | None = None) -> None:
        self._catalog = catalog
        self._facets_of = facets_of
        self._analyser = analyser or Analyser(catalog.changes.languages())

    def in_memory(self, numbers: Sequence[int]) -> Searcher:
        """Builds the overlay: an index in memory of only these items."""
        index = tantivy.Index(schema())
        index.config_reader("manual")
        writer = index.writer(_LEAST_MEMORY, 1)
        with self._catalog.snapshot():
            for document in self._documents(numbers):
                writer.add_document(document)
        writer.commit()
        index.reload()
        return index.searcher()

    def commit(self, folder: Path, batches: Iterable[Sequence[ItemChange]], memory: int = _LEAST_MEMORY) -> None:
        """Writes all batches in one commit. The caller holds the lock that makes this the only writer."""
        index = tantivy.Index(schema(), str(folder))
        index.config_reader("manual")
        last_seq = last_change_in(index.searcher())
        windows = WindowWriter(folder, max(memory // 2, _LEAST_MEMORY))
        writer = index.writer(memory, 1)
        try:
            writer.garbage_collect_files()  # A commit that has failed leaves files under the names that this one needs.
            for changes in batches:
                for change in changes:
                    writer.delete_documents_by_term("number", change.number)
                    windows.delete(change.number)
                with self._catalog.snapshot():
                    for document in self._documents([change.number for change in changes]):
                        writer.add_document(document)
                        windows.add(document)
                last_seq = changes[-1].seq
            windows.commit()  # First, so that a crash in between only has these changes written again.
            writer.delete_documents_by_term("number", _SENTINEL)
            sentinel = tantivy.Document()
            sentinel.add_integer("number", _SENTINEL)
            sentinel.add_integer("moment", last_seq)
            writer.add_document(sentinel)
            writer.commit()
        finally:
            with closing(windows):
                writer.wait_merging_threads()  # It also gives up tantivy's lock.

    def _documents(self, numbers: Sequence[int]) -> Iterator[tantivy.Document]:
        """The caller holds a snapshot of the catalog."""
        for copies in self._catalog.items.by_numbers(numbers).values():
            text = self._catalog.items.content(copies[0].digest).text
            yield document_for(copies[0], text, self._facets_of(copies), self._analyser)


def write_for_a_while(catalog_path: Path, folder: Path, facets_of: FacetsOf, last_seq: int, seconds: float) -> None:
    """Makes one commit, in a worker, of the changes after `last_seq` that it gets to within `seconds`."""
    with closing(Catalog(catalog_path)) as catalog:
        writer = TextWriter(catalog, facets_of, _cached_analyser(tuple(catalog.changes.languages())))

        def commit() -> None:
            writer.commit(folder, _batches_as_they_come(catalog, last_seq, seconds), _WORKER_MEMORY)

        with_retries(folder, commit)


def last_change_in(searcher: Searcher) -> int:
    hits = searcher.search(Query.term_query(schema(), "number", _SENTINEL, "basic"), 1, count=False).hits
    if not hits:
        return 0
    [(_, sentinel)] = hits
    [seq] = searcher.fast_field_values("moment", [sentinel])
    return int(seq or 0)


def _batches_as_they_come(catalog: Catalog, last_seq: int, seconds: float) -> Iterator[list[ItemChange]]:
    started = latest = time.monotonic()
    while time.monotonic() < started + seconds:
        if changes := catalog.changes.after(last_seq, CHANGES_AT_ONCE):
            yield changes
            last_seq, latest = changes[-1].seq, time.monotonic()
        elif time.monotonic() > latest + _PATIENCE_SECONDS or not catalog.jobs.has_files_to_read():
            return
        else:
            time.sleep(_POLL_SECONDS)


@cache
def _cached_analyser(languages: tuple[str, ...]) -> Analyser:
    """Keeps a worker's cache of stems from one commit to the next."""
    return Analyser(languages)
