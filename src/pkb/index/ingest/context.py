"""The objects that all work on one index shares."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock

from pkb.config import Config, Limits
from pkb.index.catalog import Catalog, Job, maintenance
from pkb.index.errors import CatalogDamaged, TextDamaged
from pkb.index.index_folder import IndexFolder
from pkb.index.ingest.health import Health
from pkb.index.ingest.ocr_cache import OcrCache
from pkb.index.ingest.questions import QuestionWorkers
from pkb.index.ingest.scan_observer import ScanObserver
from pkb.index.ingest.worker_pool import WorkerPool
from pkb.index.locks import Locks
from pkb.sources.ids import Sources

log = logging.getLogger(__name__)


class Signals:
    """What an `Index` shares with its background work. These outlive a generation that is replaced."""

    def __init__(self) -> None:
        self.tick_wanted = Event()
        """Set to have the scheduler look for work at once."""
        self.writing = Lock()
        """Held while pkb writes notes. The watcher waits for it, rather than read each note as it is written."""
        self.observers: dict[str, ScanObserver] = {}
        """By the name of the source whose scans they observe."""


class Context:
    """The part of a `Generation` that the layers below it may use."""

    def __init__(self, folder: IndexFolder, config: Config, sources: Sources, signals: Signals) -> None:
        self.folder = folder
        self.config = config
        self.sources = sources
        self.signals = signals
        self.stop = Event()
        self.catalog = Catalog(folder.catalog)
        self.ocr_cache = OcrCache(folder.catalog)
        self.locks = Locks(folder.path, self.stop)
        self.health = Health(folder.path)
        self.workers = WorkerPool(self.limits)
        self.questions = QuestionWorkers(config.limits.question_seconds)

    def limits(self) -> Limits:
        """Returns the limits of reading files. They come from the catalog, so that all processes obey the same."""
        return Limits.model_validate_json(maintenance.stored_limits(self.catalog))

    def id_of(self, job: Job) -> str:
        return self.sources.id_of(job.source, job.path)

    @contextmanager
    def repairing(self) -> Iterator[None]:
        """If the block finds damage, this swallows the error and has the damaged part built again."""
        try:
            try:
                yield
            except TextDamaged as damage:
                log.warning("%s", damage)
                self.catalog.changes.reset_text_index()
        except CatalogDamaged as damage:
            log.warning("%s", damage)
            self.folder.abandon()
