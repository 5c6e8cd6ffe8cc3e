"""Telling a source's folder from the mount point that stands in its place while its disk is away."""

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
from pkb.sources.durable import replace_file


class _Sighting(NamedTuple):
    """The folder that was at a path when that last held files."""

    device: int
    inode: int
    is_mount: bool
    since: float

    def is_of(self, status: os.stat_result) -> bool:
        return (self.device, self.inode) == (status.st_dev, status.st_ino)


class Mount:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._only_if_a_folder = os.path.join(folder, "")
        self._latest: _Sighting | None = None

    def check(self) -> None:
        status = self._status()
        if self._latest and self._latest.is_of(status):
            return
        earlier = _load(self._folder) or self._latest
        if earlier and not earlier.is_of(status) and self._is_bare(earlier):
            check_allowed(self._folder)
            raise Unavailable(
                f"{self._folder} is not the folder that held your files: its disk seems not to be mounted. "
                "Mount it, or add a file to it if it is meant to be new."
            )

    def remember(self) -> None:
        """It is kept with the state, since a server may start while the disk is away, and with a new index."""
        status = self._status()
        if (self._latest and self._latest.is_of(status)) or not holds_files(self._folder):
            return
        self.check()
        self._latest = _Sighting(status.st_dev, status.st_ino, os.path.ismount(self._folder), since=time.time())
        with suppress(OSError, ConfigError):  # Reading needs no state, and a write will name this fault.
            replace_file(_record(self._folder), json.dumps(self._latest).encode(), {"mode": 0o600})

    def _is_bare(self, earlier: _Sighting) -> bool:
        """A mount point may hold stray files, but they are older than the mount that has hidden them."""
        is_uncovered = earlier.is_mount and not os.path.ismount(self._folder)
        return not holds_files(self._folder, since=earlier.since if is_uncovered else None)

    def _status(self) -> os.stat_result:
        try:
            return os.stat(self._only_if_a_folder)
        except OSError:
            check_allowed(self._folder)
            raise Unavailable(f"The folder {self._folder} is missing. Check its path, or mount it.") from None


def refusal_of(folder: Path) -> str | None:
    """Why macOS does not let this process list `folder`, which would otherwise pass for missing or empty."""
    try:
        os.scandir(folder).close()
    except OSError as error:
        return refusal(error)
    return None


def check_allowed(folder: Path) -> None:
    if cause := refusal_of(folder):
        raise Unavailable(f"Cannot use {folder}: {cause}")


def check_is_folder(folder: Path) -> None:
    if not os.path.isdir(folder):
        check_allowed(folder)
        raise NotFound(f"The folder {folder} is missing, or is not a folder. Check its path.")


def check_inner_mount(folder: Path) -> None:
    """Folders inside a source come and go, so only one that has been seen as a mount is missed."""
    with os.scandir(folder) as entries:
        if any(not entry.name.startswith(".") for entry in entries):
            return
    earlier = _load(folder)
    if earlier and earlier.is_mount:
        Mount(folder).check()


def holds_files(folder: Path, since: float | None = None) -> bool:
    """Apps and file managers put dot-files in any folder that they open, so those do not count."""
    for parent, folders, files in os.walk(folder):
        visible = (os.path.join(parent, name) for name in files if not name.startswith("."))
        if any(since is None or os.lstat(path).st_ctime > since for path in visible):
            return True
        folders[:] = [name for name in folders if not name.startswith(".")]
    return False


def _load(folder: Path) -> _Sighting | None:
    try:
        return _Sighting(*json.loads(_record(folder).read_bytes()))
    except (OSError, ValueError):
        return None


def _record(folder: Path) -> Path:
    return state_folder() / f"folder-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}.json"
