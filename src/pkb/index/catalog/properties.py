"""Turns a note's properties into the rows of the `properties` table, one for each value."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from pkb.formats.format import Details
from pkb.formats.local_time import in_local_zone
from pkb.formats.note.frontmatter import Numeral
from pkb.formats.note.links import whole_link_target
from pkb.index.catalog.records import NewProperties, to_json

_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]* ?(?:Z|[+-]\d\d:?\d\d)?", re.ASCII)
_WIKILINK = re.compile(r"\[\[[^\[\]]++\]\]")
_LISTED_LINKS = re.compile(rf"(?:{_WIKILINK.pattern}[, ]*+){{2,}}")
"""Several links in one string, which is how an inline field writes a list."""
_AS_THE_VALUE = ""
"""Stands in the `frontmatter` column where that would only repeat the `value` column."""


def new_properties(details: Details) -> NewProperties:
    """An empty property gets one row, whose value is null."""
    frontmatter = details.properties if details.frontmatter is None else details.frontmatter
    keys: list[str] = []
    values: list[str | float | None] = []
    frontmatter_json: list[str | None] = []
    for key, value in details.properties.items():
        key_values: Sequence[str | float | None] = list(_values_of(value)) or [None]
        if key not in frontmatter:
            frontmatter_json.append(None)
        elif frontmatter[key] is key_values[0]:
            frontmatter_json.append(_AS_THE_VALUE)
        else:
            frontmatter_json.append(to_json(frontmatter[key]))
        frontmatter_json += [None] * (len(key_values) - 1)
        keys += [key] * len(key_values)
        values += key_values
    return NewProperties(keys, values, frontmatter_json)


def _values_of(value: Any) -> Iterator[str | float]:
    if isinstance(value, Numeral):
        yield float(value)
    elif isinstance(value, str) and _LISTED_LINKS.fullmatch(value):
        yield from map(_plain, _WIKILINK.findall(value))
    elif isinstance(value, str):
        yield _plain(value)
    elif isinstance(value, list):
        for inner in value:
            yield from _values_of(inner)
    elif isinstance(value, dict):
        yield to_json(value)
    elif isinstance(value, bool):
        yield int(value)
    elif value is not None:
        yield value


def _plain(text: str) -> str:
    """Turns a link into its target's name, and a time into local time as SQLite writes it."""
    if target := whole_link_target(text):
        return target.rpartition("/")[2].removesuffix(".md")
    if _TIME.fullmatch(text):
        with suppress(ValueError, OverflowError, OSError):
            time = datetime.fromisoformat(text)
            local = in_local_zone(time).replace(tzinfo=None) if time.tzinfo else time
            return local.isoformat(" ", "seconds")
    return text
