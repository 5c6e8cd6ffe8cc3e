"""How soon meaning helps: `python bench/sooner.py COLLECTION [COLLECTION ...]`, with folders in BEIR layout.

One `pkb sync` computes all vectors. Another starts from nothing too, and is ended after a quarter of that time.
The time that a `pkb sync` takes with nothing to do is not counted as embedding.
"""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from peers import PKB, report
from relevance import as_vault, judged_queries, score


def seconds_of(command, most=None):
    started = time.perf_counter()
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=most)
    return time.perf_counter() - started


def embedding_seconds(vault, home, most=None):
    os.environ |= {"PKB_HOME": str(home), "PKB_SEMANTIC": "true"}
    command = [*PKB, "sync", "--folder", vault]
    seconds_of([*command, "--no-vectors"])
    idle = seconds_of([*command, "--no-vectors"])
    return seconds_of(command, most and idle + most) - idle


def gains(collection, work):
    """Of nDCG@10 over keywords alone: after a quarter of the time, and in the end."""
    vault, notes = as_vault(collection, work)
    queries = judged_queries(collection, notes)
    seconds = embedding_seconds(vault, work / "all")
    keyword, final = score(vault, queries, semantic=False), score(vault, queries, semantic=True)
    embedding_seconds(vault, work / "quarter", seconds / 4)
    early = score(vault, queries, semantic=True, with_vectors=False)
    print(f"{collection.name}: keywords {keyword:.3f}, after {seconds / 4:.0f} s {early:.3f}", end="")
    print(f", after {seconds:.0f} s {final:.3f}", flush=True)
    return early - keyword, final - keyword


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collections", nargs="+", type=Path)
    early = final = 0
    for collection in parser.parse_args().collections:
        with tempfile.TemporaryDirectory() as scratch:
            at_a_quarter, in_the_end = gains(collection, Path(scratch))
        early, final = early + at_a_quarter, final + in_the_end
    report("Share of the gain after a quarter of the time", f"{early / final:.0%}", "70%", early >= 0.7 * final)


if __name__ == "__main__":
    main()
