"""Names of people who have sent mail, as a whole query or in one."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tantivy import Query

from pkb.index.text.analysis import words_of
from pkb.index.text.fields import SENDER
from pkb.index.text.languages import stem
from pkb.index.text.reader import Scored, TextView, all_of, any_of, terms_query, unscored

_LONGEST_NAME_WORDS = 5
_MOST_NOTES = 2
_MOST_MESSAGES = 5
"""Then comes what others say about them. `from:` lists all."""
_LEAST_SHARE = 0.2


def of_person(view: TextView, text: str, scope: Query) -> list[Scored]:
    """If `text` is such a name: their note, and their latest messages."""
    words = words_of(text)
    senders = [view.frequency("facet", SENDER + word) for word in words[: _LONGEST_NAME_WORDS + 1]]
    if not (0 < len(words) <= _LONGEST_NAME_WORDS and all(senders)):
        return []
    stems = [{stem(word, language) for language in view.languages} for word in words]
    # `bill` is a name only where a fair share of the items with that word are from a Bill.
    if len(words) == 1 and senders[0] < _LEAST_SHARE * max(view.frequency("body", one) for one in stems[0]):
        return []
    sent = all_of([scope, *(terms_query("facet", [SENDER + word]) for word in words)])
    if not (messages := view.newest(sent, _MOST_MESSAGES)):
        return []
    about_someone = unscored(terms_query("facet", ["kind:note"]))
    notes = view.best(
        lambda shard: all_of(
            [scope, about_someone, *(any_of(shard.term("title", one, 1) for one in forms) for forms in stems)]
        ),
        _MOST_NOTES,
    )
    return [*notes, *messages]


def senders_among(view: TextView, words: Sequence[tuple[str, float]]) -> Iterator[Query]:
    """Any two of the weighted `words` in a row may be a name. What that person has sent scores both once more."""
    for (first, weight), (last, further) in pairwise(words):
        if first != last and view.frequency("facet", SENDER + first) and view.frequency("facet", SENDER + last):
            sent = all_of(terms_query("facet", [SENDER + word]) for word in (first, last))
            yield Query.const_score_query(sent, weight + further)
