"""Names and paths: when two are the same, and what lies above one."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from pkb.formats.note.dates import day_in
from pkb.paths import fold_name as fold_name

_JOURNAL_TITLE = re.compile(r"[a-z]{3} \d\d?[a-z]{2}, \d{4}")


def name_key(path: str) -> str:
    """What a file, and every link that may point at it, have in common.

    In Logseq, `[[House/Roof]]` points at `House___Roof.md`, `[[Why?]]` at `Why%3F.md`, and `[[Mar 5th, 2024]]` at
    `2024_03_05.md`.
    """
    name = path.rstrip("/").rpartition("/")[2]
    if "___" in name or "%" in name:
        name = unescaped_name(name).rpartition("/")[2]
    name = fold_name(name).removesuffix(".md")
    if ", " in name and _JOURNAL_TITLE.fullmatch(name) and (day := day_in(name)):
        return f"{day:%Y_%m_%d}"
    return name


def unescaped_name(name: str) -> str:
    """From a file's name to that of its page in Logseq."""
    return unquote(name.replace("___", "/"))


def shown_format(kind: str, format: str | None) -> str | None:
    """Which program wrote a message or a conversation is nothing to a caller."""
    if kind == "message" and format:
        return "mail"
    return "chat" if format in ("chatgpt", "claude") else format


def file_id(sources: Sequence[str], source: str, path: str) -> str:
    """The first of the `sources` needs no prefix, unless a file called `mail:x.md` would get another item's id."""
    name, colon, _ = path.partition(":")
    has_prefix = colon and (name in sources or name in ("mail", "daily"))
    return path if source == sources[0] and not has_prefix else f"{source}:{path}"


def with_parents(path: str) -> Iterator[str]:
    """`a/b/c`, `a/b` and `a`."""
    while path:
        yield path
        path = path.rpartition("/")[0]
