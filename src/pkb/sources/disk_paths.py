r"""From a path in a source to the one that the system is given.

On Windows that begins with `\\?\`. It may then be longer than 260 characters, and it is taken as it is written:
`aux.md` is no device, and `Private./a.md` is no other name for `Private/a.md`.
"""

import os
import re
import stat
import sys
from pathlib import Path

_EXTENDED = "\\\\?\\"
_NOT_IN_WINDOWS_NAMES = re.compile(r'[<>:"\\|?*\x01-\x1f]')
_NAME_SURROGATE = 0x20000000
"""The bit in a reparse tag that a symlink and a junction have, and a file of a cloud drive has not."""


def disk_prefix(root: Path) -> str:
    """`root` is resolved. The result ends in a separator."""
    folder = os.path.join(root, "")
    if sys.platform != "win32" or folder.startswith(_EXTENDED):
        return folder
    is_share = folder.startswith("\\\\")
    return _EXTENDED + (f"UNC{folder[1:]}" if is_share else folder)


def native(path: str) -> str:
    """A backslash would make a folder on Windows, and a colon a hidden stream. No name there can hold a `|`."""
    if sys.platform == "win32":
        return _NOT_IN_WINDOWS_NAMES.sub("|", path).replace("/", "\\")
    return path


def is_impossible(path: str) -> bool:
    """Whether no file on this system can have that path."""
    return sys.platform == "win32" and bool(_NOT_IN_WINDOWS_NAMES.search(path))


def is_link(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or bool(getattr(status, "st_reparse_tag", 0) & _NAME_SURROGATE)


def may_be_alias(disk_path: str) -> bool:
    """Whether its last part may stand for another name: as a link, or on Windows as a short name like `PRIVAT~1`."""
    if sys.platform == "win32" and "~" in os.path.basename(disk_path):
        return True
    try:
        return is_link(os.lstat(disk_path))
    except (OSError, ValueError):
        return False
