"""Logseq's conventions: the names of pages, the properties at the top of a page, and the folders of backups."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time

from pkb.formats.names import unescaped_name
from pkb.formats.note.inline_fields import InlineField
from pkb.formats.note.moment import day_of_path, format_moment
from pkb.formats.note.tags import WrittenTag

_BACKUPS = ("/logseq/bak/", "/logseq/version-files/")
_JOURNAL_FILE = "YYYY_MM_DD"
_JOURNAL_TITLE = "MMM Do, YYYY"
_KEY_AND_VALUE = r"(?P<key>[\w.-]{1,100}+)::(?=\s|\Z)(?P<value>[^\r\n]*+)"
_FIRST_PROPERTY = re.compile(rf"\s*+(?:- )?{_KEY_AND_VALUE}")
_NEXT_PROPERTY = re.compile(rf"(?:\r\n|\r|\n)[ \t]*+{_KEY_AND_VALUE}")
_LISTED_PAGE = re.compile(
    r"""
    \#?\[\[([^\[\]]*+)\]\]                      # [[big job]] or #[[big job]]
    | \#([^\s,，#]++)                           # #soon
    | ([^\s,，#\[](?:[^,，#\[]|(?<=\S)\#)*+)    # plain words, up to a comma
    """,
    re.VERBOSE,
)
_BLOCK_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_backup(path: str) -> bool:
    return any(folder in f"/{path}" for folder in _BACKUPS)


def is_page(path: str) -> bool:
    return ("/pages/" in f"/{path}" or is_journal(path)) and path.endswith(".md")


def is_journal(path: str) -> bool:
    return "/journals/" in f"/{path}"


def page_name(path: str) -> str:
    """Returns the page's name: `House/Roof` for `House___Roof.md`, and `Mar 5th, 2024` for `journals/2024_03_05.md`."""
    stem = path.rpartition("/")[2].rpartition(".")[0]
    if is_journal(path) and (day := day_of_path(stem, _JOURNAL_FILE)):
        return format_moment(datetime.combine(day, time(), UTC), _JOURNAL_TITLE)
    return unescaped_name(stem)


def page_properties(text: str) -> dict[str, str]:
    """Returns the `key:: value` lines that a page begins with, by their keys in lower case."""
    return {line["key"].lower(): line["value"].strip() for line in _property_lines(text)}


def page_tags(text: str) -> list[WrittenTag]:
    """Returns the tags that the page's `tags::` property lists."""
    values = [line.span("value") for line in _property_lines(text) if line["key"].lower() == "tags"]
    listed = _LISTED_PAGE.finditer(text, *values[-1]) if values else ()
    return [tag for found in listed if (tag := WrittenTag.of(found, " \t")).name]


def _property_lines(text: str) -> Iterator[re.Match[str]]:
    found = _FIRST_PROPERTY.match(text)
    while found:
        yield found
        found = _NEXT_PROPERTY.match(text, found.end())


def pages_in(value: str) -> list[str]:
    """Returns the pages that a value of `tags::` or `alias::` lists, as in `house, [[big job]] #soon`."""
    return [name for parts in _LISTED_PAGE.findall(value) if (name := "".join(parts).strip())] if value else []


def given_names(text: str) -> list[str]:
    """Returns the page's `title::` and `alias::` names, by which a link reaches it whatever its file is called."""
    properties = page_properties(text)
    return [name for name in (properties.get("title"), *pages_in(properties.get("alias", ""))) if name]


def is_bookkeeping(field: InlineField) -> bool:
    """Whether this is one of the fields that Logseq itself writes under blocks, and does not show."""
    key, value, _ = field
    is_id = key == "id" and _BLOCK_ID.fullmatch(value) is not None
    return is_id or key.startswith("logseq.") or (key, value) == ("collapsed", "true")
