"""What a format is, and what reading a file gives."""

import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.literals import Markup
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.markdown import Heading, Span
from pkb.formats.note.tasks import NoteTask

HEAD_BYTES = 65_536
"""How much of a file its signature is looked for in. A mail provider's own headers can fill many kilobytes."""
EMPTY = "The file is empty. If it is still being copied or synced, wait for that."


class RawFile(NamedTuple):
    """What a format reads: a file or one item of a container, and what its source knows about it."""

    path: str
    data: bytes
    encoding: str | None = None
    """The source's, for text that is not Unicode."""
    daily_format: str | None = None
    """The Moment.js pattern of the paths of the vault's daily notes, without `.md`."""
    detached: Mapping[str, bytes] = {}
    """The files in its `Format.detached_in`, by their paths from there."""


class Details(NamedTuple):
    """What filters and `fetch` know of an item besides its text."""

    names: Sequence[str] = ()
    """Its titles and aliases, where it has more than the one title."""
    aliases: Sequence[str] = ()
    tags: Sequence[str] = ()
    properties: Mapping[str, Any] = {}
    frontmatter: Mapping[str, Any] | None = None
    """Its properties without the inline fields. None where it has no such field."""
    task_marks: Sequence[str] = ()
    """Those between the brackets of its tasks, each once."""
    body_start: int = 0
    sender: str = ""
    to: Sequence[str] = ()
    cc: Sequence[str] = ()
    attachments: Sequence[str] = ()
    is_junk: bool = False
    is_sent: bool = False
    """It lies in a Sent folder, or has that label."""
    flags: Sequence[str] | None = None
    """Those of a message, as IMAP names them: `seen`, `flagged`, `answered`, `draft`. None where they are unknown."""
    encoding: str | None = None
    """How it was read, if it is not Unicode."""
    comments: Sequence[Span] = ()
    """Parts of its text that are searched, but that no snippet shows."""
    machine_data: Sequence[Span] = ()
    """Parts of its text that are neither searched nor shown."""
    queries: Sequence[str] = ()
    """The languages of its bases and queries, each as the fence that opens such a block."""
    is_undated: bool = False
    """Of a message and its attachments: it has the date of its file, for want of one of its own."""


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
    key: str | None = None
    """What tells a document from the others in its container, for as long as it exists."""
    delivered: datetime.date | None = None
    """When a container got it. It stands in for a missing `date`, and differs between copies."""
    message_id: str | None = None
    references: Sequence[str] = ()
    attachments: Sequence[AttachedFile] = ()
    """Each is an item too."""
    has_unread_pictures: bool = False
    """Beside its text. That is too common to be a `problem`."""
    tasks: Sequence[NoteTask] = ()
    markup: Markup = Markup()
    """Of a document or a message."""


class Format(NamedTuple):
    name: str
    kind: Literal["note", "document", "message"]
    suffixes: tuple[str, ...]
    read: Callable[[RawFile], Extracted | None]
    """None if the item is marked as deleted. Raises InvalidInput if nothing can be read."""
    has_signature: Callable[[str, bytes], bool] = lambda path, head: False
    split: Callable[[bytes], Iterator[tuple[int, int]]] | None = None
    """For a container: where each item begins and ends in some of its bytes. `read` then takes one item."""
    unwrap: Callable[[RawFile], bytes] = lambda file: file.data
    """One item as a file of its own, which for mail is an `.eml`."""
    detached_in: Callable[[str], str | None] = lambda path: None
    """From a file's path to the folder in which its program keeps parts of it."""


def misnamed() -> InvalidInput:
    return InvalidInput("The file is damaged, or is not what its name says. Open it and save it again.")
