"""Times writes, a move, a rename and long diffs: `python bench/editing.py path/to/win32-docs`. It works on a copy."""

import argparse
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

from peers import copy, report

import pkb

ROUNDS = 5


def seconds(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def write_and_find(kb, number):
    word = f"zyxwv{number}q"
    id = kb.write(f"Bench/Note {number}", f"A note about {word}.\n").id
    assert kb.search(word).results[0].id == id


def measure(files, origin, backlinks):
    """The median time of a write and its search, and the times of each round of `move_and_undo` and `rename_tag`."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PKB_HOME=f"{scratch}/home", PKB_SEMANTIC="false")
        vault = copy(files, origin, Path(scratch, "vault"))
        (vault / "Bench hub.md").write_text("# Hub\n")
        notes = sorted(vault.glob("*/**/*.md"))
        for note in spread_over(notes, backlinks):
            note.write_bytes(note.read_bytes() + b"\n\n[[Bench hub]]\n")
        for note in spread_over(notes[1:], backlinks):
            note.write_bytes(tagged(note.read_bytes()))
        os.sync()
        with pkb.KnowledgeBase.open(vault) as kb:
            kb.sync()
            write = statistics.median(seconds(write_and_find, kb, number)[0] for number in range(50))
            return write, [(*move_and_undo(kb, backlinks), rename_tag(kb, backlinks)) for _ in range(ROUNDS)]


def spread_over(notes, count):
    return notes[:: max(1, len(notes) // count)][:count]


def tagged(note):
    """In its text, and in its frontmatter if it has any."""
    return re.sub(rb"\A(?:\xef\xbb\xbf)?---(\r?\n)", rb"\g<0>tags: [docs, bench]\1", note) + b"\n\n#bench/text\n"


def settle(kb):
    """The second scan confirms the notes that were too new for the first to trust their versions."""
    kb.sync()
    kb.sync()


def move_and_undo(kb, backlinks):
    settle(kb)
    move, moved = seconds(kb.move, "Bench hub", "Bench/Centre")
    assert len(moved.updated) == backlinks
    search, hits = seconds(kb.search, '"Bench hub"')
    assert not hits.results and not hits.indexing
    settle(kb)
    undo, _ = seconds(kb.undo, moved.change)
    return move, undo, search


def rename_tag(kb, notes):
    settle(kb)
    rename, renamed = seconds(kb.rename, "tag", "bench", "measured")
    assert len(renamed.updated) == notes
    kb.undo(renamed.change)
    return rename


def tick_tasks(lines):
    """The times of the whole diff, and of an undo that must keep a later line. Every other line is blank."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PKB_HOME=f"{scratch}/home", PKB_SEMANTIC="false")
        Path(scratch, "vault").mkdir()
        tasks = "".join(f"- [ ] Task number {number}\n\n" for number in range(lines // 2))
        with pkb.KnowledgeBase.open(Path(scratch, "vault")) as kb:
            kb.write("Tasks", tasks)
            ticked = kb.write("Tasks", tasks.replace("[ ]", "[x]"), overwrite=True).change
            kb.edit("Tasks", "append", "A later line")
            diff, _ = seconds(whole_diff, kb, ticked)
            undo, _ = seconds(kb.undo, ticked)
            assert kb.whole("Tasks").text == f"{tasks}A later line\n"
    return diff, undo


def whole_diff(kb, change):
    page = kb.history(change=change)
    while page.next_cursor:
        page = kb.history(change=change, cursor=page.next_cursor)


def spread(times):
    return f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--files", type=int, help="use only this many of its files")
    options = parser.parse_args()
    files = sorted(path for path in options.vault.rglob("*") if path.is_file())[: options.files]
    write_in_tenth, _ = measure(files[::10], options.vault, backlinks=1)
    write, rounds = measure(files, options.vault, backlinks=1000)
    moves, undos, searches, renames = zip(*rounds, strict=True)
    diffs, merges = zip(*(tick_tasks(10_000) for _ in range(ROUNDS)), strict=True)
    report(f"Write and search, {len(files):,} files", f"{write * 1000:.1f} ms", "under 60", write < 0.06)
    report("Against a tenth", f"{write / write_in_tenth:.2f}x", "at most 1.5x", write <= 1.5 * write_in_tenth)
    for name, times, most in (
        ("Move with 1,000 backlinks", moves, 3),
        ("Its undo", undos, 3),
        ("Rename of a tag in 1,000 notes", renames, 3),
        ("All pages of a diff of 10,000 lines", diffs, 1),
        ("A merging undo of 10,000 lines", merges, 1),
    ):
        report(name, spread(times), f"under {most}", statistics.median(times) < most)
    print(f"A search at once after that move: {spread(searches)}")


if __name__ == "__main__":
    main()
