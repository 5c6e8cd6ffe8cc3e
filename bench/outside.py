"""What the outside history costs: `python bench/outside.py path/to/win32-docs`. It works on a copy."""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from editing import seconds
from peers import Pkb, copy, report

import pkb

ROUNDS = 3
DELETED = 2000
SETTLING_SECONDS = 3


def first_and_second_index(vault, home, days):
    shutil.rmtree(home, ignore_errors=True)
    server = Pkb(vault, home, PKB_OUTSIDE_HISTORY_DAYS=days)
    return server.index(), server.index()


def copying_alone(vault, home):
    """The processor time of the first copies, with no index. It varies far less than that of a whole first index."""
    os.environ.update(PKB_HOME=str(home), PKB_SEMANTIC="false")
    with pkb.KnowledgeBase.open(vault, wait=False, watch=False) as kb:
        started = time.process_time()
        kb.history(outside=True)
        return time.process_time() - started


def lose_and_restore(vault, home):
    """The times of `history(outside=True)` with nothing new and after the loss, and of the undo."""
    os.environ.update(PKB_HOME=str(home), PKB_SEMANTIC="false")
    with pkb.KnowledgeBase.open(vault, watch=False) as kb:
        quiet, _ = seconds(lambda: kb.history(outside=True))
        lost = {note: note.read_bytes() for note in sorted(vault.rglob("*.md"))[:DELETED]}
        for note in lost:
            note.unlink()
        listing, history = seconds(lambda: kb.history(outside=True))
        [change] = history.changes
        undo, _ = seconds(kb.undo, change.change)
    assert all(note.read_bytes() == data for note, data in lost.items())
    return quiet, listing, undo


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    origin = parser.parse_args().vault
    with tempfile.TemporaryDirectory() as scratch:
        files = sorted(origin.rglob("*.md"))
        vault, home = copy(files, origin, Path(scratch, "vault")), Path(scratch, "home")
        os.sync()
        time.sleep(SETTLING_SECONDS)
        rounds = [[first_and_second_index(vault, home, days) for days in ("0", "30")] for _ in range(ROUNDS)]
        for (off, _), (on, _) in rounds:
            print(f"First index: {off} and {off.peak_mb:.0f} MB without, {on} and {on.peak_mb:.0f} MB with it")
        added = statistics.median(on.seconds / off.seconds - 1 for (off, _), (on, _) in rounds)
        report("Added to a first index", f"{added:.1%}", "under 10%", added < 0.1)
        copying = copying_alone(vault, Path(scratch, "other home"))
        indexing = statistics.median(off.cpu_seconds for (off, _), _ in rounds)
        print(f"Copying alone: {copying:.1f} s of CPU, {copying / indexing:.1%} of a first index")
        off, on = (statistics.median(runs[place][1].seconds for runs in rounds) for place in (0, 1))
        print(f"Sync with nothing changed: {off:.2f} s without, {on:.2f} s with it")
        share = (home / "state/state.db").stat().st_size / sum(file.stat().st_size for file in files)
        print(f"The copies take {share:.2f}x the notes")
        quiet, listing, undo = lose_and_restore(vault, home)
        print(f"history(outside=True): {quiet:.2f} s; after {DELETED:,} deletions {listing:.2f} s; undo {undo:.2f} s")


if __name__ == "__main__":
    main()
