"""Times writes and a large move: `python bench/editing.py path/to/win32-docs`. It works on a copy."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from peers import copy, report

import pkb


def seconds(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def write_and_find(kb, number):
    word = f"zyxwv{number}q"
    id = kb.write(f"Bench/Note {number}", f"A note about {word}.\n").id
    assert kb.search(word).results[0].id == id


def measure(files, origin, backlinks):
    """The median time of a write and its search, and the times of a move and its undo."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PKB_HOME=f"{scratch}/home", PKB_SEMANTIC="false")
        vault = copy(files, origin, Path(scratch, "vault"))
        (vault / "Bench hub.md").write_text("# Hub\n")
        notes = sorted(vault.glob("*/**/*.md"))
        for note in notes[:: max(1, len(notes) // backlinks)][:backlinks]:
            note.write_bytes(note.read_bytes() + b"\n\n[[Bench hub]]\n")
        with pkb.KnowledgeBase.open(vault) as kb:
            kb.sync()
            write = statistics.median(seconds(write_and_find, kb, number)[0] for number in range(50))
            move, moved = seconds(kb.move, "Bench hub", "Bench/Centre")
            undo, _ = seconds(kb.undo, moved.change)
    return write, move, undo, len(moved.updated)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--files", type=int, help="use only this many of its files")
    options = parser.parse_args()
    files = sorted(path for path in options.vault.rglob("*") if path.is_file())[: options.files]
    write_in_tenth, *_ = measure(files[::10], options.vault, backlinks=1)
    write, move, undo, backlinks = measure(files, options.vault, backlinks=1000)
    report(f"Write and search, {len(files):,} files", f"{write * 1000:.1f} ms", "under 60", write < 0.06)
    report("Against a tenth", f"{write / write_in_tenth:.2f}x", "at most 1.5x", write <= 1.5 * write_in_tenth)
    report(f"Move with {backlinks:,} backlinks", f"{move:.2f} s", "under 3", move < 3)
    report("Its undo", f"{undo:.2f} s", "under 3", undo < 3)


if __name__ == "__main__":
    main()
