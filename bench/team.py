"""A team on PostgreSQL behind nginx: search against a folder, one and two replicas under load, and faults.

    python bench/team.py [--notes 5000] [--seconds 20] [--clients 32]

Everything runs on this machine, so the replicas share its cores with PostgreSQL, nginx and the clients.
"""

import argparse
import http.client
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import servers
from peers import PKB, report
from replicas import TOKENS, Replica, bearer, nginx, tool_call
from team_servers import postgres_server

WORDS = ["".join(letters) for letters in itertools.product("bklmnprst", "aeiou", "dfgmnrv", "aeiou", "klmprtz", "aiou")]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
LOGS = [f"Logs/{number}.md" for number in range(64)]
MIXED = {"search": 70, "fetch": 10, "edit": 20}


class Call(NamedTuple):
    tool: str
    seconds: float
    outcome: str
    """done; refused, by pkb; or unknown, to the client."""
    mark: str


def words(chance, count):
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=count))


def make_notes(folder, count):
    chance = random.Random(1)
    notes = {f"Notes/{number}.md": f"# {words(chance, 3)}\n\n{words(chance, 300)}\n" for number in range(count)}
    for path, text in (notes | dict.fromkeys(LOGS, "")).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return list(notes)


def connection_to(endpoint):
    """The standard library's client leaves the most CPU to the servers."""
    address = endpoint.address.partition("://")[2]
    if endpoint.tls:
        return closing(http.client.HTTPSConnection(address, timeout=90, context=endpoint.tls))
    return closing(http.client.HTTPConnection(address, timeout=90))


def call(connection, tool, arguments, mark=""):
    body, headers = tool_call(tool, arguments)
    started = time.perf_counter()
    try:
        connection.request(
            "POST", "/mcp", json.dumps(body).encode(), headers | bearer("ada") | {"Content-Type": "application/json"}
        )
        answer = connection.getresponse().read().decode()
        # A slow answer arrives as the last event of a stream.
        result = json.loads(answer if answer.startswith("{") else answer.rpartition("\ndata: ")[2])["result"]
        outcome = "done" if not result.get("isError") else "unknown" if "whole or absent" in answer else "refused"
    except (OSError, http.client.HTTPException, ValueError):
        connection.close()
        outcome = "unknown"
    return Call(tool, time.perf_counter() - started, outcome, mark)


def load(front, notes, clients, mix, meanwhile):
    """Each client calls as fast as it is answered, until `meanwhile` returns. Gives the calls and the seconds."""
    over, run = threading.Event(), os.urandom(3).hex()

    def client(number):
        chance, calls = random.Random(number), []
        with connection_to(front) as connection:
            while not over.is_set():
                [tool] = chance.choices(list(mix), list(mix.values()))
                mark = f"m{run}c{number}n{len(calls)}x"
                arguments = {
                    "search": {"query": words(chance, 3)},
                    "fetch": {"id": chance.choice(notes)},
                    "edit": {"id": chance.choice(LOGS), "action": "append", "text": mark},
                }
                calls.append(call(connection, tool, arguments[tool], mark))
                if calls[-1].outcome != "done":
                    time.sleep(0.1)
        return calls

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        running = pool.map(client, range(clients))
        try:
            meanwhile()
        finally:
            over.set()
    return [each for calls in running for each in calls], time.perf_counter() - started


def print_load(label, calls, seconds):
    done = [each for each in calls if each.outcome == "done"]
    p95 = {
        tool: statistics.quantiles(times, n=20)[-1] * 1000
        for tool in MIXED
        if len(times := [each.seconds for each in done if each.tool == tool]) > 1
    }
    latencies = ", ".join(f"{tool} {ms:.0f} ms" for tool, ms in p95.items())
    print(f"{label:<26}{len(done) / seconds:6.0f} calls/s   p95: {latencies}   failed: {len(calls) - len(done)}")


