"""Recognises the names of people who have sent mail, as a whole query or as a part of one."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tantivy import Query

from pkb.index.text.analysis import words_of
from pkb.index.text.fields import SENDER
from pkb.index.text.languages import stem
from pkb.index.text.reader import Scored, Shard, TextView, all_of, any_of, terms_query, unscored

_LONGEST_NAME_WORDS = 5
_MOST_NOTES = 2
_MOST_MESSAGES = 5
"""After these comes what others say about that person. `from:` lists all their messages."""
_LEAST_SENDER_SHARE = 0.2


def person_matches(view: TextView, text: str, scope: Query) -> list[Scored]:
    """If `text` is a sender's name, returns the notes with that name in their title, and their latest messages."""
    words = words_of(text)
    if not (0 < len(words) <= _LONGEST_NAME_WORDS and all(_sent_count(view, word) for word in words)):
        return []
    stems = [{stem(word, language) for language in view.languages} for word in words]
    if len(words) == 1:  # `bill` is a name only where a fair share of the items with that word are from a Bill.
        items_with_word = max(view.frequency("body", term) for term in stems[0])
        if _sent_count(view, words[0]) < _LEAST_SENDER_SHARE * items_with_word:
            return []
    sent = all_of([scope, *(terms_query("facet", [SENDER + word]) for word in words)])
    if not (messages := view.newest(sent, _MOST_MESSAGES)):
        return []
    is_note = unscored(terms_query("facet", ["kind:note"]))

    def notes_query(shard: Shard) -> Query:
        in_title = [any_of(shard.term("title", term, 1) for term in forms) for forms in stems]
        return all_of([scope, is_note, *in_title])

    return [*view.best(notes_query, _MOST_NOTES), *messages]


def sender_boosts(view: TextView, words: Sequence[tuple[str, float]]) -> Iterator[Query]:
    """Yields a query for each two `words` in a row that name a sender. It scores their weights once more."""
    for (first, first_weight), (last, last_weight) in pairwise(words):
        if first != last and _sent_count(view, first) and _sent_count(view, last):
            sent = all_of(terms_query("facet", [SENDER + word]) for word in (first, last))
            yield Query.const_score_query(sent, first_weight + last_weight)


def _sent_count(view: TextView, word: str) -> int:
    """Returns how many messages have `word` in their sender's name."""
    return view.frequency("facet", SENDER + word)
