"""Reads a note: its title, date, tags, aliases, properties, headings, links and tasks."""

import datetime
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pkb.formats.format import Details, Extracted, RawFile
from pkb.formats.note import excalidraw, logseq
from pkb.formats.note.dates import date_of, day_in
from pkb.formats.note.frontmatter import Frontmatter, read_frontmatter
from pkb.formats.note.inline_fields import InlineField, inline_fields, with_fields
from pkb.formats.note.links import WrittenLink, find_links
from pkb.formats.note.markdown import Span, Structure, read_structure
from pkb.formats.note.moment import day_of_path
from pkb.formats.note.queries import WrittenQuery, queries_in
from pkb.formats.note.tags import MAX_TAG_LENGTH, TAG_KEYS, WrittenTag, inline_tags, listed_tags, may_have_tags
from pkb.formats.note.tasks import NoteTask, tasks_in
from pkb.formats.text import decode

MARKDOWN_SUFFIXES = (".md", ".markdown")
_MAX_TAGS = 5000
_MAX_FIELDS = 20_000
_COMMENT = re.compile(r"%%.*?%%")
_CREATION_KEYS = (
    *("date created", "date_created", "date-created", "datecreated", "created_at", "created-at", "createdat"),
    *("created at", "created on", "created time", "created date", "creation date", "creation_date", "creation-date"),
)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN_SUFFIXES)


def read(file: RawFile) -> Extracted:
    decoded = decode(file.data, file.encoding)
    note = Note(file.path, decoded.text, file.daily_format)
    frontmatter = note.frontmatter
    aliases = note.aliases
    properties = note.properties
    tasks = note.tasks
    details = Details(
        names=list(dict.fromkeys([*note.titles, *aliases])),
        aliases=aliases,
        tags=note.tags,
        properties=properties,
        frontmatter=None if properties is frontmatter.properties else frontmatter.properties,
        task_marks=sorted({task.mark for task in tasks}),
        body_start=0 if frontmatter.problem else frontmatter.body_start,
        encoding=decoded.legacy_encoding,
        comments=note.comments,
        machine_data=note.machine_data,
        queries=sorted({f"```{query.language}" for query in note.queries}),
    )
    return Extracted(
        note.text,
        title=note.titles[0],
        date=note.date,
        headings=note.structure.headings,
        links=note.all_links,
        problem=note.problem,
        details=details,
        tasks=tasks,
    )


