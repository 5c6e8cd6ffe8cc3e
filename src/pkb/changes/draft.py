"""Stages a change in memory, as an overlay on a note store, until it is committed."""

import base64
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from pkb.changes.diffs import unified_diff
from pkb.errors import Conflict
from pkb.formats.names import fold_name, with_parents
from pkb.formats.text import decode
from pkb.index.staged_links import StagedLinks
from pkb.sources.base import File, NoteStore, content_version
from pkb.state.change_log import Rename, Step


class StagedFile(NamedTuple):
    origin: str | None
    """The path of this file in the store. None for a new file."""
    data: bytes | None = None
    """The new content. None if the file has only been moved."""
    attributes: dict[str, Any] | None = None


class _Unstaging(NamedTuple):
    """What `atomic` needs to take back the staging of one path."""

    path: str
    was_staged: bool
    earlier: StagedFile | None


class Draft:
    """The writes, moves and deletions of one change. Reads see them, and fall through to the store otherwise.

    A draft takes no lock on the store. It remembers the version of each file that it has read, and `steps` raises
    `Conflict` if one that it depends on has changed.
    """

    def __init__(self, store: NoteStore, dumped: bytes | None = None) -> None:
        """`dumped` is the result of an earlier `dump`, from which a suspended script resumes."""
        self.store = store
        self.vacated: list[str] = []
        """Folders to remove if they end up empty."""
        self.undoes: list[int] = []
        """The numbers of the changes that this draft undoes in full."""
        self.left_alone: dict[str, list[str]] = {}
        """For each outside change that this draft undoes in part, the paths that it does not restore."""
        self.renames: list[Rename] = []
        """The headings, tags and properties that this draft renames, in order."""
        self.relinked: dict[str, int] = {}
        """For each moved file, by its path in the store: the length of `paths` when links to it were rewritten."""
        self.is_catalog_synced = False
        """Whether the catalog has been brought up to date for this draft's moves."""
        self.staged_links = StagedLinks(self._text)
        self._files: dict[str, StagedFile | None] = {}
        """The staged files by path. None marks a path whose file is deleted or moved away."""
        self._read_versions: dict[str, str | None] = {}
        """The version that each path had in the store when it was first read. None means that there was no file."""
        self._spellings: dict[str, str] = {}
        """The staged files and their folders, by their folded names."""
        self._undo_log: list[_Unstaging] = []
        """One entry for each path that the latest operation has staged."""
        self._lock = threading.RLock()
        if dumped:
            self._load(dumped)

    def __bool__(self) -> bool:
        return bool(self._files)

    def __contains__(self, path: object) -> bool:
        return path in self._files

    @property
    def paths(self) -> list[str]:
        """Every path that is written, moved from or to, or deleted, in the order of its first change."""
        return list(self._files)

    @property
    def last_staged(self) -> str:
        """The last path that the latest operation changed, or "" if it changed none."""
        return self._undo_log[-1].path if self._undo_log else ""

    def written(self) -> list[str]:
        """Returns the paths that have new content. A file that has only been moved is not among them."""
        return [path for path, file in self._files.items() if file and file.data is not None]

    def dump(self) -> bytes:
        """Serializes the draft. The result is stored with a suspended script, so later releases must still read it."""
        with self._lock:
            files = {path: _dump_file(file) for path, file in self._files.items()}
            fields = [files, self._read_versions, self.vacated, self.undoes, self.relinked, self.left_alone]
            return json.dumps([*fields, self.renames]).encode()

    def diff(self, id_of: Callable[[str], str] | None = None) -> str:
        return unified_diff(self.steps(), self.store.settings.encoding, id_of)

    def read(self, path: str) -> bytes | None:
        file = self._files.get(path, StagedFile(path))
        if file is None:
            return None
        if file.data is not None:
            return file.data
        assert file.origin
        self.store.guards.check_readable(file.origin)
        data = self.store.read_if_present(file.origin)
        self._read_versions.setdefault(file.origin, version_of(data))
        return data

    def expect(self, versions: Mapping[str, str | None]) -> None:
        """Records that the caller read these versions, except of files that are staged already. None means no file."""
        self._read_versions |= {path: version for path, version in versions.items() if path not in self._files}

    def versions_after_commit(self, versions: Mapping[str, str | None]) -> dict[str, str | None]:
        """Returns `versions` as they will be once this draft is committed, with moved files under their new paths."""
        after = dict(versions)
        for path, file in self._files.items():
            if path in versions or (file and file.origin in versions):
                if file is None:
                    after[path] = None
                elif file.data is not None:
                    after[path] = content_version(file.data)
                elif file.origin in self._read_versions:
                    after[path] = self._read_versions[file.origin]
        return after

    def exists(self, path: str) -> bool:
        return self._files[path] is not None if path in self._files else self.store.stat(path) is not None

    def under(self, folder: str) -> Iterator[str]:
        """Yields the paths of all files below a folder, at any depth."""
        prefix = f"{folder}/"
        yield from (path for path in self.paths if path.startswith(prefix) and self._files[path])
        for file in self.store.listing(folder):
            if isinstance(file, File) and file.path.startswith(prefix) and file.path not in self._files:
                yield file.path

    def spelling(self, path: str) -> str:
        """Returns `path` in the letter case and Unicode form of the file or the folders that exist already."""
        if self.store.guards.why_name_hidden(path):
            self.store.guards.check_readable(path)
        stored = self.store.spelling(path)
        if self.exists(stored):
            return stored
        parts = stored.split("/")
        for depth in range(len(parts), 0, -1):
            if staged := self._spellings.get(fold_name("/".join(parts[:depth]))):
                return "/".join([staged, *parts[depth:]])
        return stored

    def mark_relinked(self, paths: Iterable[str]) -> None:
        """Records that the links to these moved files are correct in every note that is staged so far."""
        for path in paths:
            if (file := self._files[path]) and file.origin:
                self.relinked.setdefault(file.origin, len(self._files))

    def moves(self) -> dict[str, str]:
        """Maps the path of each moved file in the store to its path in this draft."""
        return {file.origin: path for path, file in self._files.items() if file and file.origin and file.origin != path}

    def write(self, path: str, data: bytes, attributes: dict[str, Any] | None = None) -> None:
        self.store.check_writable(path)
        if path in self._read_versions and path not in self:
            known_version = self._read_versions[path]
        else:
            known_version = version_of(self.read(path))
        # To write back what was read earlier is a change too, if someone has saved since. `steps` refuses it.
        if content_version(data) != known_version or data != self.read(path):
            origin = path if known_version else None
            file = self._files.get(path) or StagedFile(origin, None, attributes)
            self._stage(path, file._replace(data=data))

    def delete(self, path: str) -> None:
        self.store.check_writable(path)
        self.read(path)  # Records its version, so that a later save by someone else is a conflict.
        self._stage(path, None)

    def move(self, path: str, to: str) -> None:
        """Stages a move. The caller must have made sure that `path` exists, and that `to` does not."""
        self.store.check_writable(path)
        self.store.check_writable(to)
        if to not in self._files:
            self._read_versions.setdefault(to, None)
        self._stage(to, self._files.get(path) or StagedFile(path))
        self._stage(path, None)
        self.renames = [rename._replace(path=to) if rename.path == path else rename for rename in self.renames]

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Runs one operation, and unstages what it staged if it raises. Operations of other threads wait for it."""
        with self._lock:
            self._undo_log.clear()
            # These three only grow, so their lengths are enough to restore them.
            vacated, undoes, relinked = len(self.vacated), len(self.undoes), len(self.relinked)
            left_alone, renames = self.left_alone.copy(), self.renames.copy()
            try:
                yield
            except BaseException:
                self._unstage_operation()
                del self.vacated[vacated:], self.undoes[undoes:]
                while len(self.relinked) > relinked:
                    self.relinked.popitem()
                self.left_alone, self.renames = left_alone, renames
                raise

    def steps(self) -> list[Step]:
        """Returns the steps that make the store match this draft. Raises `Conflict` if its files have changed."""
        with self._lock:
            origins = {path: origin for origin, path in self.moves().items() if self._is_plain_rename(origin, path)}
            steps = [self._rename_step(origin, path) for path, origin in origins.items()]
            renamed_away = set(origins.values())
            for path, file in self._files.items():
                is_only_renamed = path in origins and file is not None and file.data is None
                if path not in renamed_away and not is_only_renamed:
                    steps += self._write_steps(path, origins.get(path, path), file)
            return steps

    def _is_plain_rename(self, origin: str, path: str) -> bool:
        """Whether a move leaves its origin empty and goes to a path that was free.

        Recovery can tell whether such a move has happened, so the journal needs none of its bytes. Any other move,
        such as one half of a swap, is recorded as writes.
        """
        was_free = path in self._read_versions and self._read_versions[path] is None
        return self._files[origin] is None and was_free

    def _rename_step(self, origin: str, path: str) -> Step:
        if origin in self._read_versions:
            self._read_unchanged(origin)
        if self.store.stat(origin) is None:
            raise _changed_meanwhile(origin)
        if is_present(self.store, path):
            raise _changed_meanwhile(path)
        return Step(path, origin)

    def _write_steps(self, path: str, stored_at: str, file: StagedFile | None) -> list[Step]:
        """Returns the step that gives `path` its staged content, or none if it has that content already.

        `stored_at` is where the store has the file before the renames of this draft.
        """
        before = self._read_unchanged(stored_at)
        if file is None:
            return [] if before is None else [Step(path, None, before, None, self.store.attributes(path))]
        after, attributes = file.data, file.attributes
        if file.origin and file.origin != stored_at:
            attributes = self.store.attributes(file.origin)
        if after is None:
            after = self._read_unchanged(file.origin or path)
            if after is None:
                raise _changed_meanwhile(file.origin or path)
        return [] if before == after else [Step(path, None, before, after, attributes)]

    def _read_unchanged(self, path: str) -> bytes | None:
        """Reads a file from the store. Raises `Conflict` if it differs from the version that was read earlier."""
        data = self.store.read_if_present(path)
        if path in self._read_versions and self._read_versions[path] != version_of(data):
            raise _changed_meanwhile(path)
        return data

    def _text(self, path: str) -> str:
        return decode(self.read(path) or b"", self.store.settings.encoding).text

    def _load(self, dumped: bytes) -> None:
        files, self._read_versions, self.vacated, self.undoes, *optional = json.loads(dumped)
        # The dump of an earlier release lacks the last fields.
        if optional:
            self.relinked = optional.pop(0)
        if optional:
            self.left_alone = optional.pop(0)
        if optional:
            self.renames = [Rename(*fields) for fields in optional.pop(0)]
        for path, fields in files.items():
            self._stage(path, _load_file(fields))

    def _stage(self, path: str, file: StagedFile | None) -> None:
        self._undo_log.append(_Unstaging(path, path in self._files, self._files.get(path)))
        self._files[path] = file
        self.staged_links.stage(path, exists=file is not None)
        if file:
            self._spellings |= _spellings_of(path)

    def _unstage_operation(self) -> None:
        if not self._undo_log:
            return
        for path, was_staged, earlier in reversed(self._undo_log):
            self._files[path] = earlier
            self.staged_links.stage(path, exists=earlier is not None)
            if not was_staged:
                del self._files[path]
                self.staged_links.unstage(path)
        self._spellings = {}
        for path, file in self._files.items():
            if file:
                self._spellings |= _spellings_of(path)


def version_of(data: bytes | None) -> str | None:
    return None if data is None else content_version(data)


def is_present(store: NoteStore, path: str) -> bool:
    """Whether a file exists under exactly this spelling, even on a disk that ignores letter case."""
    return store.stat(path) is not None and store.spelling(path) == path


def _spellings_of(path: str) -> dict[str, str]:
    return {fold_name(place): place for place in with_parents(path)}


def _changed_meanwhile(path: str) -> Conflict:
    return Conflict(f"Someone else has changed {path!r} since it was read. Read it again. Nothing was changed.")


def _dump_file(file: StagedFile | None) -> list[Any] | None:
    if file is None:
        return None
    encoded = None if file.data is None else base64.b64encode(file.data).decode()
    return [file.origin, encoded, file.attributes]


def _load_file(fields: list[Any] | None) -> StagedFile | None:
    if fields is None:
        return None
    origin, encoded, attributes = fields
    data = None if encoded is None else base64.b64decode(encoded)
    return StagedFile(origin, data, attributes)
