"""Lists all problems with files and items. `status` gives only the first few."""

from pkb.browser.snapshots import with_snapshot
from pkb.browser.views.results import Problems, ShownProblem
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Match, Problem
from pkb.reading.hits import LONGEST_TITLE
from pkb.reading.paging import Paging
from pkb.reading.problems import all_problems
from pkb.reading.searching import as_item

_PROBLEMS_A_PAGE = 100


def problems(kb: KnowledgeBase, cursor: str | None) -> Problems:
    """Returns a page of problems. Those of whole sources are left out, since the page takes them from `status`."""
    return with_snapshot(kb, lambda snapshot: _page(snapshot, cursor))


def _page(snapshot: Snapshot, cursor: str | None) -> Problems:
    paging = Paging(snapshot, cursor, "problems")
    [start] = paging.place or [0]
    end = start + _PROBLEMS_A_PAGE
    sources = {f"{name}:" for name in snapshot.sources.names}
    found = [problem for problem in all_problems(snapshot) if problem.id not in sources]
    return Problems(
        problems=[_shown(snapshot, problem) for problem in found[start:end]],
        total=len(found),
        next_cursor=paging.cursor_at(end) if end < len(found) else None,
        notice=paging.notice,
    )


def _shown(snapshot: Snapshot, problem: Problem) -> ShownProblem:
    item = snapshot.items.get(problem.id)
    if not (item and item.message_id):
        return ShownProblem(**dict(problem), name=problem.id)
    shown = ShownProblem(**dict(problem), name=item.title[:LONGEST_TITLE])
    mail = item if item.kind == "message" else snapshot.items.get(item.id.removesuffix(f"/{item.title}"))
    if mail:
        shown.message = Match(**dict(as_item(mail)), sender=mail.details.sender[:LONGEST_TITLE])
    return shown
