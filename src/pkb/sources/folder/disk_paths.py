r"""Turns a path in a source into the path that the operating system is given.

On Windows that begins with `\\?\`. It may then be longer than 260 characters, and it is taken literally: `aux.md` is
not a device, and `Private./a.md` is not another name for `Private/a.md`.
"""

import os
import re
import stat
import sys
from pathlib import Path

_EXTENDED = "\\\\?\\"
_NOT_IN_WINDOWS_NAMES = re.compile(r'[<>:"\\|?*\x01-\x1f]')
_NAME_SURROGATE = 0x20000000
"""The bit of a reparse tag that is set for symlinks and junctions, but not for the files of a cloud drive."""


def disk_prefix(root: Path) -> str:
    """Returns what goes before a `native_path` in the resolved folder `root`. It ends in a separator."""
    folder = os.path.join(root, "")
    if sys.platform != "win32" or folder.startswith(_EXTENDED):
        return folder
    is_share = folder.startswith("\\\\")
    return _EXTENDED + (f"UNC{folder[1:]}" if is_share else folder)


def native_path(path: str) -> str:
    """Returns a relative path with this system's separators.

    On Windows a backslash would make a folder, and a colon a hidden stream. Such characters become `|`, which no name
    there can hold, so the path finds nothing.
    """
    if sys.platform == "win32":
        return _NOT_IN_WINDOWS_NAMES.sub("|", path).replace("/", "\\")
    return path


def is_impossible(path: str) -> bool:
    """Whether no file on this system can have that path."""
    return sys.platform == "win32" and bool(_NOT_IN_WINDOWS_NAMES.search(path))


def is_link(status: os.stat_result) -> bool:
    """Whether it is the status of a symlink or a Windows junction."""
    return stat.S_ISLNK(status.st_mode) or bool(getattr(status, "st_reparse_tag", 0) & _NAME_SURROGATE)


def may_be_alias(disk_path: str) -> bool:
    """Whether the path's last part may stand for another name: a link, or a Windows short name like `PRIVAT~1`."""
    if sys.platform == "win32" and "~" in os.path.basename(disk_path):
        return True
    try:
        return is_link(os.lstat(disk_path))
    except (OSError, ValueError):
        return False
