"""The filters for mail: `from:`, `to:`, `with:`, `subject:`, `is:` and `has:`."""

from collections.abc import Iterable

from tantivy import Query

from pkb.errors import InvalidInput
from pkb.formats.mail.headers import name_and_address
from pkb.index.catalog import StoredItem
from pkb.index.search.conditions import Condition, FacetValues, as_term
from pkb.index.search.phrases import phrase_query, word_query
from pkb.index.text.reader import all_of, any_of, without

ME_IS_UNKNOWN_MESSAGE = (
    'It is not known who "me" is, since no mail lies in a Sent folder. '
    'Set `me = ["you@example.org"]` in config.toml, and start pkb again.'
)
_FLAGS_ARE_KNOWN = "known"
"""Indexed beside a message's flags, so that `is:unread` does not find mail whose source keeps no flags."""


def senders_of(item: StoredItem) -> Iterable[str]:
    return [as_term(item.details.sender)] if item.message_id else ()


def recipients_of(item: StoredItem) -> Iterable[str]:
    return map(as_term, item.details.recipients)


def person_query(people: FacetValues, condition: Condition) -> Query:
    if condition.value.lower() != "me":
        return people.with_words(as_term(condition.value), partly=True)
    mine = set(map(as_term, people.context.my_addresses()))
    if not mine:
        raise InvalidInput(ME_IS_UNKNOWN_MESSAGE)
    return people.any_of(person for person in people.known() if name_and_address(person)[1] in mine)


def correspondent_query(values: FacetValues, condition: Condition) -> Query:
    return any_of(person_query(values.context.values_of(name), condition) for name in ("from", "to"))


def subject_query(values: FacetValues, condition: Condition) -> Query:
    """The `title` field has no positions, so the order of several words is checked in the whole message."""
    view = values.context.view
    if condition.value.endswith("*"):
        raise InvalidInput("subject: takes whole words. Leave out the *, or use `sql` with `subject LIKE`.")
    words = word_query(view, condition.value, "title")
    if not words:
        raise InvalidInput(f"subject:{condition.value} has no word. `sql` finds other characters in `subject`.")
    in_order = phrase_query(view, condition.value) if " " in condition.value.strip() else None
    return all_of([values.context.values_of("kind").any_of(["message"]), words, in_order])


def flags_of(item: StoredItem) -> Iterable[str]:
    return () if item.kind != "message" or item.flags is None else [_FLAGS_ARE_KNOWN, *item.flags]


def flag_query(flags: FacetValues, condition: Condition) -> Query:
    """A message is unread until one of its copies has been read."""
    if condition.value == "unread":
        return without(flags.any_of([_FLAGS_ARE_KNOWN]), flags.any_of(["seen"]))
    return flags.any_of(["seen" if condition.value == "read" else "flagged"])


def has_values_of(item: StoredItem) -> Iterable[str]:
    """Returns the values of the filter `has:`."""
    return ["attachment"] if item.details.attachments else ()
