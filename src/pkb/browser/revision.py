"""What an open page asks for again and again, to learn that it must look at the base anew."""

from hashlib import sha256

from pkb.browser.results import Revision
from pkb.browser.snapshots import with_snapshot
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase


def revision(kb: KnowledgeBase) -> Revision:
    """Not the progress of the vectors: for as long as they take, results would move under the reader's eyes."""
    sources, health = with_snapshot(kb, lambda snapshot: (snapshot.sources.names, _health(snapshot)))
    # The history may record another program's change later than the index does.
    state = health, kb.revision, kb.histories.revision()
    return Revision(revision=sha256(ascii(state).encode()).hexdigest()[:16], sources=sources)


def _health(snapshot: Snapshot) -> object:
    """What `status` would change with, at a small part of its cost."""
    return snapshot.completeness, snapshot.files.count_by_state(), snapshot.files.count_failures()
