"""What every filter works with: a condition, the base that it is asked of, and the values that were indexed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from tantivy import Query

from pkb.index.text.analysis import fold, is_unspaced
from pkb.index.text.reader import TextView, terms_query

DATE = re.compile(r"\d{4}-\d\d(-\d\d)?", re.ASCII)
_LONGEST_VALUE = 10_000


class Condition(NamedTuple):
    """What an item must meet, or must not: a filter by its `name`, a `word`, a `phrase`, a `prefix`, or `any`."""

    name: str
    value: str
    negated: bool = False
    key: str = ""
    """Of a `property`."""
    alternatives: tuple["Condition", ...] = ()
    """Of `any`."""


class Searched(NamedTuple):
    """The base that a query is asked of. Its functions are called only for a filter that needs them."""

    view: TextView
    sources: Sequence[str]
    my_addresses: Callable[[], Sequence[str]]
    task_statuses: Callable[[str], Mapping[str, str]]
    """From a source's name to the status of each mark there."""

    def values_of(self, filter: str) -> "Values":
        return Values(self, f"{filter}:")


class Values(NamedTuple):
    """Those that one filter has indexed."""

    searched: Searched
    prefix: str

    def known(self) -> Iterable[str]:
        return self.searched.view.facets(self.prefix)

    def has(self, value: str) -> bool:
        return bool(self.searched.view.frequency("facet", self.prefix + value))

    def any_of(self, values: Iterable[str]) -> Query:
        return terms_query("facet", (self.prefix + value for value in values))

    def with_words(self, value: str, *, partly: bool = False) -> Query:
        """Those that have all words of `value`. With `partly`, part of a word will do where none has."""
        parts = [part for part in re.split(r"[\s,<>]+", value) if part]
        candidates = [other for other in self.known() if all(part in other for part in parts)]
        patterns = [re.compile(_whole(part)) for part in parts]
        whole = [other for other in candidates if all(pattern.search(other) for pattern in patterns)]
        is_address = "@" in value.strip("@") and "." in value.rpartition("@")[2]
        return self.any_of(whole or (candidates if partly and not is_address else []))


def as_term(value: str) -> str:
    return " ".join(fold(value[:_LONGEST_VALUE]).split())


def _whole(part: str) -> str:
    if is_unspaced(part):
        return re.escape(part)
    before = "" if part[0] == "@" else r"(?<![\w.-])" if "@" in part else r"(?<![^\W_])"
    after = "" if part[-1] == "@" else r"(?![^\W_])" if not DATE.fullmatch(part) else r"(?!\d)"
    return before + re.escape(part) + after
