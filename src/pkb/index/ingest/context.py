"""What all work on one index shares."""

from pathlib import Path
from threading import Event, Lock

from pkb.config import Config, Limits
from pkb.index.catalog import Catalog, maintenance
from pkb.index.ingest.health import Health
from pkb.index.ingest.workers import Workers
from pkb.index.locks import Locks
from pkb.sources.ids import Sources


class Signals:
    """They outlive an index that is replaced."""

    def __init__(self) -> None:
        self.tick_wanted = Event()
        self.writing = Lock()
        """Held while pkb writes notes. The watcher waits for it, rather than read each note as it is written."""


class Context:
    def __init__(self, catalog: Path, config: Config, sources: Sources, signals: Signals) -> None:
        self.config = config
        self.sources = sources
        self.signals = signals
        self.stop = Event()
        self.catalog = Catalog(catalog)
        self.locks = Locks(catalog.parent, self.stop)
        self.health = Health(catalog.parent)
        self.workers = Workers(self.limits)

    def limits(self) -> Limits:
        """Those of reading files. They are the catalog's, so that a process that started earlier obeys them too."""
        return Limits.model_validate_json(maintenance.stored_limits(self.catalog))
