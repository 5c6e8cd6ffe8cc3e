"""One opened index folder, with its catalog, text index, vectors and scheduler. All of them close together."""

from contextlib import suppress

from pkb.config import Config
from pkb.config_file import ConfigFile
from pkb.errors import PkbError
from pkb.index.catalog import maintenance
from pkb.index.folders import erase_uncovered, open_folder
from pkb.index.ingest.context import Context, Signals
from pkb.index.ingest.read_settings import apply_read_settings
from pkb.index.ingest.scheduler import Scheduler
from pkb.index.search.filters import facets_of
from pkb.index.text.text_index import TextIndex
from pkb.index.vectors.vector_index import VectorIndex
from pkb.sources.ids import Sources

_LIMITS_OF_READING = {"text_mb", "other_text_mb", "document_mb", "extract_seconds", "extract_memory_mb"}


class Generation(Context):
    """`Index` replaces its generation when the catalog is damaged or the settings cover other files."""

    def __init__(
        self, config: Config, latest: Config, config_file: ConfigFile | None, sources: Sources, signals: Signals
    ) -> None:
        """`config` is what the process started with, and `latest` what its settings say now."""
        folder, self._in_use = open_folder(sources, config_file, config.state)
        super().__init__(folder, config, sources, signals)
        self.text = TextIndex(self, facets_of)
        self.vectors = VectorIndex(self)
        self.scheduler = Scheduler(self, self.text, self.vectors)
        self._settings_used: Config | None = None
        try:
            with self.repairing():
                self.use_settings(latest)
        except BaseException:
            self.close()
            raise

    def use_settings(self, latest: Config) -> None:
        """Stores in the catalog the settings on which the processes that share an index may disagree.

        The last process to start, or to see them change, decides for all.
        """
        if latest is not self._settings_used:
            self.catalog.changes.use_languages(latest.languages)
            maintenance.use_limits(self.catalog, latest.limits.model_dump_json(include=_LIMITS_OF_READING))
            for source in self.sources:
                apply_read_settings(self.catalog, source)
            self._settings_used = latest

    @property
    def is_current(self) -> bool:
        return self.folder.is_usable and not self.stop.is_set()

    def close(self) -> None:
        self.stop.set()
        for pool in (self.workers, self.questions, self.text, self.vectors):
            pool.close()
        self.scheduler.join()
        self.text.unmap()
        self.catalog.close()
        if self._in_use:
            self._in_use.release()
        with suppress(PkbError, OSError):  # The next start tries again, and names the cause.
            erase_uncovered(self.config.state)
