"""Filters, phrases and exclusions as one tantivy query that adds nothing to a score."""

from collections.abc import Iterable, Sequence

from tantivy import Occur, Query

from pkb.index.search.filters import Condition, filter_query
from pkb.index.text.analysis import identifiers_of, is_unspaced, words_of
from pkb.index.text.fields import schema
from pkb.index.text.languages import stem
from pkb.index.text.reader import TextView, all_of, any_of, terms_query, unscored


def required_by(view: TextView, sources: Sequence[str], conditions: Iterable[Condition]) -> Query | None:
    clauses = [
        (Occur.MustNot if condition.negated else Occur.Must, query)
        for condition in conditions
        if (query := _query(view, sources, condition))
    ]
    return unscored(Query.boolean_query([(Occur.Must, Query.all_query()), *clauses])) if clauses else None


def spelled_query(word: str) -> Query:
    """A word is in `body` where it is its own stem, and in `exact` where it is not."""
    return any_of(terms_query(field, [word]) for field in ("body", "exact"))


def prefix_query(view: TextView, text: str) -> Query:
    if not (words := words_of(text)):
        return Query.empty_query()
    *before, last = words
    starting = any_of(Query.regex_query(schema(), field, f"{last}.*") for field in ("body", "exact"))
    return all_of([_phrase(view, " ".join(before)) or starting, starting])


def _query(view: TextView, sources: Sequence[str], condition: Condition) -> Query | None:
    if condition.name == "phrase":
        return _excluded(view, condition.value) if condition.negated else _phrase(view, condition.value)
    if condition.name == "prefix":
        return prefix_query(view, condition.value)
    return filter_query(view, sources, condition)


def _phrase(view: TextView, text: str) -> Query | None:
    """Its words in order, each as it is spelled there."""
    words = words_of(text)
    if not words:
        return None
    spelled = list(map(spelled_query, set(words)))
    symbols = [terms_query("exact", [name]) for name in identifiers_of(text) if name.endswith(("+", "#"))]
    if len(words) == 1:
        return all_of([*spelled, *symbols])
    stemmings = {tuple(stem(word, language) for word in words) for language in view.languages}
    in_order = any_of(Query.phrase_query(schema(), "body", list(stems)) for stems in stemmings)
    return all_of([in_order, *(spelled if not all(map(is_unspaced, words)) else []), *symbols])


def _excluded(view: TextView, text: str) -> Query | None:
    """`-draft` leaves out `drafts` too."""
    words = words_of(text)
    if len(words) != 1 or identifiers_of(text) or is_unspaced(words[0]):
        return _phrase(view, text)
    return terms_query("body", {stem(words[0], language) for language in view.languages})
