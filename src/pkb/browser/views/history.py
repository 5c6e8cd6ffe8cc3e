"""Shows the history, with what each change did and which files keep it from being undone."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from pkb.browser.views.overview import caller_may_write
from pkb.browser.views.results import Obstacles, ShownChange, ShownHistory, Tally, UndoneChange
from pkb.cursors import cursor_at, position_of
from pkb.errors import NotFound
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Change, Effect

_OBSTACLES_A_PAGE = 100
_KINDS = ("moved", "created", "deleted", "edited")


def shown_history(kb: KnowledgeBase, id: str | None, cursor: str | None, latest: int | None) -> ShownHistory:
    """Returns a page of the history.

    With `latest`, it returns only that many changes, and does not scan the sources for new ones.
    """
    history = kb.histories.history(id, change=None, cursor=cursor, outside=True, check_files=not latest)
    changes = []
    for change in history.changes[:latest]:
        with suppress(NotFound):  # An outside change vanishes when a later save restores the file.
            changes.append(_shown(kb, change))
    return ShownHistory(changes=changes, next_cursor=None if latest else history.next_cursor, notice=history.notice)


def obstacles(kb: KnowledgeBase, change: str, cursor: str | None) -> Obstacles:
    files = kb.router.undo_obstacles(change)
    start = position_of(cursor, change)
    end = start + _OBSTACLES_A_PAGE
    next_cursor = cursor_at(end, change) if end < len(files) else None
    return Obstacles(files=files[start:end], total=len(files), next_cursor=next_cursor)


def _shown(kb: KnowledgeBase, change: Change) -> ShownChange:
    details = kb.histories.details(change.change)
    may_write = details.is_writable and caller_may_write(kb)
    return ShownChange(
        **dict(change),
        tallies=_tallies(kb, details.effects),
        undoes=list(_undone_changes(kb, details.undoes)),
        undoes_in_part=list(_undone_changes(kb, details.undoes_in_part)),
        can_undo=may_write and change.status != "undone",
    )


def _undone_changes(kb: KnowledgeBase, changes: list[str]) -> Iterator[UndoneChange]:
    for change in changes:
        try:
            details = kb.histories.details(change)
            yield UndoneChange(change=change, operation=details.operation, tallies=_tallies(kb, details.effects))
        except NotFound:  # It has expired, or was purged.
            yield UndoneChange(change=change, operation="", tallies=[])


def _tallies(kb: KnowledgeBase, effects: list[Effect]) -> list[Tally]:
    by_kind: dict[str, list[Effect]] = defaultdict(list)
    for effect in effects:
        by_kind[effect.kind].append(effect)
    return [_tally(kb, by_kind[kind]) for kind in _KINDS if kind in by_kind]


def _tally(kb: KnowledgeBase, effects: list[Effect]) -> Tally:
    tally = Tally(**dict(effects[0]), count=len(effects))
    if tally.origin and tally.count > 1:
        tally.id = _common_folder(kb, [effect.id for effect in effects])
        tally.origin = _common_folder(kb, [effect.origin for effect in effects if effect.origin])
    return tally


def _common_folder(kb: KnowledgeBase, ids: list[str]) -> str:
    sources = kb.index.sources
    source, _ = sources.locate(ids[0])
    folder = posixpath.commonpath([posixpath.dirname(path) for _, path in map(sources.locate, ids)])
    return sources.id_of(source.name, f"{folder}/")
