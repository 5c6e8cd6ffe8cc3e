"""Finds which of a query's words an item lacks. It asks the text index, which knows titles, senders and stems."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tantivy import Query

from pkb.index.catalog import StoredItem
from pkb.index.search.keywords import Keywords
from pkb.index.search.snippets.word_forms import is_inflection_at
from pkb.index.text.analysis import fold, identifiers_of, is_unspaced, words_of
from pkb.index.text.reader import TextView, all_of, idf, numbers_query, terms_query

_MOST_MISSING = 10
_LONGEST_WORD = 80
_OUTER_PUNCTUATION = re.compile(r"^[^\w]+(?=\w)|(?<=[\w+#])[^\w+#]+$")


class TermCoverage(NamedTuple):
    missing: Sequence[str]
    """The words that the item lacks, as they were typed. Of a pasted paragraph the first few, and then `…`."""
    matched: int
    """How many of the words it has."""
    share: float
    """Their share of the weight of all words. A word that no item has weighs the most."""


def term_coverage(view: TextView, keywords: Keywords, items: Sequence[StoredItem]) -> list[TermCoverage]:
    """Returns the coverage of each of these items, in the same order."""
    queries = dict(keywords.prefixes)
    weights = {}
    for spelled, words in keywords.expansions.items():
        weights[spelled] = sum(word.weight for word in words) or idf(1, view.size)
        if words:
            queries[spelled] = all_of(terms_query("body", [*word.stems, *word.variants]) for word in words)
    terms_of_typed = {typed: words_of(typed) for typed in keywords.typed}
    for typed in keywords.identifiers:
        for whole in identifiers_of(typed)[:1]:
            terms_of_typed[typed].append(whole)
            queries[whole] = terms_query("exact", [whole])

    all_terms = {*weights, *queries}

    def coverage(item: StoredItem, matched: set[str]) -> TermCoverage:
        held = matched | _in_property_names(item, all_terms - matched, view.languages)
        lacking = [typed for typed, terms in terms_of_typed.items() if not held.issuperset(terms)]
        parts = [part[:_LONGEST_WORD] for typed in lacking for part in _missing_parts(typed, held)]
        missing = list(dict.fromkeys(parts))
        missing += [prefix[:_LONGEST_WORD] for prefix in keywords.prefixes if prefix not in held]
        words = matched.intersection(weights)
        share = sum(weights[word] for word in words) / sum(weights.values()) if weights else 1
        return TermCoverage(_first_few(missing), len(words), share)

    numbers = [item.number for item in items]
    matched_by_number = _matched_queries(view, queries, numbers) if numbers else {}
    return [coverage(item, matched_by_number[item.number]) for item in items]


def also_missing(missing: Sequence[str], keywords: Keywords, words: set[str]) -> list[str]:
    """Adds those of the query's folded `words` to what is `missing`, as they were typed."""
    lacking = [typed for typed in keywords.typed if words.intersection(words_of(typed))]
    parts = [_OUTER_PUNCTUATION.sub("", typed)[:_LONGEST_WORD] for typed in lacking]
    return _first_few(list(dict.fromkeys([*missing, *parts])))


def _in_property_names(item: StoredItem, terms: set[str], languages: Sequence[str]) -> set[str]:
    """Returns those of the terms that the names of the item's properties have.

    The index has only the values, but a snippet shows the names too. They count for `missing`, and for no score.
    """
    if not (terms and item.details.properties):
        return set()
    names = "\n".join(_keys_of(item.details.properties))
    words = {*words_of(names), *identifiers_of(names)}
    return {term for term in terms if any(_is_form_of(term, word, languages) for word in words)}


def _keys_of(value: Any) -> Iterator[str]:
    """Yields the keys of the mappings in a value, at any depth."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _keys_of(inner)


def _is_form_of(term: str, word: str, languages: Sequence[str]) -> bool:
    if term.endswith("*"):
        return word.startswith(fold(term.removesuffix("*")))
    may_be_inflection = word[:2] == term[:2] and word.isalpha()  # This spares most words the stemmer.
    return word == term or (may_be_inflection and is_inflection_at(word, 0, term, languages))


def _first_few(missing: list[str]) -> list[str]:
    return [*missing[:_MOST_MISSING], "…"] if len(missing) > _MOST_MISSING else missing


def _matched_queries(view: TextView, queries: Mapping[str, Query], numbers: Sequence[int]) -> dict[int, set[str]]:
    """Returns the names of the `queries` that each item matches."""
    matched = {number: set[str]() for number in numbers}
    among = numbers_query(numbers)
    for name, query in queries.items():
        for hit in view.matching(all_of([among, query]), len(numbers)):
            matched[hit.number].add(name)
    return matched


def _missing_parts(typed: str, matched: set[str]) -> list[str]:
    """Returns the word itself, or in a script without spaces, its stretches between the terms that the item has."""
    if typed.isascii() or not any(map(is_unspaced, typed)):
        return [_OUTER_PUNCTUATION.sub("", typed)]
    text = fold(typed)
    left = list(text)
    for term in matched:
        for found in re.finditer(f"(?={re.escape(term)})", text):
            left[found.start() : found.start() + len(term)] = " " * len(term)
    return [_OUTER_PUNCTUATION.sub("", stretch) for stretch in "".join(left).split() if words_of(stretch)]
