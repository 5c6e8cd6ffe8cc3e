"""The one place that uses a private attribute of imapclient: `_imap`, its connection of the standard `imaplib`.

When a FETCH fails midway, imapclient raises and has no public way to the messages that arrived before. They count
against the provider's limits all the same, so pkb must keep them. `pyproject.toml` therefore allows only the tested
minor version of imapclient, and `tests/sources/test_imap.py` fails if the attribute goes.
"""

from imaplib import IMAP4
from typing import Any

from imapclient import IMAPClient
from imapclient.response_parser import parse_fetch_response


def take_partial_fetch(client: IMAPClient) -> tuple[dict[int, dict[bytes, Any]], int]:
    """After a failed FETCH, returns the complete answers by UID, and the bytes received of an incomplete one."""
    _, pieces = _imaplib_of(client).response("FETCH")
    cut_off_bytes = 0
    # imaplib stores each literal as a tuple, and the end of a message's answer as plain bytes.
    while pieces and isinstance(pieces[-1], tuple):
        _, literal = pieces.pop()
        cut_off_bytes += len(literal)
    answers = parse_fetch_response(pieces, client.normalise_times) if pieces else {}
    return answers, cut_off_bytes


def turn_off_trace(client: IMAPClient) -> None:
    """Stops the trace of the protocol that imapclient turns on, which goes to the log and is only partly redacted.

    Silencing its logger would not be enough: imaplib would still format every message for it.
    """
    _imaplib_of(client).debug = 0


def _imaplib_of(client: IMAPClient) -> IMAP4:
    connection: IMAP4 = client._imap
    return connection
