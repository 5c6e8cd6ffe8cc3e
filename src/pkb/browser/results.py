"""The results of the tools for the overview and the reading pane."""

from collections.abc import Sequence

from pkb.model import Attachment, Change, Count, Derived, Folder, Item, Result

Pieces = list[str]
"""A text, split so that every second piece is a match. Offsets would differ between Python and JavaScript."""


class Overview(Derived):
    counts: dict[str, int]
    items: list[Item]
    folders: list[Folder]
    tags: list[Count]
    changes: list[Change]
    read_only: bool


class ShownProperty(Result):
    name: str
    html: str


class ShownMessage(Result):
    """One message of a thread.

    `html` is the given `part` of its text, or empty with `lacks_html` if the result had no room for it. `subject` is
    set only if it differs from the thread's.
    """

    id: str
    subject: str | None = None
    sender: str
    to: list[str]
    cc: list[str]
    bcc: list[str]
    more_recipients: int
    date: str
    undated: bool
    html: str = ""
    lacks_html: bool = False
    part: int = 0
    parts: int = 1
    attachments: list[Attachment]
    notice: str | None = None


class Messages(Result):
    messages: list[ShownMessage]


class ShownItem(Item):
    """An item for the reading pane.

    A note or document has `html`, and a message has the `messages` of its thread. All HTML is sanitised.

    The text has `parts` parts. `html` is the one that holds the requested `line`, and `part` is its number, from 0.
    """

    url: str
    version: str | None = None
    format: str | None = None
    is_gone: bool = False
    has_history: bool = False
    sighting: str | None = None
    html: str = ""
    part: int = 0
    parts: int = 1
    line: int | None = None
    keeps_breaks: bool = True
    tags: Sequence[str] = ()
    properties: Sequence[ShownProperty] = ()
    messages: list[ShownMessage] | None = None
    count: int | None = None
    page: int | None = None
    pages: int | None = None
    size_bytes: int | None = None
    message: str | None = None
    first_item: str | None = None
    next_cursor: str | None = None
    notice: str | None = None


class ItemPart(Result):
    html: str


class Revision(Result):
    """A value that changes whenever the knowledge base does, and the names of the `sources`, for parsing ids."""

    revision: str
    sources: list[str]


class DataUrl(Result):
    """A `data:` URL. A long one comes in parts, which the caller joins."""

    data_url: str
    next_cursor: str | None = None


class Picture(DataUrl):
    """A picture. `data_url` is empty if the caller already has this `version`."""

    version: str


class OriginalPart(DataUrl):
    name: str
