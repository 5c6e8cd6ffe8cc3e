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
    written: list[str | None] = []
    for key, whole in details.properties.items():
        own: Sequence[str | float | None] = list(_values_of(whole)) or [None]
        if key not in frontmatter:
            written.append(None)
        else:
            written.append(_AS_THE_VALUE if frontmatter[key] is own[0] else to_json(frontmatter[key]))
        written += [None] * (len(own) - 1)
        keys += [key] * len(own)
        values += own
    return NewProperties(keys, values, written)


def _values_of(value: Any) -> Iterator[str | float]:
    if isinstance(value, Numeral):
        yield float(value)
    elif isinstance(value, str):
        yield from map(_plain, _WIKILINK.findall(value) if _LISTED_LINKS.fullmatch(value) else [value])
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
