"""An MCP server whose tools are operations: flat schemas, no unknown arguments, and failures that a model can read."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp_types import CallToolResult, ContentBlock, InputRequiredResult, TextContent, Tool, ToolAnnotations

from pkb.errors import PkbError
from pkb.model import Result
from pkb.operations import Operation, operations_of
from pkb.principal import require
from pkb.server.schemas import input_schema, output_schema
from pkb.server.sizes import SURELY_SMALL, bounded, bounded_message, compact

Answer = Result | CallToolResult | InputRequiredResult
Handler = Callable[..., Awaitable[Answer]]


class _Served(NamedTuple):
    operation: Operation
    handler: Handler


class Server(MCPServer[Any]):
    def __init__(self, offers: Callable[[Operation], bool], **settings: Any) -> None:
        self._offers = offers
        self._served: dict[str, _Served] = {}
        self._listed: list[Tool] | None = None
        super().__init__(**settings)

    def add_operation(self, operation: Operation, handler: Handler) -> None:
        """`handler` takes the operation's arguments and `ctx`."""
        if self._offers(operation):
            self._served[operation.name], self._listed = _Served(operation, handler), None

    def add_tools(self, group: object) -> None:
        """Each `@operation` method of `group`."""
        for name, operation in operations_of(type(group)).items():
            self.add_operation(operation, getattr(group, name))

    def has_tool(self, name: str) -> bool:
        return name in self._served

    def instruct(self, instructions: str) -> None:
        self._lowlevel_server.instructions = instructions

    async def list_tools(self) -> list[Tool]:
        if self._listed is None:
            self._listed = [_described(served.operation) for served in self._served.values()]
        return self._listed

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        if name not in self._served:
            raise ToolError(f"Unknown tool: {name[:100]}. This server has: {', '.join(self._served)}.")
        operation, handler = self._served[name]
        try:
            require(operation.scope)
            answer = await handler(**operation.validate(arguments), ctx=context)
        except PkbError as error:
            raise ToolError(bounded_message(error)) from None
        except (ToolError, MCPError):
            raise
        except Exception as error:
            # Its message may quote a note or a secret.
            raise RuntimeError(
                f"{name} failed with {type(error).__name__}, which is a bug. The log has more."
            ) from error
        return as_tool_result(answer) if isinstance(answer, Result) else answer


def as_tool_result(result: Result, *further: ContentBlock) -> CallToolResult:
    """Some clients show the model only the structured content, and others only the text."""
    data = result.as_json()
    text = compact(data)
    if len(text) > SURELY_SMALL:
        data = bounded(data)
        text = compact(data)
    return CallToolResult(content=[TextContent(type="text", text=text), *further], structured_content=data)


def _described(operation: Operation) -> Tool:
    reads = operation.effect == "reads"
    hints = ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=operation.effect in ("changes", "runs"),
        idempotent_hint=reads,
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
