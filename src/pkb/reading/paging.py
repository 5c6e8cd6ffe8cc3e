"""Cursors for an answer that is computed anew for each page. They tell when items have changed in between."""

from pkb.cursors import cursor_at_positions, positions_of
from pkb.index.snapshot import Snapshot

_CHANGED = "Items have changed since the previous page, so something may be repeated or missing."


class Paging:
    def __init__(self, snapshot: Snapshot, cursor: str | None, *about: object) -> None:
        """`about` are the arguments that decide the answer. A cursor that was made for others is refused."""
        self._about = about
        self._seq = snapshot.changes.position().seq
        earlier_seq, *place = positions_of(cursor, *about) or [self._seq]
        self.place = place
        """What `cursor_at` was given for this page. It is empty for the first."""
        self.notice = _CHANGED if earlier_seq != self._seq else None

    def cursor_at(self, *place: int) -> str:
        return cursor_at_positions([self._seq, *place], *self._about)
