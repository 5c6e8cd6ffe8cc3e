"""The servers that benchmarks compare, each driven over stdio by the same client, and how figures are printed."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from mcp import StdioServerParameters

PKB = [sys.executable, "-m", "pkb"]


class Pkb:
    def __init__(self, vault, home, **settings):
        self.vault = vault
        self.environment = {**os.environ, "PKB_HOME": str(home), "PKB_SEMANTIC": "false", **settings}
        self.server = StdioServerParameters(command=PKB[0], args=[*PKB[1:], "serve", str(vault)], env=self.environment)

    def index(self):
        return run_measured([*PKB, "sync", "--folder", self.vault], self.environment)

    async def search(self, client, query):
        result = await client.call_tool("search", {"query": query, "limit": 10})
        assert not result.is_error, result.content
        return result.structured_content


class Qmd:
    """Needs `qmd` on the PATH: `npm i --ignore-scripts @tobilu/qmd@2.8.3`, with Node 22."""

    def __init__(self, vault, home):
        self.vault = vault
        self.program = shutil.which("qmd") or sys.exit(self.__doc__)
        Path(home).mkdir(exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        self.environment = {**inherited, "HOME": str(home), "NODE_LLAMA_CPP_SKIP_DOWNLOAD": "true"}
        self.server = StdioServerParameters(command=self.program, args=["mcp"], env=self.environment)

    def index(self):
        return run_measured([self.program, "collection", "add", self.vault, "--name", "v"], self.environment)

    async def search(self, client, query):
        arguments = {"searches": [{"type": "lex", "query": query}], "limit": 10, "rerank": False}
        return (await client.call_tool("query", arguments)).structured_content or {"results": []}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    """Of all its processes together."""
    output: str

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU)"


def run_measured(command, environment):
    before, started, peak = os.times(), time.perf_counter(), 0
    with (
        tempfile.TemporaryFile("w+") as output,
        subprocess.Popen(list(map(str, command)), env=environment, stdout=output) as process,
    ):
        watched = psutil.Process(process.pid)
        while process.returncode is None:
            peak = max(peak, megabytes(watched))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        assert process.returncode == 0, command
        output.seek(0)
        return Run(time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4]), peak, output.read().strip())


def copy(files, origin, vault):
    for file in files:
        (target := vault / file.relative_to(origin)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return vault


def megabytes(process):
    """Resident memory, with that of its children."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_info().rss
    return total / 2**20


async def milliseconds(peer, client, queries):
    """The median and the 95th percentile."""
    times = []
    for query in queries:
        started = time.perf_counter()
        await peer.search(client, query)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


def report(name, figure, target, met):
    print(f"{name}: {figure} (target: {target}){'' if met else '  MISSED'}", flush=True)
