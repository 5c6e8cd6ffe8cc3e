"""Names and paths: when two are the same, and what lies above one."""

import unicodedata
from collections.abc import Iterator


def fold_name(name: str) -> str:
    """Equal for names and paths that macOS, Windows or Obsidian take to be the same."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def name_key(path: str) -> str:
    """What a file, and every link that may point at it, have in common."""
    return fold_name(path.rstrip("/").rpartition("/")[2]).removesuffix(".md")


def with_parents(path: str) -> Iterator[str]:
    """`a/b/c`, `a/b` and `a`."""
    while path:
        yield path
        path = path.rpartition("/")[0]
