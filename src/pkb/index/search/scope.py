"""The items that a query may find: those that meet its filters and phrases, and that the vault does not exclude."""

from collections import Counter
from collections.abc import Sequence

from tantivy import Query

from pkb.index.search.conditions import required_by
from pkb.index.search.excluded import ExcludedFiles
from pkb.index.search.query import ParsedQuery
from pkb.index.search.values import Condition, Searched
from pkb.index.text.languages import meaningful
from pkb.index.text.reader import all_of, numbers_query, unscored, without

_LONGEST_QUOTE = 100
_MOST_FORMATS = 15


class Scope:
    def __init__(self, searched: Searched, query: ParsedQuery, excluded: ExcludedFiles) -> None:
        self._view = searched.view
        self.excluded = excluded
        self.required = required_by(searched, query.conditions)
        self.left_out: Query | None = None
        """The excluded files that would be in it."""
        if unwanted := excluded.query(searched, query.asked):
            self.left_out = unscored(all_of([self.required, unwanted]))
            self.remove(unwanted)

    @property
    def items(self) -> Query:
        return self.required or Query.all_query()

    def keep(self, wanted: Query) -> None:
        self.required = unscored(all_of([self.items, wanted]))

    def remove(self, unwanted: Query) -> None:
        self.required = unscored(without(self.items, unwanted))

    def among(self, numbers: list[int] | None) -> list[int]:
        """Those of these items that are in it, or with None, all that are."""
        query = self.items if numbers is None else all_of([self.items, numbers_query(numbers)])
        return [hit.number for hit in self._view.best(lambda shard: query, len(numbers or ()) or self._view.size)]


def loosened(searched: Searched, query: ParsedQuery) -> ParsedQuery:
    """If its quotes or brackets are why it finds nothing, it says so. Beside other words, phrases become words too."""

    def finds(conditions: list[Condition]) -> bool:
        return bool(searched.view.best(lambda shard: required_by(searched, conditions) or Query.all_query(), 1))

    if query.sort:
        query = _without_function_words(query, searched.view.languages)
    if absent_format := next((one for one in query.asked if one.name == "format" and not finds([one])), None):
        known = ", ".join(name for name, _ in Counter(searched.view.facets("format:")).most_common(_MOST_FORMATS))
        query = query.with_notice(
            f"Nothing has format:{absent_format.value[:_LONGEST_QUOTE]}. The usual ones are: {known}."
        )
    bracketed = [one for one in query.conditions if one.name == "property" and not (one.value or one.negated)]
    if query.words and (unknown := next((one for one in bracketed if not finds([one])), None)):
        return query.with_notice(
            f"[{unknown.key}] asks for a property, and no item has it. Leave it out to search the words."
        )
    others = [one for one in query.conditions if one not in query.phrases]
    if not query.phrases or finds(query.conditions) or (others and not finds(others)):
        return query
    absent = [phrase for phrase in query.phrases if not finds([*others, phrase])]
    kept = [one for one in query.conditions if one not in absent]
    joint = " or " if absent and finds(kept) else " together with "
    if joint != " or ":
        absent, kept = query.phrases, others
    lack = f"Nothing{' that meets the filters' if others else ''} has "
    lack += joint.join(f'"{phrase.value[:_LONGEST_QUOTE]}"' for phrase in absent)
    if len(query.words) + len(query.prefixes) == sum(len(phrase.value.split()) for phrase in query.phrases):
        return query.with_notice(f"{lack}. Without the quotes, the words may stand anywhere.")
    return query._replace(conditions=kept).with_notice(f"{lack}, so the results are ranked by the words alone.")


def _without_function_words(query: ParsedQuery, languages: Sequence[str]) -> ParsedQuery:
    """They are no longer required."""
    needed = meaningful(query.words, languages) or query.words
    unneeded = {Condition("word", word) for word in query.words if word not in needed}
    return query._replace(conditions=[one for one in query.conditions if one not in unneeded])
