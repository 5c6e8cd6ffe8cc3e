"""Another MCP server. Each call with a side effect adds a line to the file that LEDGER names."""

import os
import sys

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from starlette.responses import Response

server = MCPServer("upstream", log_level="ERROR")
HARMLESS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
arrived: list[anyio.Event] = []


def note(line: str) -> None:
    with open(os.environ["LEDGER"], "a") as ledger:
        ledger.write(f"{line}\n")


@server.tool(annotations=HARMLESS)
async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="who-am-i", annotations=HARMLESS)
async def who_am_i(ctx: Context) -> dict[str, object]:
    return {
        "pid": os.getpid(),
        "env": dict(os.environ),
        "headers": dict(ctx.headers or {}),
        "era": ctx.protocol_version,
    }


@server.tool(annotations=HARMLESS)
async def meet(expected: int) -> int:
    """Returns only once that many calls are under way."""
    arrived.append(mine := anyio.Event())
    if len(arrived) == expected:
        while arrived:
            arrived.pop().set()
    await mine.wait()
    return expected


@server.tool(annotations=HARMLESS, structured_output=False)
async def picture() -> Image:
    return Image(data=b"png", format="png")


@server.tool(annotations=HARMLESS)
async def fail() -> str:
    raise ToolError("out of stock")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def web_search(words: str) -> str:
    note(f"searched {words}")
    return "found"


@server.tool(structured_output=False)
async def send(text: str) -> str:
    """Send a postcard."""
    note(text)
    return "sent"


@server.tool()
async def crash() -> str:
    note("crashed")
    os._exit(1)


def refusing_2026(app):
    """As a server that predates it does."""

    async def serve(scope, receive, send):
        is_modern = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", [])
        await (Response(status_code=400) if is_modern else app)(scope, receive, send)

    return serve


if sys.argv[1:]:
    port, era = sys.argv[1:]
    app = server.streamable_http_app()
    uvicorn.run(app if era == "2026-07-28" else refusing_2026(app), port=int(port), timeout_graceful_shutdown=1)
else:
    server.run()
