"""What the browser's tools return."""

from collections.abc import Sequence

from pkb.model import Attachment, Change, Count, Derived, Folder, Item, Result

Pieces = list[str]
"""A text, cut so that every second piece is a match. Python and JavaScript would count offsets differently."""


class Overview(Derived):
    counts: dict[str, int]
    items: list[Item]
    folders: list[Folder]
    tags: list[Count]
    changes: list[Change]
    read_only: bool


class Property(Result):
    name: str
    html: str


class ShownMessage(Result):
    """`html` is that `part` of its text, unless it `lacks_html` for want of room. `subject` is a changed one."""

    id: str
    subject: str | None = None
    sender: str
    to: list[str]
    cc: list[str]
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
    """A note or document has `html`, and a message the `messages` of its thread. All HTML is sanitised.

    `html` is that `part`, from 0, of its `parts` which holds the `line` that was asked for.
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
    properties: Sequence[Property] = ()
    messages: list[ShownMessage] | None = None
    count: int | None = None
    page: int | None = None
    pages: int | None = None
    size_bytes: int | None = None
    message: str | None = None
    first_item: str | None = None
    next_cursor: str | None = None
    notice: str | None = None


class Part(Result):
    html: str


class Revision(Result):
    """With the names of the `sources`, which it takes to read an id."""

    revision: str
    sources: list[str]


class DataUrl(Result):
    """A long one comes in parts, which give the address when they are joined."""

    data_url: str
    next_cursor: str | None = None


class Picture(DataUrl):
    """It has no data if the caller has that `version`."""

    version: str


class OriginalPart(DataUrl):
    name: str
