"""Interprets the error of an IMAP command: a refusal, a request for a pause, or a login that opens no mailbox."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

_BACKOFF = re.compile(r"Backoff Time: *([0-9]{1,12}) milliseconds", re.IGNORECASE)
_LONGEST_SECONDS = 86_400
_SECONDS_BY_ANSWER = (
    (re.compile(r"\[OVERQUOTA\]|bandwidth limits", re.IGNORECASE), 3600),
    (re.compile(r"\[(LIMIT|THROTTLED)\]|is throttled", re.IGNORECASE), 300),
    (re.compile(r"(too many simultaneous|maximum number of) connections", re.IGNORECASE), 300),
)
_QUOTED_BY_IMAPLIB = re.compile(r"""BAD \[b['"](.*?)['"]\]""")
_LONGEST_ANSWER = 200


def requested_pause(answer: str) -> float | None:
    """Returns the seconds of pause that a server's answer calls for, or None if it is not about throttling.

    Microsoft's servers state the time in words, and have no response code for it.
    """
    if backoff := _BACKOFF.search(answer):
        seconds = int(backoff[1]) / 1000
        return min(max(seconds, 1), _LONGEST_SECONDS)
    return next((seconds for pattern, seconds in _SECONDS_BY_ANSWER if pattern.search(answer)), None)


def is_refusal(error: Exception) -> bool:
    """Whether the server said no to that command alone, and will take others."""
    is_answer = isinstance(error, IMAPClientError) and not isinstance(error, IMAPClientAbortError)
    return is_answer and not (requested_pause(str(error)) or opens_no_mailbox(error))


def opens_no_mailbox(error: Exception) -> bool:
    """Whether the login succeeded but opens no mailbox.

    Microsoft's servers accept any valid token, and report this only at the next command.
    """
    return "authenticated but not connected" in str(error)


@contextmanager
def ignoring_refusal() -> Iterator[None]:
    """Ignores a refusal inside the block, for a command that pkb can do without."""
    try:
        yield
    except IMAPClientError as error:
        if not is_refusal(error):
            raise


def server_words(error: Exception) -> str:
    """Returns the server's own words in `error`, shortened for a message."""
    quoted = _QUOTED_BY_IMAPLIB.search(str(error))
    return (quoted[1] if quoted else str(error))[:_LONGEST_ANSWER]
