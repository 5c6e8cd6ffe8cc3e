"""Filters, phrases and exclusions as one tantivy query that adds nothing to a score."""

from collections.abc import Iterable

from tantivy import Occur, Query

from pkb.index.search.filters import filter_query
from pkb.index.search.phrases import phrase_query, prefix_query, word_or_phrase_query
from pkb.index.search.values import Condition, Searched
from pkb.index.text.reader import any_of, unscored


def required_by(searched: Searched, conditions: Iterable[Condition]) -> Query | None:
    clauses = [
        (Occur.MustNot if condition.negated else Occur.Must, query)
        for condition in conditions
        if (query := _query(searched, condition))
    ]
    return unscored(Query.boolean_query([(Occur.Must, Query.all_query()), *clauses])) if clauses else None


def _query(searched: Searched, condition: Condition) -> Query | None:
    if condition.name == "any":
        return any_of(filter(None, (required_by(searched, [one]) for one in condition.alternatives)))
    if condition.name == "word" or (condition.name == "phrase" and condition.negated):
        return word_or_phrase_query(searched.view, condition.value)
    if condition.name == "phrase":
        return phrase_query(searched.view, condition.value)
    if condition.name == "prefix":
        return prefix_query(searched.view, condition.value)
    return filter_query(searched, condition)
