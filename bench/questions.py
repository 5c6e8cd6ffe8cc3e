"""Times `sql`, `read_base` and `grep` over stdio, beside ripgrep: `python bench/questions.py path/to/win32-docs`.

It works on a copy, and needs `rg` on the PATH.
"""

import argparse
import asyncio
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client
from peers import Pkb, report

ROUNDS = 9
GROUP_BY = "SELECT value, count(*) FROM properties WHERE key = '{}' GROUP BY value ORDER BY 2 DESC"
ORPHANS = "SELECT count(*) FROM items WHERE NOT EXISTS (SELECT 1 FROM links WHERE target_id = items.id)"
BASE = """filters: '{}'
views:
  - type: table
    order: [file.name, title, ms.date]
"""
FILTERS = ('note["ms.topic"] == "how-to"', 'note["ms.topic"] == "reference"', 'title.contains("Table")')
STRINGS = ("ERROR_SHARING_VIOLATION", "0x80070005", "smart card reader")
PATTERNS = (r"Get\w+Token\w+", r"0x8007[0-9A-F]{4}", r"TODO|FIXME", r"[\w.]+@\w+\.com", r"\b\d{3}-\d{4}\b")


async def milliseconds(work):
    started = time.perf_counter()
    result = await work
    return 1000 * (time.perf_counter() - started), result


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error and "indexing" not in result.structured_content, result.content
    return result.structured_content


async def median(client, tool, **arguments):
    rounds = [await milliseconds(ask(client, tool, **arguments)) for _ in range(ROUNDS)]
    return statistics.median(taken for taken, _ in rounds), rounds[0][1]


async def lines_by_pkb(client, pattern, regex):
    """On all pages."""
    count, cursor = 0, None
    while True:
        page = await ask(client, "grep", pattern=pattern, regex=regex, cursor=cursor)
        count += len(page["matches"])
        if not (cursor := page.get("next_cursor")):
            return count


async def lines_by_ripgrep(vault, pattern, regex):
    command = ["rg", "--no-ignore", "-n", *([] if regex else ["-F"]), "-e", pattern, vault]
    return subprocess.run(command, capture_output=True, check=True).stdout.count(b"\n")


async def compare(client, vault, pattern, regex):
    """In turns, so that both meet the same machine. The change first makes pkb forget the texts that it keeps."""
    await ask(client, "write", title="Changed", body=str(time.time()), overwrite=True)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(await milliseconds(lines_by_pkb(client, pattern, regex)))
        theirs.append(await milliseconds(lines_by_ripgrep(vault, pattern, regex)))
    (own, found), (other, expected) = sorted(ours)[ROUNDS // 2], sorted(theirs)[ROUNDS // 2]
    figure = f"{own:.0f} ms for {found} lines ({ours[0][0]:.0f} ms at first); ripgrep {other:.0f} ms for {expected}"
    report(f"grep {pattern}", figure, "no slower", own <= other and found == expected)


async def measure(peer, origin):
    """ripgrep reads the `origin`, since the server's watcher slows the opening of each file in the copy."""
    async with Client(peer.server) as client:
        while "indexing" in (await client.call_tool("status", {})).structured_content:
            await asyncio.sleep(0.2)
        first, _ = await milliseconds(ask(client, "sql", statement=GROUP_BY.format("ms.topic")))
        print(f"The first question, which starts a worker: {first:.0f} ms")
        for key in ("ms.topic", "api_location"):
            taken, table = await median(client, "sql", statement=GROUP_BY.format(key))
            report(f"GROUP BY {key}", f"{taken:.0f} ms for {table['total']} groups", "under 100 ms", taken < 100)
        for number, filter in enumerate(FILTERS):
            taken, table = await median(client, "read_base", id=f"{number}.base")
            report(f"A base of {filter}", f"{taken:.0f} ms for {table['total']} rows", "under 200 ms", taken < 200)
        taken, _ = await median(client, "sql", statement=ORPHANS)
        print(f"Counting the notes that nothing links to: {taken:.0f} ms")
        for pattern in (*STRINGS, *PATTERNS):
            await compare(client, origin, pattern, pattern in PATTERNS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    origin = parser.parse_args().vault
    if not shutil.which("rg"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        vault = shutil.copytree(origin, Path(scratch, "vault"))
        for number, filter in enumerate(FILTERS):
            (vault / f"{number}.base").write_text(BASE.format(filter))
        peer = Pkb(vault, Path(scratch, "home"))
        print(f"First index: {peer.index()}")
        asyncio.run(measure(peer, origin))


if __name__ == "__main__":
    main()
