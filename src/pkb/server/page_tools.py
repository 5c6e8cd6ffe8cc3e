"""The tools that only the browser's page calls. Each imports its work on first use, so a server starts without it."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

from mcp.server.mcpserver import Context
from pydantic import Field

from pkb.browser.results import Messages, OriginalPart, Part, Picture, Revision, ShownItem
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
from pkb.operations import operation, operations_of
from pkb.server.service import Service

P = ParamSpec("P")
T = TypeVar("T")
_PAGE_ONLY = {"ui": {"visibility": ["app"]}}


class PageTools:
    def __init__(self, service: Service) -> None:
        self._service = service

    @operation("Show an item", meta=_PAGE_ONLY)
    async def browser_item(
        self,
        id: str,
        page: int | None = None,
        cursor: str | None = None,
        line: int | None = None,
        section: str | None = None,
        query: str = "",
        exact: bool = False,
        sighting: str | None = None,
        *,
        ctx: Context[Any, Any],
    ) -> ShownItem:
        """An item as sanitised HTML, at `line` or `section` and with the matches of `query`.
        An `exact` id is no name: it stands for its own file, wherever that has been moved to, or for none. The
        `sighting` of an earlier answer helps to find it.
        """
        from pkb.browser.showing import Wanted, shown_exactly, shown_item

        wanted = Wanted(page, cursor, line, section, query)
        if exact:
            return await self._ask(shown_exactly, id, wanted, sighting)
        return await self._ask(shown_item, id, wanted)

    @operation("Show a part of an item", meta=_PAGE_ONLY)
    async def browser_part(
        self, id: str, part: int, page: int | None = None, query: str = "", *, ctx: Context[Any, Any]
    ) -> Part:
        """One of the `parts` of a long text."""
        from pkb.browser.showing import shown_part

        return await self._ask(shown_part, id, page, part, query)

    @operation("Look for changes", meta=_PAGE_ONLY)
    async def browser_revision(self, *, ctx: Context[Any, Any]) -> Revision:
        """Differs after every change to what the page shows."""
        from pkb.browser.revision import revision

        return await self._ask(revision)

    @operation("Show a picture", meta=_PAGE_ONLY)
    async def browser_picture(
        self,
        id: str,
        cursor: str | None = None,
        page: int | None = None,
        if_not_version: str | None = None,
        *,
        ctx: Context[Any, Any],
    ) -> Picture:
        """A picture, or one page of a PDF as a picture."""
        from pkb.browser.reader.pictures import picture

        return await self._ask(picture, id, page, cursor, if_not_version)

    @operation("Show a part of a thread", meta=_PAGE_ONLY)
    async def browser_messages(self, id: str, part: int, query: str = "", *, ctx: Context[Any, Any]) -> Messages:
        """One of the `parts` of a message's thread."""
        from pkb.browser.reader.mail import thread_page

        return await self._ask(thread_page, id, part, query)

    @operation("Give an original", meta=_PAGE_ONLY)
    async def browser_original(self, id: str, cursor: str | None = None, *, ctx: Context[Any, Any]) -> OriginalPart:
        """The file that an item came in, for the page to save through the chat."""
        from pkb.browser.reader.originals import original_part

        return await self._ask(original_part, id, cursor)

    @operation("Show the neighbours", meta=_PAGE_ONLY)
    async def browser_links(self, id: str, cursor: str | None = None, *, ctx: Context[Any, Any]) -> Neighbours:
        """Like `links`, with each line that links to the item, as plain text."""
        from pkb.browser.views.neighbours import neighbours

        return await self._ask(neighbours, id, cursor)

    @operation("Show the history", meta=_PAGE_ONLY)
    async def browser_history(
        self, id: str | None = None, cursor: str | None = None, latest: int | None = None, *, ctx: Context[Any, Any]
    ) -> ShownHistory:
        """The changes of pkb and of other programs, with what each did."""
        from pkb.browser.views.history import shown_history

        return await self._ask(shown_history, id, cursor, latest)

    @operation("Show what blocks an undo", meta=_PAGE_ONLY)
    async def browser_obstacles(self, change: str, cursor: str | None = None, *, ctx: Context[Any, Any]) -> Obstacles:
        """The files that keep a change from being undone."""
        from pkb.browser.views.history import obstacles

        return await self._ask(obstacles, change, cursor)

    @operation("Show the problems", meta=_PAGE_ONLY)
    async def browser_problems(self, cursor: str | None = None, *, ctx: Context[Any, Any]) -> Problems:
        """All that could not be read in full."""
        from pkb.browser.views.problems import problems

        return await self._ask(problems, cursor)

    @operation("Show the tasks", meta=_PAGE_ONLY)
    async def browser_tasks(
        self, when: When, today: date, cursor: str | None = None, *, ctx: Context[Any, Any]
    ) -> OpenTasks:
        """The open tasks that are due at that time."""
        from pkb.browser.views.tasks import open_tasks

        return await self._ask(open_tasks, when, today, cursor)

    @operation("Show a base", meta=_PAGE_ONLY)
    async def browser_base(
        self,
        id: str,
        base: str | None = None,
        view: str | None = None,
        sort: str | None = None,
        descending: bool = False,
        cursor: str | None = None,
        *,
        ctx: Context[Any, Any],
    ) -> ShownBase:
        """A base, or the `base` in a note, as a table. `sort` is the property of a column."""
        from pkb.browser.views.bases import shown_base

        return await self._ask(shown_base, id, base, view, sort, descending, cursor)

    @operation("Show a canvas", meta=_PAGE_ONLY)
    async def browser_canvas(
        self, id: str, query: str = "", cursor: str | None = None, *, ctx: Context[Any, Any]
    ) -> ShownCanvas:
        """The cards and edges of a canvas, with the matches of `query`."""
        from pkb.browser.views.canvas import shown_canvas

        return await self._ask(shown_canvas, id, query, cursor)

    @operation("Search as one types", meta=_PAGE_ONLY)
    async def browser_search(
        self,
        query: str = "",
        kind: Kind | None = None,
        tag: str | None = None,
        days: Annotated[int | None, Field(ge=0, le=36_500)] = None,
        start: Annotated[int, Field(ge=0, le=2**30)] = 0,
        limit: Annotated[int, Field(ge=1, le=60)] = 15,
        *,
        ctx: Context[Any, Any],
    ) -> ShownHits:
        """Hits with their matches marked. `days` narrows to today and so many days before it."""
        from pkb.browser.sidebar.hits import filters_of, shown_hits

        return await self._ask(shown_hits, query, filters_of(kind, tag, days), start, limit)

    @operation("List the tags", meta=_PAGE_ONLY)
    async def browser_tags(self, cursor: str | None = None, *, ctx: Context[Any, Any]) -> Tags:
        """Every tag."""
        from pkb.browser.sidebar.tags import tags_in_use

        return await self._ask(tags_in_use, cursor)

    @operation("Show the folder tree", meta=_PAGE_ONLY)
    async def browser_tree(
        self,
        unfolded: list[str] | None = None,
        position: Annotated[int, Field(ge=0)] = 0,
        id: str | None = None,
        key: str | None = None,
        typed: str | None = None,
        *,
        ctx: Context[Any, Any],
    ) -> TreeRows:
        """The rows around an item's `id`, a row's `key`, the next name that begins as `typed`, or `position`."""
        from pkb.browser.sidebar.tree import Wanted, tree_rows

        return await self._ask(tree_rows, unfolded or [], Wanted(position, id, key, typed))

    async def _ask(self, show: Callable[Concatenate[KnowledgeBase, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        return await self._service.run(lambda: show(self._service.kb, *arguments, **named))


PAGE_TOOLS = set(operations_of(PageTools))
