"""The folders that macOS keeps from a program until the user allows it, and what to say when it has done so."""

import errno
import os
import stat
import sys
from pathlib import Path
from typing import NamedTuple

from pkb.paths import fold_name


class ProtectedFolder(NamedTuple):
    folder: str
    title: str
    is_asked_for: bool = True
    """Whether macOS asks the user when an app first goes there. Otherwise the app needs Full Disk Access."""


_PROTECTED_FOLDERS = [
    ProtectedFolder("~/Documents", "Documents"),
    ProtectedFolder("~/Desktop", "Desktop"),
    ProtectedFolder("~/Downloads", "Downloads"),
    ProtectedFolder("~/Library/Mobile Documents", "iCloud Drive"),
    ProtectedFolder("~/Library/CloudStorage", "cloud drives"),
    ProtectedFolder("/Volumes", "removable and network volumes"),
    ProtectedFolder("~/Library/Mail", "Apple Mail's folder", is_asked_for=False),
    ProtectedFolder("~/Library/Containers", "other apps' data", is_asked_for=False),
    ProtectedFolder("~/Library/Group Containers", "other apps' data", is_asked_for=False),
]


def is_macos() -> bool:
    return sys.platform == "darwin"


def protected_folder(path: str | Path) -> ProtectedFolder | None:
    if not is_macos():
        return None
    folded = Path(fold_name(str(path)))
    for place in _PROTECTED_FOLDERS:
        if folded.is_relative_to(fold_name(os.path.expanduser(place.folder))):
            return place
    return None


def how_to_allow(place: ProtectedFolder | None, app: str) -> str:
    """Advice for the user. It names Python too, as some apps do not pass their permissions on to what they start."""
    setting = "Files and Folders" if place and place.is_asked_for else "Full Disk Access"
    return (
        f"Allow {app} in System Settings > Privacy & Security > {setting}, and restart it. "
        f"If that does not help, give Full Disk Access to {os.path.realpath(sys.executable)}."
    )


def is_refusal(error: BaseException) -> bool:
    """Whether macOS itself refused. It gives EPERM, where a file's own permissions give EACCES."""
    return is_macos() and isinstance(error, OSError) and error.errno == errno.EPERM


def refusal(error: OSError) -> str | None:
    """The cause and the remedy, if it was macOS that refused."""
    if not is_refusal(error):
        return None
    paths = [str(path) for path in (error.filename, error.filename2) if isinstance(path, str | Path)]
    if any(map(_is_locked, paths)):
        return "macOS has it locked. Select it in Finder, choose Get Info, and clear Locked."
    place = next(filter(None, map(protected_folder, paths)), None)
    remedy = how_to_allow(place, "the app that starts pkb (your assistant, or the terminal)")
    return f"macOS keeps pkb out of {place.title if place else 'that place'}. {remedy}"


def describe_os_error(error: OSError, remedy: str = "") -> str:
    """The cause of an error and then `remedy`, in whole sentences. A refusal by macOS has a remedy of its own."""
    return refusal(error) or f"{error.strerror}. {remedy}".rstrip()


def _is_locked(path: str) -> bool:
    try:
        return bool(getattr(os.lstat(path), "st_flags", 0) & stat.UF_IMMUTABLE)
    except OSError:
        return False
