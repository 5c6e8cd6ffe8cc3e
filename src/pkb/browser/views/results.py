"""The results of the tools for the views in this package."""

from collections.abc import Sequence
from typing import Literal

from pkb.model import Change, Derived, Effect, Match, Problem, Result

When = Literal["overdue", "today", "later", "undated"]


class Tally(Effect):
    """The `count` files on which a change had the same kind of effect.

    `id` is the first of them. For several moved files, `id` and `origin` are their common folders.
    """

    count: int


class UndoneChange(Result):
    """A change that another change undid. `operation` is empty if it has left the history."""

    change: str
    operation: str
    tallies: list[Tally]


class ShownChange(Change):
    tallies: list[Tally]
    undoes: list[UndoneChange]
    undoes_in_part: list[UndoneChange]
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
    """A problem with a file or an item. For a message or an attachment, `message` identifies the mail."""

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
    """A page of open tasks. Only the first page has `total`."""

    tasks: list[OpenTask]
    total: int | None = None
    next_cursor: str | None = None


class Column(Result):
    property: str
    label: str
    summary: str | None = None
    """The name of the column's summary, such as Sum. `summary_value` is sanitised HTML."""
    summary_value: str | None = None


class BaseRow(Result):
    """A row of a base. Its cells and its group are sanitised HTML."""

    cells: list[str]
    group: str | None = None


class ShownBase(Derived):
    """A view of a base. If it cannot be evaluated, it has a `problem`, the base's `source` text and no rows."""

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
    """A card or an edge.

    `line` is its line in the canvas's text, `color` is hexadecimal, and `label` is sanitised HTML.
    """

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
    """An arrow between cards. `x` and `y` place its label, and `curve` and `heads` are SVG paths."""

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
    """A note, with its first lines that link to the item. `more` counts its further links."""

    id: str
    mentions: list[Mention]
    more: int


class Neighbours(Derived):
    outgoing: list[str]
    backlinks: list[Backlink]
    next_cursor: str | None = None
