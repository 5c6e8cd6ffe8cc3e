"""What a release has promised: its tools, commands, settings and library, and the state that it has stored."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from clients import fill
from surface.surface import REFERENCE, RELEASED, facts, reference

from pkb import KnowledgeBase

# `body` may be left out beside a `template`, so every call that worked still does.
RELAXED = {
    "kb.write requires ['self', 'title', 'body']",
    "kb.write takes body at 2",
    "script write requires ['body', 'title']",
    "script write takes body at 1",
    "tool write requires ['body', 'title']",
}


def test_nothing_that_was_released_is_removed_or_changed():
    assert set(json.loads(RELEASED.read_text())) - facts() == RELAXED


def test_additions_are_recorded():
    assert facts() - set(json.loads(RELEASED.read_text())) == set(), "run: python tests/surface/surface.py"


def test_the_reference_pages_are_current():
    for name, text in reference()["pages"]().items():
        assert (REFERENCE / name).read_text(encoding="utf-8") == text, "run: make docs"


@pytest.mark.parametrize(
    ("release", "output"),
    [("9a9f080", "---\ntags: [house]\n---\nThe boiler needs a service.\n"), ("0_2_0", "[['Boiler.md']]\n")],
    ids=["0.1.0", "0.2.0"],
)
def test_a_program_written_against_a_release_runs(vault, release, output):
    program = Path(__file__).with_name(f"program_{release}.py")
    done = subprocess.run([sys.executable, program, vault], capture_output=True, text=True, check=False)
    assert (done.stderr, done.stdout) == ("", output)


def test_plan_summary_gives_the_fetched_item_as_in_the_first_release(vault):
    fill(vault, {"House/Boiler.md": "---\ntags: [house]\n---\nThe boiler needs a service.\n"})

    with KnowledgeBase.open(vault, watch=False) as kb:
        item, title = kb.plan_summary("House/Boiler.md", overwrite=False)
        assert item == kb.fetch("House/Boiler.md")

    assert (item.metadata["tags"], title) == (["house"], "House/Boiler-summary")


def test_a_state_of_format_1_opens_and_its_changes_can_be_undone(vault, home):
    (home / "config.toml").write_text("history_days = 0")
    (home / "state").mkdir()
    shutil.copy(Path(__file__).with_name("state-format-1.db"), home / "state" / "state.db")
    with closing(sqlite3.connect(home / "state" / "state.db")) as state, state:
        assert state.execute("SELECT max(version) FROM format").fetchone() == (1,)
        # History belongs to a folder's path, and this run's folder has another.
        state.execute("UPDATE changes SET store = ?", [str(vault.resolve())])
    fill(vault, {"Food/Broth.md": "# Soup\n", "Menu.md": b"See [[Broth]].\r\nBread too.\r\n"})

    with KnowledgeBase.open(vault, watch=False) as kb:
        changes = kb.history().changes
        assert [change.operation for change in changes] == ["delete", "move", "edit", "write"]
        assert "+Bread too." in kb.history(change=changes[2].change).diff
        for change in changes:
            kb.undo(change.change)

    left = {path.name: path.read_bytes() for path in vault.rglob("*")}
    assert left == {"Menu.md": b"See [[Soup]].\r\n", "Old.md": b"caf\xe9\n"}
