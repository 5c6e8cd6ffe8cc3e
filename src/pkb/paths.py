"""One name for a folder, however it was typed. A disk may ignore letter case and Unicode form, as a Mac's does."""

import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def fold_name(name: str) -> str:
    """A key that is equal for names and paths that macOS, Windows or Obsidian take to be the same."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def real_path(given: str | Path) -> Path:
    """The path made absolute, without symlinks, and spelled as the disk spells it."""
    resolved = Path(given).expanduser().resolve()
    if sys.platform == "win32":  # There, `resolve` gives the disk's spelling already.
        return _without_long_prefix(resolved)
    spelled = resolved.anchor
    for name in resolved.parts[1:]:
        spelled = os.path.join(spelled, spelled_name(spelled, name, only_if_present=True))
    return Path(spelled)


def quote_for_shell(path: str) -> str:
    """Quotes a path or another word of a command for the user to type. Only double quotes suit both Windows shells."""
    if sys.platform != "win32":
        return shlex.quote(path)
    if re.search(r'[$`%"]', path):  # Double quotes do not protect these, so quote for PowerShell, the usual shell.
        return "'" + path.replace("'", "''") + "'"
    return path if re.fullmatch(r"[\w.:\\/-]+", path) else f'"{path}"'


def spelled_name(folder: str, name: str, *, only_if_present: bool = False) -> str:
    """The spelling of the entry of `folder` that differs from `name` at most in case and Unicode form, or `name`.

    With `only_if_present`, an entry counts only if the disk itself opens it under `name`.
    """
    if os.path.lexists(os.path.join(folder, name)):
        if _has_one_spelling(folder, name):
            return name
    elif only_if_present:
        return name
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return name
    if name in names:
        return name
    folded = fold_name(name)
    return min((other for other in names if fold_name(other) == folded), default=name)


def _has_one_spelling(folder: str, name: str) -> bool:
    """Whether an existing entry is surely spelled like `name`. This saves listing the folder on most disks."""
    if not name.isascii():
        return False
    other_case = name.swapcase()
    return other_case == name or not os.path.lexists(os.path.join(folder, other_case))


def spelled_like(folder: Path, others: Iterable[Path]) -> Path:
    """Respells the leading part that `folder` shares with one of `others` as that one spells it.

    `real_path` cannot find the disk's spelling below a parent that may be passed through, but not listed.
    """
    for other in others:
        shared = _count_shared_parts(folder, other)
        ours, theirs = Path(*folder.parts[:shared]), Path(*other.parts[:shared])
        with suppress(OSError):
            if ours != theirs and ours.samefile(theirs):
                folder = theirs.joinpath(*folder.parts[shared:])
    return folder


def _count_shared_parts(one: Path, other: Path) -> int:
    count = 0
    for ours, theirs in zip(one.parts, other.parts, strict=False):
        if fold_name(ours) != fold_name(theirs):
            break
        count += 1
    return count


def _without_long_prefix(path: Path) -> Path:
    r"""`\\?\C:\Notes` is `C:\Notes`, and `\\?\UNC\nas\Notes` is `\\nas\Notes`."""
    rest = str(path).removeprefix("\\\\?\\")
    if rest.upper().startswith("UNC\\"):
        return Path("\\" + rest[len("UNC") :])
    return Path(rest) if Path(rest).is_absolute() else path
