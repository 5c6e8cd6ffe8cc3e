"""What scripts can call: the operations, a few built-ins, registered functions, and upstream tools."""

import difflib
import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from anyio.from_thread import BlockingPortal
from pydantic import PydanticUserError, TypeAdapter

from pkb.code.capabilities import UpstreamTool, describe_function, identifier, rank_for_query
from pkb.code.programs import Exited
from pkb.code.results import Capability, FoundFunctions, Schemas
from pkb.config import Config
from pkb.errors import NotFound, PkbError
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Changed, Match
from pkb.notices import join_notices
from pkb.operations import Operation, operations_of

if TYPE_CHECKING:
    from pkb.code.upstream import UpstreamServer

OPERATIONS = operations_of(KnowledgeBase)
BUILTINS = ("matches", "commit", "cli")
"""The functions that only scripts have."""
_DIFFERENCES_IN_SCRIPTS = {"fetch": "In a script, though, an item's whole text comes at once."}
"""What is added to the description of an operation that works otherwise than its tool."""
MOST_FOUND = 25
_MOST_NAMED = 300


class Namespace:
    """Finds functions by name. Built-ins come first, then registered functions, operations, and upstream tools."""

    def __init__(
        self, kb: KnowledgeBase, read_settings: Callable[[], Config], loop: Callable[[], BlockingPortal]
    ) -> None:
        self._kb = kb
        self._read_settings = read_settings
        self._loop = loop
        self._servers: dict[str, UpstreamServer] = {}

    def names_in(self, code: str) -> set[str]:
        """The words of a script that may name a function. No upstream server is asked."""
        words = filter(str.isidentifier, set(re.findall(r"\w+", code)))
        return {word for word in words if self._is_local(word) or self._servers_that_may_have(word)}

    def server(self, name: str) -> "UpstreamServer":
        from pkb.code.upstream import UpstreamServer

        if name not in self._kb.config.upstream:
            raise NotFound(f"There is no upstream server {name!r} any more. Add it with `pkb upstream add`.")
        if name not in self._servers:
            # If two threads get here at once, `setdefault` keeps the first client for both.
            self._servers.setdefault(name, UpstreamServer(name, self._kb.config.upstream[name]))
        return self._servers[name]

    def tool(self, name: str) -> UpstreamTool:
        """The upstream tool with that function name. Servers are asked only if it is in no listing so far."""
        servers = [self.server(owner) for owner in self._servers_that_may_have(name)]
        known = [tool for server in servers for tool in server.known_tools or ()]
        if found := _find_tool(known, name):
            return found
        tools, failures = self._list_tools(servers)
        if found := _find_tool(tools, name):
            return found
        if failures:
            raise failures[0]
        near = difflib.get_close_matches(
            name, [*OPERATIONS, *BUILTINS, *self._kb.functions, *(tool.name for tool in tools)]
        )
        advice = f"Did you mean {' or '.join(near)}?" if near else "`search_capabilities` lists them."
        raise NotFound(f"There is no function {name[:100]!r}. {advice}")

    def search(self, query: str = "", limit: int | None = MOST_FOUND) -> FoundFunctions:
        tools, failures = self._list_tools([self.server(name) for name in self._kb.config.upstream])
        usable = (name for name, each in OPERATIONS.items() if each.effect == "reads" or not self._kb.read_only)
        local = [self._describe(name) for name in dict.fromkeys([*usable, *BUILTINS, *self._kb.functions])]
        settings = self._read_settings()
        upstream = [_describe_tool(tool, settings) for tool in tools if not self._is_local(tool.name)]
        found = rank_for_query([*local, *upstream], query)
        notices = [str(failure) for failure in failures]
        if limit and len(found) > limit:
            rest = ", ".join(each.name for each in found[limit : limit + _MOST_NAMED])
            notices.append(f"{len(found) - limit} more, which a narrower query describes: {rest}.")
        if not found:
            notices.append("Nothing matches. An empty query lists every function.")
        return FoundFunctions(
            functions=[each.without_schemas() for each in found[:limit]], notice=join_notices(*notices)
        )

    def schemas(self, names: Sequence[str]) -> Schemas:
        return Schemas(functions=[self._describe(name) for name in dict.fromkeys(names)])

    def close(self) -> None:
        closings = [self._loop().start_task_soon(server.close) for server in self._servers.values()]
        for closing in closings:
            closing.result()

    def _is_local(self, name: str) -> bool:
        return name in OPERATIONS or name in BUILTINS or name in self._kb.functions

    def _servers_that_may_have(self, name: str) -> list[str]:
        return [server for server in self._kb.config.upstream if name.startswith(f"{identifier(server)}_")]

    def _list_tools(self, servers: list["UpstreamServer"]) -> tuple[list[UpstreamTool], list[PkbError]]:
        tools: list[UpstreamTool] = []
        failures = []
        listings = [self._loop().start_task_soon(server.list_tools) for server in servers]
        for listing in listings:
            try:
                tools += listing.result()
            except PkbError as error:
                failures.append(error)
        return tools, failures

    def _describe(self, name: str) -> Capability:
        if name in BUILTINS:
            return _describe_builtins()[name]
        if name in self._kb.functions:
            return _describe_registered(name, self._kb.functions[name])
        if name in OPERATIONS:
            return _describe_operation(OPERATIONS[name])
        return _describe_tool(self.tool(name), self._read_settings())


