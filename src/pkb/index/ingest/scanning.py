"""Compares what a source lists with what the catalog knows, and queues a job for each difference."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from pkb.errors import PkbError, Unavailable
from pkb.formats.mail import emlx
from pkb.formats.names import with_parents
from pkb.formats.table import is_note, is_picture
from pkb.formats.unsupported import is_never_read
from pkb.formats.vault_files import is_vault_text
from pkb.index.catalog import Failure, FailureCode, FileState, Recorder, Task, recording
from pkb.index.catalog.records import joined_flags
from pkb.index.ingest.context import Context
from pkb.index.ingest.new_items import name_only_item
from pkb.index.ingest.scan_observer import ListingComparison
from pkb.sources.base import File, NoteStore, Skipped, Source, content_version
from pkb.sources.mail_account import MailAccount
from pkb.sources.skipping import why_skipped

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
    """One pass over a source's listing. `is_own_write` says that pkb has just written the paths that it covers."""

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
        self._observer = None if is_own_write else context.signals.observers.get(source.name)
        self._comparison = ListingComparison(self._observer.stamps if self._observer else lambda _: None)

    def run(self, paths: Collection[str]) -> list[File]:
        """Scans at and below `paths`. Returns the notes that it has queued, or the first few thousand of them."""
        for under in _outermost(set(paths)):
            self._comparison.begin(under)
            try:
                self._compare(under)
            except Unavailable:
                self._record()  # What was listed so far need not be asked for again.
                raise
        if self._observer:
            self._observer.on_scan(self._comparison.differences())
        self._record()
        return self._notes

    def _compare(self, under: str) -> None:
        unlisted, unsettled, flags = self._catalog.files.versions(self._source.name, under)
        known_count = len(unlisted)
        is_empty = True
        unreachable = []
        for file in self._source.listing(under):
            is_empty = False
            self._comparison.add(file)
            version = unlisted.pop(file.path, None)
            if isinstance(file, Skipped):
                self._found.skipped.append(file)
                if file.temporary:
                    unreachable.append(f"{file.path}/")
            elif version != file.version or self._is_wanted_again(file.path):
                self._found.changed.append(file)
            elif file.path in unsettled:
                self._check_unsettled(file)
            if isinstance(file, File) and joined_flags(file.flags) != flags.get(file.path):
                self._found.flagged.append(file)
            if len(self._found.changed) == _QUEUED_AT_ONCE:
                self._record()
        # An unmounted disk leaves an empty folder, so an empty source is not believed.
        is_whole_folder = not under and self._source.settings.folder
        if is_empty and known_count > 1 and is_whole_folder and not self._is_own_write:
            raise Unavailable(
                f"{self._source.location} is suddenly empty, so its {known_count} files stay in the index. "
                "Mount it, or add a file to it if it is meant to be empty."
            )
        if under and isinstance(self._source, MailAccount):
            return  # Only the whole account tells a moved message from a deleted one.
        prefixes = tuple(unreachable)
        self._found.gone |= {path: version for path, version in unlisted.items() if not path.startswith(prefixes)}

    def _is_wanted_again(self, path: str) -> bool:
        """Whether to queue a file although its version is the same.

        A note that pkb has written is queued again even if a watcher got there first, since reads must wait for it.
        """
        if path in self._wanted_again:
            return True
        return self._is_own_write and bool(self._catalog.jobs.waiting_job(self._source.name, path))

    def _check_unsettled(self, file: File) -> None:
        """Checks the bytes of a file that may have been saved twice in one tick of the clock, with one version."""
        if file.path in self._written and not self._is_own_write:
            return  # The event of pkb's own write, which is about to be read.
        if not self._is_as_indexed(file):
            self._found.changed.append(file)
        elif file.settled:
            self._found.settled.append(file)

    def _is_as_indexed(self, file: File) -> bool:
        """Compares checksums, which is cheaper than parsing again each write of pkb's that comes back as an event."""
        item = self._catalog.items.first_in(self._source.name, file.path)
        if item and file.size <= _WORTH_A_CHECKSUM_BYTES:
            with suppress(PkbError):
                return item.digest.startswith(content_version(self._source.read(file.path)))
        return False

    def _record(self) -> None:
        found = self._found
        if found == _Differences():
            return
        self._found = _Differences()
        only_counted = {file for file in found.changed if why_skipped(self._source, file.path)}  # It may ask the disk.
        with recording(self._catalog, self._source.name, is_urgent=True) as recorder:
            # Another scan may have queued a write since, and reads must go on waiting for that.
            self._written = self._catalog.jobs.paths(Task.WRITTEN, self._source.name)
            tasks = {file: None if file in only_counted else self._task_for(file) for file in found.changed}
            present = {file: task for file, task in tasks.items() if not file.is_placeholder}
            if len(self._notes) < _QUEUED_AT_ONCE:
                self._notes += [file for file, task in present.items() if task in (Task.WRITTEN, Task.NOTE)]
            recorder.queue_changed(present)
            for file in tasks.keys() - present.keys():
                self._record_placeholder(recorder, file, tasks[file])
            recorder.update_flags(found.flagged)
            recorder.mark_settled(found.settled)
            for skipped in found.skipped:
                code = FailureCode.UNREACHABLE if skipped.temporary else FailureCode.NOT_A_FILE
                recorder.add_skipped(skipped.path, Failure(code, skipped.reason))
            changed_paths = [file.path for file in found.changed]
            self._queue_owners(recorder, [*changed_paths, *found.gone])
            recorder.remove_missing(found.gone, at_once=isinstance(self._source, NoteStore))

    def _queue_owners(self, recorder: Recorder, paths: list[str]) -> None:
        """Queues the messages that `paths` belong to. Apple Mail may save an attachment and not touch its message."""
        for path in set(filter(None, map(emlx.owner_of, paths))):
            owner = self._catalog.files.get(self._source.name, path)
            if owner and owner.state is not FileState.IGNORED and not owner.is_in_cloud:
                recorder.read_again(owner.number)

    def _record_placeholder(self, recorder: Recorder, file: File, task: Task | None) -> None:
        name = name_only_item(file.path, file.size, file.modified) if task else None
        is_unwanted = is_picture(file.path) and not self._source.settings.pictures
        has_text = bool(task) and not (is_never_read(file.path) or is_unwanted)
        recorder.add_placeholder(file, self._sources.id_of(self._source.name, file.path), name, has_text=has_text)

    def _task_for(self, file: File) -> Task:
        is_own = self._is_own_write or file.path in self._written
        if is_own and is_vault_text(file.path) and file.size <= AWAITED_BYTES:
            return Task.WRITTEN
        if is_note(file.path):
            return Task.NOTE
        return Task.PICTURE if is_picture(file.path) and self._source.settings.pictures else Task.DOCUMENT


def _outermost(paths: set[str]) -> list[str]:
    """Drops the paths that lie below another one, and those that are not valid Unicode."""
    if "" in paths:
        return [""]
    valid = [path for path in paths if path.encode(errors="replace").decode() == path]
    return sorted(path for path in valid if paths.isdisjoint(with_parents(path.rpartition("/")[0])))
