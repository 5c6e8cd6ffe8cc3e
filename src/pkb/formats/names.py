"""Derives keys, ids and displayed names from the paths of files."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from pkb.formats.note.dates import day_in
from pkb.paths import fold_name as fold_name

_JOURNAL_TITLE = re.compile(r"[a-z]{3} \d\d?[a-z]{2}, \d{4}")
"""The title of a journal page in Logseq, case-folded: `mar 5th, 2024`."""


def name_key(path: str) -> str:
    """Returns the lookup key that a file shares with every link target that may point at it.

    That is the case-folded file name without `.md`. Logseq needs more: `[[House/Roof]]` points at `House___Roof.md`,
    `[[Why?]]` at `Why%3F.md`, and `[[Mar 5th, 2024]]` at `2024_03_05.md`.
    """
    name = path.rstrip("/").rpartition("/")[2]
    if "___" in name or "%" in name:
        name = unescaped_name(name).rpartition("/")[2]
    name = fold_name(name).removesuffix(".md")
    if ", " in name and _JOURNAL_TITLE.fullmatch(name) and (day := day_in(name)):
        return f"{day:%Y_%m_%d}"
    return name


def unescaped_name(name: str) -> str:
    """Returns the name of the Logseq page that is stored under this file name."""
    return unquote(name.replace("___", "/"))


def displayed_format(kind: str, format: str | None) -> str | None:
    """Returns a format's name as callers see it: `mail` for any message, and `chat` for any exported chat."""
    if kind == "message" and format:
        return "mail"
    return "chat" if format in ("chatgpt", "claude") else format


def file_id(sources: Sequence[str], source: str, path: str) -> str:
    """Returns a file's id: `source:path`, or the bare path in the first of the `sources`.

    A path that itself looks prefixed, such as `mail:x.md`, always gets its source, or it would be another item's id.
    """
    name, colon, _ = path.partition(":")
    has_prefix = colon and (name in sources or name in ("mail", "daily"))
    return path if source == sources[0] and not has_prefix else f"{source}:{path}"


def with_parents(path: str) -> Iterator[str]:
    """Yields the path and each folder above it: `a/b/c`, `a/b` and `a`."""
    while path:
        yield path
        path = path.rpartition("/")[0]
