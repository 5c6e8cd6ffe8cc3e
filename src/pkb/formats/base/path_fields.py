"""The fields of `file` that come from its path alone: its name, path and folder."""

import posixpath
import re
from collections.abc import Callable

_LEADING_DOTS = re.compile(r"^(?:\.\.?/)+")


def short_name(path: str) -> str:
    """Returns `file.name`, which lacks the extension for a note and has it for any other file."""
    return path[path.rfind("/") + 1 :].removesuffix(".md")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def without_leading_dots(target: str) -> str:
    """Drops a leading `./` or `../` from a target, since a link in an expression has no folder to start from."""
    return _LEADING_DOTS.sub("", target)


PATH_FIELDS: dict[str, Callable[[str], str]] = {
    "name": short_name,
    "basename": lambda path: posixpath.splitext(posixpath.basename(path))[0],
    "fullname": posixpath.basename,
    "path": lambda path: path,
    "folder": folder_of,
}
