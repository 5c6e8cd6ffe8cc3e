"""Splits an mbox file into its messages, each of which begins with a From_ line."""

import re
from collections.abc import Iterator

from pkb.formats.format import Extracted, RawFile
from pkb.formats.mail import message
from pkb.formats.mail.maildir import is_in_maildir

# Not every program escapes "From " in a body. So a line separates messages only if it looks like a From_ line, and a
# header field follows it.
_SEPARATOR = re.compile(
    rb"""
    (?:\xef\xbb\xbf)?                       # a byte order mark
    From[ ]
    (?: -? | \S{1,200}@\S{1,200} | MAILER-DAEMON                    # at most a sender,
      | (?:-|\S{1,200}@\S{1,200}|MAILER-DAEMON)                     # or a sender and anything with a time,
        [ ] [^\n]{0,80}? \d:\d\d:\d\d [^\n]{0,80}
      | [^\n]{0,200}? (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?[ ]+         # or anything with a whole date
        (?:\w{3}[ ]+\d\d?(?:,?[ ]\d{4})? | \d\d?[ ]\w{3}[ ]\d{4})
        [ ]+\d\d?:\d\d [^\n]{0,80}
    )[ ]*\r?\n
    (?:>From[ ][^\n]{0,300}\n)?             # the escaped From_ line of an earlier mbox
    [!-9;-~]{1,80}:                         # the name of the first header field
    """,
    re.VERBOSE,
)
_FROM_LINE = re.compile(
    rb"""
    (?:\xef\xbb\xbf)?From[ ](?:-[ ]+)?
    (?:\S*@\S*[ ]+ | MAILER-DAEMON[ ]+ | \S+[ ]+(?=\w{3}[ ]\w{3}[ ]))?  # the sender
    (?P<date>.*)                                                        # Tue Mar  5 09:30:00 2024
    """,
    re.VERBOSE,
)
_MAX_FROM_LINE_LENGTH = 600
_ESCAPED = re.compile(rb"\n>(>*From )")


def has_signature(path: str, head: bytes) -> bool:
    """Whether the file begins with a From_ line. In a Maildir, that is a single message whose line was kept."""
    return _SEPARATOR.match(head.lstrip(b"\r\n")) is not None and not is_in_maildir(path)


def read(file: RawFile) -> Extracted | None:
    """Reads one message, which is given with its From_ line."""
    from_line = _FROM_LINE.match(file.data, 0, _MAX_FROM_LINE_LENGTH)
    return message.read(file._replace(data=unwrap(file)), delivered=from_line["date"] if from_line else b"")


def message_spans(data: bytes) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each message, including its From_ line."""
    start = 0 if _SEPARATOR.match(data) else None
    line_start = 0
    while (line_end := data.find(b"\nFrom ", line_start)) >= 0:
        line_start = line_end + 1
        if _SEPARATOR.match(data, line_start):
            if start is not None:
                yield start, line_start
            start = line_start
    if start is not None:
        yield start, len(data)


def unwrap(file: RawFile) -> bytes:
    """Returns the message as it was before the mbox: without its From_ line, its `>From` escapes and the blank line."""
    unwrapped = _ESCAPED.sub(rb"\n\1", file.data).partition(b"\n")[2]
    if unwrapped.endswith(b"\r\n\r\n"):
        return unwrapped[:-2]
    return unwrapped[:-1] if unwrapped.endswith(b"\n\n") else unwrapped
