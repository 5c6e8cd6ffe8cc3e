"""The commands for sources and for reading."""

import json
import os
import re
import subprocess
import tomllib

import pytest
from clients import PKB, fill, pkb, wait_until
from systems import IS_WINDOWS

from pkb import KnowledgeBase
from pkb.cli import sync
from pkb.cli.app import app


def test_stored_sources_serve_every_command_and_the_settings_keep_their_comments(example, home, tmp_path):
    (home / "config.toml").write_text("# Mine.\nlanguages = ['en']  # for now\n")
    pkb("add", example)
    pkb("add", fill(tmp_path / "mail", {"Job.md": "boiler at work", "Old/x.md": "boiler"}), "--exclude", "Old/")
    assert pkb("sync").stdout == "16 notes, 2 documents, 3 messages.\n"
    assert "mail-2:Job.md" in pkb("search", "boiler", "work").stdout
    assert [
        hit["id"] for hit in json.loads(pkb("search", "boiler -work source:mail-2", "--json").stdout)["results"]
    ] == []
    assert pkb("show", "Boiler").stdout == (example / "House/Boiler.md").read_text("utf-8")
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
    terminal, program = pytest.importorskip("pty", exc_type=ImportError).openpty()
    subprocess.run([*PKB, "sync", "--folder", vault], stderr=program, env={**os.environ, "TERM": "xterm"}, check=True)
    assert b"Indexing" in os.read(terminal, 10_000)
    os.close(terminal)
    os.close(program)


def test_sync_without_a_terminal_prints_a_line_now_and_then(vault, monkeypatch, capsys):
    said, whole = [], KnowledgeBase.sync

    def after_a_line(kb, **options):
        wait_until(lambda: said.append(capsys.readouterr().err) or any(said))
        whole(kb, **options)

    monkeypatch.setattr(sync, "LINE_SECONDS", 0.01)
    monkeypatch.setattr(KnowledgeBase, "sync", after_a_line)
    sync.sync(folders=[fill(vault, {"a.md": ""})])
    assert "".join(said).startswith("Indexing: 0 of 1")
    assert capsys.readouterr().out == "1 note, 0 documents, 0 messages.\n"


def test_the_help_describes_every_command_in_a_group_and_each_keeps_its_own_help():
    listed = pkb("--help", env=os.environ | {"COLUMNS": "120"}).stdout
    assert all(re.search(rf"\W {name} +[A-Z].*\.", listed) for name in app if not name.startswith("-"))
    assert re.findall(r"─ ([\w ]+) ─", listed) == ["Set up", "Use", "Scripts", "Maintain", "Options"]
    assert "keyring://mail" in pkb("add", "--help").stdout


def test_add_explains_a_name_and_updates_a_source_that_is_stored(tmp_path, home):
    def stored():
        return tomllib.loads((home / "config.toml").read_text())["sources"]

    first, second, mail = (fill(tmp_path / name, {"a.md": ""}) for name in ("a/Notes", "b/Notes", "Mail"))
    assert "Notes are written there" in pkb("add", first, "--exclude", "Old/").stdout
    assert "another source has that name" in pkb("add", second).stdout
    assert re.search(r"Added Mail-2.*only read.*\n.*reserved.*--name", pkb("add", mail).stdout)

    assert "exclude is now Old/, Private/" in pkb("add", first, "--exclude", "Private/", "--protect", "a.md").stdout
    assert "already" in pkb("add", first, "--exclude", "Private/").stdout
    assert list(stored()) == ["Notes", "Notes-2", "Mail-2"]
    assert stored()["Notes"] == {"url": str(first), "exclude": ["Old/", "Private/"], "protect": ["a.md"]}

    before = stored()
    for mistake in (["--password", "hunter2"] if IS_WINDOWS else ["--exclude", "Private\\"], ["--name", "other"]):
        assert pkb("add", first, *mistake, check=False).returncode == 1
    assert stored() == before


@pytest.mark.parametrize(
    ("settings", "is_misplaced"),
    [
        ("[sources.letters]\nurl = 'Mail'\noutside_history_days = 0", True),
        ("[upstream.web]\ncommand = 'web'\n[upstream.web.env]\noutside_history_days = 0", True),
        ("[limits]\noutside_history_years = 0", False),
        ("outside_history_days = -1", False),
    ],
)
def test_a_top_level_setting_that_stands_in_a_table_is_sent_to_the_top(home, settings, is_misplaced):
    (home / "config.toml").write_text(settings)
    error = pkb("status", check=False).stderr
    assert "outside_history_" in error
    assert ("belongs at the top of the file" in error) == is_misplaced
