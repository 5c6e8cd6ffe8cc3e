"""What the answer to a failed IMAP command means: a refusal, a pause, or a login that opens nothing."""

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


def pause_asked_in(answer: str) -> float | None:
    """In seconds. Microsoft's servers say how long, and have no response code for it."""
    if backoff := _BACKOFF.search(answer):
        return min(max(int(backoff[1]) / 1000, 1), _LONGEST_SECONDS)
    return next((seconds for pattern, seconds in _SECONDS_BY_ANSWER if pattern.search(answer)), None)


def is_refusal(error: Exception) -> bool:
    """Whether the server said no to that command alone, and will take others."""
    is_answer = isinstance(error, IMAPClientError) and not isinstance(error, IMAPClientAbortError)
    return is_answer and not (pause_asked_in(str(error)) or is_shut_out(error))


def is_shut_out(error: Exception) -> bool:
    """Microsoft's servers accept any valid token, and say only at the next command that it opens no mailbox."""
    return "authenticated but not connected" in str(error)


@contextmanager
def unless_refused() -> Iterator[None]:
    """For a command that pkb can do without."""
    try:
        yield
    except IMAPClientError as error:
        if not is_refusal(error):
            raise


def words_of(error: Exception) -> str:
    quoted = _QUOTED_BY_IMAPLIB.search(str(error))
    return (quoted[1] if quoted else str(error))[:_LONGEST_ANSWER]
