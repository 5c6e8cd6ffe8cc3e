"""Computes the revision that an open page polls, to learn when the knowledge base has changed."""

from hashlib import sha256

from pkb.browser.results import Revision
from pkb.browser.snapshots import with_snapshot
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase


def revision(kb: KnowledgeBase) -> Revision:
    """Returns a hash of the knowledge base's state.

    It leaves out the progress of embedding, or results would keep moving on the screen for as long as that runs.
    """
    sources, health = with_snapshot(kb, lambda snapshot: (snapshot.sources.names, _health(snapshot)))
    # The history may record another program's change later than the index does.
    state = health, kb.revision, kb.histories.revision()
    return Revision(revision=sha256(ascii(state).encode()).hexdigest()[:16], sources=sources)


def _health(snapshot: Snapshot) -> object:
    """Returns values that change whenever `status` does, at a small part of its cost."""
    return snapshot.completeness, snapshot.files.count_by_state(), snapshot.files.count_failures()
