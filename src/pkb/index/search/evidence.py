"""What a note shows where filters alone found it: the task or the property that was asked for."""

import re

from pkb.index.catalog import Content, StoredItem
from pkb.index.search.query import ParsedQuery
from pkb.index.search.snippets import Snippet, snippet_at

_TASK = r"^[ \t>]*+(?:[-*+]|\d+[.)])[ \t]+\[{}\]"
_TASKS = {"todo": re.compile(_TASK.format(" "), re.M), "done": re.compile(_TASK.format("[xX]"), re.M)}


def evidence(query: ParsedQuery, item: StoredItem, content: Content, best: Snippet) -> Snippet:
    asked = [one for one in query.conditions if one.name in ("task", "property") and not one.negated]
    if item.kind != "note" or (best.text and (query.words or query.prefixes or not asked)):
        return best
    body_start = item.details.body_start
    found = [_TASKS[one.value].search(content.text, body_start) for one in asked if one.name == "task"]
    keys = [re.escape(one.key) for one in asked if one.name == "property"]
    if not best.text:
        keys.append(r"\w.*?")  # The note is nothing but properties.
    found += [re.search(rf"""^["']?{key}["']?:""", content.text[:body_start], re.M | re.I) for key in keys]
    return next((snippet_at(content, match.start()) for match in found if match), best)