def compare_search(replica, on_folder):
    chance, times = random.Random(2), ([], [])
    with connection_to(replica) as first, connection_to(on_folder) as second:
        for _ in range(500):
            query = {"query": words(chance, 3)}
            for connection, taken in zip((first, second), times, strict=True):
                made = call(connection, "search", query)
                assert made.outcome == "done"
                taken.append(made.seconds * 1000)
    ours, theirs = map(statistics.median, times)
    figure = f"{ours:.1f} ms on a replica, {theirs:.1f} ms on a folder: {ours / theirs:.2f}x"
    report("Median search", figure, "at most 1.5x", is_fast := ours <= 1.5 * theirs)
    return is_fast


def every(replica, tool, field, **arguments):
    while True:
        page = replica.call("ada", tool, **arguments)
        yield page[field]
        if not (cursor := page.get("next_cursor")):
            return
        arguments["cursor"] = cursor


def audit(replicas, calls):
    writes = [each for each in calls if each.tool == "edit"]
    texts = {log: "".join(every(replicas[0], "fetch", "text", id=log)).split() for log in LOGS}
    stored = Counter(mark for marks in texts.values() for mark in marks)
    recorded = sum(map(len, every(replicas[0], "history", "changes")))
    faults = {
        "acknowledged but lost": sum(each.outcome == "done" and not stored[each.mark] for each in writes),
        "doubled": sum(count > 1 for count in stored.values()),
        "refused but made": sum(each.outcome == "refused" and stored[each.mark] for each in writes),
        "not matched in history": abs(recorded - stored.total()),
        "latest of a note, not found on a replica": sum(
            replica.found("ada", f'"{marks[-1]}"') != [log]
            for replica in replicas
            for log, marks in texts.items()
            if marks
        ),
    }
    print(f"Writes of all runs: {dict(Counter(each.outcome for each in writes))}")
    for name, count in faults.items():
        report(f"  {name}", count, 0, not count)
    return not any(faults.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=5000, help="generated, of 300 words each")
    parser.add_argument("--seconds", type=float, default=20, help="of each run")
    parser.add_argument("--clients", type=int, default=32)
    options = parser.parse_args()
    with ExitStack() as stack:
        enter = stack.enter_context
        work = Path(enter(tempfile.TemporaryDirectory(prefix="pkb-team")))
        os.environ |= {"PKB_HOME": str(work / "home"), "PGPASSWORD": servers.PASSWORD}
        notes = make_notes(work / "notes", options.notes)
        postgres = enter(postgres_server(fsync=True))
        url = postgres.new_database()
        subprocess.run([*PKB, "copy", work / "notes", url], check=True)
        settings = {"tokens": TOKENS, "requests_per_minute": 0, "log_format": "json"}
        one, two = (Replica(work / name, settings | {"sources": {"notes": {"url": url}}}) for name in ("one", "two"))
        started = time.perf_counter()
        enter(one).ready(seconds=3600)
        print(f"{options.notes} notes, {options.clients} clients, {os.cpu_count()} cores; mixed is {MIXED}")
        print(f"A new replica is ready in {time.perf_counter() - started:.1f} s")
        with Replica(work / "folder", settings, work / "notes") as on_folder:
            is_fast = compare_search(one, on_folder.ready(seconds=3600))
        front, all_calls = enter(nginx(one, two)), []

        def run(label, mix, meanwhile=lambda: time.sleep(options.seconds)):
            calls, seconds = load(front, notes, options.clients, mix, meanwhile)
            print_load(label, calls, seconds)
            all_calls.extend(calls)

        def faults():
            for fault in (two.kill, lambda: two.start().ready(), lambda: postgres.stop(crash=True), postgres.start):
                time.sleep(options.seconds / 5)
                fault()
            time.sleep(options.seconds / 5)

        for label in ("1 replica", "2 replicas"):
            if label == "2 replicas":
                enter(two).ready(seconds=3600)
            for kind, mix in {"mixed": MIXED, "searches": {"search": 1}, "writes": {"edit": 1}}.items():
                run(f"{label}, {kind}", mix)
        run("kill -9, database crash", MIXED, faults)
        return audit([one.ready(), two.ready()], all_calls) and is_fast


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
