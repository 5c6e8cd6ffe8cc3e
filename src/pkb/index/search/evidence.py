"""What a note shows where filters alone found it: the task or the property that was asked for."""

import re

from pkb.index.catalog import StoredItem
from pkb.index.search.query import ParsedQuery

_TASK = r"^[ \t>]*+(?:[-*+]|\d+[.)])[ \t]+\[{}\]"
_TASKS = {"todo": re.compile(_TASK.format(" "), re.M), "done": re.compile(_TASK.format("[xX]"), re.M)}


def evidence(query: ParsedQuery, item: StoredItem, text: str, *, has_text: bool) -> int | None:
    """Where that is in `text`. None if the words of the query, or the opening of the note, say more."""
    asked = [one for one in query.conditions if one.name in ("task", "property") and not one.negated]
    if item.kind != "note" or (has_text and (query.words or query.prefixes or not asked)):
        return None
    body_start = item.details.body_start
    found = [_TASKS[one.value].search(text, body_start) for one in asked if one.name == "task"]
    keys = [re.escape(one.key) for one in asked if one.name == "property"]
    fields = [re.compile(rf"(?<!\w){key}[*_~ ]{{0,4}}::", re.I) for key in keys]
    if not has_text:
        keys.append(r"\w.*?")  # The note is nothing but properties.
    found += [re.search(rf"""^["']?{key}["']?:""", text[:body_start], re.M | re.I) for key in keys]
    found += [field.search(text, body_start) for field in fields]
    return next((match.start() for match in found if match), None)
