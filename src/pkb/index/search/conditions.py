"""The types that every filter works with: a condition, the base that is searched, and the values that were indexed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from tantivy import Query

from pkb.index.catalog import Catalog
from pkb.index.text.analysis import fold, is_unspaced
from pkb.index.text.reader import TextView, terms_query

DATE = re.compile(r"\d{4}-\d\d(-\d\d)?", re.ASCII)
_LONGEST_VALUE = 10_000


class Condition(NamedTuple):
    """Something that an item must meet, or must not meet if it is `negated`."""

    name: str
    """The name of a filter, or `word`, `phrase`, `prefix`, or `any` for a run of ORs."""
    value: str
    negated: bool = False
    key: str = ""
    """The name of the property, if `name` is `property`."""
    alternatives: tuple["Condition", ...] = ()
    """The conditions that `OR` joins, if `name` is `any`."""


class SearchContext(NamedTuple):
    """The base that is searched, at one moment. The functions are called only by a filter that needs them."""

    catalog: Catalog
    view: TextView
    sources: Sequence[str]
    my_addresses: Callable[[], Sequence[str]]
    task_statuses: Callable[[str], Mapping[str, str]]
    """Takes a source's name, and returns the status of each task mark there."""

    def values_of(self, filter: str) -> "FacetValues":
        return FacetValues(self, f"{filter}:")


class FacetValues(NamedTuple):
    """The values that one filter has indexed. They are the terms of the `facet` field that begin with `prefix`."""

    context: SearchContext
    prefix: str

    def known(self) -> Iterable[str]:
        """Also gives values that no item has any more, so a choice between values must ask `has`."""
        return self.context.view.facets(self.prefix)

    def has(self, value: str) -> bool:
        return bool(self.context.view.frequency("facet", self.prefix + value))

    def any_of(self, values: Iterable[str]) -> Query:
        return terms_query("facet", (self.prefix + value for value in values))

    def with_words(self, value: str, *, partly: bool = False) -> Query:
        """Matches the values with all words of `value`. If none has them, `partly` lets parts of words do."""
        parts = [part for part in re.split(r"[\s,<>]+", value) if part]
        candidates = [other for other in self.known() if all(part in other for part in parts)]
        patterns = [re.compile(_as_whole_word(part)) for part in parts]
        whole = [other for other in candidates if all(pattern.search(other) for pattern in patterns)]
        is_address = "@" in value.strip("@") and "." in value.rpartition("@")[2]
        if partly and not is_address and not any(map(self.has, whole)):
            return self.any_of(candidates)
        return self.any_of(whole)


def as_term(value: str) -> str:
    """Returns a value in the form in which filters index it and look it up."""
    return " ".join(fold(value[:_LONGEST_VALUE]).split())


def _as_whole_word(part: str) -> str:
    """Returns a pattern for `part` that does not match inside a longer word, address or date."""
    if is_unspaced(part):
        return re.escape(part)
    before = after = ""
    if not part.startswith("@"):
        before = r"(?<![\w.-])" if "@" in part else r"(?<![^\W_])"
    if not part.endswith("@"):
        after = r"(?!\d)" if DATE.fullmatch(part) else r"(?![^\W_])"
    return before + re.escape(part) + after
