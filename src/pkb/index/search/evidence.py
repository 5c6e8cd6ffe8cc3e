"""What a note shows where filters alone found it: the task or the property that was asked for."""

import re
from collections.abc import Callable, Mapping

from pkb.index.catalog import StoredItem
from pkb.index.search.filters import task_choice
from pkb.index.search.query import ParsedQuery

_TASK = re.compile(r"^[ \t>]*+(?:[-*+]|\d+[.)])[ \t]+\[(.)\](?!\S)", re.M)


def evidence(
    query: ParsedQuery, item: StoredItem, text: str, statuses: Callable[[str], Mapping[str, str]], *, has_text: bool
) -> int | None:
    """Where that is in `text`. None if the words of the query, or the opening of the note, say more."""
    asked = [one for one in query.asked if one.name in ("task", "property")]
    if item.kind != "note" or (has_text and (query.words or query.prefixes or not asked)):
        return None
    body_start = item.details.body_start
    found = [_first_task(text, body_start, statuses(item.source), one.value) for one in asked if one.name == "task"]
    keys = [re.escape(one.key) for one in asked if one.name == "property"]
    fields = [re.compile(rf"(?<!\w){key}[*_~ ]{{0,4}}::", re.I) for key in keys]
    if not has_text:
        keys.append(r"\w.*?")  # The note is nothing but properties.
    found += [re.search(rf"""^["']?{key}["']?:""", text[:body_start], re.M | re.I) for key in keys]
    found += [field.search(text, body_start) for field in fields]
    return next((match.start() for match in found if match), None)


def _first_task(text: str, start: int, statuses: Mapping[str, str], choice: str) -> re.Match[str] | None:
    return next((task for task in _TASK.finditer(text, start) if task_choice(statuses.get(task[1])) == choice), None)
