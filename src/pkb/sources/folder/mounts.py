"""Tells a source's folder from the bare mount point that takes its place while its disk is not mounted.

Without this, an absent disk would look as if all of its files had been deleted.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pkb.config import state_folder
from pkb.errors import ConfigError, NotFound, Unavailable
from pkb.macos import refusal
from pkb.sources.folder.durable import replace_file


class _FolderIdentity(NamedTuple):
    """The identity of the folder that was at a path when that path last held files."""

    device: int
    inode: int
    is_mount: bool
    since: float

    def matches(self, status: os.stat_result) -> bool:
        return (self.device, self.inode) == (status.st_dev, status.st_ino)


class Mount:
    """Checks that a folder is still the one that held the user's files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._with_trailing_slash = os.path.join(folder, "")
        self._latest: _FolderIdentity | None = None

    def check(self) -> None:
        """Raises `Unavailable` if the folder is missing, or has been replaced by a bare mount point."""
        status = self._status()
        if self._latest and self._latest.matches(status):
            return
        earlier = _load(self._folder) or self._latest
        if earlier and not earlier.matches(status) and self._is_bare(earlier):
            check_macos_allows(self._folder)
            raise Unavailable(
                f"{self._folder} is not the folder that held your files: its disk seems not to be mounted. "
                "Mount it, or add a file to it if it is meant to be new."
            )

    def remember(self) -> None:
        """Records the folder's identity, if it holds files.

        The record is kept with the state, because a server may start with a new index while the disk is away.
        """
        status = self._status()
        if (self._latest and self._latest.matches(status)) or not holds_files(self._folder):
            return
        self.check()
        self._latest = _FolderIdentity(status.st_dev, status.st_ino, os.path.ismount(self._folder), since=time.time())
        with suppress(OSError, ConfigError):  # Reading needs no state, and a write will name this fault.
            replace_file(_record_path(self._folder), json.dumps(self._latest).encode(), {"mode": 0o600})

    def _is_bare(self, earlier: _FolderIdentity) -> bool:
        """Whether the folder holds no files of the user's.

        A mount point may hold stray files, but they are older than the mount that hid them.
        """
        was_unmounted = earlier.is_mount and not os.path.ismount(self._folder)
        return not holds_files(self._folder, since=earlier.since if was_unmounted else None)

    def _status(self) -> os.stat_result:
        try:
            return os.stat(self._with_trailing_slash)  # The slash makes it fail for anything but a folder.
        except OSError:
            check_macos_allows(self._folder)
            raise Unavailable(f"The folder {self._folder} is missing. Check its path, or mount it.") from None


def why_macos_refuses(folder: Path) -> str | None:
    """Returns why macOS forbids this process to list `folder`, if it does. It would otherwise seem missing or empty."""
    try:
        os.scandir(folder).close()
    except OSError as error:
        return refusal(error)
    return None


def check_macos_allows(folder: Path) -> None:
    """Raises `Unavailable` if macOS forbids this process to list `folder`."""
    if cause := why_macos_refuses(folder):
        raise Unavailable(f"Cannot use {folder}: {cause}")


def check_is_folder(folder: Path) -> None:
    if not os.path.isdir(folder):
        check_macos_allows(folder)
        raise NotFound(f"The folder {folder} is missing, or is not a folder. Check its path.")


def check_inner_mount(folder: Path) -> None:
    """Raises `Unavailable` if a folder inside a source is empty and was last seen as a mounted disk.

    Other folders are not checked, since they come and go.
    """
    with os.scandir(folder) as entries:
        if any(not entry.name.startswith(".") for entry in entries):
            return
    earlier = _load(folder)
    if earlier and earlier.is_mount:
        Mount(folder).check()


def holds_files(folder: Path, since: float | None = None) -> bool:
    """Whether there is a file at any depth of `folder`, or with `since`, one that has changed after that time.

    Dot-files do not count, because apps and file managers put them in any folder that they open.
    """
    for parent, folders, files in os.walk(folder):
        visible = (os.path.join(parent, name) for name in files if not name.startswith("."))
        if any(since is None or os.lstat(path).st_ctime > since for path in visible):
            return True
        folders[:] = [name for name in folders if not name.startswith(".")]
    return False


def _load(folder: Path) -> _FolderIdentity | None:
    try:
        return _FolderIdentity(*json.loads(_record_path(folder).read_bytes()))
    except (OSError, ValueError):
        return None


def _record_path(folder: Path) -> Path:
    return state_folder() / f"folder-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}.json"
