"""The interface of a file format: a `Format` reads a `RawFile` and returns an `Extracted`.

To add a format, write a function `read(file: RawFile) -> Extracted` and list a `Format` for it in `table.py`. An *item*
is what a search can find: a note, a document or a message. Most files hold one, and a *container*, such as an mbox,
holds many.
"""

import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pkb.errors import InvalidInput
from pkb.formats.literals import Markup
from pkb.formats.note.links import WrittenLink
from pkb.formats.note.markdown import Heading, Span
from pkb.formats.note.tasks import NoteTask

HEAD_BYTES = 65_536
"""How much of a file `Format.has_signature` is given. A mail provider's own headers can fill many kilobytes."""
EMPTY_FILE_MESSAGE = "The file is empty. If it is still being copied or synced, wait for that."


class RawFile(NamedTuple):
    """The input of `Format.read`: a file or one item of a container, with the settings of its source."""

    path: str
    """The path within its source, with `/` between folders."""
    data: bytes
    encoding: str | None = None
    """The source's `encoding` setting, for text that is not Unicode."""
    daily_format: str | None = None
    """The Moment.js pattern of the paths of the vault's daily notes, without `.md`."""
    detached: Mapping[str, bytes] = {}
    """The content of the files in the folder that `Format.detached_folder` names, by their paths within that folder."""


class Details(NamedTuple):
    """An item's metadata, which filters test and `fetch` shows. A format sets only the fields that apply to it.

    The catalog stores these as a JSON array, so a new field goes last.
    """

    names: Sequence[str] = ()
    """All of the item's titles and aliases. Empty if it has only `Extracted.title`."""
    aliases: Sequence[str] = ()
    tags: Sequence[str] = ()
    properties: Mapping[str, Any] = {}
    """What a `[key:value]` filter tests. A note's are its frontmatter and its inline fields."""
    frontmatter: Mapping[str, Any] | None = None
    """A note's properties without its inline fields. None if it has no inline field."""
    task_marks: Sequence[str] = ()
    """The distinct characters in the checkboxes of a note's tasks."""
    body_start: int = 0
    """The offset in a note's text at which its frontmatter ends."""
    sender: str = ""
    to: Sequence[str] = ()
    cc: Sequence[str] = ()
    attachments: Sequence[str] = ()
    """The file names of a message's attachments."""
    is_junk: bool = False
    is_sent: bool = False
    """Whether a message lies in a Sent folder, or has that label."""
    flags: Sequence[str] | None = None
    """A message's flags, as IMAP names them: `seen`, `flagged`, `answered`, `draft`. None if they are unknown."""
    encoding: str | None = None
    """The encoding in which the text was read, if that is not Unicode."""
    comments: Sequence[Span] = ()
    """Parts of the text that are searched, but that no snippet shows."""
    machine_data: Sequence[Span] = ()
    """Parts of the text that are neither searched nor shown."""
    queries: Sequence[str] = ()
    """The languages of the bases and queries in a note, each as the fence that opens such a code block."""
    is_undated: bool = False
    """Whether a message, or its attachment, has no date of its own and was given that of its file."""
    bcc: Sequence[str] = ()
    """Usually only the sender's own copy of a message has these."""

    @property
    def recipients(self) -> list[str]:
        """Everyone in a message's To, Cc and Bcc."""
        return [*self.to, *self.cc, *self.bcc]


class AttachedFile(NamedTuple):
    name: str
    data: bytes


class Extracted(NamedTuple):
    """The result of `Format.read`: one item. Only `text` is required."""

    text: str
    """The item's content as Markdown. The pages of a PDF are joined by form feeds."""
    title: str | None = None
    """If this is None, the item is titled by the name of its file."""
    date: datetime.date | None = None
    """If this is None, the item is dated by its file's time of modification."""
    headings: Sequence[Heading] | None = None
    """If this is None, the headings are found by parsing `text`."""
    links: Sequence[WrittenLink] = ()
    pages: int = 0
    """The number of pages, or 0 if the format has none."""
    scanned: Sequence[int] = ()
    """The numbers, from 1, of the pages that are pictures and need OCR."""
    problem: str | None = None
    """Tells the user what could not be read, and why. Set it whenever `text` is incomplete."""
    details: Details = Details()
    key: str | None = None
    """Identifies a document among the others in its container. It must not change when the container does."""
    delivered: datetime.date | None = None
    """When the mailbox received a message. It is used if `date` is missing, and differs between copies."""
    message_id: str | None = None
    references: Sequence[str] = ()
    """The Message-IDs of the messages that this one replies to, the oldest first."""
    attachments: Sequence[AttachedFile] = ()
    """Each is read as an item of its own."""
    has_unread_pictures: bool = False
    """Whether there are pictures beside the text. That is too common to report as a `problem`."""
    tasks: Sequence[NoteTask] = ()
    markup: Markup = Markup()
    """Which parts of a document's or a message's `text` are Markdown, the rest being plain. See `literals.py`."""


class Format(NamedTuple):
    """A type of file: how to recognise it and how to read it. Only the first four fields are required."""

    name: str
    """Stored with each item, and shown as its format."""
    kind: Literal["note", "document", "message"]
    suffixes: tuple[str, ...]
    """In lower case and with the dot, as in `(".html", ".htm")`."""
    read: Callable[[RawFile], Extracted | None]
    """Reads one item. Returns None if the item is marked as deleted, and raises InvalidInput if it is unreadable."""
    has_signature: Callable[[str, bytes], bool] = lambda path, head: False
    """Tells from a file's path and first bytes whether it is of this format. See `table.recognise`."""
    split: Callable[[bytes], Iterator[tuple[int, int]]] | None = None
    """Makes the format a container. Yields the start and end of each item in the bytes, which may be only a part of
    the file. `read` is then given one item at a time."""
    unwrap: Callable[[RawFile], bytes] = lambda file: file.data
    """Returns one item as a file of its own, for a download. For mail that is an `.eml`."""
    detached_folder: Callable[[str], str | None] = lambda path: None
    """Given a file's path, returns the folder that holds its detached parts, as Apple Mail has for attachments."""


def wrong_format_error() -> InvalidInput:
    """Returns the error that a reader raises when the bytes are not of its format."""
    return InvalidInput("The file is damaged, or is not what its name says. Open it and save it again.")
