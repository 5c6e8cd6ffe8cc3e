"""What a failed IMAP command means for the connection."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from pkb.sources.imap_throttling import pause_asked_in

_QUOTED_BY_IMAPLIB = re.compile(r"""BAD \[b['"](.*?)['"]\]""")
_LONGEST_ANSWER = 200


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
