"""The cursor of a table that is computed anew for each page."""

from pkb.cursors import cursor_at, position_of
from pkb.index.snapshot import Snapshot

_CHANGED = "Items have changed since the previous page, so a row may be repeated or missing."


class TablePaging:
    def __init__(self, snapshot: Snapshot, cursor: str | None, *about: object) -> None:
        """`about` are the arguments that decide the rows."""
        position, _, seq = (cursor or "").partition(".")
        self._about = about
        self._seq = str(snapshot.changes.position().seq)
        self.start = position_of(position, *about)
        """How many rows the earlier pages had."""
        self.notice = _CHANGED if cursor and seq != self._seq else None

    def cursor_after(self, rows: int) -> str:
        """For a page with that many."""
        return f"{cursor_at(self.start + rows, *self._about)}.{self._seq}"
