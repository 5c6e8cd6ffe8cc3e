"""Commands on the open folder, in pieces that every server takes."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from imapclient import IMAPClient
from imapclient.response_parser import parse_fetch_response

from pkb.sources.imap.failures import is_refusal

# A command should stay under 8,192 bytes (RFC 7162), and imaplib limits the length of an answer's line.
_UIDS_IN_A_FETCH = 500
_UIDS_IN_A_SEARCH = 50_000
_MOST_REFUSALS = 40
"""To single out one message among 500 takes nine."""

Answer = dict[bytes, Any]


def is_gmail(client: IMAPClient) -> bool:
    return bool(client.has_capability("X-GM-EXT-1"))


def search(client: IMAPClient, criteria: bytes, last: int, first: int = 1) -> set[int]:
    """The UIDs that match among the messages with the numbers `first` to `last`.

    From the end, because an expunge between two searches moves messages toward the start.
    """
    size = _within_limit(_UIDS_IN_A_SEARCH, client)
    ranges = (b"%d:%d" % (max(first, end - size + 1), end) for end in range(last, first - 1, -size))
    return {uid for numbers in ranges for uid in client.search(b"%b %b" % (numbers, criteria))}


def fetch(
    client: IMAPClient, uids: Sequence[int], items: Sequence[str], on_cut_off: Callable[[int], None] | None = None
) -> Iterator[tuple[int, Answer]]:
    """If it fails, it first gives what has come. `on_cut_off` learns the bytes of a message that came only in part."""
    size = _within_limit(_UIDS_IN_A_FETCH, client)
    for start in range(0, len(uids), size):
        batch = uids[start : start + size]
        try:
            answers = client.fetch(batch, items)
        except (OSError, client.Error):
            answers, cut_off = _answers_so_far(client)
            if cut_off and on_cut_off:
                on_cut_off(cut_off)
            yield from _about(batch, answers)
            raise
        yield from _about(batch, answers)


def fetch_around_refusals(
    client: IMAPClient, uids: Sequence[int], items: Sequence[str]
) -> Iterator[tuple[int, Answer]]:
    """One damaged message makes a server refuse the whole command, so the rest is asked for in halves."""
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


def from_the_end(uids: Sequence[int]) -> Iterator[Sequence[int]]:
    """As many at a time as one fetch takes."""
    for end in range(len(uids), 0, -_UIDS_IN_A_FETCH):
        yield uids[max(0, end - _UIDS_IN_A_FETCH) : end]


def _about(uids: Sequence[int], answers: Mapping[int, Answer]) -> Iterator[tuple[int, Answer]]:
    """A server may also tell of other messages, whose flags have changed."""
    return ((uid, answers[uid]) for uid in uids if uid in answers)


def _answers_so_far(client: IMAPClient) -> tuple[Mapping[int, Answer], int]:
    """The library drops them, but imaplib beneath it has them. There an answer that is complete ends in bytes."""
    _, pieces = client._imap.response("FETCH")
    cut_off = 0
    while pieces and isinstance(pieces[-1], tuple):
        cut_off += len(pieces.pop()[1])
    return parse_fetch_response(pieces, client.normalise_times) if pieces else {}, cut_off


def _within_limit(messages: int, client: IMAPClient) -> int:
    """Past its MESSAGELIMIT (RFC 9738), a server answers for only some of the messages and still says OK."""
    limit = re.search(rb"\bMESSAGELIMIT=([1-9]\d*)", b" ".join(client.capabilities()))
    return min(messages, int(limit[1])) if limit else messages
