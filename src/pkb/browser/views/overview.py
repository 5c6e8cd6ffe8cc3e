"""Builds the overview that the page opens with. A client that shows no page gets it as data."""

from typing import Literal

from pkb.browser.results import Overview
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Item
from pkb.principal import current_principal

StartView = Literal["overview", "notes", "documents", "messages", "history"]
_KIND_FILTERS = {"notes": "kind:note", "documents": "kind:document", "messages": "kind:message"}
_MOST_ITEMS = 6
_MOST_FOLDERS = 20
_MOST_TAGS = 20
_MOST_CHANGES = 3


def overview_of(kb: KnowledgeBase, view: StartView, query: str) -> Overview:
    top = kb.browse()
    hits = kb.search(f"{_KIND_FILTERS.get(view, '')} {query}".strip(), _MOST_ITEMS).results
    changes = kb.history().changes if view in ("overview", "history") else []
    return Overview(
        counts=kb.status().counts,
        items=[Item(id=hit.id, title=hit.title, kind=hit.kind, date=hit.date, undated=hit.undated) for hit in hits],
        folders=top.folders[:_MOST_FOLDERS],
        tags=top.tags[:_MOST_TAGS],
        changes=changes if view == "history" else changes[:_MOST_CHANGES],
        read_only=not caller_may_write(kb),
        indexing=top.indexing,
        notice=top.notice,
    )


def caller_may_write(kb: KnowledgeBase) -> bool:
    return not kb.read_only and "write" in current_principal.get().scopes
