"""A folder on this machine, in which notes are written."""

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
from pkb.held_files import patiently, shared_descriptor
from pkb.paths import spelled_name
from pkb.sources import durable
from pkb.sources.base import File, NoteStore, content_version, stale
from pkb.sources.disk_paths import is_impossible
from pkb.sources.folder.locks import lock_folder, lock_tree
from pkb.sources.folder.readable import ReadableFolder, file_of
from pkb.sources.mounts import check_inner_mount

_FEW_FILES = 8
_batch: ContextVar[durable.Batch | None] = ContextVar("batch", default=None)


class LocalFolder(ReadableFolder, NoteStore):
    @contextmanager
    def write_lock(self) -> Iterator[None]:
        with lock_tree(self.root):
            self._mount.check()
            yield

    def write(self, path: str, data: bytes, expected: str | None, attributes: dict[str, Any] | None = None) -> None:
        self._mount.check()
        with self.transaction() as batch, self._faults(path):
            target = Path(self._real(path))
            self._refuse_stubbed(path)
            check = partial(self._holding_version, path, expected)
            if expected is None:
                self._check_version(path, None)
                durable.make_folders(target.parent)
                batch.create(target, data, attributes or {}, check)
            elif target.exists():
                batch.rewrite(target, data, check)
            else:
                raise stale(path)

    @contextmanager
    def transaction(self, rewrites: Mapping[str, bytes] | None = None) -> Iterator[durable.Batch]:
        """Not atomic, but with far less waiting for the disk."""
        if batch := _batch.get():
            yield batch
            return
        with self._faults(self.location), closing(durable.Batch()) as batch:
            outermost = _batch.set(batch)
            try:
                if rewrites and len(rewrites) > _FEW_FILES:
                    batch.prepare(
                        [(Path(self._real(path)), data) for path, data in rewrites.items() if self.stat(path)]
                    )
                yield batch
            finally:
                _batch.reset(outermost)

    def delete(self, path: str, expected: str) -> None:
        target = Path(self._on_disk(path))

        def unlink() -> None:
            with self._holding_version(path, expected):
                target.unlink()

        with self.transaction() as batch, self._faults(path):
            patiently(unlink)
            batch.unflushed.add(target.parent)

    def rename(self, path: str, to: str) -> None:
        with self._faults(path):
            origin, target = Path(self._real(path)), Path(self._real(to))
            self._refuse_stubbed(path)
            self._refuse_stubbed(to)
            origin.lstat()
        with self._faults(to), self._lock_folder_of(path):
            durable.make_folders(target.parent)
            if fold_name(path) == fold_name(to) and target.exists() and self.spelling(to) != to:
                # The disk ignores case, so the target is the file itself.
                patiently(partial(origin.rename, self._on_disk(to)))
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
        return self._inside(self._real(spelled[:-1]))

    def check_writable(self, path: str) -> None:
        super().check_writable(path)
        if is_impossible(path):
            raise InvalidInput(f'{path!r} cannot be a name on Windows. Leave out < > : " \\ | ? and *.')
        self._mount.check()
        with self._faults(path):
            real = self._real(path)
            if real != self._on_disk(path):
                super().check_writable(self._inside(real))
            try:
                mode = os.stat(real).st_mode
            except (FileNotFoundError, NotADirectoryError):
                self._refuse_stubbed(path)
                check_inner_mount(next(folder for folder in Path(real).parents if folder.is_dir()))
                return
            if stat.S_ISDIR(mode):
                raise Conflict(f"{path!r} is a folder. Choose another name.")
            # Replacing a file needs only the folder's permission, but the user meant the file's.
            if not (mode & 0o222 and os.access(real, os.W_OK)):
                raise Forbidden(f"{path!r} or its disk is read-only, so nothing was changed. Make it writable.")

    def attributes(self, path: str) -> dict[str, Any]:
        with self._faults(path):
            return durable.read_attributes(Path(self._on_disk(path)))

    def read_listed(self, file: File) -> tuple[bytes, dict[str, Any]]:
        """If it is the very file that was listed, its path needs no checking, which is most of the cost of a read."""
        with suppress(OSError), open(self._on_disk(file.path), "rb", buffering=0, opener=_open_at_once) as opened:
            if file_of(file.path, os.fstat(opened.fileno())).version == file.version:
                return opened.readall(), durable.read_attributes(opened.fileno())
        return super().read_listed(file)

    def missing_folders(self, paths: Iterable[str]) -> set[str]:
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}
        return {folder for folder in folders if not os.path.exists(self._on_disk(folder))}

    def tidy(self, paths: Iterable[str], folders: Iterable[str]) -> None:
        for beside in {Path(self._on_disk(path)).parent for path in paths}:
            durable.remove_scratch_files(beside)
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                os.rmdir(self._on_disk(folder))

    def _refuse_stubbed(self, path: str) -> None:
        if self._stubbed(path):
            raise Conflict(f"{path!r} exists, but only in iCloud. Download it in Finder first.")

    def _check_version(self, path: str, expected: str | None) -> None:
        data = self.read_if_present(path)
        if (None if data is None else content_version(data)) != expected:
            raise Conflict(f"{path!r} was {'changed' if expected else 'created'} by someone else. Read it again.")

    @contextmanager
    def _holding_version(self, path: str, expected: str | None) -> Iterator[None]:
        with self._lock_folder_of(path):
            self._check_version(path, expected)
            yield

    def _lock_folder_of(self, path: str) -> AbstractContextManager[None]:
        """A bind mount can make that folder the root of a writer who cannot see our root among its parents."""
        folder = os.path.dirname(self._on_disk(path))
        is_below_root = os.path.isdir(folder) and not os.path.samefile(folder, self._prefix)
        return lock_folder(folder) if is_below_root else nullcontext()


def _open_at_once(path: str, flags: int) -> int:
    """Opening a pipe would block."""
    return shared_descriptor(path, flags | getattr(os, "O_NONBLOCK", 0))
