"""Two configurations that reach the same files: by a folder and its parent, by a link, or with different states."""

import os
import random
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

import pytest
from systems import IS_WINDOWS

import pkb
from pkb.code import Scripts

WRITER = """
import sys, pkb
root, prefix, me = sys.argv[1:]
with pkb.KnowledgeBase.open(root, watch=False) as kb:
    print(flush=True), sys.stdin.readline()
    for number in range(60):
        kb.write(prefix + me, f"{me} {number}", overwrite=True)
        assert kb.fetch(prefix + me).text == f"{me} {number}"
        kb.edit(prefix + "Log", "append", f"{me}-{number}")
"""


@pytest.mark.parametrize("own_states", [False, True], ids=["one state", "a state each"])
def test_writers_on_overlapping_roots_lose_and_mix_nothing(vault, disk, tmp_path, home, enter, own_states):
    disk.put({"Work/Log.md": ""})
    roots = {"outer": (vault, "Work/"), "inner": (vault / "Work", "")}
    if not IS_WINDOWS:  # There, `..` does not follow a link.
        (tmp_path / "link").symlink_to(vault / "Work")
        roots["linked"] = tmp_path / "link/../Work", ""
    writers = []
    for me, (root, prefix) in roots.items():
        environment = os.environ | {"PKB_HOME": str(home / me if own_states else home)}
        command = [sys.executable, "-c", WRITER, root, prefix, me]
        writers.append(enter(subprocess.Popen(command, env=environment, stdin=-1, stdout=-1)))
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * len(roots)

    assert sorted(disk["Work/Log.md"].split()) == sorted(f"{me}-{number}" for me in roots for number in range(60))
    assert {me: disk[f"Work/{me}.md"] for me in roots} == {me: f"{me} 59" for me in roots}
    assert len(disk.files()) == 1 + len(roots)


# No two have one name, so that the model can tell where `[[name]]` leads.
PATHS = ["a.md", "Home/b.md", "Work/c.md", "Work/d.md", "Work/Deep/e.md", "Work/Deep/f.md"]


class Root(NamedTuple):
    kb: pkb.KnowledgeBase
    scripts: Scripts
    prefix: str

    def id(self, path):
        return path.removeprefix(self.prefix)


def link_to(path):
    return f"[[{path.rpartition('/')[2].removesuffix('.md')}]]"


class Machine:
    """`model` is what the vault must hold, and `past` how to take back each thing that has happened."""

    def __init__(self, rng, disk, roots):
        self.rng, self.disk, self.roots = rng, disk, roots
        self.model = self.on_disk()
        self.past = []

    def on_disk(self):
        return {path: data.decode() for path, data in self.disk.files().items()}

    def step(self):
        root = self.rng.choice(self.roots)
        before = dict(self.model)
        action = self.rng.choice([self.call] * 4 + [self.script, self.save] + [self.undo_last, self.undo_any] * 2)
        root, change = action(root)
        assert self.on_disk() == self.model
        if change or self.model != before:
            self.past.append((root, change, before))

    def plan(self, root):
        """One operation that must succeed, which is applied to the model."""
        paths = [path for path in PATHS if path.startswith(root.prefix)]
        path, other = self.rng.sample(paths, 2)
        line = f"{self.rng.randrange(1000)} {link_to(self.rng.choice(PATHS))}\n"
        action = self.rng.choice(["write", "append", "prepend", "move", "move", "move", "delete"])
        if path not in self.model or action == "write":
            self.model[path] = line
            return "write", (root.id(path), line, True)
        if action == "delete":
            del self.model[path]
            return "delete", (root.id(path),)
        if action == "move" and other not in self.model:
            self.model[other] = self.model.pop(path)
            for note in set(paths) & set(self.model):
                self.model[note] = self.model[note].replace(link_to(path), link_to(other))
            return "move", (root.id(path), root.id(other))
        self.model[path] = line + self.model[path] if action == "prepend" else self.model[path] + line
        return "edit", (root.id(path), "prepend" if action == "prepend" else "append", line)

    def call(self, root):
        name, arguments = self.plan(root)
        return root, getattr(root.kb, name)(*arguments).change

    def script(self, root):
        calls = [self.plan(root) for _ in range(self.rng.randint(2, 5))]
        changes = root.scripts.run("\n".join(f"await {name}(*{arguments!r})" for name, arguments in calls)).changes
        return root, next(iter(changes), None)

    def save(self, root):
        if self.model:
            path = self.rng.choice(sorted(self.model))
            self.model[path] += f"saved {self.rng.randrange(1000)} {link_to(self.rng.choice(PATHS))}\n"
            self.disk.put({path: self.model[path]})
        return None, None

    def undo_last(self, root):
        """Which is often an undo itself."""
        if not (self.past and self.past[-1][1]):
            return None, None
        root, change, before = self.past[-1]
        self.model = dict(before)
        return root, root.kb.undo(change).change

    def undo_any(self, root):
        """It may be refused. If not, it changes only the notes of that change."""
        if not (changes := [(root, change) for root, change, _ in self.past if change]):
            return None, None
        root, change = self.rng.choice(changes[-6:])
        with suppress(pkb.Conflict):
            undone = root.kb.undo(change)
            [listed] = root.kb.history(change=undone.change).changes if undone.change else [None]
            for path in [root.prefix + id for id in listed.ids] if listed else []:
                self.model.pop(path, None)
                self.model |= {path: self.on_disk()[path]} if path in self.on_disk() else {}
            return root, undone.change
        return None, None

    def unwind(self):
        for root, change, before in reversed(self.past):
            if change:
                root.kb.undo(change)
            else:
                self.disk.put(before)
            assert self.on_disk() == before


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_through_two_roots_does_as_the_model_and_is_undone_to_the_byte(vault, disk, enter, seed):
    disk.put({"a.md": "[[c]]\n", "Work/c.md": "[[e]] [[a]]\n", "Work/Deep/e.md": "[[c]]\n"})
    roots = []
    for prefix in ("", "Work/"):
        kb = enter(pkb.KnowledgeBase.open(vault / prefix, watch=False))
        roots.append(Root(kb, enter(Scripts(kb)), prefix))
    before = disk.files()
    machine = Machine(random.Random(seed), disk, roots)
    for _ in range(50):
        machine.step()
    machine.unwind()
    assert disk.files() == before