@dataclass
class Note:
    """A note's text, and all that can be derived from it. Each part is parsed when it is first asked for."""

    path: str
    text: str
    daily_format: str | None = None
    """See `RawFile.daily_format`."""

    @cached_property
    def frontmatter(self) -> Frontmatter:
        return read_frontmatter(self.text) if is_markdown(self.path) else Frontmatter()

    @cached_property
    def structure(self) -> Structure:
        return read_structure(self.text, self.frontmatter.body_start) if is_markdown(self.path) else Structure()

    @cached_property
    def links(self) -> list[WrittenLink]:
        """The links that name a file."""
        return [link for link in self.all_links if link.target]

    @cached_property
    def all_links(self) -> list[WrittenLink]:
        """All links, including those such as `[[#Heading]]`, whose target is empty."""
        return find_links(self.text, self.frontmatter, self.structure) if is_markdown(self.path) else []

    @property
    def properties(self) -> dict[str, Any]:
        """The properties of the frontmatter, together with the inline fields."""
        properties = self.frontmatter.properties
        return with_fields(properties, self.fields[:_MAX_FIELDS]) if self.fields else properties

    @property
    def tasks(self) -> list[NoteTask]:
        return tasks_in(self.text, self.frontmatter.body_start, self.structure) if is_markdown(self.path) else []

    @property
    def comments(self) -> list[Span]:
        comments = self.structure.comments
        return excalidraw.users_comments(self.text, comments) if comments and self._is_drawing else comments

    @property
    def machine_data(self) -> list[Span]:
        return excalidraw.machine_data(self.text, self.structure.code) if self._is_drawing else []

    @property
    def body(self) -> str:
        return self.text[self.frontmatter.body_start :]

    @property
    def stem(self) -> str:
        return self.path.rpartition("/")[2].rpartition(".")[0]

    @cached_property
    def titles(self) -> list[str]:
        """The note's titles, best first.

        They are its `title` property, a level-one heading at its top, its page name in Logseq, and its file name.
        """
        titles = texts_of(self._page_value("title"))[:1]
        for top in self.structure.headings[:1]:
            if top.level == 1 and not self.text[self.frontmatter.body_start : top.start].strip():
                titles.append(_COMMENT.sub("", top.text).strip())
        if logseq.is_page(self.path) and (name := logseq.page_name(self.path)) != self.stem:
            titles.append(name)
        usable = [title for title in titles if title and "{{" not in title]  # A template's placeholder is no title.
        return [*usable, self.stem]

    @property
    def aliases(self) -> list[str]:
        value = self.frontmatter.get("aliases", "alias")
        aliases = texts_of(value.split(",") if isinstance(value, str) else value)
        return aliases or logseq.pages_in(self._page_properties.get("alias", ""))

    @cached_property
    def tags(self) -> list[str]:
        return [tag for tag in self.written_tags if len(tag) <= MAX_TAG_LENGTH][:_MAX_TAGS]

    @cached_property
    def inline_tags(self) -> list[WrittenTag]:
        start = self.frontmatter.body_start
        return list(inline_tags(self.text, start, self.structure)) if may_have_tags(self.text, start) else []

    @property
    def queries(self) -> list[WrittenQuery]:
        return list(queries_in(self.text, self.structure.code))

    @property
    def problem(self) -> str | None:
        problems = [self.frontmatter.problem] if self.frontmatter.problem else []
        if len(self.tags) < len(self.written_tags):
            limits = f"A note can have {_MAX_TAGS:,} tags of up to {MAX_TAG_LENGTH} characters"
            problems.append(f"{limits}, so its others are only text.")
        if len(self.fields) > _MAX_FIELDS:
            problems.append(f"A note can have {_MAX_FIELDS:,} inline fields, so its others are only text.")
        return " ".join(problems) or None

    @cached_property
    def written_tags(self) -> list[str]:
        """All distinct tags, including those that `tags` drops for being too long or too many."""
        tags = listed_tags(" ".join(texts_of(self.frontmatter.get(*TAG_KEYS))))
        if is_markdown(self.path):
            tags += [*logseq.page_tags(self.text), *self.inline_tags]
        first_spelling: dict[str, str] = {}
        for tag in tags:
            first_spelling.setdefault(tag.name.casefold(), tag.name)
        return list(first_spelling.values())

    @property
    def date(self) -> datetime.date | None:
        """The date in the `date` or `created` property, else in the path, else in a property such as `date created`."""
        written = _date_in(self._page_value("date")) or _date_in(self._page_value("created"))
        return written or self._daily_date or day_in(self.stem) or _date_in(self.frontmatter.get(*_CREATION_KEYS))

    @property
    def _daily_date(self) -> datetime.date | None:
        return day_of_path(self.path.rpartition(".")[0], self.daily_format) if self.daily_format else None

    @cached_property
    def fields(self) -> list[InlineField]:
        if not is_markdown(self.path) or "::" not in self.text:
            return []
        fields = inline_fields(self.text, self.frontmatter.body_start, self.structure.code)
        return [field for field in fields if not logseq.is_bookkeeping(field)]

    @cached_property
    def _page_properties(self) -> dict[str, str]:
        return logseq.page_properties(self.text) if is_markdown(self.path) else {}

    @property
    def _is_drawing(self) -> bool:
        return excalidraw.is_drawing(self.path, self.frontmatter)

    def _page_value(self, key: str) -> Any:
        """Returns a property from the top of the note.

        An inline field further down may be about one task or paragraph.
        """
        return self.frontmatter.get(key) or self._page_properties.get(key)


def texts_of(value: Any) -> list[str]:
    """Flattens a property's value into a list of texts, none of them empty."""
    if value is None:
        return []
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in texts_of(item)]
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return [text] if text else []


def _date_in(value: Any) -> datetime.date | None:
    texts = texts_of(value)
    return date_of(texts[0]) if texts else None
