"""Downloads the content of messages, keeping and counting what has arrived if the request fails midway."""

from collections.abc import Mapping
from typing import NamedTuple

from imapclient import IMAPClient

from pkb.sources.budget import DownloadBudget
from pkb.sources.imap.commands import fetch
from pkb.sources.imap.folders import ImapFolders, UidSpace


class ByteRange(NamedTuple):
    offset: int
    length: int


class BodyDownload:
    """One download from one folder. `bodies` fills as messages arrive, so a second attempt asks only for the rest."""

    def __init__(
        self,
        folders: ImapFolders,
        budget: DownloadBudget,
        space: UidSpace,
        sizes: Mapping[int, int],
        byte_range: ByteRange | None = None,
    ) -> None:
        """`sizes` maps each UID to the number of bytes that are expected of it, or 0 if that is not known."""
        self._folders = folders
        self._budget = budget
        self._space = space
        self._sizes = sizes
        self._item = f"BODY.PEEK[]<{byte_range.offset}.{byte_range.length}>" if byte_range else "BODY.PEEK[]"
        self.bodies: dict[int, bytes] = {}

    def fetch_missing(self, client: IMAPClient) -> None:
        """Fetches the messages that are still missing, and charges the bytes to the budget."""
        missing = [uid for uid in self._sizes if uid not in self.bodies]
        self._budget.check_room(sum(self._sizes[uid] for uid in missing))
        if not self._folders.open(self._space, client):
            return
        try:
            for uid, answer in fetch(client, missing, [self._item], on_cut_off=self._budget.spend):
                for key, body in answer.items():
                    if key.startswith(b"BODY[]") and isinstance(body, bytes):
                        self.bodies[uid] = body
        finally:
            self._budget.spend(sum(len(self.bodies.get(uid, b"")) for uid in missing))
