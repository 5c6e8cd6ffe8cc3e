"""One name for a folder, however it was typed. A disk may ignore letter case and Unicode form, as a Mac's does."""

import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path


def fold_name(name: str) -> str:
    """Equal for names and paths that macOS, Windows or Obsidian take to be the same."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def real_path(given: str | Path) -> Path:
    """Absolute, without symlinks, and spelled as the disk spells it."""
    resolved = Path(given).expanduser().resolve()
    if sys.platform == "win32":  # There, resolving has done that.
        return _without_long_prefix(resolved)
    spelled = resolved.anchor
    for name in resolved.parts[1:]:
        spelled = os.path.join(spelled, spelled_name(spelled, name, only_if_present=True))
    return Path(spelled)


def for_shell(path: str) -> str:
    """As a word of a command that the user is to type. Only double quotes suit both of Windows' shells."""
    if sys.platform != "win32":
        return shlex.quote(path)
    if re.search(r"[$`%]", path):  # PowerShell would read these, and it is the usual one.
        return "'" + path.replace("'", "''") + "'"
    return path if re.fullmatch(r"[\w.:\\/-]+", path) else f'"{path}"'


def spelled_name(folder: str, name: str, *, only_if_present: bool = False) -> str:
    """The entry of `folder` that `name` stands for. With `only_if_present`, the disk itself must take it for that."""
    if os.path.lexists(os.path.join(folder, name)):
        if name.isascii() and (name == name.swapcase() or not os.path.lexists(os.path.join(folder, name.swapcase()))):
            return name
    elif only_if_present:
        return name
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return name
    folded = fold_name(name)
    return name if name in names else min((other for other in names if fold_name(other) == folded), default=name)


def spelled_like(folder: Path, others: Iterable[Path]) -> Path:
    """As `others` spell what it shares with them. That helps where a parent may be passed through, but not listed."""
    for other in others:
        pairs = zip(folder.parts, other.parts, strict=False)
        shared = len(list(takewhile(lambda pair: fold_name(pair[0]) == fold_name(pair[1]), pairs)))
        ours, theirs = Path(*folder.parts[:shared]), Path(*other.parts[:shared])
        with suppress(OSError):
            if ours != theirs and ours.samefile(theirs):
                folder = theirs.joinpath(*folder.parts[shared:])
    return folder


def _without_long_prefix(path: Path) -> Path:
    r"""`\\?\C:\Notes` is `C:\Notes`, and `\\?\UNC\nas\Notes` is `\\nas\Notes`."""
    rest = str(path).removeprefix("\\\\?\\")
    if rest.upper().startswith("UNC\\"):
        return Path("\\" + rest[len("UNC") :])
    return Path(rest) if Path(rest).is_absolute() else path
