"""What a note shows where filters alone found it: the task or the property that was asked for."""

import re

from pkb.index.catalog.catalog import Catalog, Stored
from pkb.index.search.query import ParsedQuery
from pkb.index.search.snippets import Passage, passage_at

_TASK = r"^[ \t>]*+(?:[-*+]|\d+[.)])[ \t]+\[{}\]"
_TASKS = {"todo": re.compile(_TASK.format(" "), re.M), "done": re.compile(_TASK.format("[xX]"), re.M)}


def evidence(catalog: Catalog, query: ParsedQuery, item: Stored, best: Passage) -> Passage:
    asked = [one for one in query.conditions if one.name in ("task", "property") and not one.negated]
    if item.kind != "note" or (best.snippet and (query.words or query.prefixes or not asked)):
        return best
    content, body_start = catalog.content(item.digest), item.details.get("body_start", 0)
    found = [_TASKS[one.value].search(content.text, body_start) for one in asked if one.name == "task"]
    keys = [re.escape(one.key) for one in asked if one.name == "property"]
    if not best.snippet:
        keys.append(r"\w.*?")  # The note is nothing but properties.
    found += [re.search(rf"""^["']?{key}["']?:""", content.text[:body_start], re.M | re.I) for key in keys]
    return next((passage_at(content, match.start()) for match in found if match), best)
