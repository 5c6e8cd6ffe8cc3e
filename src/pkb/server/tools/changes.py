"""The tools whose result lists the files of a change. They show the model only the first ids, and count the rest.

One change can touch thousands of files. Scripts and the library call the facade themselves, and get every id.
"""

from typing import Any

from pkb.model import History, Moved, Renamed, Undone
from pkb.notices import join_notices
from pkb.server.tools.context import OpenKnowledgeBase

_MOST_IDS = 50
_SEE_THIS_DIFF = "The pages of `diff` name every file, and in a script `history` gives all `ids` of a `change`."


def move(kb: OpenKnowledgeBase, **arguments: Any) -> Moved:
    moved = kb.move(**arguments)
    _cut_updated(moved)
    return moved


def rename(kb: OpenKnowledgeBase, **arguments: Any) -> Renamed:
    renamed = kb.rename(**arguments)
    _cut_updated(renamed)
    return renamed


def undo(kb: OpenKnowledgeBase, change: str) -> Undone:
    undone = kb.undo(change)
    if more := len(undone.ids[_MOST_IDS:]):
        undone.ids = undone.ids[:_MOST_IDS]
        undone.more_ids = more
        undone.notice = join_notices(undone.notice, _more_files_notice(more, undone.change or change))
    return undone


def history(kb: OpenKnowledgeBase, **arguments: Any) -> History:
    page = kb.history(**arguments)
    for change in page.changes:
        if more := len(change.ids[_MOST_IDS:]):
            change.ids = change.ids[:_MOST_IDS]
            change.more_ids = more
    if example := next((change for change in page.changes if change.more_ids), None):
        shows_whole_diff = arguments["change"] and not arguments["id"]
        advice = _SEE_THIS_DIFF if shows_whole_diff else _how_to_list(example.change)
        page.notice = join_notices(page.notice, "`more_ids` counts the ids that are left out.", advice)
    return page


def _cut_updated(result: Moved | Renamed) -> None:
    if more := len(result.updated[_MOST_IDS:]):
        result.updated = result.updated[:_MOST_IDS]
        result.more_updated = more
        result.notice = join_notices(result.notice, _more_files_notice(more, result.change))


def _more_files_notice(count: int, change: str | None) -> str:
    return f"Further files, not listed here: {count:,}. {_how_to_list(change)}"


def _how_to_list(change: str | None) -> str:
    return f'`history(change="{change}")` names every file in its diff, and in a script gives all `ids`.'
