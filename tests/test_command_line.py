"""The commands for sources and for reading."""

import json
import os
import pty
import subprocess

import pytest
from clients import PKB, fill, pkb


def test_stored_sources_serve_every_command_and_the_settings_keep_their_comments(example, home, tmp_path):
    (home / "config.toml").write_text("# Mine.\nlanguages = ['en']  # for now\n")
    pkb("add", example)
    pkb("add", fill(tmp_path / "mail", {"Job.md": "boiler at work", "Old/x.md": "boiler"}), "--exclude", "Old/")
    assert pkb("sync").stdout == "16 notes, 2 documents, 3 messages.\n"
    assert "mail-2:Job.md" in pkb("search", "boiler", "work").stdout
    assert [
        hit["id"] for hit in json.loads(pkb("search", "boiler -work source:mail-2", "--json").stdout)["results"]
    ] == []
    assert pkb("show", "Boiler").stdout == (example / "House/Boiler.md").read_text()
    assert "`exclude`" in pkb("status", "mail-2:Old/x.md").stdout
    pkb("remove", "mail-2")
    assert json.loads(pkb("status", "--json").stdout)["counts"]["note"] == 15
    assert (home / "config.toml").read_text().startswith("# Mine.\nlanguages = ['en']  # for now\n")


def test_a_query_may_begin_with_an_exclusion(vault):
    output = pkb("search", "-apple", "--folder", fill(vault, {"a.md": "apple", "b.md": "pear"})).stdout
    assert ("a.md" in output, "b.md" in output) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search", "x"], "pkb add"),
        (["add", "missing"], "missing"),
        (["add", ".", "--name", "daily"], "cannot be called"),
        (["add", "ftp://example.com"], "must be a folder"),
        (["add", "imaps://me@example.com", "--password", "hunter2"], "pkb secret"),
        (["add", "imaps://me:hunter2@example.com"], "pkb secret"),
        (["remove", "nothing"], "No source"),
        (["sync", "--folder", "missing"], "missing"),
        (["show", "Nothing", "--folder", "."], "Nothing is called"),
    ],
)
def test_a_mistake_is_one_clear_line_and_stores_nothing(vault, home, arguments, cause):
    done = pkb(*arguments, check=False, cwd=vault)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert not any(word in done.stderr for word in ("Traceback", "hunter2"))
    assert not (home / "config.toml").exists()


def test_control_characters_in_a_note_do_not_reach_the_terminal(vault):
    assert "\033" not in pkb("search", "apple", "--folder", fill(vault, {"a.md": "# \033[2J\napple \033]0;x"})).stdout


def test_sync_shows_a_progress_bar_on_a_terminal(vault):
    terminal, program = pty.openpty()
    subprocess.run([*PKB, "sync", "--folder", vault], stderr=program, env={**os.environ, "TERM": "xterm"}, check=True)
    assert b"Indexing" in os.read(terminal, 10_000)
    os.close(terminal)
    os.close(program)
