"""Where the messages of an mbox file begin and end."""

import mmap
import re
from collections.abc import Iterator

from pkb.formats.format import Extracted, RawFile
from pkb.formats.mail import message
from pkb.formats.mail.maildir import is_in_maildir

# Not every program escapes "From " in a body, so the line must look the part, and a header must follow it.
_SEPARATOR = re.compile(
    rb"""(?:\xef\xbb\xbf)? From[ ]
    (?: -? | \S{1,200}@\S{1,200} | MAILER-DAEMON
      | (?:-|\S{1,200}@\S{1,200}|MAILER-DAEMON) [ ] [^\n]{0,80}? \d:\d\d:\d\d [^\n]{0,80}
      | [^\n]{0,200}? (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?[ ]+(?:\w{3}[ ]+\d\d?(?:,?[ ]\d{4})?|\d\d?[ ]\w{3}[ ]\d{4})
        [ ]+\d\d?:\d\d [^\n]{0,80}
    )[ ]*\r?\n
    (?:>From[ ][^\n]{0,300}\n)? [!-9;-~]{1,80}:""",
    re.X,
)
_DELIVERED = re.compile(rb"(?:\xef\xbb\xbf)?From (?:- +)?(?:\S*@\S* +|MAILER-DAEMON +|\S+ +(?=\w{3} \w{3} ))?(.*)")
_LONGEST_FROM_LINE = 600
_ESCAPED = re.compile(rb"\n>(>*From )")


def has_signature(path: str, head: bytes) -> bool:
    """Some programs keep the `From ` line when they deliver a single message to a Maildir."""
    return _SEPARATOR.match(head.lstrip(b"\r\n")) is not None and not is_in_maildir(path)


def read(file: RawFile) -> Extracted | None:
    """One message, with its From_ line."""
    delivered = _DELIVERED.match(file.data, 0, _LONGEST_FROM_LINE)
    return message.read(file._replace(data=unwrap(file)), delivered=delivered[1] if delivered else b"")


def message_spans(data: bytes | mmap.mmap, start: int = 0) -> Iterator[tuple[int, int]]:
    """The offsets of each message that begins at `start` or later, its From_ line included."""
    begin = start if _SEPARATOR.match(data, start) else None
    while start := data.find(b"\nFrom ", start) + 1:
        if _SEPARATOR.match(data, start):
            if begin is not None:
                yield begin, start
            begin = start
    if begin is not None:
        yield begin, len(data)


def unwrap(file: RawFile) -> bytes:
    """The message as it was before it was put in the mbox."""
    unwrapped = _ESCAPED.sub(rb"\n\1", file.data).partition(b"\n")[2]
    if unwrapped.endswith(b"\r\n\r\n"):
        return unwrapped[:-2]
    return unwrapped[:-1] if unwrapped.endswith(b"\n\n") else unwrapped
