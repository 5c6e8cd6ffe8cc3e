"""The table of filters. Each says what it indexes, and how a condition finds that."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import NamedTuple

from tantivy import FieldType, Query

from pkb.errors import InvalidInput
from pkb.formats.mail.folders import shown_folder
from pkb.formats.names import with_parents
from pkb.formats.note.note import texts_of
from pkb.index.catalog import StoredItem
from pkb.index.text.analysis import fold, is_unspaced
from pkb.index.text.fields import schema
from pkb.index.text.reader import TextView, all_of, terms_query

_COMPARISON = re.compile(r"([<>]=?)\s*(.*)", re.DOTALL)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?", re.ASCII)
_DAY = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", re.ASCII)
_LONGEST_VALUE = 10_000


class Condition(NamedTuple):
    """What an item must meet, or must not: a filter by its `name`, a `phrase` or a `prefix`."""

    name: str
    value: str
    negated: bool = False
    key: str = ""
    """Of a `property`."""


class Values(NamedTuple):
    """Those that one filter has indexed."""

    view: TextView
    sources: Sequence[str]
    prefix: str

    def known(self) -> Iterable[str]:
        return self.view.facets(self.prefix)

    def has(self, value: str) -> bool:
        return bool(self.view.frequency("facet", self.prefix + value))

    def any_of(self, values: Iterable[str]) -> Query:
        return terms_query("facet", (self.prefix + value for value in values))


class Filter(NamedTuple):
    name: str
    indexes: Callable[[StoredItem], Iterable[str]]
    """Its values for one copy of an item."""
    query: Callable[[Values, Condition], Query | None]
    """None if the condition narrows nothing."""
    choices: tuple[str, ...] = ()
    """Where it takes no other values."""


def facets_of(copies: Sequence[StoredItem]) -> Iterable[str]:
    return [f"{one.name}:{value}" for item in copies for one in FILTERS.values() for value in one.indexes(item)]


def filter_query(view: TextView, sources: Sequence[str], condition: Condition) -> Query | None:
    return FILTERS[condition.name].query(Values(view, sources, f"{condition.name}:"), condition)


def start_of_day(written: str, name: str) -> float:
    """In local time. A month or a year stands for its first day."""
    try:
        if written.lower() in ("today", "yesterday"):
            day = date.today() - timedelta(days=written.lower() == "yesterday")
        elif match := _DAY.fullmatch(written):
            day = date(*(int(part or 1) for part in match.groups()))
        else:
            day = datetime.fromisoformat(written).date()
        # Platforms know no local time at the ends of the calendar, which stand for "ever".
        return datetime.combine(day, time(), None if 1970 < day.year < 3000 else UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        raise InvalidInput(f"{name}:{written} is not a date. Write it as {name}:2026-03-02.") from None


def paths_named(paths: Values, written: str) -> list[str] | None:
    """A folder or file from the root. Failing that one anywhere, and failing that any part of a path. None for all."""
    source, colon, rest = written.partition(":")
    if colon and source in paths.sources:
        written = rest
    path = fold(written).removeprefix("./").strip("/*")
    if not path:
        return None
    if paths.has(path):
        return [path]
    containing = [known for known in paths.known() if path in known]
    return [known for known in containing if known.endswith(f"/{path}")] or containing


def _equal(values: Values, condition: Condition) -> Query:
    return values.any_of([condition.value])


def _tags(item: StoredItem) -> Iterable[str]:
    return [tag for nested in item.details.tags for tag in with_parents(fold(nested))]


def _tag(values: Values, condition: Condition) -> Query:
    return values.any_of([fold(condition.value).strip("#/,")])


def _tasks(item: StoredItem) -> Iterable[str]:
    return ["done" if mark in "xX" else "todo" for mark in item.details.task_marks]


def _source(values: Values, condition: Condition) -> Query:
    if fold(condition.value) not in map(fold, values.sources):
        raise InvalidInput(f"source:{condition.value} is not known. The sources are: {', '.join(values.sources)}.")
    return values.any_of([fold(condition.value)])


def _paths(item: StoredItem) -> Iterator[str]:
    """Mail is also found by its folder's name in the mail program."""
    yield from with_parents(fold(item.path))
    if item.message_id:
        yield from with_parents(fold(shown_folder(item.path if item.span else item.path.rpartition("/")[0])))


