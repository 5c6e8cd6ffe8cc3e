"""The table of filters, `FILTERS`. Each row says what a filter indexes, and how a condition searches that."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from tantivy import Query

from pkb.errors import InvalidInput
from pkb.formats.mail.folders import displayed_folder
from pkb.formats.names import displayed_format, with_parents
from pkb.formats.unsupported import suffix_of
from pkb.index.catalog import StoredItem
from pkb.index.search import date_filters, mail_filters
from pkb.index.search.conditions import Condition, FacetValues, SearchContext
from pkb.index.search.property_filter import properties_of, property_query
from pkb.index.text.analysis import fold
from pkb.index.text.reader import all_of, any_of


class Filter(NamedTuple):
    name: str
    indexed_values: Callable[[StoredItem], Iterable[str]]
    """Returns the values under which one copy of an item is found."""
    query: Callable[[FacetValues, Condition], Query | None]
    """Returns the query for one condition, or None if that narrows nothing."""
    choices: tuple[str, ...] = ()
    """The only values that the filter takes. Empty if it takes any."""
    other_values_are_text: bool = False
    """Whether its name with any other value is searched as text, and is no error."""
    met_by: Literal["any", "mail", "message"] = "any"
    """What can meet it: any item, a message and its attachments, or a message alone."""

    @property
    def written_choices(self) -> str:
        return " or ".join(f"{self.name}:{choice}" for choice in self.choices)


def facets_of(copies: Sequence[StoredItem]) -> Iterator[str]:
    """Yields the terms of the `facet` field by which the filters find an item, given all of its copies."""
    for item in copies:
        for one in _INDEXING:
            for value in one.indexed_values(item):
                yield f"{one.name}:{value}"


def filter_query(context: SearchContext, condition: Condition) -> Query | None:
    return FILTERS[condition.name].query(context.values_of(condition.name), condition)


def paths_named(paths: FacetValues, written: str) -> list[str] | None:
    """Returns the indexed paths that `path:` means, or None for all.

    That is a folder or file from the root. Failing that, it is one of that name anywhere, and failing that, any path
    that holds the text.
    """
    _, written = _split_source(paths, written)
    path = fold(written).removeprefix("./").strip("/*")
    if not path:
        return None
    if paths.has(path):
        return [path]
    containing = [known for known in paths.known() if path in known]
    of_that_name = [known for known in containing if known.endswith(f"/{path}")]
    return of_that_name if any(map(paths.has, of_that_name)) else containing


def task_choice(status: str | None) -> str:
    """Returns the value of `task:` that finds a task of this status."""
    return "done" if status in ("done", "cancelled") else "todo"


def _nothing(item: StoredItem) -> Iterable[str]:
    return ()


def _equal(values: FacetValues, condition: Condition) -> Query:
    return values.any_of([condition.value])


def _formats(item: StoredItem) -> Iterator[str]:
    """Yields the format and the file's suffix, since people also say `docx` for an Office file."""
    yield displayed_format(item.kind, item.format) or "other"
    is_attached = item.message_id and item.kind != "message"
    if suffix := suffix_of(item.title if is_attached else item.path):
        yield suffix.removeprefix(".")


def _format(values: FacetValues, condition: Condition) -> Query:
    return values.any_of([condition.value.lower().removeprefix(".")])


def _tags(item: StoredItem) -> Iterable[str]:
    return [tag for nested in item.details.tags for tag in with_parents(fold(nested))]


def _tag(values: FacetValues, condition: Condition) -> Query:
    """A leading `#` is dropped, unless it is part of a mail label that the index has."""
    written = fold(condition.value)
    return values.any_of([written if values.has(written) else written.strip("#/,")])


def _task(marks: FacetValues, condition: Condition) -> Query:
    """The index holds only the marks of tasks. What a mark means is a vault's setting, which may change any time."""
    queries = []
    for source in marks.context.sources:
        statuses = marks.context.task_statuses(source)
        wanted = [mark for mark in marks.known() if task_choice(statuses.get(mark)) == condition.value]
        queries.append(all_of([filter_query(marks.context, Condition("source", source)), marks.any_of(wanted)]))
    return any_of(queries)


def _source(values: FacetValues, condition: Condition) -> Query:
    sources = values.context.sources
    if fold(condition.value) not in map(fold, sources):
        raise InvalidInput(f"source:{condition.value} is not known. The sources are: {', '.join(sources)}.")
    return values.any_of([fold(condition.value)])


def _paths(item: StoredItem) -> Iterator[str]:
    """Mail is also found by its folder's name in the mail program."""
    yield from with_parents(fold(item.path))
    if item.message_id:
        mailbox = item.path if item.span else item.path.rpartition("/")[0]
        yield from with_parents(fold(displayed_folder(mailbox)))


def _path(values: FacetValues, condition: Condition) -> Query | None:
    named = paths_named(values, condition.value.replace(os.sep, "/"))
    in_paths = None if named is None else values.any_of(named)
    source, _ = _split_source(values, condition.value)
    if source:
        return all_of([filter_query(values.context, Condition("source", source)), in_paths])
    return in_paths


def _split_source(values: FacetValues, written: str) -> tuple[str | None, str]:
    """Splits `work:Plans` into the source's name and the path. What names no source is all path."""
    source, colon, path = written.partition(":")
    return (source, path) if colon and source in values.context.sources else (None, written)


def _applied_by_ranking(values: FacetValues, condition: Condition) -> None:
    return None


FILTERS = {
    one.name: one
    for one in (
        Filter("kind", lambda item: [item.kind], _equal, ("note", "document", "message")),
        Filter("format", _formats, _format),
        Filter("source", lambda item: [fold(item.source)], _source),
        Filter("path", _paths, _path),
        Filter("tag", _tags, _tag),
        Filter("task", lambda item: item.details.task_marks, _task, ("todo", "done")),
        Filter("from", mail_filters.senders_of, mail_filters.person_query, met_by="mail"),
        Filter("to", mail_filters.recipients_of, mail_filters.person_query, met_by="mail"),
        Filter("with", _nothing, mail_filters.correspondent_query, met_by="mail"),
        Filter("subject", _nothing, mail_filters.subject_query, met_by="message"),
        Filter(
            "is",
            mail_filters.flags_of,
            mail_filters.flag_query,
            ("unread", "read", "flagged"),
            other_values_are_text=True,
            met_by="message",
        ),
        Filter(
            "has", mail_filters.has_values_of, _equal, ("attachment",), other_values_are_text=True, met_by="message"
        ),
        Filter("after", _nothing, date_filters.after_query),
        Filter("before", _nothing, date_filters.before_query),
        Filter("modified", _nothing, date_filters.modified_query),
        Filter("property", properties_of, property_query),
        Filter("related", _nothing, _applied_by_ranking),
        Filter("sort", _nothing, _applied_by_ranking, ("date", "modified"), other_values_are_text=True),
    )
}
NAMED_FILTERS = {name: one for name, one in FILTERS.items() if name != "property"}
"""Those that are written as `name:value`. A property is written in brackets."""
_INDEXING = [one for one in FILTERS.values() if one.indexed_values is not _nothing]
