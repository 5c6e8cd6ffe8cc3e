"""What is known of the messages in one folder, and the fewest commands that bring that up to date."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple
from zlib import crc32

from imapclient import IMAPClient

from pkb.sources.imap.commands import fetch_around_refusals, is_gmail, quoted, search
from pkb.sources.imap.failures import unless_refused
from pkb.sources.imap.folders import Counters

_RARER_FLAGS = ("flagged", "answered", "draft")


class Wanted(NamedTuple):
    """Which of a folder's messages belong to the source."""

    with_deleted: bool
    without_labels: tuple[bytes, ...]


class Stamp(NamedTuple):
    """The folder, when its flags were last asked for."""

    counters: Counters
    checksum: int
    """Of the answer, and of what was wanted. It tells whether the flags that an index has kept are that answer."""


class Facts(NamedTuple):
    """What never changes of a message."""

    size: int
    received: float
    identity: str | None


class Contents:
    """Of one UIDVALIDITY. It changes only while its connection is held, and readers may keep the `flags` they took."""

    def __init__(self, stamp: Stamp | None = None) -> None:
        self.stamp = stamp
        self.flags: dict[int, tuple[str, ...]] = {}
        """For each wanted message, by UID."""
        self.facts: dict[int, Facts] = {}

    def remember(self, uid: int, facts: Facts, flags: Collection[str]) -> None:
        self.facts[uid] = facts
        self.flags[uid] = _in_order(frozenset(flags))

    def refresh(self, client: IMAPClient, now: Counters, wanted: Wanted) -> None:
        checksum = self._checksum(wanted)
        before = self.stamp.counters if self.stamp and self.stamp.checksum == checksum else None
        if not (before and _is_unchanged(client, before, now)):
            self.flags = _flags(client, self._uids(client, before, now, wanted), now.exists)
            self.facts = {uid: facts for uid, facts in self.facts.items() if uid in self.flags}
            checksum = self._checksum(wanted)
        self.stamp = Stamp(now, checksum)

    def ask_for_facts(self, client: IMAPClient, uids: Sequence[int]) -> None:
        items = ["RFC822.SIZE", "INTERNALDATE", *(["X-GM-MSGID"] if is_gmail(client) else [])]
        for uid, answer in fetch_around_refusals(client, uids, items):
            if b"RFC822.SIZE" not in answer:
                continue
            date, identity = answer.get(b"INTERNALDATE"), answer.get(b"X-GM-MSGID")
            received = date.timestamp() if date else 0
            self.facts[uid] = Facts(answer[b"RFC822.SIZE"] or 0, received, str(identity) if identity else None)

    def _uids(self, client: IMAPClient, before: Counters | None, now: Counters, wanted: Wanted) -> set[int]:
        uids = self._uids_if_only_added_to(client, before, now)
        if not uids:
            uids = search(client, b"ALL" if wanted.with_deleted else b"UNDELETED", now.exists)
        elif not wanted.with_deleted:
            uids -= search(client, b"DELETED", now.exists)
        for label in wanted.without_labels:
            uids -= search(client, b"X-GM-LABELS " + quoted(label), now.exists)
        return uids

    def _uids_if_only_added_to(self, client: IMAPClient, before: Counters | None, now: Counters) -> set[int] | None:
        """To name all of 100,000 messages takes 700 kB. Nothing has gone if the last one still has its number."""
        if not (before and 0 < before.exists == len(self.flags) <= now.exists):
            return None
        from_last = search(client, b"ALL", now.exists, first=before.exists)
        return self.flags.keys() | from_last if min(from_last, default=0) == max(self.flags) else None

    def _checksum(self, wanted: Wanted) -> int:
        return crc32(repr([wanted, sorted(self.flags.items())]).encode())


def _is_unchanged(client: IMAPClient, before: Counters, now: Counters) -> bool:
    if not (before.modseq and now.modseq) or (before.exists, before.uid_next) != (now.exists, now.uid_next):
        return False
    if before.modseq == now.modseq:
        return True
    with unless_refused():  # A server may count the changes of all its folders together.
        return before.modseq < now.modseq and not search(client, b"MODSEQ %d" % (before.modseq + 1), now.exists)
    return False


def _flags(client: IMAPClient, uids: set[int], messages: int) -> dict[int, tuple[str, ...]]:
    """A search names the few that have a flag, where a fetch has a line for them all."""
    unseen = search(client, b"UNSEEN", messages)
    flags: dict[int, tuple[str, ...]] = {uid: () if uid in unseen else ("seen",) for uid in uids}
    for flag in _RARER_FLAGS:
        for uid in search(client, flag.upper().encode(), messages) & uids:
            flags[uid] += (flag,)
    return flags


@cache
def _in_order(flags: frozenset[str]) -> tuple[str, ...]:
    return tuple(flag for flag in ("seen", *_RARER_FLAGS) if flag in flags)
