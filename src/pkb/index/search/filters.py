"""Filters, phrases and exclusions as one tantivy query that adds nothing to a score."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tantivy import FieldType, Occur, Query

from pkb.errors import InvalidInput
from pkb.index.search.query import Condition, start_of_day
from pkb.index.text.analysis import fold, identifiers_of, is_unspaced, words_of
from pkb.index.text.fields import Facet, schema, value_term
from pkb.index.text.languages import stem
from pkb.index.text.reader import TextView, terms_query

_COMPARISON = re.compile(r"([<>]=?)\s*(.*)", re.DOTALL)
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?", re.ASCII)


class Conditions:
    def __init__(self, view: TextView, sources: Sequence[str]) -> None:
        self._view = view
        self._sources = sources

    def all_of(self, conditions: Iterable[Condition]) -> Query | None:
        clauses = [
            (Occur.MustNot if condition.negated else Occur.Must, query)
            for condition in conditions
            if (query := self._query(condition))
        ]
        if not clauses:
            return None
        return Query.const_score_query(Query.boolean_query([(Occur.Must, Query.all_query()), *clauses]), 0)

    def prefix(self, text: str) -> Query:
        if not (words := words_of(text)):
            return Query.empty_query()
        *before, last = words
        # A word is in `body` where it is its own stem, and in `exact` where it is not.
        starting = any_of(Query.regex_query(schema(), field, f"{last}.*") for field in ("body", "exact"))
        return all_of([self.phrase(" ".join(before)) or starting, starting])

    def phrase(self, text: str) -> Query | None:
        """Its words in order, each as it is spelled there."""
        words = words_of(text)
        if not words:
            return None
        spelled = [any_of(terms_query(field, [word]) for field in ("body", "exact")) for word in set(words)]
        symbols = [terms_query("exact", [name]) for name in identifiers_of(text) if name.endswith(("+", "#"))]
        if len(words) == 1:
            return all_of([*spelled, *symbols])
        stemmings = {tuple(stem(word, language) for word in words) for language in self._view.languages}
        in_order = any_of(Query.phrase_query(schema(), "body", list(stems)) for stems in stemmings)
        return all_of([in_order, *(spelled if not all(map(is_unspaced, words)) else []), *symbols])

    def _query(self, condition: Condition) -> Query | None:
        name, value = condition.name, condition.value
        match name:
            case "phrase":
                return self._excluded(value) if condition.negated else self.phrase(value)
            case "prefix":
                return self.prefix(value)
            case "kind" | "task":
                return _facets(Facet.KIND if name == "kind" else Facet.TASK, [value])
            case "tag":
                return _facets(Facet.TAG, [fold(value).strip("#/,")])
            case "source":
                return self._source(value)
            case "path":
                return self._path(value)
            case "from" | "to":
                return self._named(Facet.SENDER if name == "from" else Facet.RECIPIENT, value_term(value), partly=True)
            case "after" | "before":
                start = int(start_of_day(value, name))
                bounds = (start, None) if name == "after" else (None, start - 1)
                return Query.range_query(schema(), "moment", FieldType.Integer, *bounds)
            case "property":
                return self._property(value_term(condition.key), value_term(value))
        return None

    def _excluded(self, text: str) -> Query | None:
        """`-draft` leaves out `drafts` too."""
        words = words_of(text)
        if len(words) != 1 or identifiers_of(text) or is_unspaced(words[0]):
            return self.phrase(text)
        return terms_query("body", {stem(words[0], language) for language in self._view.languages})

    def _source(self, name: str) -> Query:
        if fold(name) not in map(fold, self._sources):
            raise InvalidInput(f"source:{name} is not known. The sources are: {', '.join(self._sources)}.")
        return _facets(Facet.SOURCE, [fold(name)])

    def _path(self, value: str) -> Query | None:
        """A folder or file from the root. Failing that one anywhere, and failing that any part of a path."""
        source, colon, rest = value.partition(":")
        if colon and source in self._sources:
            return all_of([self._source(source), self._path(rest) or Query.all_query()])
        path = fold(value).removeprefix("./").strip("/*")
        if not path or self._view.frequency("facet", Facet.PATH + path):
            return _facets(Facet.PATH, [path]) if path else None
        containing = [known for known in self._view.facets(Facet.PATH) if path in known]
        return _facets(Facet.PATH, [known for known in containing if known.endswith(f"/{path}")] or containing)

    def _property(self, key: str, value: str) -> Query:
        prefix = f"{Facet.VALUE}{key}\t"
        if not value:
            return _facets(Facet.PROPERTY, [key])
        if comparison := _COMPARISON.fullmatch(value):
            if not comparison[2]:
                raise InvalidInput(f"[{key}:{value}] has nothing to compare with. Write it as [{key}:{value}5].")
            holds = partial(_compares, _OPERATORS[comparison[1]], comparison[2].strip('"'))
            return _facets(prefix, filter(holds, self._view.facets(prefix)))
        value = value.strip('"')
        same = [value, f"[[{value}]]"]
        if any(self._view.frequency("facet", prefix + spelling) for spelling in same) or _NUMBER.fullmatch(value):
            return _facets(prefix, same)
        return self._named(prefix, value.strip("[]"))

    def _named(self, prefix: str, value: str, *, partly: bool = False) -> Query:
        """The values that have all words of `value`. With `partly`, part of a word will do where none has."""
        known = self._view.facets(prefix)
        parts = [part for part in re.split(r"[\s,<>]+", value) if part]
        candidates = [other for other in known if all(part in other for part in parts)]
        patterns = [re.compile(_whole(part)) for part in parts]
        whole = [other for other in candidates if all(pattern.search(other) for pattern in patterns)]
        is_address = "@" in value.strip("@") and "." in value.rpartition("@")[2]
        return _facets(prefix, whole or (candidates if partly and not is_address else []))


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def all_of(queries: Iterable[Query | None]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries if query])


def _facets(prefix: str, values: Iterable[str]) -> Query:
    return terms_query("facet", (prefix + value for value in values))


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
