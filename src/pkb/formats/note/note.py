"""A note: its title, date, tags, aliases, headings and links."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pkb.formats.format import Details, Extracted, RawFile
from pkb.formats.note.dates import date_of, day_in
from pkb.formats.note.frontmatter import Frontmatter, read_frontmatter
from pkb.formats.note.links import WrittenLink, find_links
from pkb.formats.note.markdown import Structure, inline_tags, read_structure
from pkb.formats.note.moment import day_of_path
from pkb.formats.text import decode

MARKDOWN_SUFFIXES = (".md", ".markdown")
_LONGEST_TAG = 200
"""Each level of a nested tag is indexed, so its cost grows with the square of its length."""
_MOST_TAGS = 5000
_CREATION_KEY = re.compile(r"created[ _-]?(?:at|on|date|time)|creation[ _-]?(?:date|time)|date[ _-]?created", re.I)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN_SUFFIXES)


def read(file: RawFile) -> Extracted:
    decoded = decode(file.data, file.encoding)
    note = Note(file.path, decoded.text, file.daily_format)
    frontmatter = note.frontmatter
    aliases = note.aliases
    details = Details(
        names=list(dict.fromkeys([*note.titles, *aliases])),
        aliases=aliases,
        tags=note.tags,
        properties=note.properties,
        tasks=sorted(note.structure.tasks),
        body_start=0 if frontmatter.problem else frontmatter.body_start,
        encoding=decoded.legacy_encoding,
    )
    headings = note.structure.headings
    return Extracted(note.text, note.titles[0], note.date, headings, note.links, problem=note.problem, details=details)


@dataclass
class Note:
    path: str
    text: str
    daily_format: str | None = None
    """As in `RawFile`."""

    @cached_property
    def frontmatter(self) -> Frontmatter:
        return read_frontmatter(self.text) if is_markdown(self.path) else Frontmatter()

    @cached_property
    def structure(self) -> Structure:
        return read_structure(self.text, self.frontmatter.body_start) if is_markdown(self.path) else Structure()

    @cached_property
    def links(self) -> list[WrittenLink]:
        return find_links(self.text, self.frontmatter, self.structure) if is_markdown(self.path) else []

    @property
    def properties(self) -> dict[str, Any]:
        return self.frontmatter.properties

    @property
    def stem(self) -> str:
        return self.path.rpartition("/")[2].rpartition(".")[0]

    @cached_property
    def titles(self) -> list[str]:
        """Its `title` property, a level-one heading at its top, and its file name, where it has them."""
        titles = texts_of(self.frontmatter.get("title"))[:1]
        for top in self.structure.headings[:1]:
            if top.level == 1 and not self.text[self.frontmatter.body_start : top.start].strip():
                titles.append(top.text)
        return [*(title for title in titles if title and "{{" not in title), self.stem]

    @property
    def aliases(self) -> list[str]:
        value = self.frontmatter.get("aliases", "alias")
        return texts_of(value.split(",") if isinstance(value, str) else value)

    @property
    def tags(self) -> list[str]:
        return [tag for tag in self._written_tags if len(tag) <= _LONGEST_TAG][:_MOST_TAGS]

    @property
    def problem(self) -> str | None:
        problems = [self.frontmatter.problem] if self.frontmatter.problem else []
        if len(self.tags) < len(self._written_tags):
            limits = f"A note can have {_MOST_TAGS:,} tags of up to {_LONGEST_TAG} characters"
            problems.append(f"{limits}, so its others are only text.")
        return " ".join(problems) or None

    @cached_property
    def _written_tags(self) -> list[str]:
        tags = re.findall(r"[^\s,#]+", " ".join(texts_of(self.frontmatter.get("tags", "tag"))))
        if is_markdown(self.path):
            tags += inline_tags(self.text, self.frontmatter.body_start, self.structure)
        first_spelling: dict[str, str] = {}
        for tag in tags:
            first_spelling.setdefault(tag.casefold(), tag)
        return list(first_spelling.values())

    @property
    def date(self) -> datetime.date | None:
        """From its `date` or `created` property, else its path, else a property such as `date created`."""
        stated = _first_date(map(self.frontmatter.get, ("date", "created")))
        stamps = (value for key, value in self.frontmatter.properties.items() if _CREATION_KEY.fullmatch(key))
        return stated or self._daily_date or day_in(self.stem) or _first_date(stamps)

    @property
    def _daily_date(self) -> datetime.date | None:
        return day_of_path(self.path.rpartition(".")[0], self.daily_format) if self.daily_format else None


def texts_of(value: Any) -> list[str]:
    """A property's value, or each of its values, as text."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in texts_of(item)]
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).strip()
    return [text] if text else []


def _first_date(values: Iterable[Any]) -> datetime.date | None:
    dates = (date_of(written) for value in values for written in texts_of(value)[:1])
    return next(filter(None, dates), None)
