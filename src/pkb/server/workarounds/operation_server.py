"""An `MCPServer` whose tools are declared with `@operation`.

The SDK still calls each tool, gives it its `Context` and runs its resolvers. This class changes what surrounds that:

- The SDK ignores unknown arguments, so a misspelt `dry_run` would run for real. Here they are refused.
- Its schemas have `anyOf` and `$ref`, which break some clients. Here they are flat: see `schemas.py`.
- Its results are indented, hold every null and have no limit of size. Here they are compact and cut to a limit.
- It hides the message of every exception but its own `ToolError`. Here the model also reads that of a `PkbError`.
- It lists the tools that are meant for an App's page to all clients, and one without Apps offers them to its model.
- Registering a tool builds a model and a schema that no listing needs, which takes 35 ms for all of pkb's. So each is
  registered at its first call.
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any

import anyio.to_thread
from mcp.server.apps import client_supports_apps
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp_types import CallToolResult, ContentBlock, InputRequiredResult, TextContent, Tool, ToolAnnotations

from pkb.errors import PkbError
from pkb.model import Result
from pkb.operations import Operation
from pkb.principal import require
from pkb.server.service import Service
from pkb.server.sizes import NEVER_CUT_CHARS, compact_json, cut_message, cut_result
from pkb.server.workarounds.schemas import input_schema, output_schema

ToolFunction = Callable[..., Any]
APP_ONLY = {"ui": {"visibility": ["app"]}}
"""The `_meta` of a tool that an App's page may call, and the model may not."""
_client_has_apps: ContextVar[bool] = ContextVar("client_has_apps", default=True)


class OperationServer(MCPServer[Service]):
    def __init__(self, functions: Iterable[ToolFunction], **settings: Any) -> None:
        super().__init__(**settings)
        self._functions = {operation_of(function).name: function for function in functions}
        self._registered: set[str] = set()
        self._listings: dict[str, Tool] = {}
        self.middleware.append(_note_apps_support)

    async def list_tools(self) -> list[Tool]:
        operations = [operation_of(function) for function in self._functions.values()]
        if not _client_has_apps.get():
            operations = [operation for operation in operations if operation.meta != APP_ONLY]
        return [*map(self._listing, operations), *await self._other_tools()]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Service, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        if name in self._functions:
            return await self._call_operation(name, arguments, context)
        others = [tool.name for tool in await self._other_tools()]
        if name not in others:
            raise ToolError(f"Unknown tool: {name[:100]}. This server has: {', '.join([*self._functions, *others])}.")
        return await super().call_tool(name, arguments, context)

    async def _call_operation(
        self, name: str, arguments: dict[str, Any], context: Context[Service, Any] | None
    ) -> CallToolResult | InputRequiredResult:
        function = self._functions[name]
        operation = operation_of(function)
        if name not in self._registered:
            self.add_tool(_with_compact_result(function), name, structured_output=False)
            self._registered.add(name)
        try:
            require(operation.scope)
            return await super().call_tool(name, operation.validate(arguments), context)
        except PkbError as error:
            raise ToolError(cut_message(error)) from None
        except UnexpectedToolError as error:
            cause = error.__cause__
            if isinstance(cause, PkbError):
                raise ToolError(cut_message(cause)) from None
            # The cause's message may quote a note or a secret.
            message = f"{name} failed with {type(cause).__name__}, which is a bug. The log has more."
            raise UnexpectedToolError(message) from cause
        except ToolError:
            # The arguments were valid, so a resolver got a malformed answer. The SDK's message is for programmers.
            raise ToolError("The client's answer did not fit the form, so nothing was saved. Try again.") from None

    async def _other_tools(self) -> list[Tool]:
        """The tools that a program has added in the SDK's own way, as with `@server.tool()`."""
        return [tool for tool in await super().list_tools() if tool.name not in self._functions]

    def _listing(self, operation: Operation) -> Tool:
        if operation.name not in self._listings:
            self._listings[operation.name] = _describe(operation)
        return self._listings[operation.name]


def operation_of(function: ToolFunction) -> Operation:
    """The declaration that `@operation` has put on a function or method."""
    operation: Operation = vars(function)["operation"]
    return operation


def bind_operation(operation: Operation, function: ToolFunction) -> ToolFunction:
    """Makes `function` the tool of an operation that is declared elsewhere.

    The SDK learns a tool's arguments from its signature, so there the operation's parameters replace any `**arguments`.
    """
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            parameters += [declared.replace(kind=declared.KEYWORD_ONLY) for declared in operation.parameters]
        else:
            parameters.append(parameter)
    vars(function).update(operation=operation, __signature__=inspect.Signature(parameters))
    return function


def as_tool_result(result: Result, *further_blocks: ContentBlock) -> CallToolResult:
    """Gives `result` both as structured content and as text, because some clients show the model only one of them."""
    data = result.as_json()
    text = compact_json(data)
    if len(text) > NEVER_CUT_CHARS:
        data = cut_result(data)
        text = compact_json(data)
    return CallToolResult(content=[TextContent(type="text", text=text), *further_blocks], structured_content=data)


def _with_compact_result(function: ToolFunction) -> Callable[..., Awaitable[Any]]:
    @wraps(function)
    async def tool(**arguments: Any) -> Any:
        if inspect.iscoroutinefunction(function):
            answer = await function(**arguments)
        else:
            answer = await anyio.to_thread.run_sync(partial(function, **arguments))  # as the SDK would
        return as_tool_result(answer) if isinstance(answer, Result) else answer

    return tool


async def _note_apps_support(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Middleware that tells `list_tools`, to which the SDK passes no context, whether the client has Apps."""
    token = _client_has_apps.set(client_supports_apps(ctx))
    try:
        return await call_next(ctx)
    finally:
        _client_has_apps.reset(token)


def _describe(operation: Operation) -> Tool:
    only_reads = operation.effect == "reads"
    hints = ToolAnnotations(
        read_only_hint=only_reads,
        destructive_hint=operation.effect in ("changes", "runs"),
        idempotent_hint=only_reads,
        open_world_hint=operation.effect == "runs",
    )
    return Tool(
        name=operation.name,
        title=operation.title,
        description=operation.description,
        input_schema=input_schema(operation.arguments),
        output_schema=output_schema(operation.result) if operation.result else None,
        annotations=hints,
        _meta=dict(operation.meta) if operation.meta else None,
    )
