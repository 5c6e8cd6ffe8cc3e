"""Lists every tag that a search can be narrowed to."""

from pkb.browser.sidebar.results import Tags
from pkb.browser.sidebar.sorting import natural_key
from pkb.browser.snapshots import with_snapshot
from pkb.cursors import cursor_at, position_of
from pkb.formats.names import with_parents
from pkb.index.text.analysis import fold
from pkb.knowledge_base import KnowledgeBase

_PAGE_CHARS = 45_000
"""A character takes up to six bytes in JSON."""


def tags_in_use(kb: KnowledgeBase, cursor: str | None) -> Tags:
    """Lists each tag in its most frequent spelling. The parents of nested tags are included, as `a` is for `a/b`."""
    usual: dict[str, str] = {}
    for nested in with_snapshot(kb, lambda snapshot: snapshot.listings.tags()):
        for tag in with_parents(nested):
            usual.setdefault(fold(tag), tag)
    names = sorted(usual.values(), key=lambda tag: list(map(natural_key, tag.split("/"))))
    start = end = position_of(cursor, "tags")
    room = _PAGE_CHARS
    while end < len(names) and room > 0:
        room -= len(names[end]) + 1
        end += 1
    return Tags(names=names[start:end], next_cursor=cursor_at(end, "tags") if end < len(names) else None)
