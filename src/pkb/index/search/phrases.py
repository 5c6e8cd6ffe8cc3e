"""Builds the tantivy queries that require a word, a phrase or a prefix. None stands for a text that has no word."""

from tantivy import Query

from pkb.index.text.analysis import identifiers_of, is_unspaced, words_of
from pkb.index.text.fields import schema
from pkb.index.text.languages import stem
from pkb.index.text.reader import TextView, all_of, any_of, terms_query


def spelled_query(word: str) -> Query:
    """Matches a word in exactly this form. It is in `body` where it is its own stem, and else in `exact`."""
    return any_of(terms_query(field, [word]) for field in ("body", "exact"))


def prefix_query(view: TextView, text: str) -> Query:
    """Matches any word that begins with the last word of `text`, in an item that has the others as a phrase."""
    if not (words := words_of(text)):
        return Query.empty_query()
    *before, last = words
    starting = any_of(Query.regex_query(schema(), field, f"{last}.*") for field in ("body", "exact"))
    return all_of([phrase_query(view, " ".join(before)) or starting, starting])


def phrase_query(view: TextView, text: str) -> Query | None:
    """Matches the words of `text` in their order, each in the form that it has there."""
    words = words_of(text)
    if not words:
        return None
    spelled = list(map(spelled_query, set(words)))
    symbols = [terms_query("exact", [name]) for name in identifiers_of(text) if name.endswith(("+", "#"))]
    if len(words) == 1:
        return all_of([*spelled, *symbols])
    stemmings = {tuple(stem(word, language) for word in words) for language in view.languages}
    in_order = any_of(Query.phrase_query(schema(), "body", list(stems)) for stems in stemmings)
    if all(map(is_unspaced, words)):  # These are never stemmed, so their order says it all.
        spelled = []
    return all_of([in_order, *spelled, *symbols])


def word_query(view: TextView, text: str, field: str) -> Query | None:
    """Matches the items that have each word of `text` in `field`, with any ending."""
    stems = [{stem(word, language) for language in view.languages} for word in words_of(text)]
    return all_of(terms_query(field, forms) for forms in stems) if stems else None


def word_or_phrase_query(view: TextView, text: str) -> Query | None:
    """Matches a plain word with any ending, and all else exactly: `draft` finds `drafts`, `INV-204` only itself."""
    words = words_of(text)
    if len(words) != 1 or identifiers_of(text) or is_unspaced(words[0]):
        return phrase_query(view, text)
    return word_query(view, text, "body")
