"""Gets the bytes of listed files, and tells the failure of one file from an outage of its source."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from pkb.config import private_folder
from pkb.errors import Forbidden, NotFound, Unavailable
from pkb.formats.table import detached_folder
from pkb.index.catalog import Failure
from pkb.index.ingest.extraction import failure_of
from pkb.sources.base import File, Interrupted, Postponed, Source

_ABANDONED_SECONDS = 86_400
_MOST_INTERRUPTIONS = 5
"""When so many downloads in a row break off, the fault is the server's."""


def detached_files(source: Source, path: str) -> dict[str, str]:
    """Finds the parts of a file that its program keeps in a separate folder, as Apple Mail does.

    Maps each part's path inside that folder to its path in the source.
    """
    if not (folder := detached_folder(path)):
        return {}
    files = [file for file in source.listing(folder) if isinstance(file, File) and not file.is_placeholder]
    return {file.path.removeprefix(f"{folder}/"): file.path for file in files}


class Downloads:
    def __init__(self, source: Source, spool: Path) -> None:
        self._source = source
        self._spool = spool
        self._interruptions = 0

    def in_memory(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Reads small files all at once. The caller asks separately for any that the result lacks."""
        if not paths:
            return {}
        try:
            fetched = self._source.read_many(paths)
        except Postponed:
            return {}
        except (Unavailable, Forbidden):
            self._check_source_responds(paths[0])
            return {}
        self._interruptions = 0
        return fetched

    def on_disk(self, path: str, spooled: ExitStack) -> str:
        """Returns a local path at which a worker can read the file. A download is deleted when `spooled` closes."""
        if local := self._source.local_path(path):
            return local
        self._remove_abandoned()
        copy = Path(spooled.enter_context(tempfile.TemporaryDirectory(dir=self._spool)), "download")
        with copy.open("wb") as file:
            file.writelines(self._source.chunks(path))
        self._interruptions = 0
        return str(copy)

    def failure(self, path: str, error: OSError | NotFound) -> Failure | None:
        """Turns `error` into the file's failure, or None if the file has gone. Raises if the source is at fault."""
        if isinstance(error, Interrupted):
            self._interruptions += 1
            if self._interruptions >= _MOST_INTERRUPTIONS:
                self._interruptions = 0
                raise error
        if isinstance(error, Unavailable):
            self._check_source_responds(path)
        return failure_of(error)

    def _check_source_responds(self, path: str) -> None:
        """Raises if the source cannot even list `path`, which means that all of it is unavailable."""
        next(self._source.listing(path), None)

    def _remove_abandoned(self) -> None:
        """Deletes the downloads that a killed process has left behind."""
        for folder in private_folder(self._spool).iterdir():
            with suppress(OSError):
                if folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(folder)
