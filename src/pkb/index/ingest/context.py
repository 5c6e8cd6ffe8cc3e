"""What all work on one index shares."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock

from pkb.config import Config, Limits
from pkb.index.catalog import Catalog, maintenance
from pkb.index.errors import CatalogDamaged, TextDamaged
from pkb.index.folder import IndexFolder
from pkb.index.ingest.health import Health
from pkb.index.ingest.kept_scans import KeptScans
from pkb.index.ingest.questions import Questions
from pkb.index.ingest.witness import Witness
from pkb.index.ingest.workers import Workers
from pkb.index.locks import Locks
from pkb.sources.ids import Sources

log = logging.getLogger(__name__)


class Signals:
    """They outlive an index that is replaced."""

    def __init__(self) -> None:
        self.tick_wanted = Event()
        self.writing = Lock()
        """Held while pkb writes notes. The watcher waits for it, rather than read each note as it is written."""
        self.witnesses: dict[str, Witness] = {}
        """By the name of their source."""


class Context:
    def __init__(self, folder: IndexFolder, config: Config, sources: Sources, signals: Signals) -> None:
        self.folder = folder
        self.config = config
        self.sources = sources
        self.signals = signals
        self.stop = Event()
        self.catalog = Catalog(folder.catalog)
        self.kept_scans = KeptScans(folder.catalog)
        self.locks = Locks(folder.path, self.stop)
        self.health = Health(folder.path)
        self.workers = Workers(self.limits)
        self.questions = Questions(config.limits.question_seconds)

    def limits(self) -> Limits:
        """Those of reading files. They are the catalog's, so that a process that started earlier obeys them too."""
        return Limits.model_validate_json(maintenance.stored_limits(self.catalog))

    @contextmanager
    def repairing(self) -> Iterator[None]:
        """Damage that the work inside meets ends that work, and what is damaged is built again."""
        try:
            try:
                yield
            except TextDamaged as damage:
                log.warning("%s", damage)
                self.catalog.changes.start_text_again()
        except CatalogDamaged as damage:
            log.warning("%s", damage)
            self.folder.abandon()
