"""Lets one query have conditions on both a message and its attachments, which the index holds as separate items.

`is:unread format:pdf` finds the unread messages that have a PDF attached. With `kind:document` it finds those PDFs.
"""

from collections.abc import Sequence

from tantivy import Query

from pkb.index.search.conditions import Condition, SearchContext
from pkb.index.search.filters import FILTERS
from pkb.index.text.reader import all_of, any_of, numbers_query

DOCUMENTS = Condition("kind", "document")
_MESSAGES = Condition("kind", "message")
_MESSAGE_FILTERS = [name for name, one in FILTERS.items() if one.met_by == "message"]


def filters_to_widen(conditions: Sequence[Condition]) -> Sequence[str]:
    """Returns the names of the filters that, among these conditions, are about another part of the same mail."""
    if DOCUMENTS in conditions:
        return _MESSAGE_FILTERS
    if any(map(_needs_message, conditions)):
        return ("format",)
    return ()


def widened(context: SearchContext, query: Query) -> Query:
    """Matches what `query` does, and also the message and all attachments of any mail in which it matches a part."""
    can_have_other_parts = any_of(
        [context.values_of("has").any_of(["attachment"]), context.values_of("kind").any_of(["document"])]
    )
    hits = context.view.matching(all_of([query, can_have_other_parts]), context.view.size)
    numbers = context.catalog.items.in_same_mail([hit.number for hit in hits])
    return any_of([query, numbers_query(numbers)])


def _needs_message(condition: Condition) -> bool:
    if condition.negated:
        return False
    if condition.alternatives:
        return all(map(_needs_message, condition.alternatives))
    return condition == _MESSAGES or condition.name in _MESSAGE_FILTERS
