"""Finds an open document again after another program has moved it. The history records the moves of notes only."""

from pkb.formats.unsupported import suffix_of
from pkb.index.catalog import StoredItem
from pkb.index.snapshot import Snapshot
from pkb.sources.versions import content_version

_MOST_CHANGES = 20_000
_MOST_DIGITS = 18
"""A longer number may not fit an integer of SQLite."""


def sighting_of(snapshot: Snapshot, id: str) -> str | None:
    """Returns a token by which the item can be found after a move: the latest change's number and a fingerprint."""
    item = snapshot.items.get(id)
    return f"{snapshot.changes.position().seq}-{_fingerprint(item)}" if item and not item.message_id else None


def renamed_id(snapshot: Snapshot, id: str, sighting: str) -> str | None:
    """Returns the id of the only item that has the sighting's fingerprint and has changed since.

    A copy that existed before is a different file. If there are several, one with the same file name is preferred.
    """
    seq, _, fingerprint = sighting.partition("-")
    if not (seq.isdecimal() and len(seq) <= _MOST_DIGITS):
        return None
    numbers = [change.number for change in snapshot.changes.after(int(seq), _MOST_CHANGES)]
    changed = [item for item, *_ in snapshot.items.by_numbers(numbers).values()]
    alike = [item.id for item in changed if item.id != id and _fingerprint(item) == fingerprint]
    namesakes = [other for other in alike if _file_name(other) == _file_name(id)]
    candidates = namesakes or alike
    return candidates[0] if len(candidates) == 1 else None


def _fingerprint(item: StoredItem) -> str:
    """Hashes what a move leaves unchanged. The suffix is included to rule out an editor's backup copy."""
    fingerprint = item.size, item.modified, item.digest, suffix_of(item.path)
    return content_version(ascii(fingerprint).encode())


def _file_name(id: str) -> str:
    return id.rpartition("/")[2]
