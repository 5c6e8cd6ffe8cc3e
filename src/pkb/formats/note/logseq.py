"""Logseq's pages: what they are called, the properties at their top, and their backups."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time

from pkb.formats.names import unescaped_name
from pkb.formats.note.inline_fields import Field
from pkb.formats.note.moment import day_of_path, format_moment
from pkb.formats.note.tags import WrittenTag

_BACKUPS = ("/logseq/bak/", "/logseq/version-files/")
_JOURNAL_FILE = "YYYY_MM_DD"
_JOURNAL_TITLE = "MMM Do, YYYY"
_PROPERTY = re.compile(r"\s*+(?:- )?([\w.-]{1,100}+)::(?=\s|\Z)([^\r\n]*+)")
_NEXT_PROPERTY = re.compile(r"(?:\r\n|\r|\n)[ \t]*+([\w.-]{1,100}+)::(?=\s|\Z)([^\r\n]*+)")
_LISTED = re.compile(r"#?\[\[([^\[\]]*+)\]\]|#([^\s,，#]++)|([^\s,，#\[](?:[^,，#\[]|(?<=\S)#)*+)")
_BLOCK_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_backup(path: str) -> bool:
    return any(folder in f"/{path}" for folder in _BACKUPS)


def is_page(path: str) -> bool:
    return ("/pages/" in f"/{path}" or is_journal(path)) and path.endswith(".md")


def is_journal(path: str) -> bool:
    return "/journals/" in f"/{path}"


def page_name(path: str) -> str:
    """`House/Roof` for `House___Roof.md`, and `Mar 5th, 2024` for `journals/2024_03_05.md`."""
    stem = path.rpartition("/")[2].rpartition(".")[0]
    if is_journal(path) and (day := day_of_path(stem, _JOURNAL_FILE)):
        return format_moment(datetime.combine(day, time(), UTC), _JOURNAL_TITLE)
    return unescaped_name(stem)


def page_properties(text: str) -> dict[str, str]:
    """The lines of `key:: value` that a page begins with, by their keys in lower case."""
    return {line[1].lower(): line[2].strip() for line in _property_lines(text)}


def page_tags(text: str) -> list[WrittenTag]:
    """Those that a page's `tags::` lists."""
    values = [line.span(2) for line in _property_lines(text) if line[1].lower() == "tags"]
    listed = _LISTED.finditer(text, *values[-1]) if values else ()
    return [tag for found in listed if (tag := WrittenTag.of(found, " \t")).name]


def _property_lines(text: str) -> Iterator[re.Match[str]]:
    found = _PROPERTY.match(text)
    while found:
        yield found
        found = _NEXT_PROPERTY.match(text, found.end())


def pages_in(value: str) -> list[str]:
    """Those that `tags::` or `alias::` lists, as in `house, [[big job]] #soon`."""
    return [name for parts in _LISTED.findall(value) if (name := "".join(parts).strip())] if value else []


def given_names(text: str) -> list[str]:
    """Those by which a link reaches the page, whatever its file is called."""
    properties = page_properties(text)
    return [name for name in (properties.get("title"), *pages_in(properties.get("alias", ""))) if name]


def is_bookkeeping(field: Field) -> bool:
    """Logseq writes these under blocks, and does not show them."""
    key, value, _ = field
    is_id = key == "id" and _BLOCK_ID.fullmatch(value) is not None
    return is_id or key.startswith("logseq.") or (key, value) == ("collapsed", "true")
