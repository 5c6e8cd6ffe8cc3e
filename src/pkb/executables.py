"""Finds a program by its name, but never in the current folder, which may hold the user's notes and downloads."""

import os
import sys

_WINDOWS_PROGRAMS = (".exe", ".com")
_BATCH_FILES = (".cmd", ".bat")


def search_path() -> list[str]:
    """PATH without its relative entries."""
    entries = os.get_exec_path()
    if sys.platform == "win32":
        entries = [entry.strip('"') for entry in entries]
    return list(filter(os.path.isabs, entries))


def find_program(name: str) -> str | None:
    """`shutil.which` would look in the current folder on Windows, or, if given a folder, not add `.exe`."""
    for file_name in _file_names(name):
        for folder in search_path():
            path = os.path.join(folder, file_name)
            if os.access(path, os.X_OK) and not os.path.isdir(path):
                return path
    return None


def is_batch_file(path: str) -> bool:
    """Whether Windows would hand the file to its shell. It ignores dots and spaces at the end of a name."""
    return sys.platform == "win32" and path.lower().rstrip(". ").endswith(_BATCH_FILES)


def _file_names(name: str) -> list[str]:
    """The file names to look for, in order: a real program anywhere on PATH goes before a batch file."""
    endings = (*_WINDOWS_PROGRAMS, *_BATCH_FILES)
    if sys.platform != "win32" or name.lower().endswith(endings):
        return [name]
    return [name + ending for ending in endings]
