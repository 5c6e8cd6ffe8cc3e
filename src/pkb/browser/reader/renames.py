"""Finding an open document again after another program has moved it. The history knows that only of notes."""

from pkb.formats.unread import suffix_of
from pkb.index.catalog import StoredItem
from pkb.index.snapshot import Snapshot
from pkb.sources.versions import content_version

_MOST_CHANGES = 20_000


def sighting_of(snapshot: Snapshot, id: str) -> str | None:
    """When it was seen, and what a move would leave as it is."""
    item = snapshot.items.get(id)
    return f"{snapshot.changes.position().seq}-{_traits(item)}" if item and not item.message_id else None


def renamed_id(snapshot: Snapshot, id: str, sighting: str) -> str | None:
    """Of the one item with those traits that has come since. A copy that was there before is another file."""
    seq, _, traits = sighting.partition("-")
    if not (seq.isdecimal() and len(seq) < 19):
        return None
    numbers = [change.number for change in snapshot.changes.after(int(seq), _MOST_CHANGES)]
    changed = [item for item, *_ in snapshot.items.numbered(numbers).values()]
    alike = [item.id for item in changed if item.id != id and _traits(item) == traits]
    namesakes = [other for other in alike if _file_name(other) == _file_name(id)]
    candidates = namesakes or alike
    return candidates[0] if len(candidates) == 1 else None


def _traits(item: StoredItem) -> str:
    """An editor's backup has another suffix."""
    traits = item.size, item.modified, item.digest, suffix_of(item.path)
    return content_version(ascii(traits).encode())


def _file_name(id: str) -> str:
    return id.rpartition("/")[2]