def _path(values: Values, condition: Condition) -> Query | None:
    named = paths_named(values, condition.value)
    in_paths = None if named is None else values.any_of(named)
    source, colon, _ = condition.value.partition(":")
    if colon and source in values.sources:
        return all_of([filter_query(values.view, values.sources, Condition("source", source)), in_paths])
    return in_paths


def _senders(item: StoredItem) -> Iterable[str]:
    return [_term(item.details.sender)] if item.message_id else ()


def _recipients(item: StoredItem) -> Iterable[str]:
    return map(_term, [*item.details.to, *item.details.cc])


def _person(values: Values, condition: Condition) -> Query:
    return _with_words(values, _term(condition.value), partly=True)


def _day(values: Values, condition: Condition) -> Query:
    start = int(start_of_day(condition.value, condition.name))
    bounds = (start, None) if condition.name == "after" else (None, start - 1)
    return Query.range_query(schema(), "moment", FieldType.Integer, *bounds)


def _properties(item: StoredItem) -> Iterator[str]:
    for name, value in item.details.properties.items():
        yield (key := _term(name))
        for text in texts_of(value):
            yield f"{key}\t{_term(text)}"


def _property(keys: Values, condition: Condition) -> Query:
    key, value = _term(condition.key), _term(condition.value)
    if not value:
        return keys.any_of([key])
    values = keys._replace(prefix=f"{keys.prefix}{key}\t")
    if comparison := _COMPARISON.fullmatch(value):
        if not comparison[2]:
            raise InvalidInput(f"[{key}:{value}] has nothing to compare with. Write it as [{key}:{value}5].")
        holds = partial(_compares, _OPERATORS[comparison[1]], comparison[2].strip('"'))
        return values.any_of(filter(holds, values.known()))
    value = value.strip('"')
    same = [value, f"[[{value}]]"]
    if any(map(values.has, same)) or _NUMBER.fullmatch(value):
        return values.any_of(same)
    return _with_words(values, value.strip("[]"))


FILTERS = {
    one.name: one
    for one in (
        Filter("kind", lambda item: [item.kind], _equal, ("note", "document", "message")),
        Filter("source", lambda item: [fold(item.source)], _source),
        Filter("path", _paths, _path),
        Filter("tag", _tags, _tag),
        Filter("task", _tasks, _equal, ("todo", "done")),
        Filter("from", _senders, _person),
        Filter("to", _recipients, _person),
        Filter("after", lambda item: (), _day),
        Filter("before", lambda item: (), _day),
        Filter("property", _properties, _property),
        # It ranks as well as narrows, so `Ranking` applies it.
        Filter("related", lambda item: (), lambda values, condition: None),
    )
}


def _with_words(values: Values, value: str, *, partly: bool = False) -> Query:
    """The values that have all words of `value`. With `partly`, part of a word will do where none has."""
    parts = [part for part in re.split(r"[\s,<>]+", value) if part]
    candidates = [other for other in values.known() if all(part in other for part in parts)]
    patterns = [re.compile(_whole(part)) for part in parts]
    whole = [other for other in candidates if all(pattern.search(other) for pattern in patterns)]
    is_address = "@" in value.strip("@") and "." in value.rpartition("@")[2]
    return values.any_of(whole or (candidates if partly and not is_address else []))


def _whole(part: str) -> str:
    if is_unspaced(part):
        return re.escape(part)
    before = "" if part[0] == "@" else r"(?<![\w.-])" if "@" in part else r"(?<![^\W_])"
    after = "" if part[-1] == "@" else r"(?![^\W_])" if not _DATE.fullmatch(part) else r"(?!\d)"
    return before + re.escape(part) + after


def _compares(compare: Callable[..., bool], bound: str, value: str) -> bool:
    """Numbers as numbers, and dates by the day or month that `bound` names."""
    value = value.strip("[]")
    if _DATE.fullmatch(bound):
        return bool(_DATE.match(value)) and compare(value[: len(bound)], bound)
    if _NUMBER.fullmatch(bound):
        number = _NUMBER.match(value)
        return bool(number and compare(float(number[0]), float(bound)))
    return compare(value, bound)


def _term(value: str) -> str:
    return " ".join(fold(value[:_LONGEST_VALUE]).split())
