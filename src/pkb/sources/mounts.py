"""Telling a source's folder from the mount point that stands in its place while its disk is away."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pkb.config import state_folder
from pkb.errors import ConfigError, Unavailable
from pkb.sources.durable import replace_file


class _Identity(NamedTuple):
    device: int
    inode: int


class _Sighting(NamedTuple):
    """The folder that was at the root's path when that last held files."""

    device: int
    inode: int
    is_mount: bool
    since: float


class Mount:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._as_folder = os.path.join(root, "")
        self._remembered: _Identity | None = None

    def check(self) -> None:
        identity = self._identity()
        if identity == self._remembered:
            return
        earlier = self._load()
        if earlier and _Identity(earlier.device, earlier.inode) != identity and self._is_bare(earlier):
            raise Unavailable(
                f"{self._root} is not the folder that held your files: its disk seems not to be mounted. "
                "Mount it, or add a file to it if it is meant to be new."
            )

    def remember(self) -> None:
        """It is kept with the state, since a server may start while the disk is away, and with a new index."""
        identity = self._identity()
        if identity == self._remembered or not holds_files(self._root):
            return
        self.check()
        sighting = _Sighting(*identity, is_mount=os.path.ismount(self._root), since=time.time())
        with suppress(OSError, ConfigError):  # Reading needs no state, and a write will name this fault.
            replace_file(self._record(), json.dumps(sighting).encode(), {"mode": 0o600})
        self._remembered = identity

    def _is_bare(self, earlier: _Sighting) -> bool:
        """A mount point may hold stray files, but they are older than the mount that has hidden them."""
        is_uncovered = earlier.is_mount and not os.path.ismount(self._root)
        return (is_uncovered and self._root.stat().st_ctime < earlier.since) or not holds_files(self._root)

    def _identity(self) -> _Identity:
        try:
            status = os.stat(self._as_folder)
        except OSError:
            raise Unavailable(f"The folder {self._root} is missing. Check its path, or mount it.") from None
        return _Identity(status.st_dev, status.st_ino)

    def _load(self) -> _Sighting | None:
        try:
            return _Sighting(*json.loads(self._record().read_bytes()))
        except (OSError, ValueError):
            return None

    def _record(self) -> Path:
        return state_folder() / f"folder-{hashlib.sha256(bytes(self._root)).hexdigest()[:16]}.json"


def holds_files(folder: Path) -> bool:
    """Apps and file managers put dot-files in any folder that they open, so those do not count."""
    for _, folders, files in os.walk(folder):
        if any(not name.startswith(".") for name in files):
            return True
        folders[:] = [name for name in folders if not name.startswith(".")]
    return False
