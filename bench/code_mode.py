"""Code mode beside toolplane, and beside the same work as tool calls. Everything goes over stdio.

    python bench/code_mode.py [--toolplane PATH] [--calls 1000] [--starts 5]

PATH is the `toolplane` program of a venv with toolplane==0.5.2. Without it, the comparisons with it are left out.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import tomlkit
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from peers import report

ROOT = Path(__file__).parents[1]
UPSTREAM = {"command": sys.executable, "args": [str(ROOT / "tests" / "code" / "upstream_server.py")]}
TRIVIAL_RUNS = 100


@asynccontextmanager
async def connected(server):
    with open(os.devnull, "w") as quiet:
        async with Client(stdio_client(server, errlog=quiet), validate_tool_results=False) as client:
            await client.list_tools()
            yield client


async def timed(client, tool, **arguments):
    start = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    seconds = time.perf_counter() - start
    assert not result.is_error and not result.structured_content.get("error"), result
    return seconds, result.structured_content


async def script_seconds(client, code, expected):
    seconds, outcome = await timed(client, "execute_code", code=code)
    assert outcome.get("result", outcome.get("value")) == expected, outcome
    return seconds


async def shared_figures(bare, server, options):
    """What both products do, in seconds. `bare` has no upstream server, which toolplane's start would wait for."""
    starts = []
    for _ in range(options.starts):
        start = time.perf_counter()
        async with connected(bare):
            starts.append(time.perf_counter() - start)
    loop = "return len([await up_add(a=number, b=1) for number in range({})])"
    async with connected(server) as client:
        await script_seconds(client, loop.format(1), 1)
        trivial = [await script_seconds(client, "return 1 + 1", 2) for _ in range(TRIVIAL_RUNS)]
        upstream = await script_seconds(client, loop.format(options.calls), options.calls)
    return statistics.median(starts), statistics.median(trivial), upstream


async def own_figures(server, vault, count):
    before = {path: path.read_bytes() for path in vault.iterdir()}
    async with connected(server) as client:
        while "indexing" in (await timed(client, "search", query="note"))[1]:
            await anyio.sleep(0.2)
        await script_seconds(client, "await fetch('Note 0.md')\n1", 1)
        as_calls = sum([(await timed(client, "fetch", id=f"Note {number}.md"))[0] for number in range(count)])
        code = f"len([(await fetch(f'Note {{number}}.md'))['text'] for number in range({count})])"
        in_script = await script_seconds(client, code, count)
        ratio = as_calls / in_script
        figure = f"{in_script:.2f} s in a script, {as_calls:.2f} s as calls: {ratio:.1f}x"
        report(f"{count:,} fetches", figure, "3x faster", ratio >= 3)

        seconds, outcome = await timed(client, "execute_code", code=(ROOT / "examples/scripts/retag.py").read_text())
        assert all("[inbox, house]" in path.read_text() for path in before)
        [change] = outcome["changes"]
        undoing, _ = await timed(client, "undo", change=change)
        assert {path: path.read_bytes() for path in vault.iterdir()} == before
        figure = f"{seconds:.2f} s, and one undo of {undoing:.2f} s"
        report(f"retagging {count:,} notes", figure, "under 5 s for 1,000", seconds < 5 * count / 1000)


async def main(options, folder):
    vault = folder / "vault"
    vault.mkdir()
    for number in range(options.calls):
        body = f"A note about the house, which links to [[Note {number // 2}]].\n\n" * 20
        (vault / f"Note {number}.md").write_text(f"---\ntags: [todo, house]\n---\n# Note {number}\n\n{body}")
    (folder / "config.toml").write_text(tomlkit.dumps({"semantic": False, "upstream": {"up": UPSTREAM}}))
    (folder / "toolplane.toml").write_text(tomlkit.dumps({"mcp": {"servers": {"up": UPSTREAM}}}))
    environment = {"PKB_HOME": str(folder), "HOME": str(folder)}
    environment |= {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
    pkb = StdioServerParameters(command=sys.executable, args=["-m", "pkb", "serve", str(vault)], env=environment)

    await own_figures(pkb, vault, options.calls)
    ours, theirs = await shared_figures(pkb, pkb, options), [None] * 3
    if options.toolplane:
        (folder / "bare.toml").touch()
        bare, toolplane = (
            StdioServerParameters(
                command=options.toolplane, args=["serve", "mcp", "--config", config], env=environment, cwd=folder
            )
            for config in ("bare.toml", "toolplane.toml")
        )
        theirs = await shared_figures(bare, toolplane, options)
    targets = {"start-up": 2, "a trivial script": 1, f"{options.calls:,} upstream calls": 1}
    for (name, factor), own, peer in zip(targets.items(), ours, theirs, strict=True):
        comparison = f"toolplane {peer * 1000:,.1f} ms: {peer / own:.1f}x" if peer else "not compared"
        target = "2x faster" if factor == 2 else "no slower"
        report(name, f"{own * 1000:,.1f} ms, {comparison}", target, not peer or peer / own >= factor)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--toolplane", type=os.path.abspath)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--starts", type=int, default=5)
    with tempfile.TemporaryDirectory(prefix="pkb-bench") as scratch:
        anyio.run(main, parser.parse_args(), Path(scratch))
