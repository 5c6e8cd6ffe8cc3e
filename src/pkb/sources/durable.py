"""Replacing a file so that a crash leaves the old or the new one, with all that is attached to it."""

import base64
import errno
import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

from pkb.held_files import patiently, remove

_SCRATCH_NAME = ".pkb-write{}.tmp"
_THREADS = 8
Check = Callable[[], AbstractContextManager[object]]
"""It is entered just before the rename that replaces a file, and may veto that. So it is for each further try."""


class Batch:
    """Replacing many files for a fraction of the waiting: a disk serves several requests at once about as fast as one.

    What has been replaced is durable after `close`.
    """

    def __init__(self) -> None:
        self.unflushed: set[Path] = set()
        self._prepared: dict[Path, tuple[bytes, Path]] = {}
        self._threads = ThreadPoolExecutor(_THREADS, "pkb-disk")
        self._under_way: deque[Future[None]] = deque()

    def prepare(self, contents: Iterable[tuple[Path, bytes]]) -> None:
        """Make and flush the copies for `rewrite`. If that fails, as for want of room, each is made in its turn."""
        try:
            # Threads would only fight over the interpreter here, and help where there is a disk to wait for.
            for path, data in contents:
                self._prepared[path] = data, _copy_beside(path, data, read_attributes(path), flush=False)
            copies = [copy for _, copy in self._prepared.values()]
            for first in range(_THREADS):
                self._begin(partial(_flush_files, copies[first::_THREADS]))
            self._wait()
        except OSError:
            self._discard_prepared()

    def create(self, path: Path, data: bytes, attributes: dict[str, Any], check: Check) -> None:
        _swap(path, data, attributes, check)
        self.unflushed.add(path.parent)

    def rewrite(self, path: Path, data: bytes, check: Check) -> None:
        """The file keeps its attributes."""
        if path in self._prepared and self._prepared[path][0] == data:
            patiently(partial(self._replace_by_prepared, path, check))
            del self._prepared[path]
        else:
            _swap(path, data, read_attributes(path), check)
        self.unflushed.add(path.parent)

    def close(self) -> None:
        with self._threads:
            self._discard_prepared()
            if len(self.unflushed) == 1:
                flush_folder(self.unflushed.pop())
            for folder in self.unflushed:
                self._begin(partial(flush_folder, folder))
            self._wait()

    def _replace_by_prepared(self, path: Path, check: Check) -> None:
        with check(), self._freeing_later(path):
            os.replace(self._prepared[path][1], path)

    def _discard_prepared(self) -> None:
        wait(self._under_way)
        self._under_way.clear()
        while self._prepared:
            _, (_, copy) = self._prepared.popitem()
            with suppress(OSError):
                remove(copy)

    @contextmanager
    def _freeing_later(self, path: Path) -> Iterator[None]:
        """To free a replaced file's space takes longer than to rename, and is left to whoever closes it last."""
        if sys.platform == "win32":  # It cannot replace a file that is open.
            yield
            return
        descriptor = os.open(path, os.O_RDONLY)
        try:
            yield
        finally:
            self._begin(partial(os.close, descriptor))

    def _begin(self, work: Callable[[], None]) -> None:
        try:
            self._under_way.append(self._threads.submit(work))
        except RuntimeError:  # Python starts no thread once the program's main one has ended.
            work()
        self._wait(leaving=4 * _THREADS)

    def _wait(self, leaving: int = 0) -> None:
        while len(self._under_way) > leaving:
            self._under_way.popleft().result()


def replace_file(path: Path, data: bytes, attributes: dict[str, Any], check: Check = nullcontext) -> None:
    _swap(path, data, attributes, check)
    flush_folder(path.parent)


def remove_scratch_files(folder: Path) -> None:
    """Those of a writer that has died."""
    with suppress(OSError):
        for scratch in folder.glob(_SCRATCH_NAME.format("*")):
            scratch.unlink()


def rename_without_replacing(path: Path, to: Path) -> None:
    """Raises FileExistsError. A hard link makes that atomic, on the file systems that have them."""
    if sys.platform == "win32":  # There a rename never replaces.
        patiently(partial(os.rename, path, to))
        return
    try:
        os.link(path, to)
    except FileExistsError:
        raise
    except OSError:
        if os.path.lexists(to):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        os.rename(path, to)
    else:
        try:
            os.unlink(path)
        except OSError:
            os.unlink(to)
            raise


def make_folders(folder: Path) -> None:
    if not folder.is_dir():
        make_folders(folder.parent)
        folder.mkdir(exist_ok=True)
        flush_folder(folder.parent)


def flush_folder(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows cannot open a folder, and some network file systems cannot flush one. Only a failing disk counts.
        if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
            raise


def read_attributes(path: Path | int) -> dict[str, Any]:
    """`path` may be a descriptor."""
    status = os.stat(path)
    attributes: dict[str, Any] = {"mode": stat.S_IMODE(status.st_mode), "owner": [status.st_uid, status.st_gid]}
    if sys.platform == "linux":
        with suppress(OSError):
            attributes["extended"] = {
                name: base64.b64encode(os.getxattr(path, name)).decode() for name in os.listxattr(path)
            }
    return attributes


def _swap(path: Path, data: bytes, attributes: dict[str, Any], check: Check) -> None:
    copy = _copy_beside(path, data, attributes, flush=True)
    with _removed_on_failure(copy):
        patiently(partial(_put_in_place, copy, path, check))


def _put_in_place(copy: Path, path: Path, check: Check) -> None:
    with check():
        if path.exists():
            os.replace(copy, path)
        else:
            rename_without_replacing(copy, path)


def _copy_beside(path: Path, data: bytes, attributes: dict[str, Any], *, flush: bool) -> Path:
    """Under a name that no other writer has."""
    copy = path.with_name(_SCRATCH_NAME.format(f"-{token_hex(8)}"))
    opener = partial(os.open, mode=attributes.get("mode", 0o666))
    with _removed_on_failure(copy), open(copy, "xb", opener=opener) as file:
        file.write(data)
        file.flush()
        _apply(attributes, copy)
        if sys.platform == "darwin" and path.exists():
            _copy_mac_metadata(path, copy)
        if flush:
            _flush(file.fileno())
    return copy


def _flush_files(paths: list[Path]) -> None:
    for path in paths:
        with open(path, "r+b", buffering=0) as file:
            _flush(file.fileno())


@contextmanager
def _removed_on_failure(copy: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OSError):
            remove(copy)
        raise


def _apply(attributes: dict[str, Any], path: Path) -> None:
    if sys.platform != "win32" and "owner" in attributes:
        user, group = attributes["owner"]
        # Only root can give a file away, but a member can keep its group.
        with suppress(OSError):
            os.chown(path, -1, group)
            os.chown(path, user, -1)
    if sys.platform == "linux":
        for name, value in attributes.get("extended", {}).items():
            with suppress(OSError):
                os.setxattr(path, name, base64.b64decode(value))
    if "mode" in attributes:
        with suppress(OSError):
            os.chmod(path, attributes["mode"])


def _copy_mac_metadata(original: Path, copy: Path) -> None:
    """Finder tags, access lists and the creation time, for which Python has no calls."""
    import ctypes

    access_list_and_attributes = 0b101
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).copyfile(bytes(original), bytes(copy), None, access_list_and_attributes)
        # A modification time before the creation time moves the creation time back with it.
        created = getattr(original.stat(), "st_birthtime")  # noqa: B009 - only macOS has it
        os.utime(copy, (created, created))
        os.utime(copy)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # Plain fsync leaves the data in the drive's cache there.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
