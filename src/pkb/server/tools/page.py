"""The tools that only the browser's page calls. A client with Apps keeps them from its model."""

from datetime import date
from typing import Annotated

from mcp.server.mcpserver import Resolve
from pydantic import Field

from pkb import browser
from pkb.browser.results import ItemPart, Messages, OriginalPart, Picture, Revision, ShownItem
from pkb.browser.sidebar.results import ShownHits, Tags, TreeRows
from pkb.browser.views.results import (
    Neighbours,
    Obstacles,
    OpenTasks,
    Problems,
    ShownBase,
    ShownCanvas,
    ShownHistory,
    When,
)
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Kind
from pkb.operations import operation
from pkb.server.tools.context import ToolContext, open_knowledge_base
from pkb.server.workarounds.operation_server import APP_ONLY, ToolFunction


def _open_and_load_browser(ctx: ToolContext) -> KnowledgeBase:
    """A resolver that also imports `browser.content`, which is too slow to import before the tools are listed."""
    kb = open_knowledge_base(ctx)  # First, so that two threads do not import the same packages at once.
    import pkb.browser.content  # noqa: F401

    return kb


_KnowledgeBase = Annotated[KnowledgeBase, Resolve(_open_and_load_browser)]


@operation("Show an item", meta=APP_ONLY)
def browser_item(
    kb: _KnowledgeBase,
    id: str,
    page: int | None = None,
    cursor: str | None = None,
    line: int | None = None,
    section: str | None = None,
    query: str = "",
    exact: bool = False,
    sighting: str | None = None,
) -> ShownItem:
    """An item as sanitised HTML, at `line` or `section` and with the matches of `query`.
    With `exact`, the id is never looked up as a title. It stands for its own file, wherever that has been moved to.
    The `sighting` of an earlier answer helps to find that file.
    """
    wanted = browser.content.WantedText(page, cursor, line, section, query)
    if exact:
        return browser.content.shown_item_by_id(kb, id, wanted, sighting)
    return browser.content.shown_item(kb, id, wanted)


@operation("Show a part of an item", meta=APP_ONLY)
def browser_part(kb: _KnowledgeBase, id: str, part: int, page: int | None = None, query: str = "") -> ItemPart:
    """One of the `parts` of a long text."""
    return browser.content.shown_part(kb, id, page, part, query)


@operation("Look for changes", meta=APP_ONLY)
def browser_revision(kb: _KnowledgeBase) -> Revision:
    """Differs after every change to what the page shows."""
    return browser.content.revision(kb)


@operation("Show a picture", meta=APP_ONLY)
def browser_picture(
    kb: _KnowledgeBase, id: str, cursor: str | None = None, page: int | None = None, if_not_version: str | None = None
) -> Picture:
    """A picture, or one page of a PDF as a picture."""
    return browser.content.picture(kb, id, page, cursor, if_not_version)


@operation("Show a part of a thread", meta=APP_ONLY)
def browser_messages(kb: _KnowledgeBase, id: str, part: int, query: str = "") -> Messages:
    """One of the `parts` of a message's thread."""
    return browser.content.thread_page(kb, id, part, query)


@operation("Give an original", meta=APP_ONLY)
def browser_original(kb: _KnowledgeBase, id: str, cursor: str | None = None) -> OriginalPart:
    """The file that an item came in, for the page to save through the chat."""
    return browser.content.original_part(kb, id, cursor)


@operation("Show the neighbours", meta=APP_ONLY)
def browser_links(kb: _KnowledgeBase, id: str, cursor: str | None = None) -> Neighbours:
    """Like `links`, with each line that links to the item, as plain text."""
    return browser.content.neighbours(kb, id, cursor)


@operation("Show the history", meta=APP_ONLY)
def browser_history(
    kb: _KnowledgeBase, id: str | None = None, cursor: str | None = None, latest: int | None = None
) -> ShownHistory:
    """The changes of pkb and of other programs, with what each did."""
    return browser.content.shown_history(kb, id, cursor, latest)


@operation("Show what blocks an undo", meta=APP_ONLY)
def browser_obstacles(kb: _KnowledgeBase, change: str, cursor: str | None = None) -> Obstacles:
    """The files that keep a change from being undone."""
    return browser.content.obstacles(kb, change, cursor)


@operation("Show the problems", meta=APP_ONLY)
def browser_problems(kb: _KnowledgeBase, cursor: str | None = None) -> Problems:
    """All that could not be read in full."""
    return browser.content.problems(kb, cursor)


@operation("Show the tasks", meta=APP_ONLY)
def browser_tasks(kb: _KnowledgeBase, when: When, today: date, cursor: str | None = None) -> OpenTasks:
    """The open tasks that are due at that time."""
    return browser.content.open_tasks(kb, when, today, cursor)


@operation("Show a base", meta=APP_ONLY)
def browser_base(
    kb: _KnowledgeBase,
    id: str,
    base: str | None = None,
    view: str | None = None,
    sort: str | None = None,
    descending: bool = False,
    cursor: str | None = None,
) -> ShownBase:
    """A base, or the `base` in a note, as a table. `sort` is the property of a column."""
    return browser.content.shown_base(kb, id, base, view, sort, descending, cursor)


@operation("Show a canvas", meta=APP_ONLY)
def browser_canvas(kb: _KnowledgeBase, id: str, query: str = "", cursor: str | None = None) -> ShownCanvas:
    """The cards and edges of a canvas, with the matches of `query`."""
    return browser.content.shown_canvas(kb, id, query, cursor)


@operation("Search as one types", meta=APP_ONLY)
def browser_search(
    kb: _KnowledgeBase,
    query: str = "",
    kind: Kind | None = None,
    tag: str | None = None,
    days: Annotated[int | None, Field(ge=0, le=36_500)] = None,
    start: Annotated[int, Field(ge=0, le=2**30)] = 0,
    limit: Annotated[int, Field(ge=1, le=60)] = 15,
) -> ShownHits:
    """Hits with their matches marked. `days` narrows to today and so many days before it."""
    return browser.content.shown_hits(kb, query, browser.content.menu_conditions(kind, tag, days), start, limit)


@operation("List the tags", meta=APP_ONLY)
def browser_tags(kb: _KnowledgeBase, cursor: str | None = None) -> Tags:
    """Every tag."""
    return browser.content.tags_in_use(kb, cursor)


@operation("Show the folder tree", meta=APP_ONLY)
def browser_tree(
    kb: _KnowledgeBase,
    unfolded: list[str] | None = None,
    position: Annotated[int, Field(ge=0)] = 0,
    id: str | None = None,
    key: str | None = None,
    typed: str | None = None,
) -> TreeRows:
    """The rows around an item's `id`, a row's `key`, the next name that begins as `typed`, or `position`."""
    wanted = browser.content.WantedRows(position, id, key, typed)
    return browser.content.tree_rows(kb, unfolded or [], wanted)


PAGE_TOOLS: dict[str, ToolFunction] = {
    tool.__name__: tool
    for tool in (
        browser_item,
        browser_part,
        browser_revision,
        browser_picture,
        browser_messages,
        browser_original,
        browser_links,
        browser_history,
        browser_obstacles,
        browser_problems,
        browser_tasks,
        browser_base,
        browser_canvas,
        browser_search,
        browser_tags,
        browser_tree,
    )
}
POLLED_TOOLS = {browser_revision.__name__}
"""An open page calls these twice a second."""
