"""What scripts can call: the operations, a few functions of their own, registered functions, and upstream tools."""

import difflib
import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from anyio.from_thread import BlockingPortal
from pydantic import PydanticUserError, TypeAdapter

from pkb.code.capabilities import UpstreamTool, capability, identifier, ranked
from pkb.code.programs import Exited
from pkb.code.results import Capability, FoundFunctions, Schemas
from pkb.config import Config
from pkb.errors import NotFound, PkbError
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Changed, Match
from pkb.operations import Operation, operations_of

if TYPE_CHECKING:
    from pkb.code.upstream import UpstreamServer

OPERATIONS = operations_of(KnowledgeBase)
OWN = ("matches", "commit", "cli")
MOST_FOUND = 25


class Namespace:
    """Where names collide, `OWN` come first, then registered functions, the operations, and upstream tools."""

    def __init__(
        self, kb: KnowledgeBase, read_settings: Callable[[], Config], loop: Callable[[], BlockingPortal]
    ) -> None:
        self._kb = kb
        self._read_settings = read_settings
        self._loop = loop
        self._servers: dict[str, UpstreamServer] = {}

    def mentioned(self, code: str) -> set[str]:
        """The words of a script that may name a function. No upstream server is asked."""
        words = filter(str.isidentifier, set(re.findall(r"\w+", code)))
        return {word for word in words if self._is_local(word) or self._owners(word)}

    def server(self, name: str) -> "UpstreamServer":
        from pkb.code.upstream import UpstreamServer

        if name not in self._kb.config.upstream:
            raise NotFound(f"There is no upstream server {name!r} any more. Add it with `pkb upstream add`.")
        return self._servers.get(name) or self._servers.setdefault(
            name, UpstreamServer(name, self._kb.config.upstream[name])
        )

    def tool(self, name: str) -> UpstreamTool:
        servers = [self.server(owner) for owner in self._owners(name)]
        if found := [tool for server in servers for tool in server.known_tools or () if tool.name == name]:
            return _only(found)
        tools, failures = self._list(servers)
        if found := [tool for tool in tools if tool.name == name]:
            return _only(found)
        if failures:
            raise failures[0]
        near = difflib.get_close_matches(name, [*OPERATIONS, *OWN, *self._kb.functions, *(tool.name for tool in tools)])
        advice = f"Did you mean {' or '.join(near)}?" if near else "`search_capabilities` lists them."
        raise NotFound(f"There is no function {name[:100]!r}. {advice}")

    def search(self, query: str = "", limit: int | None = MOST_FOUND) -> FoundFunctions:
        tools, failures = self._list([self.server(name) for name in self._kb.config.upstream])
        usable = (name for name, each in OPERATIONS.items() if each.effect == "reads" or not self._kb.read_only)
        local = [self._describe(name) for name in dict.fromkeys([*usable, *OWN, *self._kb.functions])]
        settings = self._read_settings()
        found = ranked([*local, *(_of_tool(tool, settings) for tool in tools if not self._is_local(tool.name))], query)
        notices = [str(failure) for failure in failures]
        if limit and len(found) > limit:
            rest = ", ".join(each.name for each in found[limit : limit + 300])
            notices.append(f"{len(found) - limit} more, which a narrower query describes: {rest}.")
        if not found:
            notices.append("Nothing matches. An empty query lists every function.")
        return FoundFunctions(functions=[each.brief() for each in found[:limit]], notice=" ".join(notices) or None)

    def schemas(self, names: Sequence[str]) -> Schemas:
        return Schemas(functions=[self._describe(name) for name in dict.fromkeys(names)])

    def close(self) -> None:
        for closing in [self._loop().start_task_soon(server.close) for server in self._servers.values()]:
            closing.result()

    def _is_local(self, name: str) -> bool:
        return name in OPERATIONS or name in OWN or name in self._kb.functions

    def _owners(self, name: str) -> list[str]:
        return [server for server in self._kb.config.upstream if name.startswith(f"{identifier(server)}_")]

    def _list(self, servers: list["UpstreamServer"]) -> tuple[list[UpstreamTool], list[PkbError]]:
        tools: list[UpstreamTool] = []
        failures = []
        for listing in [self._loop().start_task_soon(server.list_tools) for server in servers]:
            try:
                tools += listing.result()
            except PkbError as error:
                failures.append(error)
        return tools, failures

    def _describe(self, name: str) -> Capability:
        if name in OPERATIONS and name not in self._kb.functions:
            return _of_operation(OPERATIONS[name])
        if name in OWN:
            return _own()[name]
        if name in self._kb.functions:
            return _of_function(name, self._kb.functions[name])
        return _of_tool(self.tool(name), self._read_settings())


def _of_tool(tool: UpstreamTool, settings: Config) -> Capability:
    asks = "" if tool.is_allowed(settings.upstream.get(tool.server)) else "(Asks the user.) "
    return capability(tool.name, asks + tool.description, tool.arguments, tool.result)


def _only(tools: list[UpstreamTool]) -> UpstreamTool:
    """Of `a-b` and `a_b`, the name means the one that is spelt like it."""
    return next((tool for tool in tools if tool.name == f"{tool.server}_{tool.tool}"), tools[0])


def _of_operation(operation: Operation) -> Capability:
    assert operation.result
    arguments, result = operation.arguments.model_json_schema(), operation.result.model_json_schema()
    description = operation.description.replace("A long text comes in parts, with an outline.", "The text comes whole.")
    return capability(operation.name, description, arguments, result)


def _of_function(name: str, function: Any) -> Capability:
    signature = inspect.signature(function)
    arguments: dict[str, Any] = {"type": "object"}
    result = None
    # An annotation may be of a type that has no schema.
    with suppress(PydanticUserError, NameError):
        arguments = TypeAdapter(function).json_schema()
        if (returns := inspect.get_annotations(function, eval_str=True).get("return")) is not None:
            result = TypeAdapter(returns).json_schema()
    listed = ", ".join(map(str, signature.parameters.values()))
    return capability(name, function.__doc__ or "", arguments, result, listed)


@cache
def _own() -> dict[str, Capability]:
    query = {"type": "object", "properties": {"query": {"type": "string", "default": ""}}}
    words = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    described = [
        capability(
            "matches",
            """Every item that matches a query of `search`, without paging. Narrow it with filters and "phrases",
            since plain words need not all be present. It has the files that Obsidian excludes, and no staged edits.""",
            query,
            TypeAdapter(list[Match]).json_schema(),
        ),
        capability(
            "commit",
            "Save the staged edits now, as one change that can be undone. The end of a script does the same.",
            {"type": "object"},
            Changed.model_json_schema(),
        ),
        capability(
            "cli",
            """Run a command-line program, such as git, in the notes folder and without a shell. Commit staged edits
            first. A call that no rule allows asks the user.""",
            words,
            Exited.model_json_schema(),
            listed="program: str, *arguments: str",
        ),
    ]
    return {each.name: each for each in described}
