"""The index as the layers above see it: kept fresh, shared between processes, and rebuilt when it is damaged."""

import json
import logging
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from difflib import get_close_matches
from threading import Event, Lock
from typing import Any, TypeVar

from pkb.config import Config, ConfigFile, cache_folder
from pkb.errors import Unavailable, using_own_files
from pkb.index.catalog.catalog import Catalog, Corrupt, name_key
from pkb.index.generation import Generation, index_name
from pkb.index.ingest.background import Background
from pkb.index.ingest.scanned_pages import pages_waiting
from pkb.index.ingest.upkeep import Upkeep
from pkb.index.ingest.workers import Workers
from pkb.index.search.query import ParsedQuery
from pkb.index.search.ranking import Ranking
from pkb.index.search.search import Search
from pkb.index.text.text_index import DamagedText, translated_failures
from pkb.index.vectors.vector_index import Meaning
from pkb.model import Progress
from pkb.sources.base import File, Source
from pkb.sources.ids import Sources

log = logging.getLogger(__name__)
T = TypeVar("T")


class Index:
    def __init__(self, config: Config, config_file: ConfigFile | None = None) -> None:
        """The guards follow `config_file`, if there is one."""
        self.config = config
        self._config_file = config_file
        self._guards_from = config
        self._renewing = Lock()
        self.sources = Sources(config.sources)
        self._home = cache_folder("index") / index_name(config, self.sources)
        self._stop = Event()
        self._workers = Workers(config.limits)
        self._opening = Lock()
        self._generation: Generation | None = None
        self._background: Background | None = None
        self._upkeep = Upkeep(lambda: self.generation, self.sources, config.limits, self._workers, self._stop)
        self.meaning = Meaning(lambda: self.generation, config, self._stop)

    @property
    def generation(self) -> Generation:
        with self._opening:
            if not (self._generation and self._generation.is_current):
                if self._generation:
                    self._generation.catalog.close()
                with using_own_files():
                    self._generation = Generation(self._home, self.config, self.sources, self._workers, self._stop)
            return self._generation

    @property
    def catalog(self) -> Catalog:
        return self.generation.catalog

    def pause_watcher(self) -> AbstractContextManager[object]:
        """For the time of a write. The guards do not change meanwhile, either."""
        return self._upkeep.writing

    def renew_guards(self) -> None:
        """Take `exclude` and `protect` as they are now. Another `exclude` means another index."""
        with self._renewing:
            if not self._config_file or (config := self._config_file.load()) is self._guards_from:
                return
            with self.pause_watcher(), self._opening:
                self.sources.renew_guards(config.sources)
                self._guards_from = config
                home = self._home.with_name(index_name(self.config, self.sources))
                if home == self._home:
                    return
                self._home = home
                if self._generation:
                    self._generation.is_retired = True
            self.mending(self._start_over)

    def follow(self) -> None:
        """Keep the index fresh until `close`."""
        self._background = Background(self._upkeep, self.meaning, self.sources, self.mending, self._stop)

    def sync(self, *, remote: bool = True) -> None:
        """Returns when the index is complete, but for sources that are unavailable."""
        self.renew_guards()
        self.mending(lambda: self._upkeep.everything(remote=remote))

    def sync_notes(self) -> None:
        """For a move, which must know every link."""
        self.mending(lambda: self._upkeep.notes(self.sources.first))
        if outage := self.catalog.outage(self.sources.first.name):
            raise Unavailable(f"Nothing was moved, because the notes could not be searched for links. {outage}")

    def await_notes(self) -> None:
        """Read the notes that are known to be missing, as most are during a first index."""
        if self.mending(lambda: self._upkeep.lacks_notes(self.sources.first)):
            self.sync_notes()

    def read_written(self, but: Collection[str] = ()) -> None:
        """Read what a large change has left in the queue, if that is anything `but` these notes."""
        self.mending(lambda: self._upkeep.read_written(self.sources.first, but))

    def refresh(self, paths: Collection[str]) -> None:
        """After pkb has written to these paths of the first source."""
        self.mending(lambda: self.generation.sync.scan(self.sources.first, paths, written=True))
        if self._background:
            self._background.wake()

    def read_now(self, source: Source, path: str) -> None:
        """For an item that is asked for by id before its turn has come."""
        sync = self.generation.sync
        if not source.remote:
            sync.scan(source, [path])
        sql = "SELECT path, version, size, modified FROM files WHERE source = ? AND path = ? AND queue IS NOT NULL"
        sync.read_queued(source, [File(*row) for row in self.catalog.run(sql, [source.name, path])])

    def reading(self, read: Callable[[], T]) -> T:
        """Run `read` on an index that has what other machines have just written."""
        self.renew_guards()
        if self._background:
            self._background.await_first_look()

        def fresh() -> T:
            for source in self.sources:
                self._upkeep.just_changed(source)
            self._upkeep.read_written(self.sources.first)
            return read()

        return self.mending(fresh)

    def search(self, query: ParsedQuery, use: Callable[[Search], T]) -> T:
        generation = self.generation
        view = generation.text.view()
        if view.behind and not self._background:
            self._upkeep.text(wait=False)
            view = generation.text.view()
        with translated_failures(), generation.catalog.snapshot():
            ranking = Ranking(generation.catalog, view, [source.name for source in self.sources], query, self.meaning)
            return use(Search(generation.catalog, ranking, query))

    def state(self) -> dict[str, Any]:
        """The fields of `Derived`. Ask before reading, so that an answer never looks more complete than it is."""
        generation = self.generation
        with generation.catalog.snapshot():
            scans: dict[str, str | None] = dict(generation.catalog.run("SELECT source, problem FROM scans"))
            queued = generation.catalog.run(
                "SELECT source, count(*) FROM files WHERE queue IS NOT NULL GROUP BY queue, source"
            )
            scanned = pages_waiting(generation.catalog)
        view = generation.text.view()
        left = view.behind + sum(count for source, count in queued if not scans.get(source))
        left += scanned
        left += sum(source.name not in scans for source in self.sources)
        if not left and self._background and not self._background.has_looked:
            left = 1
        done = max(0, view.size - 1)
        away = [
            f"The source {name!r} is unavailable, so its results may be stale or missing. {why}"
            for name, why in scans.items()
            if why
        ]
        return {"indexing": Progress(done=done, total=done + left) if left else None, "notice": " ".join(away) or None}

    def near_names(self, name: str) -> list[str]:
        key = name_key(name)
        alike = "length(name) BETWEEN ? AND ? AND (name >= ? AND name < ? OR instr(name, ?))"
        sql = f"SELECT DISTINCT name FROM files WHERE {alike}"
        bounds = [len(key) // 2, 2 * len(key) + 8, key[:2], key[:2] + "\U0010ffff", key[-4:]]
        near = get_close_matches(key[:200], [known for (known,) in self.catalog.run(sql, bounds)][:5000], 3)
        sql = "SELECT source, files.path FROM json_each(?) JOIN files ON name = value ORDER BY key LIMIT 5"
        return [self.sources.id_of(*row) for row in self.catalog.run(sql, [json.dumps(near)])]

    def forget_past(self) -> None:
        """Leave no trace of deleted text, which both indexes keep until they next tidy up."""
        self.mending(self._upkeep.erase_deleted)
        self.mending(self.meaning.forget_past)

    @using_own_files()
    def mending(self, use: Callable[[], T]) -> T:
        """Run `use`, and once more on a new index if this one turns out to be damaged."""
        generation = self.generation
        try:
            return use()
        except (Corrupt, DamagedText) as error:
            log.warning("%s", error)
            if isinstance(error, Corrupt):
                generation.abandon()
            else:
                generation.catalog.start_text_again()
        if self._background:
            self._background.wake()
        else:
            self._upkeep.everything(remote=False)
        return use()

    def _start_over(self) -> None:
        if not self._background:
            self._upkeep.everything(remote=False)
            return
        for source in self.sources:
            if not source.remote:
                self._upkeep.scan(source)
        self._background.expect_work()

    def close(self) -> None:
        self._stop.set()
        self._workers.close()
        self.meaning.close()
        if self._background:
            self._background.join()
        for source in self.sources:
            source.close()
        if self._generation:
            self._generation.catalog.close()
