"""Commands on the open folder, in pieces that every server takes."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from imapclient import IMAPClient

# A command should stay under 8,192 bytes (RFC 7162), and imaplib limits the length of an answer's line.
_UIDS_IN_A_FETCH = 500
_UIDS_IN_A_SEARCH = 50_000


def is_gmail(client: IMAPClient) -> bool:
    return bool(client.has_capability("X-GM-EXT-1"))


def search(client: IMAPClient, criteria: Sequence[str | bytes | int], last: int, first: int = 1) -> set[int]:
    """The UIDs that match among the messages with the numbers `first` to `last`.

    From the end, because an expunge between two searches moves messages toward the start.
    """
    size = _within_limit(_UIDS_IN_A_SEARCH, client)
    ranges = (f"{max(first, end - size + 1)}:{end}" for end in range(last, first - 1, -size))
    return {uid for numbers in ranges for uid in client.search([numbers, *criteria])}


def fetch(client: IMAPClient, uids: Sequence[int], items: Sequence[str]) -> Iterator[tuple[int, dict[bytes, Any]]]:
    size = _within_limit(_UIDS_IN_A_FETCH, client)
    for start in range(0, len(uids), size):
        batch = uids[start : start + size]
        answers = client.fetch(batch, items)  # may also tell of other messages, whose flags have changed
        yield from ((uid, answers[uid]) for uid in batch if uid in answers)


def from_the_end(uids: Sequence[int]) -> Iterator[Sequence[int]]:
    """As many at a time as one fetch takes."""
    for end in range(len(uids), 0, -_UIDS_IN_A_FETCH):
        yield uids[max(0, end - _UIDS_IN_A_FETCH) : end]


def _within_limit(messages: int, client: IMAPClient) -> int:
    """Past its MESSAGELIMIT (RFC 9738), a server answers for only some of the messages and still says OK."""
    limit = re.search(rb"\bMESSAGELIMIT=([1-9]\d*)", b" ".join(client.capabilities()))
    return min(messages, int(limit[1])) if limit else messages
