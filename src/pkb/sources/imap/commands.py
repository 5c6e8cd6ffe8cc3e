"""Searches and fetches in the open folder, split into commands that are small enough for every server."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from imapclient import IMAPClient

from pkb.sources.imap.failures import is_refusal
from pkb.sources.imap.imaplib_access import take_partial_fetch

# A command should stay under 8,192 bytes (RFC 7162), and imaplib limits the length of an answer's line.
_UIDS_IN_A_FETCH = 500
_UIDS_IN_A_SEARCH = 50_000
_MOST_REFUSALS = 40
"""When `fetch_around_refusals` gives up. Isolating one bad message among 500 takes nine refusals."""

FetchData = dict[bytes, Any]
"""What a FETCH returns for one message, by the name of each item."""


def is_gmail(client: IMAPClient) -> bool:
    return bool(client.has_capability("X-GM-EXT-1"))


def search(client: IMAPClient, criteria: bytes, last: int, first: int = 1) -> set[int]:
    """Returns the UIDs that match `criteria` among the messages with the sequence numbers `first` to `last`.

    It works from the end, because an expunge between two searches moves messages toward the start.
    """
    size = _within_limit(_UIDS_IN_A_SEARCH, client)
    uids: set[int] = set()
    for end in range(last, first - 1, -size):
        start = max(first, end - size + 1)
        uids.update(client.search(b"%d:%d %b" % (start, end, criteria)))
    return uids


def fetch(
    client: IMAPClient, uids: Sequence[int], items: Sequence[str], on_cut_off: Callable[[int], None] | None = None
) -> Iterator[tuple[int, FetchData]]:
    """Yields each UID with its `items`. If a command fails, it yields what has arrived before it raises.

    `on_cut_off` is called with the number of bytes received of a message that arrived only in part.
    """
    size = _within_limit(_UIDS_IN_A_FETCH, client)
    for start in range(0, len(uids), size):
        batch = uids[start : start + size]
        try:
            answers = client.fetch(batch, items)
        except (OSError, client.Error):
            answers, cut_off = take_partial_fetch(client)
            if cut_off and on_cut_off:
                on_cut_off(cut_off)
            yield from _only_requested(batch, answers)
            raise
        yield from _only_requested(batch, answers)


def fetch_around_refusals(
    client: IMAPClient, uids: Sequence[int], items: Sequence[str]
) -> Iterator[tuple[int, FetchData]]:
    """Like `fetch`, but leaves out the messages that the server refuses.

    One damaged message makes a server refuse the whole command, so the rest is asked for in halves.
    """
    batches, refusals = [list(uids)], 0
    while batches:
        missing = dict.fromkeys(batches.pop())
        try:
            for uid, answer in fetch(client, list(missing), items):
                del missing[uid]
                yield uid, answer
        except client.Error as error:
            refusals += 1
            if not is_refusal(error) or refusals > _MOST_REFUSALS:
                raise
            if half := len(missing) // 2:
                batches += [list(missing)[:half], list(missing)[half:]]


def quoted(name: bytes) -> bytes:
    return b'"%b"' % re.sub(rb'["\\]', rb"\\\g<0>", name)


def batches_from_end(uids: Sequence[int]) -> Iterator[Sequence[int]]:
    """Splits `uids` into batches that fit one fetch, and yields the last batch first."""
    for end in range(len(uids), 0, -_UIDS_IN_A_FETCH):
        yield uids[max(0, end - _UIDS_IN_A_FETCH) : end]


def _only_requested(uids: Sequence[int], answers: Mapping[int, FetchData]) -> Iterator[tuple[int, FetchData]]:
    """Picks the answers for `uids`. A server may also report other messages, whose flags have changed."""
    return ((uid, answers[uid]) for uid in uids if uid in answers)


def _within_limit(messages: int, client: IMAPClient) -> int:
    """Returns how many messages one command may cover: `messages`, or the server's MESSAGELIMIT if that is lower.

    Past that limit (RFC 9738), a server answers for only some of the messages and still says OK.
    """
    limit = re.search(rb"\bMESSAGELIMIT=([1-9]\d*)", b" ".join(client.capabilities()))
    return min(messages, int(limit[1])) if limit else messages
