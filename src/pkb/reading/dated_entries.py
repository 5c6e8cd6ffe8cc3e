"""Notices for a date filter, which goes by the date of an item and cannot see the dated entries inside one."""

import json
import re
from collections.abc import Sequence

from pkb.formats.local_time import at_unix_time, in_local_zone
from pkb.formats.note.dates import day_in
from pkb.formats.note.moment import MONTHS
from pkb.index.search.conditions import Condition
from pkb.index.search.date_filters import start_of_day
from pkb.index.search.filters import FILTERS
from pkb.index.search.query import ParsedQuery
from pkb.index.search.search import SearchResult
from pkb.index.snapshot import Snapshot

ONLY_OTHER_DATES = (
    "Only items of other dates match. The filter goes by an item's own date, not by the dates in its text, "
    "such as those of a table's rows or a diary's entries. `grep` finds those."
)
_DATES_IN_WORDS = (
    "Dates such as `today` or `6 January` are searched as text, so they find no events in calendars. "
    "Search with `after:` and `before:`, and the notice gives the call that lists those events."
)
_EVENT_WORD = re.compile(r"\b(calendar|meeting|appointment|event|agenda|schedule)s?\b", re.IGNORECASE)
"""Words that ask for events, though an event's own text seldom has them."""
_MONTH = "|".join([*MONTHS, *(name[:3] for name in MONTHS)])
_WEEKDAY = "(mon|tues|wednes|thurs|fri|satur|sun)day"
_DATE_WORD = re.compile(
    rf"""\b(
        today | tonight | tomorrow | yesterday | (this|next|last)[ ](week|weekend|month)
        | (on|for|this|next|last)[ ]({_WEEKDAY}) | in[ ]({_MONTH})
        | \d\d?(st|nd|rd|th)?[ ](of[ ])?({_MONTH}) | ({_MONTH})[ ]\d+(st|nd|rd|th)?   # 6 January, or January 2027
        | \d\d?/\d\d?/\d{{4}}                                                       # The month may be either number.
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
"""Dates that do not tell their day for certain."""
_DATE_FILTERS = ("after", "before")
_MAIL_FILTERS = [name for name, one in FILTERS.items() if one.met_by != "any"]
_YEARS = range(1900, 2100)
"""A range that is open at one end reaches this far."""
_YEAR_CHARS = len("2024")


def date_filter_notice(snapshot: Snapshot, query: ParsedQuery, found: Sequence[SearchResult]) -> str | None:
    """Returns a notice for a first page of hits, if the query's dates may have hidden what it asks for."""
    if not query.values_of(*_DATE_FILTERS):
        return _written_date_notice(snapshot, query)
    undated = query._replace(conditions=[one for one in query.conditions if not _is_date_filter(one)])
    is_answered = any(not one.missing for one in found)
    if _may_ask_for_events(snapshot, undated, is_answered):
        return calendar_notice(query.values_of("after"), query.values_of("before"))
    if not found and query.words and _finds_any(snapshot, undated):
        return ONLY_OTHER_DATES
    return None


def calendar_notice(after: Sequence[str], before: Sequence[str]) -> str:
    """Names the call that gives the events between these days, which are written as the filters take them."""
    return (
        "The events in calendars were not searched by date: the filter goes by the date of their file. "
        f"For the events of those months, and every recurring one, {_grep_call(_date_patterns(after, before))}."
    )


def _written_date_notice(snapshot: Snapshot, query: ParsedQuery) -> str | None:
    """Returns a notice if the query asks for events, and has a date among its words."""
    if not _EVENT_WORD.search(query.text):
        return None
    day = day_in(query.text)
    has_date = day or _DATE_WORD.search(query.text)
    if not (has_date and _may_ask_for_events(snapshot, query, is_answered=False)):
        return None
    if not day:
        return _DATES_IN_WORDS
    month = f"{day:%Y-%m}"
    return (
        "A date is searched as text, which can miss the events in calendars. "
        f"For the events of {month}, and every recurring one, {_grep_call([month])}."
    )


def _grep_call(date_patterns: Sequence[str]) -> str:
    pattern = f"^(#|- ).* ({'|'.join(date_patterns)})|^- (Series|Repeats):"
    arguments = json.dumps({"pattern": pattern, "regex": True, "within": "format:calendar"})
    return f"call `grep` with {arguments}"


def _is_date_filter(condition: Condition) -> bool:
    return any(one.name in _DATE_FILTERS for one in condition.alternatives or [condition])


def _may_ask_for_events(snapshot: Snapshot, undated: ParsedQuery, is_answered: bool) -> bool:
    """Whether a calendar meets the other filters.

    If a hit has all of the words, the calendar must have one too, unless one of them is a word for events.
    """
    if undated.values_of(*_MAIL_FILTERS):  # An invitation is rightly found by the date of its message.
        return False
    calendars = undated._replace(conditions=[*undated.conditions, Condition("format", "calendar")])
    if not is_answered or _EVENT_WORD.search(undated.text):
        calendars = calendars._replace(words=[], prefixes=[])
    return _finds_any(snapshot, calendars)


def _finds_any(snapshot: Snapshot, query: ParsedQuery) -> bool:
    """Whether an item meets the query's conditions, and has one of its words if it has any. Nothing is read."""
    ranking = snapshot.search(query, is_exact=True).ranking
    return bool(ranking.keywords.ranked(1) if ranking.keywords else ranking.best(1))


def _date_patterns(after: Sequence[str], before: Sequence[str]) -> list[str]:
    """Returns patterns for the months between the days. A whole year, decade or century takes only one."""
    months = [f"{year}-{month:02}" for year in _YEARS for month in range(1, 13)]
    first = min((_month_at(start_of_day(day, "after")) for day in after), default=months[0])
    last = max((_month_at(start_of_day(day, "before") - 1) for day in before), default=months[-1])
    first, last = sorted([first, last])
    outside = [month for month in months if not first <= month <= last]
    lengths = range(len("20"), _YEAR_CHARS + 1)
    incomplete = {month[:length] for month in outside for length in lengths}
    patterns = []
    for month in months:
        if first <= month <= last:
            whole = [month[:length] for length in lengths if month[:length] not in incomplete]
            patterns.append(f"{whole[0].ljust(_YEAR_CHARS, '.')}-" if whole else month)
    return list(dict.fromkeys(patterns)) or [first]


def _month_at(moment: int) -> str:
    """Returns the month in local time, which platforms do not know for a day that stands for "ever"."""
    try:
        return in_local_zone(at_unix_time(moment)).isoformat()[: len("2024-10")]
    except (ValueError, OverflowError, OSError):
        return "0000-00" if moment < 0 else "9999-12"
