"""One index folder, opened: its catalog, its followers and its scheduler. All of them end together."""

from contextlib import suppress
from threading import Event

from pkb.config import Config, ConfigFile
from pkb.errors import PkbError
from pkb.index.catalog import maintenance
from pkb.index.catalog.catalog import Catalog
from pkb.index.errors import CatalogDamaged, TextDamaged
from pkb.index.folders import erase_uncovered, open_folder
from pkb.index.ingest.health import Health
from pkb.index.ingest.scheduler import Scheduler, Signals
from pkb.index.ingest.sync import SourceSync
from pkb.index.ingest.workers import Workers
from pkb.index.locks import Locks
from pkb.index.search.filters import facets_of
from pkb.index.text.text_index import TextIndex
from pkb.index.vectors.vector_index import VectorIndex
from pkb.sources.ids import Sources

_LIMITS_OF_READING = {"text_mb", "document_mb", "extract_seconds", "extract_memory_mb"}


class Generation:
    def __init__(self, config: Config, config_file: ConfigFile | None, sources: Sources, signals: Signals) -> None:
        self.config = config
        self.sources = sources
        self.folder, self._in_use = open_folder(sources, config_file)
        self.stop = Event()
        self.catalog = Catalog(self.folder.catalog)
        self.locks = Locks(self.folder.path, self.stop)
        self.health = Health(self.folder.path)
        self.workers = Workers(config.limits)
        self.text = TextIndex(self.catalog, self.locks, facets_of)
        self.vectors = VectorIndex(self.catalog, self.locks, config, self.stop)
        self.syncs = {
            source.name: SourceSync(self.catalog, sources, source, config.limits, self.workers, self.locks)
            for source in sources
        }
        self.notes = self.syncs[sources.first.name]
        self.scheduler = Scheduler(
            self.catalog,
            self.syncs.values(),
            self.text,
            self.vectors,
            self.workers,
            self.locks,
            self.health,
            signals,
            self.stop,
        )

    def use_settings(self) -> None:
        """Those that the processes on one index may differ in. The last to start decides."""
        self.catalog.changes.use_languages(self.config.languages)
        maintenance.use_limits(self.catalog, self.config.limits.model_dump_json(include=_LIMITS_OF_READING))

    def repair(self, damage: CatalogDamaged | TextDamaged) -> None:
        if isinstance(damage, TextDamaged):
            with suppress(CatalogDamaged):
                self.catalog.changes.start_text_again()
                return
        self.folder.abandon()

    def close(self) -> None:
        self.stop.set()
        for pool in (self.workers, self.text, self.vectors):
            pool.close()
        self.scheduler.join()
        self.catalog.close()
        if self._in_use:
            self._in_use.release()
        with suppress(PkbError, OSError):  # The next start tries again, and names the cause.
            erase_uncovered()
