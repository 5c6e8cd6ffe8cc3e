"""`pkb copy`: copies every file of one store into another, byte for byte."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Literal

from pkb.cli.output import strip_controls
from pkb.config import Config, SourceSettings
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound, Unavailable
from pkb.macos import describe_os_error
from pkb.sources.base import File, NoteStore, Skipped, Source, content_version
from pkb.sources.guards import Guards
from pkb.sources.opening import open_source

_THREADS = 8
_BATCH_FILES = 200
_BATCH_BYTES = 32_000_000


def copy(origin: str, to: str, /, *, overwrite: bool = False) -> None:
    """Copy notes and attachments between stores, and read each back: `pkb copy ~/Notes postgresql://pkb@db/team`.

    Nothing is deleted, and files that are there already are passed over, so a copy that was cut off can be repeated.
    History, dot-folders and what `exclude` matches stay behind.

    Args:
        origin: The store to copy from: a source's name, a folder, or a sqlite://, postgresql:// or s3:// address.
        to: The store to copy to, given in the same way.
        overwrite: Replace files that differ. This cannot be undone.
    """
    from rich.console import Console
    from rich.progress import Progress

    config = Config.load()
    with closing(_open(origin, config)) as source, closing(_open(to, config)) as target:
        if not isinstance(target, NoteStore):
            raise InvalidInput(f"pkb only reads from {target.location}. Copy to a folder, SQLite, PostgreSQL or S3.")
        if source.location == target.location:
            raise InvalidInput(f"{source.location} cannot be copied onto itself. Name another store.")
        listing = _listing(source)
        if folder := target.settings.folder:
            _make_folder(folder)
        copier = _Copier(source, target, overwrite)
        copier.left_out += [entry for entry in listing if isinstance(entry, Skipped)]
        files = [entry for entry in listing if isinstance(entry, File)]
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
            task = progress.add_task("Copying", total=len(files))
            for batch in _batches(files):
                copier.copy(batch)
                progress.advance(task, len(batch))
    print(f"Copied {copier.counts['copied']} files to {target.location}; {copier.counts['same']} were there already.")
    for entry in copier.left_out:
        print(strip_controls(f"Not copied: {entry.path}: {entry.reason}"), file=sys.stderr)
    if copier.left_out:
        raise Conflict(f"The copy is incomplete: it lacks the {len(copier.left_out)} named above.")


class _Copier:
    def __init__(self, source: Source, target: NoteStore, overwrite: bool) -> None:
        self._source = source
        self._target = target
        self._overwrite = overwrite
        self._present = {entry.path for entry in target.listing()}
        self.counts: Counter[str] = Counter()
        self.left_out: list[Skipped] = []

    def copy(self, files: list[File]) -> None:
        with ThreadPoolExecutor(_THREADS) as pool, self._target.transaction():
            # A transaction belongs to one thread. A bucket has none, and is faster with requests in parallel.
            map_files = pool.map if self._target.remote else map
            outcomes = list(map_files(self._try_copy, files))
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                self.left_out.append(outcome)
            else:
                self.counts[outcome] += 1

    def _try_copy(self, file: File) -> Literal["copied", "same"] | Skipped:
        try:
            return self._copy(file)
        except (Conflict, Forbidden, InvalidInput, NotFound) as error:
            return Skipped(file.path, str(error))

    def _copy(self, file: File) -> Literal["copied", "same"]:
        data = self._source.read(file.path)
        old = self._target.read_if_present(file.path) if file.path in self._present else None
        if old == data:
            return "same"
        if old is not None and not self._overwrite:
            raise Conflict("It is there with other content. Pass --overwrite to replace it.")
        self._target.check_writable(file.path)
        expected = None if old is None else content_version(old)
        with self._target.write_lock():
            # A note without a date of its own is dated by its modification time.
            self._target.write(file.path, data, expected, {"modified": file.modified})
        if local_path := self._target.local_path(file.path):
            os.utime(local_path, (file.modified, file.modified))
        if self._target.read(file.path) != data:
            raise Conflict("It reads back with other content. Check the store, and who else writes to it.")
        return "copied"


def _open(place: str, config: Config) -> Source:
    """Opens a store. A stored source brings its login and its guards, whether it is given by name or by address."""
    given = SourceSettings(url=place)
    same = [name for name, known in config.sources.items() if (known.folder or known.url) == (given.folder or place)]
    name = place if place in config.sources else next(iter(same), "NAME")
    source = open_source(name, config.sources.get(name) or given.with_overlapping(config.sources.values()))
    # Files such as CLAUDE.md are protected from assistants, not from their owner's move to another store.
    source.guards = Guards(source.settings, protect_instructions=False)
    return source


def _listing(source: Source) -> list[File | Skipped]:
    scheme, _, path = source.location.partition("://")
    # Opening a SQLite store would create it.
    is_missing = scheme == "sqlite" and not os.path.exists(path)
    listing = [] if is_missing else list(source.listing())
    if not listing:
        raise NotFound(f"{source.location} holds no files. Check the address.")
    return listing


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(f"Cannot create {folder}: {describe_os_error(error, 'Name another folder.')}") from None


def _batches(files: list[File]) -> Iterator[list[File]]:
    """Splits the files into transactions so small that a team's writers, who wait for each, do not notice."""
    batch: list[File] = []
    for file in files:
        if len(batch) == _BATCH_FILES or sum(each.size for each in batch) > _BATCH_BYTES:
            yield batch
            batch = []
        batch.append(file)
    yield batch
