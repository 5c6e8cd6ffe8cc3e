"""A real MCP client talks to `pkb serve`, on a scratch copy of the example vault."""

import os
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, **arguments: Any) -> dict[str, Any]:
    print(f"\n> {tool}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})")
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        sys.exit(result.content[0].text)
    return result.structured_content


def show(text: str) -> None:
    print(textwrap.indent(text.strip(), "    "))


async def search(client: Client, query: str) -> list[dict[str, Any]]:
    while "indexing" in (await client.call_tool("status", {})).structured_content:
        await anyio.sleep(0.2)
    hits = (await call(client, "search", query=query, limit=3))["results"]
    for hit in hits:
        show(f"{hit['id']}  ({hit['kind']})\n  {textwrap.shorten(hit['snippet'], 110)}")
    return hits


async def tour(client: Client) -> None:
    print(f"Connected in protocol {client.protocol_version}, with {len((await client.list_tools()).tools)} tools.")
    best, *_ = await search(client, "when is the boiler service")
    show((await call(client, "fetch", id=best["id"], section=best["section"]))["text"])
    await search(client, "what did the board decide about the roof, and where is the quote?")

    written = await call(client, "write", title="House/Bike shed", body="Ask the board about a bike shed.\n")
    show(f"{written['id']} is change {written['change']}.")
    await search(client, "bike shed")
    show(f"Undone: {', '.join((await call(client, 'undo', change=written['change']))['ids'])}")

    summary = await call(client, "summarize", id=best["id"])
    show(f"{summary['summary']}\n({summary['method']}: this client offers no model)")


async def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        vault = shutil.copytree(Path(__file__).with_name("vault"), Path(scratch, "Notes"))
        # Search by meaning is off, so that the demo downloads nothing.
        environment = {**os.environ, "PKB_HOME": str(Path(scratch, "pkb")), "PKB_SEMANTIC": "false"}
        server = StdioServerParameters(command=sys.executable, args=["-m", "pkb", "serve", str(vault)], env=environment)
        async with Client(server) as client:
            await tour(client)
    print("\nTo use your own notes, see `pkb connect` in the README.")


if __name__ == "__main__":
    anyio.run(main)
