"""Replacing a file so that a crash leaves the old or the new one, with all that is attached to it."""

import base64
import errno
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

# Writers take turns, so one name does, and recovery knows what to look for.
SCRATCH_NAME = ".pkb-write.tmp"


def replace_file(path: Path, data: bytes, attributes: dict[str, Any], check: Callable[[], None]) -> None:
    swap_file(path, data, attributes, check)
    flush_folder(path.parent)


def swap_file(path: Path, data: bytes, attributes: dict[str, Any], check: Callable[[], None]) -> None:
    """`check` runs just before the rename, and may veto it. The rename is durable once the folder is flushed."""
    scratch = path.with_name(SCRATCH_NAME)
    try:
        scratch.unlink(missing_ok=True)
        with open(
            scratch, "xb", opener=lambda name, flags: os.open(name, flags, attributes.get("mode", 0o666))
        ) as file:
            file.write(data)
            file.flush()
            _apply(attributes, scratch)
            if sys.platform == "darwin" and path.exists():
                _copy_mac_metadata(path, scratch)
            _flush(file.fileno())
        check()
        if path.exists():
            os.replace(scratch, path)
        else:
            rename_without_replacing(scratch, path)
    except BaseException:
        with suppress(OSError):
            scratch.unlink()
        raise


def rename_without_replacing(path: Path, to: Path) -> None:
    """Raises FileExistsError. A hard link makes that atomic, on the file systems that have them."""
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
    # Windows cannot open a folder, and some network file systems cannot flush one.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_attributes(path: Path) -> dict[str, Any]:
    status = path.stat()
    attributes: dict[str, Any] = {"mode": stat.S_IMODE(status.st_mode), "owner": [status.st_uid, status.st_gid]}
    if sys.platform == "linux":
        with suppress(OSError):
            attributes["extended"] = {
                name: base64.b64encode(os.getxattr(path, name)).decode() for name in os.listxattr(path)
            }
    return attributes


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
