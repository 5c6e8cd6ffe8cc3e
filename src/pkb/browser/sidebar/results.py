"""The results of the sidebar's tools."""

from pkb.browser.results import Pieces
from pkb.model import Derived, Result


class ShownPassage(Result):
    """A passage of a hit. If some of `text` is struck out, `runs` repeats it, and every second run is struck out."""

    text: Pieces
    runs: list[Pieces] | None = None
    section: str | None = None
    line: int | None = None
    page: int | None = None


class ShownHit(Result):
    """A search result. The first passage is the best, and may have no text. `count` is the size of a mail thread."""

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
    """Search results.

    `matches` is the query that marks the same words in an item, and `remark` says how the typed query was understood.
    """

    results: list[ShownHit]
    has_more: bool
    matches: str
    remark: str | None = None


class Tags(Result):
    names: list[str]
    next_cursor: str | None = None


class TreeRow(Result):
    """A row of the folder tree.

    A folder, a mailbox or a further source has a `count`, and any other row has an `id`.

    `key` is `source:path`, and tells the copies of a message apart. `folder` is the key of the parent row.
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
    """The rows from index `start` on, out of `total`.

    `found` is the index of the requested row, if it exists.

    `above` has the keys of the folders that must be unfolded to show a requested `id`. The rows treat them as unfolded.
    """

    rows: list[TreeRow]
    start: int
    total: int
    found: int | None = None
    above: list[str]
