"""What a format is, and what reading a file gives."""

import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.markdown import Heading

HEAD_BYTES = 65_536
"""How much of a file its signature is looked for in. A mail provider's own headers can fill many kilobytes."""
EMPTY = "The file is empty. If it is still being copied or synced, wait for that."


class Details(NamedTuple):
    """What filters and `fetch` know of an item besides its text."""

    names: Sequence[str] = ()
    """Its titles and aliases, where it has more than the one title."""
    aliases: Sequence[str] = ()
    tags: Sequence[str] = ()
    properties: Mapping[str, Any] = {}
    tasks: Sequence[bool] = ()
    """Holds True if some task is done, and False if some task is open."""
    body_start: int = 0
    sender: str = ""
    to: Sequence[str] = ()
    cc: Sequence[str] = ()
    attachments: Sequence[str] = ()
    is_junk: bool = False


class AttachedFile(NamedTuple):
    name: str
    data: bytes


class Extracted(NamedTuple):
    """One item of a file."""

    text: str
    """Markdown. The pages of a PDF are joined by form feeds."""
    title: str | None = None
    """None where it goes by the name of its file."""
    date: datetime.date | None = None
    headings: Sequence[Heading] | None = None
    """None where they are those of its Markdown."""
    links: Sequence[WrittenLink] = ()
    pages: int = 0
    scanned: Sequence[int] = ()
    """The pages, from 1, that are pictures and need OCR."""
    problem: str | None = None
    """What was left out, and why."""
    details: Details = Details()
    delivered: datetime.date | None = None
    """When a container got it. It stands in for a missing `date`, and differs between copies."""
    message_id: str | None = None
    references: Sequence[str] = ()
    attachments: Sequence[AttachedFile] = ()
    """Each is an item too."""


class Format(NamedTuple):
    name: str
    kind: Literal["note", "document", "message"]
    suffixes: tuple[str, ...]
    read: Callable[[str, bytes], Extracted | None]
    """From a path and its bytes. None if the item is marked as deleted. Raises InvalidInput if nothing can be read."""
    has_signature: Callable[[str, bytes], bool] = lambda path, head: False
    split: Callable[[bytes], Iterator[tuple[int, int]]] | None = None
    """For a container: where each item begins and ends in some of its bytes. `read` then takes one item."""
    unwrap: Callable[[bytes], bytes] = lambda data: data
    """One item of a container as a file of its own."""


def misnamed() -> InvalidInput:
    return InvalidInput("The file is damaged, or is not what its name says. Open it and save it again.")
