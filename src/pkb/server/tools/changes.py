"""Two tools that cut the list of a change's files short, so that it does not fill the model's context.

Scripts and the library call the facade themselves, and get every id. So do the callers of the tools `move` and `undo`,
whose whole lists are a part of the released surface.
"""

from typing import Any

from pkb.model import History, Renamed
from pkb.notices import join_notices
from pkb.server.tools.context import OpenKnowledgeBase

_MOST_RENAMED_IDS = 50
_MOST_HISTORY_IDS = 1_000


def rename(kb: OpenKnowledgeBase, **arguments: Any) -> Renamed:
    renamed = kb.rename(**arguments)
    if more := len(renamed.updated[_MOST_RENAMED_IDS:]):
        renamed.updated = renamed.updated[:_MOST_RENAMED_IDS]
        renamed.more_updated = more
        way = f'`history(change="{renamed.change}")` names every file.'
        renamed.notice = join_notices(renamed.notice, f"Further files, not listed here: {more:,}.", way)
    return renamed


def history(kb: OpenKnowledgeBase, **arguments: Any) -> History:
    page = kb.history(**arguments)
    for change in page.changes:
        if more := len(change.ids[_MOST_HISTORY_IDS:]):
            change.ids = change.ids[:_MOST_HISTORY_IDS]
            change.more_ids = more
    if any(change.more_ids for change in page.changes):
        way = "The `diff` of a `change` names every file, and in a script its `ids` are whole."
        page.notice = join_notices(page.notice, "`more_ids` counts the ids that are left out.", way)
    return page
