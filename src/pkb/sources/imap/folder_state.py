"""Keeps what is known of the messages in one mail folder, and updates that with as few commands as possible."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple
from zlib import crc32

from imapclient import IMAPClient

from pkb.sources.imap.commands import fetch_around_refusals, is_gmail, quoted, search
from pkb.sources.imap.failures import ignoring_refusal
from pkb.sources.imap.folders import FolderCounters

_RARER_FLAGS = ("flagged", "answered", "draft")


class MessageFilter(NamedTuple):
    """Which of a folder's messages belong to the source."""

    with_deleted: bool
    without_labels: tuple[bytes, ...]


class SyncPoint(NamedTuple):
    """Where a folder stood when its flags were last fetched. A checkpoint holds one for each folder."""

    counters: FolderCounters
    checksum: int
    """A checksum of those flags and of the filter. It shows whether the flags that an index has kept are the same."""


class MessageFacts(NamedTuple):
    """The properties of a message that never change."""

    size: int
    received: float
    identity: str | None


class FolderState:
    """The messages of one folder under one UIDVALIDITY.

    It changes only while its connection is locked. `refresh` replaces `flags` as a whole, so a reader may keep the old
    one.
    """

    def __init__(self) -> None:
        self.sync_point: SyncPoint | None = None
        self.flags: dict[int, tuple[str, ...]] = {}
        """The flags of each message that passes the filter, by UID."""
        self.facts: dict[int, MessageFacts] = {}

    def remember(self, uid: int, facts: MessageFacts, flags: Collection[str]) -> None:
        """Adds a message that an earlier listing found."""
        self.facts[uid] = facts
        self.flags[uid] = _in_order(frozenset(flags))

    def refresh(self, client: IMAPClient, now: FolderCounters, message_filter: MessageFilter) -> None:
        """Updates `flags` from the open folder, unless its counters show that nothing has changed."""
        checksum = self._checksum(message_filter)
        before = self.sync_point.counters if self.sync_point and self.sync_point.checksum == checksum else None
        if not (before and _is_unchanged(client, before, now)):
            self.flags = _search_flags(client, self._uids(client, before, now, message_filter), now.exists)
            self.facts = {uid: facts for uid, facts in self.facts.items() if uid in self.flags}
            checksum = self._checksum(message_filter)
        self.sync_point = SyncPoint(now, checksum)

    def fetch_facts(self, client: IMAPClient, uids: Sequence[int]) -> None:
        items = ["RFC822.SIZE", "INTERNALDATE"]
        if is_gmail(client):
            items.append("X-GM-MSGID")
        for uid, answer in fetch_around_refusals(client, uids, items):
            if b"RFC822.SIZE" not in answer:
                continue
            date, identity = answer.get(b"INTERNALDATE"), answer.get(b"X-GM-MSGID")
            received = date.timestamp() if date else 0
            self.facts[uid] = MessageFacts(answer[b"RFC822.SIZE"] or 0, received, str(identity) if identity else None)

    def _uids(
        self, client: IMAPClient, before: FolderCounters | None, now: FolderCounters, message_filter: MessageFilter
    ) -> set[int]:
        uids = self._uids_if_only_added_to(client, before, now)
        if not uids:
            uids = search(client, b"ALL" if message_filter.with_deleted else b"UNDELETED", now.exists)
        elif not message_filter.with_deleted:
            uids -= search(client, b"DELETED", now.exists)
        for label in message_filter.without_labels:
            uids -= search(client, b"X-GM-LABELS " + quoted(label), now.exists)
        return uids

    def _uids_if_only_added_to(
        self, client: IMAPClient, before: FolderCounters | None, now: FolderCounters
    ) -> set[int] | None:
        """Returns all UIDs if no message has left the folder, and otherwise None.

        That is so if the last known message still has its sequence number. Only the new UIDs are then asked for,
        whereas naming all of 100,000 messages takes 700 kB.
        """
        if not (before and 0 < before.exists == len(self.flags) <= now.exists):
            return None
        from_last = search(client, b"ALL", now.exists, first=before.exists)
        if min(from_last, default=0) != max(self.flags):
            return None
        return self.flags.keys() | from_last

    def _checksum(self, message_filter: MessageFilter) -> int:
        return crc32(repr([tuple(message_filter), sorted(self.flags.items())]).encode())


def _is_unchanged(client: IMAPClient, before: FolderCounters, now: FolderCounters) -> bool:
    if not (before.modseq and now.modseq) or (before.exists, before.uid_next) != (now.exists, now.uid_next):
        return False
    if before.modseq == now.modseq:
        return True
    with ignoring_refusal():  # A server may count the changes of all its folders together.
        return before.modseq < now.modseq and not search(client, b"MODSEQ %d" % (before.modseq + 1), now.exists)
    return False


def _search_flags(client: IMAPClient, uids: set[int], messages: int) -> dict[int, tuple[str, ...]]:
    """Returns the flags of `uids`. It searches for each flag, since a fetch would send a line for every message."""
    unseen = search(client, b"UNSEEN", messages)
    flags: dict[int, tuple[str, ...]] = {uid: () if uid in unseen else ("seen",) for uid in uids}
    for flag in _RARER_FLAGS:
        for uid in search(client, flag.upper().encode(), messages) & uids:
            flags[uid] += (flag,)
    return flags


@cache
def _in_order(flags: frozenset[str]) -> tuple[str, ...]:
    """Returns the flags in a fixed order. The cache makes all messages with the same flags share one tuple."""
    return tuple(flag for flag in ("seen", *_RARER_FLAGS) if flag in flags)
