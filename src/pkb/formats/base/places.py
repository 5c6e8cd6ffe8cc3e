"""What a base knows of a file from its path alone."""

import posixpath
import re
from collections.abc import Callable

_LEADING_DOTS = re.compile(r"^(?:\.\.?/)+")


def short_name(path: str) -> str:
    """Only a note's name goes without its extension."""
    return path[path.rfind("/") + 1 :].removesuffix(".md")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def from_the_top(target: str) -> str:
    """A link in an expression has no folder to start from."""
    return _LEADING_DOTS.sub("", target)


PLACE_FIELDS: dict[str, Callable[[str], str]] = {
    "name": short_name,
    "basename": lambda path: posixpath.splitext(posixpath.basename(path))[0],
    "fullname": posixpath.basename,
    "path": lambda path: path,
    "folder": folder_of,
}
