"""What the sidebar's tools return."""

from pkb.browser.results import Pieces
from pkb.model import Derived, Result


class ShownPassage(Result):
    """If some of its `text` is struck out, it also comes in `runs`, of which every second one is."""

    text: Pieces
    runs: list[Pieces] | None = None
    section: str | None = None
    line: int | None = None
    page: int | None = None


class ShownHit(Result):
    """The first of the `passages` is the best, and may have no text. A message has the `count` of its thread."""

    id: str
    title: Pieces
    kind: str
    date: str
    undated: bool | None = None
    sender: Pieces | None = None
    count: int | None = None
    passages: list[ShownPassage]
    missing: list[str]


class ShownHits(Derived):
    """`matches` is the query that marks the same words in an item. A `remark` says how it was understood."""

    results: list[ShownHit]
    has_more: bool
    matches: str
    remark: str | None = None


class Tags(Result):
    names: list[str]
    next_cursor: str | None = None


class TreeRow(Result):
    """A folder or a further source has a `count`, and anything else an `id`. A mailbox is a folder.

    A `key` is `source:path`, and tells the copies of a message apart. `folder` is the key of the row above it.
    """

    key: str
    folder: str
    level: int
    name: str
    kind: str
    id: str | None = None
    count: int | None = None
    has_failed: bool | None = None
    date: str | None = None
    undated: bool | None = None
    sender: str | None = None


class TreeRows(Derived):
    """The rows from `start` on, of `total`. `found` is where the row is that was asked for, if there is one.

    `above` are the folders that have to be unfolded for an `id`. The rows count them as such.
    """

    rows: list[TreeRow]
    start: int
    total: int
    found: int | None = None
    above: list[str]
