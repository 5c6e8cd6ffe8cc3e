"""Decides which items a query may find: those that meet its conditions, and that the vault does not exclude."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from tantivy import Occur, Query

from pkb.index.search.conditions import Condition, SearchContext
from pkb.index.search.excluded import ExcludedFiles
from pkb.index.search.filters import filter_query
from pkb.index.search.phrases import phrase_query, prefix_query, word_or_phrase_query
from pkb.index.search.query import ParsedQuery
from pkb.index.search.whole_mail import DOCUMENTS, filters_to_widen, widened
from pkb.index.text.languages import content_words
from pkb.index.text.reader import all_of, any_of, numbers_query, unscored, without
from pkb.sources.base import Source

_LONGEST_QUOTE = 100
_MOST_FORMATS = 15
_ONLY_MESSAGES_SEARCHED = "The words were searched in the messages. To search their attachments, use kind:document."


class Scope:
    def __init__(self, context: SearchContext, query: ParsedQuery, vaults: Iterable[Source] = ()) -> None:
        """It leaves out the files that Obsidian excludes in `vaults`."""
        self.context = context
        self.excluded = ExcludedFiles(context.catalog, vaults)
        self.required = _conditions_query(context, query.conditions)
        """Matches the items in the scope, and adds nothing to a score. None if every item is in it."""
        self.left_out: Query | None = None
        """Matches the items that meet the conditions, but that the vault excludes."""
        if unwanted := self.excluded.query(context, query.values_of("path")):
            self.left_out = unscored(all_of([self.required, unwanted]))
            self.remove(unwanted)

    @property
    def items(self) -> Query:
        return self.required or Query.all_query()

    def keep(self, wanted: Query) -> None:
        self.required = unscored(all_of([self.items, wanted]))

    def remove(self, unwanted: Query) -> None:
        self.required = unscored(without(self.items, unwanted))

    def filter_numbers(self, numbers: list[int] | None) -> list[int]:
        """Returns those of these items that are in the scope, or with None, all that are."""
        query = self.items if numbers is None else all_of([self.items, numbers_query(numbers)])
        limit = len(numbers) if numbers else self.context.view.size
        return [hit.number for hit in self.context.view.matching(query, limit)]


def _conditions_query(context: SearchContext, conditions: Sequence[Condition]) -> Query | None:
    """Returns one query for all the conditions, which adds nothing to a score. None if they narrow nothing."""
    return _query_for_all(context, conditions, filters_to_widen(conditions))


def _query_for_all(context: SearchContext, conditions: Iterable[Condition], to_widen: Sequence[str]) -> Query | None:
    clauses = []
    for condition in conditions:
        if query := _condition_query(context, condition, to_widen):
            clauses.append((Occur.MustNot if condition.negated else Occur.Must, query))
    return unscored(Query.boolean_query([(Occur.Must, Query.all_query()), *clauses])) if clauses else None


def _condition_query(context: SearchContext, condition: Condition, to_widen: Sequence[str]) -> Query | None:
    if condition.name == "any":
        return any_of(filter(None, (_query_for_all(context, [one], to_widen) for one in condition.alternatives)))
    if condition.name == "word" or (condition.name == "phrase" and condition.negated):
        return word_or_phrase_query(context.view, condition.value)
    if condition.name == "phrase":
        return phrase_query(context.view, condition.value)
    if condition.name == "prefix":
        return prefix_query(context.view, condition.value)
    query = filter_query(context, condition)
    return widened(context, query) if query and condition.name in to_widen else query


def relax_query(context: SearchContext, query: ParsedQuery) -> ParsedQuery:
    """Adds a notice where a format, brackets or quotes are why the query finds nothing, and drops such phrases."""
    if query.sort:
        query = _without_function_words(query, context.view.languages)
    for condition in query.positive:
        if condition.name == "format" and not _finds_any(context, [condition]):
            usual = [name for name, _ in Counter(context.view.facets("format:")).most_common()]
            names = ", ".join(islice(filter(context.values_of("format").has, usual), _MOST_FORMATS))
            absent = condition.value[:_LONGEST_QUOTE]
            query = query.with_notice(f"Nothing has format:{absent}. The usual ones are: {names}.")
            break
    if (query.words or query.prefixes) and _asks_for_messages_by_attachment(context, query):
        query = query.with_notice(_ONLY_MESSAGES_SEARCHED)
    for condition in query.conditions:
        is_bracketed_word = condition.name == "property" and not (condition.value or condition.negated)
        if query.words and is_bracketed_word and not _finds_any(context, [condition]):
            return query.with_notice(
                f"[{condition.key}] asks for a property, and no item has it. Leave it out to search the words."
            )
    return _without_absent_phrases(context, query)


def _asks_for_messages_by_attachment(context: SearchContext, query: ParsedQuery) -> bool:
    if "format" not in filters_to_widen(query.conditions):
        return False
    return any(_finds_any(context, [one, DOCUMENTS]) for one in query.positive if one.name == "format")


def _without_absent_phrases(context: SearchContext, query: ParsedQuery) -> ParsedQuery:
    """Lets a phrase that no item has only rank, provided that the query has other words too."""
    others = [one for one in query.conditions if one not in query.phrases]
    if not query.phrases or _finds_any(context, query.conditions) or (others and not _finds_any(context, others)):
        return query
    absent = [phrase for phrase in query.phrases if not _finds_any(context, [*others, phrase])]
    kept = [one for one in query.conditions if one not in absent]
    conjunction = " or "
    if not (absent and _finds_any(context, kept)):  # Some phrases occur, but never in the same item.
        absent, kept, conjunction = query.phrases, others, " together with "
    subject = "Nothing that meets the filters" if others else "Nothing"
    phrases = conjunction.join(f'"{phrase.value[:_LONGEST_QUOTE]}"' for phrase in absent)
    quoted_words = sum(len(phrase.value.split()) for phrase in query.phrases)
    if quoted_words == len(query.words) + len(query.prefixes):
        return query.with_notice(f"{subject} has {phrases}. Without the quotes, the words may stand anywhere.")
    notice = f"{subject} has {phrases}, so the results are ranked by the words alone."
    return query._replace(conditions=kept).with_notice(notice)


def _finds_any(context: SearchContext, conditions: list[Condition]) -> bool:
    return bool(context.view.matching(_conditions_query(context, conditions) or Query.all_query(), 1))


def _without_function_words(query: ParsedQuery, languages: Sequence[str]) -> ParsedQuery:
    """Stops requiring the likes of "the", which `sort:` has made conditions along with all other words."""
    needed = content_words(query.words, languages) or query.words
    unneeded = {Condition("word", word) for word in query.words if word not in needed}
    return query._replace(conditions=[one for one in query.conditions if one not in unneeded])
