"""The cursor of an answer that is computed anew for each page."""

from pkb.cursors import cursor_at_all, positions_of
from pkb.index.snapshot import Snapshot

_CHANGED = "Items have changed since the previous page, so something may be repeated or missing."


class Paging:
    def __init__(self, snapshot: Snapshot, cursor: str | None, *about: object) -> None:
        """`about` are the arguments that decide the answer."""
        parts = positions_of(cursor, *about)
        self._about = about
        self._seq = snapshot.changes.position().seq
        self.place = parts[1:]
        """What `cursor_at` was given. Empty for the first page."""
        self.notice = _CHANGED if parts and parts[0] != self._seq else None

    def cursor_at(self, *place: int) -> str:
        return cursor_at_all([self._seq, *place], *self._about)