def _describe_tool(tool: UpstreamTool, settings: Config) -> Capability:
    asks = "" if tool.is_allowed(settings.upstream.get(tool.server)) else "(Asks the user.) "
    return describe_function(tool.name, asks + tool.description, tool.arguments, tool.result)


def _find_tool(tools: list[UpstreamTool], name: str) -> UpstreamTool | None:
    """The tools `a-b` and `a_b` have the same function name, which then means the one that is spelt like it."""
    named = [tool for tool in tools if tool.name == name]
    spelt_alike = [tool for tool in named if f"{tool.server}_{tool.tool}" == name]
    return next(iter(spelt_alike or named), None)


def _describe_operation(operation: Operation) -> Capability:
    assert operation.result
    arguments, result = operation.arguments.model_json_schema(), operation.result.model_json_schema()
    description = f"{operation.description} {_DIFFERENCES_IN_SCRIPTS.get(operation.name, '')}"
    return describe_function(operation.name, description, arguments, result)


def _describe_registered(name: str, function: Any) -> Capability:
    signature = inspect.signature(function)
    arguments: dict[str, Any] = {"type": "object"}
    result = None
    # An annotation may be of a type that has no schema.
    with suppress(PydanticUserError, NameError):
        arguments = TypeAdapter(function).json_schema()
        returns = inspect.get_annotations(function, eval_str=True).get("return")
        if returns is not None:
            result = TypeAdapter(returns).json_schema()
    parameters = ", ".join(map(str, signature.parameters.values()))
    return describe_function(name, function.__doc__ or "", arguments, result, parameters)


@cache
def _describe_builtins() -> dict[str, Capability]:
    query = {"type": "object", "properties": {"query": {"type": "string", "default": ""}}}
    words = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    described = [
        describe_function(
            "matches",
            """Every item that matches a query of `search`, without paging. Narrow it with filters and "phrases",
            since plain words need not all be present. It has the files that Obsidian excludes, and no staged edits.""",
            query,
            TypeAdapter(list[Match]).json_schema(),
        ),
        describe_function(
            "commit",
            "Save the staged edits now, as one change that can be undone. The end of a script does the same.",
            {"type": "object"},
            Changed.model_json_schema(),
        ),
        describe_function(
            "cli",
            """Run a command-line program, such as git, in the notes folder and without a shell. Commit staged edits
            first. A call that no rule allows asks the user.""",
            words,
            Exited.model_json_schema(),
            parameters="program: str, *arguments: str",
        ),
    ]
    return {each.name: each for each in described}
