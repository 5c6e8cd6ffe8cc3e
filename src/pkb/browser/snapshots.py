"""Reads the index for the views of the page that no operation serves."""

from collections.abc import Callable
from typing import TypeVar

from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase

T = TypeVar("T")


def with_snapshot(kb: KnowledgeBase, read: Callable[[Snapshot], T], *, with_text: bool = False) -> T:
    """Calls `read` on a snapshot, and again if the index turns out to be damaged. A search needs `with_text`."""

    def attempt() -> T:
        with kb.index.snapshot(with_text=with_text) as snapshot:
            return read(snapshot)

    return kb.index.with_recovery(attempt)
