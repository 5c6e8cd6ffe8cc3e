"""The tantivy index, which follows the catalog's numbered changes."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock

import tantivy
from tantivy import Query, Searcher

from pkb.errors import PkbError, Unavailable
from pkb.index.analyser import Analyser
from pkb.index.catalog import Catalog
from pkb.index.text_documents import document_for, schema
from pkb.index.text_view import TextView

_SENTINEL = -1
"""The `number` of a document whose `moment` is the last change that the index holds."""
_CHANGES_AT_ONCE = 200
_MOST_OVERLAID = 2000
_WRITER_BYTES = 128_000_000
_LEAST_WRITER_BYTES = 15_000_000


class DamagedText(Unavailable):
    """The text index alone is built again, from the catalog."""


class TextIndex:
    def __init__(self, catalog: Catalog, languages: Sequence[str]) -> None:
        self._catalog = catalog
        self._languages = languages
        self._opened: tuple[str, tantivy.Index] | None = None
        self._latest: tuple[tuple[str, int, int], TextView] | None = None
        self._viewing = Lock()

    def view(self) -> TextView:
        """All that has been written so far, but for what a bulk sync has yet to bring."""
        with self._viewing, translated_failures():
            name, seq = self._catalog.position()
            if self._latest and self._latest[0] == (name, seq, seq):
                return self._latest[1]
            searcher, held = self._searcher(name)
            if held > seq:
                name, seq = self._catalog.position()
            if held > seq:
                raise DamagedText("The text index is ahead of the catalog, and is being built again. Try again.")
            if not (self._latest and self._latest[0] == (name, seq, held)):
                self._latest = (name, seq, held), self._overlaid(searcher, held)
            return self._latest[1]

    def is_behind(self) -> bool:
        with translated_failures():
            name, seq = self._catalog.position()
            if self._latest and self._latest[0] == (name, seq, seq):
                return False
            folder = self._catalog.path.with_name(name)
            return not (folder / "meta.json").exists() or self._searcher(name)[1] != seq

    def catch_up(self, stop: Event, more_is_coming: Callable[[], bool]) -> None:
        """The caller holds the lock that makes this process the only writer."""
        name, _ = self._catalog.position()
        folder = self._catalog.path.with_name(name)
        for stale in set(folder.parent.glob("text-*")) - {folder}:
            shutil.rmtree(stale, ignore_errors=True)
        with translated_failures():
            if not (folder / "meta.json").exists():
                folder.mkdir(mode=0o700, exist_ok=True)
                tantivy.Index(schema(), str(folder))
            index, held = self._index(name), self._searcher(name)[1]
            assert index
            writer, analyser = index.writer(_WRITER_BYTES, 1), Analyser(self._languages)
            committed, started = held, time.monotonic()
            due = started + 0.5
            while not stop.is_set() and self._catalog.position()[0] == name:
                changes = self._changes(held, _CHANGES_AT_ONCE)
                for number, _ in changes:
                    writer.delete_documents_by_term("number", number)
                self._add(writer, [number for number, _ in changes], analyser)
                held = changes[-1][1] if changes else held
                # Each commit is a segment to merge later, so they grow rarer as a long run goes on.
                if held > committed and time.monotonic() > due:
                    committed, due = _commit(writer, held), 2 * time.monotonic() - started
                    due = min(due, time.monotonic() + 15)
                if not changes and (not more_is_coming() or stop.wait(0.05)):
                    break
            if held > committed:
                _commit(writer, held)
            writer.wait_merging_threads()

    def _overlaid(self, searcher: Searcher | None, held: int) -> TextView:
        """Changes that the index lacks go into a small one in memory, whose documents take their place."""
        [(behind,)] = self._catalog.run("SELECT count(*) FROM ids WHERE seq > ?", [held])
        which = "urgent AND" if behind > _CHANGES_AT_ONCE else ""
        sql = f"SELECT number FROM ids WHERE {which} seq > ? ORDER BY seq DESC LIMIT {_MOST_OVERLAID}"
        numbers = [number for (number,) in self._catalog.run(sql, [held])] if behind else []
        overlay = None
        if numbers:
            index = tantivy.Index(schema())
            index.config_reader("manual")
            writer = index.writer(_LEAST_WRITER_BYTES, 1)
            self._add(writer, numbers, Analyser(self._languages))
            writer.commit()
            index.reload()
            overlay = index.searcher()
        return TextView(searcher, overlay, numbers, behind - len(numbers), self._languages)

    def _changes(self, after: int, most: int) -> list[tuple[int, int]]:
        return self._catalog.run("SELECT number, seq FROM ids WHERE seq > ? ORDER BY seq LIMIT ?", [after, most])

    def _add(self, writer: tantivy.IndexWriter, numbers: list[int], analyser: Analyser) -> None:
        with self._catalog.snapshot():
            for number, copies in self._catalog.numbered(numbers).items():
                text = self._catalog.content(copies[0].digest).text
                writer.add_document(document_for(number, copies, text, analyser))

    def _searcher(self, name: str) -> tuple[Searcher | None, int]:
        index = self._index(name)
        if index is None:
            return None, 0
        index.reload()
        searcher = index.searcher()
        hits = searcher.search(Query.term_query(schema(), "number", _SENTINEL, "basic"), 1, count=False).hits
        return searcher, int(max(searcher.fast_field_values("moment", [hits[0][1]])) or 0) if hits else 0  # type: ignore[type-var]

    def _index(self, name: str) -> tantivy.Index | None:
        opened, folder = self._opened, self._catalog.path.with_name(name)
        if not (folder / "meta.json").exists():
            return None
        if opened is None or opened[0] != name:
            index = tantivy.Index.open(str(folder))
            index.config_reader("manual")
            opened = self._opened = name, index
        return opened[1]


def _commit(writer: tantivy.IndexWriter, held: int) -> int:
    writer.delete_documents_by_term("number", _SENTINEL)
    sentinel = tantivy.Document()
    sentinel.add_integer("number", _SENTINEL)
    sentinel.add_integer("moment", held)
    writer.add_document(sentinel)
    writer.commit()
    return held


@contextmanager
def translated_failures() -> Iterator[None]:
    """tantivy reports a damaged file as a ValueError, or as a panic that is no Exception at all."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, PkbError) or type(error).__name__ not in ("ValueError", "PanicException"):
            raise
        if any(cause in str(error) for cause in ("No space left", "Too many open files", "LockBusy")):
            raise Unavailable(f"Cannot use the text index: {error}") from error
        raise DamagedText(f"The text index is damaged ({error}), and is being built again. Try again.") from error
