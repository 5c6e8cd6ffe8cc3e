"""What the tools of these views return."""

from collections.abc import Sequence
from typing import Literal

from pkb.model import Change, Derived, Effect, Match, Problem, Result

When = Literal["overdue", "today", "later", "undated"]


class Tally(Effect):
    """The first of the `count` files to which a change did the same. Of moved files, the folders that hold them."""

    count: int


class Deed(Result):
    change: str
    operation: str
    tallies: list[Tally]


class ShownChange(Change):
    tallies: list[Tally]
    undoes: list[Deed]
    undoes_in_part: list[Deed]
    can_undo: bool


class ShownHistory(Result):
    changes: list[ShownChange]
    next_cursor: str | None = None
    notice: str | None = None


class Obstacles(Result):
    files: list[Problem]
    total: int
    next_cursor: str | None = None


class ShownProblem(Problem):
    """That of a message, or of an attachment, names the `message`."""

    name: str
    message: Match | None = None


class Problems(Derived):
    problems: list[ShownProblem]
    total: int
    next_cursor: str | None = None


class OpenTask(Result):
    id: str
    line: int
    text: str
    status: str
    section: str | None = None
    due: str | None = None
    scheduled: str | None = None
    priority: str | None = None
    recurrence: str | None = None


class OpenTasks(Derived):
    """`total` comes with the first page."""

    tasks: list[OpenTask]
    total: int | None = None
    next_cursor: str | None = None


class Column(Result):
    property: str
    label: str
    summary: str | None = None
    """The name of the one that it has, such as Sum. Its value is sanitised HTML."""
    summary_value: str | None = None


class BaseRow(Result):
    """In sanitised HTML."""

    cells: list[str]
    group: str | None = None


class ShownBase(Derived):
    """One that cannot be evaluated has a `problem` and its `source`, and no rows."""

    views: Sequence[str] = ()
    view: str | None = None
    columns: Sequence[Column] = ()
    rows: Sequence[BaseRow] = ()
    group_by: str | None = None
    total: int = 0
    matching: int | None = None
    problem: str | None = None
    source: str | None = None
    next_cursor: str | None = None


class Shape(Result):
    """`line` is its place in the canvas's text, `color` is in hexadecimal, and `label` is sanitised HTML."""

    x: float
    y: float
    line: int
    color: str | None = None
    label: str | None = None


class Card(Shape):
    width: float
    height: float
    is_group: bool
    html: str | None = None


class Edge(Shape):
    """Its place is that of its label. `curve` and `heads` are SVG paths."""

    curve: str
    heads: str


class ShownCanvas(Result):
    """The cards are in reading order, and the edges follow the last of them."""

    width: float
    height: float
    cards: list[Card]
    edges: list[Edge]
    next_cursor: str | None = None


class Mention(Result):
    line: int | None
    text: str


class Backlink(Result):
    """A note, and its first lines that link to the item. It has `more` links after those."""

    id: str
    mentions: list[Mention]
    more: int


class Neighbours(Derived):
    outgoing: list[str]
    backlinks: list[Backlink]
    next_cursor: str | None = None
