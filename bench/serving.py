"""pkb beside qmd over stdio, in keyword mode: `python bench/serving.py path/to/win32-docs`. It works on a copy."""

import argparse
import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
import psutil
from mcp import Client, StdioServerParameters
from peers import PKB, Pkb, Qmd, copy, megabytes, milliseconds, report

BARE_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"""
QUESTIONS = ("how do I use the {} {} with a {} {}?", "what is the {} {} and when should it {} the {}?")


def title_queries(files, count):
    """Four words of a title, which both sides can answer."""
    queries = []
    for file in random.Random(1).sample(files, min(len(files), 12 * count)):
        title = re.search(r"^(?:title:|#) (.+)", file.read_text(errors="replace"), re.MULTILINE)
        if title and len(words := re.findall(r"\b[A-Za-z]{3,}\b", title[1])) >= 4:
            queries.append(" ".join(words[:4]))
    return queries[:count]


async def start_seconds(servers, rounds=9):
    """The median of each, taking turns."""
    times = [[] for _ in servers]
    for _ in range(rounds):
        for server, taken in zip(servers, times, strict=True):
            started = time.perf_counter()
            async with Client(server) as client:
                await client.list_tools()
                taken.append(time.perf_counter() - started)
    return map(statistics.median, times)


async def settled(pkb, client):
    while "indexing" in await pkb.search(client, "window"):
        await anyio.sleep(0.1)


async def outside_edit_seconds(pkb, client, number):
    (pkb.vault / f"Outside {number}.md").write_text(word := f"outside{number}word")
    started = time.perf_counter()
    while word not in str((await pkb.search(client, word))["results"]):
        await anyio.sleep(0.01)
    return time.perf_counter() - started


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def bytes_of(result):
    return len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode())


async def call_seconds(client, tool):
    """The median of five calls, and the slowest."""
    times = []
    for _ in range(5):
        started = time.perf_counter()
        assert not (await client.call_tool(tool, {})).is_error
        times.append(time.perf_counter() - started)
    return statistics.median(times), max(times)


async def searches_beside_a_long_note(pkb, client, files, queries):
    """The milliseconds of each search until the note is in the index, and the seconds until then."""
    text = b"\n".join(file.read_bytes() for file in files[:10_000])[:30_000_000].decode(errors="ignore")
    (pkb.vault / ".Long.md").write_text(f"# Long\n\nlongnoteword\n\n{text}")
    (pkb.vault / ".Long.md").rename(pkb.vault / "Long.md")
    saved, times = time.perf_counter(), []
    while "indexing" not in await pkb.search(client, "window"):
        await anyio.sleep(0.01)
    for query in itertools.cycle(queries):
        started = time.perf_counter()
        if "indexing" not in await pkb.search(client, query):
            break
        times.append(1000 * (time.perf_counter() - started))
    seconds = time.perf_counter() - saved
    assert (await pkb.search(client, "longnoteword"))["results"]
    (pkb.vault / "Long.md").unlink()
    return times, seconds


async def own_writes_during_a_first_index(pkb, count=20):
    """How many of them the very next search finds, while another process builds the index."""
    found = 0
    with subprocess.Popen(
        [*PKB, "sync", "--folder", pkb.vault], env=pkb.environment, stdout=subprocess.DEVNULL
    ) as builder:
        async with Client(pkb.server) as client:
            for number in range(count):
                await client.call_tool("write", {"title": f"Own {number}", "body": f"own{number}word"})
                hits = await pkb.search(client, f"own{number}word")
                found += "indexing" in hits and f"Own {number}.md" in [hit["id"] for hit in hits["results"][:1]]
        builder.terminate()
    return found, count


async def main(origin, scratch):
    files = sorted(origin.rglob("*.md"))
    queries = title_queries(files, 200)
    vault, tenth = copy(files, origin, scratch / "vault"), copy(files[::10], origin, scratch / "tenth")
    pkb, small, qmd = Pkb(vault, scratch / "pkb"), Pkb(tenth, scratch / "small"), Qmd(vault, scratch / "qmd")
    await anyio.sleep(2)  # A file as fresh as the clock's tick is read twice.

    theirs, (ours, _, peak, _), of_tenth = qmd.index().seconds, pkb.index(), small.index().seconds
    print(f"{len(files):,} notes, {psutil.cpu_count()} cores")
    report("First index", f"{ours:.1f} s, qmd {theirs:.1f} s: {theirs / ours:.1f}x", "3.5x", theirs >= 3.5 * ours)
    report("Its peak memory", f"{peak:.0f} MB", "under 1,024", peak < 1024)
    report("Against a tenth", f"{ours / of_tenth:.1f}x", "at most 12x", ours <= 12 * of_tenth)
    ratio = bytes_in(scratch / "pkb" / "index") / bytes_in(vault)
    report("The index on disk", f"{ratio:.2f}x the notes", "at most 1.5x", ratio <= 1.5)
    again = statistics.median(pkb.index().seconds for _ in range(3))
    report(
        "Sync with nothing changed",
        f"{again:.2f} s: {again / theirs:.1%} of qmd's index",
        "under 2%",
        again < theirs / 50,
    )

    bare = StdioServerParameters(command=sys.executable, args=["-c", BARE_SERVER], env=pkb.environment)
    start, start_small, start_bare = await start_seconds([pkb.server, small.server, bare])
    figure = f"{start:.2f} s, on a tenth {start_small:.2f} s, bare server {start_bare:.2f} s: {start / start_bare:.2f}x"
    report("Start to tools/list", figure, "at most 1.1x", start <= 1.1 * start_bare)

    async with Client(qmd.server) as client:
        queries = [query for query in queries if (await qmd.search(client, query))["results"]]
        their_median, their_p95 = await milliseconds(qmd, client, queries)
    async with Client(small.server) as client:
        await settled(small, client)
        await milliseconds(small, client, queries)
        small_median, _ = await milliseconds(small, client, queries)
    async with Client(pkb.server) as client:
        await settled(pkb, client)
        sizes = [bytes_of(await pkb.search(client, query)) for query in queries]
        median, p95 = await milliseconds(pkb, client, queries)
        questions = [QUESTIONS[number % 2].format(*query.split()) for number, query in enumerate(queries)]
        asked, _ = await milliseconds(pkb, client, questions)
        edits = [await outside_edit_seconds(pkb, client, number) for number in range(20)]
        memory = sum(map(megabytes, psutil.Process().children()))
        links, browse = await call_seconds(client, "links"), await call_seconds(client, "browse")
        beside, long_seconds = await searches_beside_a_long_note(pkb, client, files, queries)
    for name, ours, theirs, target in (("median", median, their_median, 12), ("p95", p95, their_p95, 10)):
        figure = f"{ours:.1f} ms, qmd {theirs:.0f} ms: {theirs / ours:.1f}x"
        report(f"Search, {name}", figure, f"{target}x", theirs >= target * ours)
    report("Whole questions", f"{asked:.1f} ms: {asked / median:.2f}x", "at most 2x", asked <= 2 * median)
    report("Search against a tenth", f"{median / small_median:.1f}x", "at most 3x", median <= 3 * small_median)
    report(
        "Ten hits", f"{statistics.median(sizes):,.0f} bytes, at most {max(sizes):,}", "under 8 KB", max(sizes) < 8000
    )
    report("Outside edit", f"{statistics.median(edits):.2f} s, at most {max(edits):.2f}", "0.5 s", max(edits) <= 0.5)
    report("Serving memory", f"{memory:.0f} MB", "under 200", memory < 200)
    report("links() for the whole base", f"{links[0]:.2f} s, at most {links[1]:.2f}", "1 s", links[0] <= 1)
    report("browse() at the top", f"{browse[0]:.3f} s, at most {browse[1]:.3f}", "0.1 s", browse[0] <= 0.1)
    during, slowest = statistics.median(beside), max(beside)
    figure = f"{during:.1f} ms: {during / median:.2f}x; at most {slowest:.0f} ms; found after {long_seconds:.0f} s"
    report("Search while a 30 MB note is read", figure, "at most 2x", during <= 2 * median)
    found, count = await own_writes_during_a_first_index(Pkb(vault, scratch / "second"))
    report("Own writes found by the next call, during a first index", f"{found} of {count}", "all", found == count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(main, parser.parse_args().vault, Path(folder))
