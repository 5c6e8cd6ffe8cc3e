"""A folder on this machine that notes are written to."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pkb.errors import Conflict, Forbidden, InvalidInput
from pkb.formats.names import fold_name
from pkb.held_files import retry_while_held, shared_descriptor
from pkb.paths import spelled_name
from pkb.sources.base import File, NoteStore, content_version, version_conflict
from pkb.sources.folder import durable
from pkb.sources.folder.disk_paths import is_impossible
from pkb.sources.folder.locks import lock_folder, lock_tree
from pkb.sources.folder.readable import ReadableFolder, file_from_status

_FEW_FILES = 8
"""Up to this many rewrites are not worth preparing together."""
_batch: ContextVar[durable.Batch | None] = ContextVar("batch", default=None)


class LocalFolder(ReadableFolder, NoteStore):
    @contextmanager
    def write_lock(self) -> Iterator[None]:
        with lock_tree(self.root):
            self._mount.check()
            yield

    def write(self, path: str, data: bytes, expected: str | None, attributes: dict[str, Any] | None = None) -> None:
        self._mount.check()
        with self.transaction() as batch, self._translating_errors(path):
            target = Path(self._resolve(path))
            self._check_not_stub(path)
            check = partial(self._holding_version, path, expected)
            if expected is None:
                self._check_version(path, None)
                durable.make_folders(target.parent)
                batch.create(target, data, attributes or {}, check)
            elif target.exists():
                batch.rewrite(target, data, check)
            else:
                raise version_conflict(path)

    @contextmanager
    def transaction(self, rewrites: Mapping[str, bytes] | None = None) -> Iterator[durable.Batch]:
        """Batches the writes inside the block. That is not atomic, but it waits far less for the disk."""
        if batch := _batch.get():
            yield batch
            return
        with self._translating_errors(self.location), closing(durable.Batch()) as batch:
            token = _batch.set(batch)
            try:
                if rewrites and len(rewrites) > _FEW_FILES:
                    existing = [(Path(self._resolve(path)), data) for path, data in rewrites.items() if self.stat(path)]
                    batch.prepare(existing)
                yield batch
            finally:
                _batch.reset(token)

    def delete(self, path: str, expected: str) -> None:
        target = Path(self._on_disk(path))

        def unlink() -> None:
            with self._holding_version(path, expected):
                target.unlink()

        with self.transaction() as batch, self._translating_errors(path):
            retry_while_held(unlink)
            batch.unflushed.add(target.parent)

    def rename(self, path: str, to: str) -> None:
        with self._translating_errors(path):
            origin, target = Path(self._resolve(path)), Path(self._resolve(to))
            self._check_not_stub(path)
            self._check_not_stub(to)
            origin.lstat()
        with self._translating_errors(to), self._lock_folder_of(path):
            durable.make_folders(target.parent)
            if fold_name(path) == fold_name(to) and target.exists() and self.spelling(to) != to:
                # The disk ignores case, so the target is the file itself.
                retry_while_held(partial(origin.rename, self._on_disk(to)))
            else:
                durable.rename_without_replacing(origin, target)
            durable.flush_folder(target.parent)
            durable.flush_folder(origin.parent)

    def spelling(self, path: str) -> str:
        if is_impossible(path):
            return path
        spelled = ""
        for part in path.split("/"):
            spelled += spelled_name(self._on_disk(spelled), part) + "/"
        return self._from_disk(self._resolve(spelled[:-1]))

    def check_writable(self, path: str) -> None:
        super().check_writable(path)
        if is_impossible(path):
            raise InvalidInput(f'{path!r} cannot be a name on Windows. Leave out < > : " \\ | ? and *.')
        self._mount.check()
        with self._translating_errors(path):
            real = self._resolve(path)
            if real != self._on_disk(path):
                super().check_writable(self._from_disk(real))
            try:
                mode = os.stat(real).st_mode
            except (FileNotFoundError, NotADirectoryError):
                self._check_not_stub(path)
                self._check_mounted(self._from_disk(real))
                return
            if stat.S_ISDIR(mode):
                raise Conflict(f"{path!r} is a folder. Choose another name.")
            # Replacing a file needs only the folder's permission, but the user meant the file's.
            has_write_bit = mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
            if not (has_write_bit and os.access(real, os.W_OK)):
                raise Forbidden(f"{path!r} or its disk is read-only, so nothing was changed. Make it writable.")

    def attributes(self, path: str) -> dict[str, Any]:
        with self._translating_errors(path):
            return durable.read_attributes(Path(self._on_disk(path)))

    def read_listed(self, file: File) -> tuple[bytes, dict[str, Any]]:
        """Skips the checks of the path, which are most of a read's cost, if it opens the very file that was listed."""
        with suppress(OSError), open(self._on_disk(file.path), "rb", buffering=0, opener=_open_nonblocking) as opened:
            if file_from_status(file.path, os.fstat(opened.fileno())).version == file.version:
                return opened.readall(), durable.read_attributes(opened.fileno())
        return super().read_listed(file)

    def missing_folders(self, paths: Iterable[str]) -> set[str]:
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}
        return {folder for folder in folders if not os.path.exists(self._on_disk(folder))}

    def remove_leftovers(self, paths: Iterable[str], folders: Iterable[str]) -> None:
        for beside in {Path(self._on_disk(path)).parent for path in paths}:
            durable.remove_scratch_files(beside)
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                os.rmdir(self._on_disk(folder))

    def _check_not_stub(self, path: str) -> None:
        if self._stub_file(path):
            raise Conflict(f"{path!r} exists, but only in iCloud. Download it in Finder first.")

    def _check_version(self, path: str, expected: str | None) -> None:
        data = self.read_if_present(path)
        actual = None if data is None else content_version(data)
        if actual != expected:
            raise Conflict(f"{path!r} was {'changed' if expected else 'created'} by someone else. Read it again.")

    @contextmanager
    def _holding_version(self, path: str, expected: str | None) -> Iterator[None]:
        """Locks the file's folder for the block, and checks that the file has the `expected` version."""
        with self._lock_folder_of(path):
            self._check_version(path, expected)
            yield

    def _lock_folder_of(self, path: str) -> AbstractContextManager[None]:
        """Locks the folder that holds `path`, unless that is the root.

        Through a bind mount, that folder may be the root of another writer, who cannot see our root among its parents.
        """
        folder = os.path.dirname(self._on_disk(path))
        is_below_root = os.path.isdir(folder) and not os.path.samefile(folder, self._prefix)
        return lock_folder(folder) if is_below_root else nullcontext()


def _open_nonblocking(path: str, flags: int) -> int:
    """Opens a file without blocking, which opening a pipe would do."""
    return shared_descriptor(path, flags | getattr(os, "O_NONBLOCK", 0))
