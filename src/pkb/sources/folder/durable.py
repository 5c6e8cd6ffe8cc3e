"""Replaces a file so that a crash leaves either the old or the new one, with its owner, mode and other attributes.

The new content goes to a scratch file beside the target, which is flushed to the disk and then renamed over it.
"""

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
from typing import Any, NamedTuple

from pkb.held_files import remove, retry_while_held

_SCRATCH_NAME = ".pkb-write{}.tmp"
_THREADS = 8
_MAX_QUEUED_TASKS = 4 * _THREADS
Check = Callable[[], AbstractContextManager[object]]
"""Makes a context that is entered around each attempt at the final rename. It can prevent the rename by raising."""


class _Prepared(NamedTuple):
    data: bytes
    scratch: Path


class Batch:
    """Writes many files and flushes them together, since a disk serves several requests about as fast as one.

    The files are durable only after `close`.
    """

    def __init__(self) -> None:
        self.unflushed: set[Path] = set()
        """The folders whose entries have changed, which `close` flushes."""
        self._prepared: dict[Path, _Prepared] = {}
        self._threads = ThreadPoolExecutor(_THREADS, "pkb-disk")
        self._tasks: deque[Future[None]] = deque()

    def prepare(self, contents: Iterable[tuple[Path, bytes]]) -> None:
        """Writes and flushes scratch files for later calls of `rewrite`.

        If that fails, as on a full disk, `rewrite` makes each one when it is needed.
        """
        try:
            # Only the flushing uses threads. It waits for the disk, whereas writing would contend for the interpreter.
            for path, data in contents:
                scratch = _write_scratch(path, data, read_attributes(path), flush=False)
                self._prepared[path] = _Prepared(data, scratch)
            scratch_files = [prepared.scratch for prepared in self._prepared.values()]
            for first in range(_THREADS):
                self._submit(partial(_flush_files, scratch_files[first::_THREADS]))
            self._wait()
        except OSError:
            self._discard_prepared()

    def create(self, path: Path, data: bytes, attributes: dict[str, Any], check: Check) -> None:
        _write_and_rename(path, data, attributes, check)
        self.unflushed.add(path.parent)

    def rewrite(self, path: Path, data: bytes, check: Check) -> None:
        """Replaces the content of an existing file, which keeps its attributes."""
        if path in self._prepared and self._prepared[path].data == data:
            retry_while_held(partial(self._replace_by_prepared, path, check))
            del self._prepared[path]
        else:
            _write_and_rename(path, data, read_attributes(path), check)
        self.unflushed.add(path.parent)

    def close(self) -> None:
        with self._threads:
            self._discard_prepared()
            if len(self.unflushed) == 1:
                flush_folder(self.unflushed.pop())
            for folder in self.unflushed:
                self._submit(partial(flush_folder, folder))
            self._wait()

    def _replace_by_prepared(self, path: Path, check: Check) -> None:
        with check(), self._freeing_later(path):
            os.replace(self._prepared[path].scratch, path)

    def _discard_prepared(self) -> None:
        wait(self._tasks)
        self._tasks.clear()
        while self._prepared:
            _, prepared = self._prepared.popitem()
            with suppress(OSError):
                remove(prepared.scratch)

    @contextmanager
    def _freeing_later(self, path: Path) -> Iterator[None]:
        """Holds the old file open while it is replaced, and closes it in another thread.

        Freeing a file's space takes longer than the rename, and the system leaves that to whoever closes it last.
        """
        if sys.platform == "win32":  # It cannot replace a file that is open.
            yield
            return
        descriptor = os.open(path, os.O_RDONLY)
        try:
            yield
        finally:
            self._submit(partial(os.close, descriptor))

    def _submit(self, work: Callable[[], None]) -> None:
        try:
            self._tasks.append(self._threads.submit(work))
        except RuntimeError:  # Python starts no thread once the program's main one has ended.
            work()
        self._wait(leaving=_MAX_QUEUED_TASKS)

    def _wait(self, leaving: int = 0) -> None:
        """Waits until at most `leaving` tasks are unfinished, and raises the error of one that has failed."""
        while len(self._tasks) > leaving:
            self._tasks.popleft().result()


def replace_file(path: Path, data: bytes, attributes: dict[str, Any], check: Check = nullcontext) -> None:
    _write_and_rename(path, data, attributes, check)
    flush_folder(path.parent)


def remove_scratch_files(folder: Path) -> None:
    """Removes the scratch files that a writer left in `folder` when it died."""
    with suppress(OSError):
        for scratch in folder.glob(_SCRATCH_NAME.format("*")):
            scratch.unlink()


def rename_without_replacing(path: Path, to: Path) -> None:
    """Renames a file, or raises FileExistsError. A hard link makes that atomic, where the file system has them."""
    if sys.platform == "win32":  # There a rename never replaces.
        retry_while_held(partial(os.rename, path, to))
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
    """Returns the mode, owner and extended attributes of a path or a file descriptor, as JSON data."""
    status = os.stat(path)
    attributes: dict[str, Any] = {"mode": stat.S_IMODE(status.st_mode), "owner": [status.st_uid, status.st_gid]}
    if sys.platform == "linux":
        with suppress(OSError):
            attributes["extended"] = {
                name: base64.b64encode(os.getxattr(path, name)).decode() for name in os.listxattr(path)
            }
    return attributes


def _write_and_rename(path: Path, data: bytes, attributes: dict[str, Any], check: Check) -> None:
    scratch = _write_scratch(path, data, attributes, flush=True)
    with _removed_on_failure(scratch):
        retry_while_held(partial(_put_in_place, scratch, path, check))


def _put_in_place(scratch: Path, path: Path, check: Check) -> None:
    with check():
        if path.exists():
            os.replace(scratch, path)
        else:
            rename_without_replacing(scratch, path)


def _write_scratch(path: Path, data: bytes, attributes: dict[str, Any], *, flush: bool) -> Path:
    """Writes `data` to a scratch file beside `path`, under a name that no other writer has, and returns its path."""
    scratch = path.with_name(_SCRATCH_NAME.format(f"-{token_hex(8)}"))
    opener = partial(os.open, mode=attributes.get("mode", 0o666))
    with _removed_on_failure(scratch), open(scratch, "xb", opener=opener) as file:
        file.write(data)
        file.flush()
        _apply_attributes(attributes, scratch)
        if sys.platform == "darwin" and path.exists():
            _copy_mac_metadata(path, scratch)
        if flush:
            _flush(file.fileno())
    return scratch


def _flush_files(paths: list[Path]) -> None:
    for path in paths:
        with open(path, "r+b", buffering=0) as file:
            _flush(file.fileno())


@contextmanager
def _removed_on_failure(scratch: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OSError):
            remove(scratch)
        raise


def _apply_attributes(attributes: dict[str, Any], path: Path) -> None:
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


def _copy_mac_metadata(original: Path, scratch: Path) -> None:
    """Copies Finder tags, access lists and the creation time, for which Python has no functions."""
    import ctypes

    access_list_and_attributes = 0b101
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).copyfile(bytes(original), bytes(scratch), None, access_list_and_attributes)
        # A modification time before the creation time moves the creation time back with it.
        created = getattr(original.stat(), "st_birthtime")  # noqa: B009 - only macOS has it
        os.utime(scratch, (created, created))
        os.utime(scratch)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # Plain fsync leaves the data in the drive's cache there.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
