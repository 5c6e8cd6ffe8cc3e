"""Comparing what a source lists with what the catalog knows, and queueing a job for each difference."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from pkb.errors import PkbError, Unavailable
from pkb.formats.mail import emlx
from pkb.formats.names import with_parents
from pkb.formats.table import is_note, is_picture
from pkb.formats.unread import is_never_read
from pkb.formats.vault_files import is_vault_text
from pkb.index.catalog import Failure, FailureCode, FileState, Recorder, Task, recording
from pkb.index.catalog.records import joined_flags
from pkb.index.ingest.context import Context
from pkb.index.ingest.new_items import by_name_alone
from pkb.index.ingest.witness import Comparison
from pkb.sources.base import File, NoteStore, Skipped, Source, content_version
from pkb.sources.mail_account import MailAccount
from pkb.sources.skipping import skip_of

AWAITED_BYTES = 4 << 20
"""Reads wait for a note that pkb has written, unless it is larger than this."""
_WORTH_A_CHECKSUM_BYTES = 1 << 20
_QUEUED_AT_ONCE = 5000


@dataclass
class _Differences:
    changed: list[File] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    settled: list[File] = field(default_factory=list)
    flagged: list[File] = field(default_factory=list)
    gone: dict[str, str] = field(default_factory=dict)


class Scan:
    """One look at a source. `is_own_write` if pkb has just written the paths that it looks at."""

    def __init__(self, context: Context, source: Source, *, is_own_write: bool) -> None:
        self._catalog = catalog = context.catalog
        self._sources = context.sources
        self._source = source
        self._is_own_write = is_own_write
        self._written = catalog.jobs.paths(Task.WRITTEN, source.name)
        self._wanted_again = catalog.jobs.paths_to_retry(source.name, eagerly=True)
        self._wanted_again |= catalog.jobs.paths(Task.REMOVE, source.name)
        self._found = _Differences()
        self._notes: list[File] = []
        self._witness = None if is_own_write else context.signals.witnesses.get(source.name)
        self._witnessed = Comparison(self._witness.stamps if self._witness else lambda _: None)

    def run(self, paths: Collection[str]) -> list[File]:
        """At and below `paths`. Gives the notes that it has queued, or the first few thousand."""
        for under in _outermost(set(paths)):
            self._witnessed.begin(under)
            try:
                self._compare(under)
            except Unavailable:
                self._record()  # A server need not be asked for that much again.
                raise
        if self._witness:
            self._witness.saw(self._witnessed.suspects())
        self._record()
        return self._notes

    def _compare(self, under: str) -> None:
        known, unsettled, flags = self._catalog.files.versions(self._source.name, under)
        count, is_empty = len(known), True
        away: tuple[str, ...] = ()
        for file in self._source.listing(under):
            is_empty = False
            self._witnessed.add(file)
            version = known.pop(file.path, None)
            if isinstance(file, Skipped):
                self._found.skipped.append(file)
                away += (f"{file.path}/",) if file.temporary else ()
            elif version != file.version or self._is_wanted_again(file.path):
                self._found.changed.append(file)
            elif file.path in unsettled:
                self._look_closer(file)
            if isinstance(file, File) and joined_flags(file.flags) != flags.get(file.path):
                self._found.flagged.append(file)
            if len(self._found.changed) == _QUEUED_AT_ONCE:
                self._record()
        # An unmounted disk leaves an empty folder, so an empty source is not believed.
        if is_empty and count > 1 and not under and self._source.settings.folder and not self._is_own_write:
            raise Unavailable(
                f"{self._source.location} is suddenly empty, so its {count} files stay in the index. "
                "Mount it, or add a file to it if it is meant to be empty."
            )
        if under and isinstance(self._source, MailAccount):
            return  # Only the whole account tells a moved message from a deleted one.
        self._found.gone |= {path: version for path, version in known.items() if not path.startswith(away)}

    def _is_wanted_again(self, path: str) -> bool:
        """Reads must wait for a write, even if a watcher was the first to queue it."""
        if path in self._wanted_again:
            return True
        return self._is_own_write and bool(self._catalog.jobs.reading(self._source.name, path))

    def _look_closer(self, file: File) -> None:
        """It may have been saved again within the clock's tick, which leaves its version as it was."""
        if file.path in self._written and not self._is_own_write:
            return  # The event of pkb's own write, which is about to be read.
        if not self._is_as_indexed(file):
            self._found.changed.append(file)
        elif file.settled:
            self._found.settled.append(file)

    def _is_as_indexed(self, file: File) -> bool:
        """pkb's own writes come back as events, and a checksum is cheaper than parsing them again."""
        item = self._catalog.items.first_in(self._source.name, file.path)
        if item and file.size <= _WORTH_A_CHECKSUM_BYTES:
            with suppress(PkbError):
                return item.digest.startswith(content_version(self._source.read(file.path)))
        return False

    def _record(self) -> None:
        found, self._found = self._found, _Differences()
        if found == self._found:
            return
        with recording(self._catalog, self._source.name, is_urgent=True) as record:
            # Another scan may have queued a write since, and reads must go on waiting for that.
            self._written = self._catalog.jobs.paths(Task.WRITTEN, self._source.name)
            tasks = {file: self._task_for(file) for file in found.changed}
            present = {file: task for file, task in tasks.items() if not file.is_placeholder}
            if len(self._notes) < _QUEUED_AT_ONCE:
                self._notes += [file for file, task in present.items() if task in (Task.WRITTEN, Task.NOTE)]
            record.listed(present)
            for file in tasks.keys() - present.keys():
                self._record_placeholder(record, file, tasks[file])
            record.flagged(found.flagged)
            record.settled(found.settled)
            for skipped in found.skipped:
                code = FailureCode.UNREACHABLE if skipped.temporary else FailureCode.NOT_A_FILE
                record.skipped(skipped.path, Failure(code, skipped.reason))
            self._queue_owners(record, [*(file.path for file in found.changed), *found.gone])
            record.gone(found.gone, at_once=isinstance(self._source, NoteStore))

    def _queue_owners(self, record: Recorder, paths: list[str]) -> None:
        """Apple Mail downloads an attachment into a file of its own, and may leave its message as it is."""
        for path in set(filter(None, map(emlx.owner_of, paths))):
            owner = self._catalog.files.get(self._source.name, path)
            if owner and owner.state is not FileState.IGNORED and not owner.is_in_cloud:
                record.read_again(owner.number)

    def _record_placeholder(self, record: Recorder, file: File, task: Task | None) -> None:
        name = by_name_alone(file.path, file.size, file.modified) if task else None
        is_unwanted = is_picture(file.path) and not self._source.settings.pictures
        has_text = bool(task) and not (is_never_read(file.path) or is_unwanted)
        record.placeholder(file, self._sources.id_of(self._source.name, file.path), name, has_text=has_text)

    def _task_for(self, file: File) -> Task | None:
        """None if it is only counted."""
        if skip_of(self._source, file.path):
            return None
        is_own = self._is_own_write or file.path in self._written
        if is_own and is_vault_text(file.path) and file.size <= AWAITED_BYTES:
            return Task.WRITTEN
        if is_note(file.path):
            return Task.NOTE
        return Task.PICTURE if is_picture(file.path) and self._source.settings.pictures else Task.DOCUMENT


def _outermost(paths: set[str]) -> list[str]:
    if "" in paths:
        return [""]
    legible = [path for path in paths if path.encode(errors="replace").decode() == path]
    return sorted(path for path in legible if paths.isdisjoint(with_parents(path.rpartition("/")[0])))
