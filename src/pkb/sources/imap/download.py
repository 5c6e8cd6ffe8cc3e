"""One request for the content of messages, which keeps and counts what has come when it fails midway."""

from collections.abc import Mapping
from typing import NamedTuple

from imapclient import IMAPClient

from pkb.sources.budget import Budget
from pkb.sources.imap.commands import fetch
from pkb.sources.imap.folders import Folders, Place


class Piece(NamedTuple):
    offset: int
    length: int


class Download:
    def __init__(
        self, folders: Folders, budget: Budget, place: Place, sizes: Mapping[int, int], piece: Piece | None = None
    ) -> None:
        """`sizes` has the UIDs, each with the bytes that are expected of it, or 0."""
        self._folders = folders
        self._budget = budget
        self._place = place
        self._sizes = sizes
        self._item = f"BODY.PEEK[]<{piece.offset}.{piece.length}>" if piece else "BODY.PEEK[]"
        self.bodies: dict[int, bytes] = {}

    def go_on(self, client: IMAPClient) -> None:
        missing = [uid for uid in self._sizes if uid not in self.bodies]
        self._budget.check_room(sum(self._sizes[uid] for uid in missing))
        if not self._folders.open(self._place, client):
            return
        try:
            for uid, answer in fetch(client, missing, [self._item], on_cut_off=self._budget.spend):
                for key, body in answer.items():
                    if key.startswith(b"BODY[]") and isinstance(body, bytes):
                        self.bodies[uid] = body
        finally:
            self._budget.spend(sum(len(self.bodies.get(uid, b"")) for uid in missing))
