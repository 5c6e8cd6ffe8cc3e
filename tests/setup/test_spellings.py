"""One folder under two spellings, on a disk that ignores case and Unicode form.

Where the disk does not, each second spelling is a symlink that is hidden from listings and from `lstat`.
"""

import os
import sqlite3
import sys
import tomllib
import unicodedata
from contextlib import closing

import pytest
from clients import call, connect, fill, found, refusal

from pkb import KnowledgeBase, PkbError
from pkb.cli.app import app

FILES = {"Plan.md": "An open plan.", "Work/Memo.md": "An open memo.", "Work/Private/Diary.md": "A secret plan."}


@pytest.fixture
def spell(monkeypatch):
    aliases = set()
    lstat, listdir = os.lstat, os.listdir

    def is_alias(path):
        return not isinstance(path, int) and os.path.normpath(path) in aliases

    def spell(folder, name):
        alias = folder.with_name(name)
        if not alias.exists():
            alias.symlink_to(folder)
            aliases.add(str(alias))
            monkeypatch.setattr(os, "lstat", lambda path, **rest: (os.stat if is_alias(path) else lstat)(path, **rest))
            monkeypatch.setattr(os, "listdir", lambda path: [n for n in listdir(path) if not is_alias(f"{path}/{n}")])
        return alias

    return spell


@pytest.fixture
def notes(tmp_path):
    return fill(tmp_path / "Notes", FILES)


@pytest.fixture
def lower(notes, spell):
    spell(notes, "NOTES")
    return spell(notes, "notes")


def run(*arguments):
    app(list(map(str, arguments)), exit_on_error=False, result_action="return_value")


def hits(folder, query):
    with KnowledgeBase.open(folder, watch=False) as kb:
        return sorted(hit.id for hit in kb.search(query).results)


@pytest.mark.anyio
async def test_another_case_has_the_same_guards_history_and_index(notes, lower, home):
    run("add", notes, "--exclude", "Private/", "--protect", "Plan.md")
    with KnowledgeBase.open(watch=False) as kb:
        change = kb.write("New", "Text.").change
    async with connect(lower) as client:
        assert await found(client, "plan") == ["Plan.md"]
        assert "exclude" in await refusal(client, "fetch", id="Work/Private/Diary.md")
        assert "protect" in await refusal(client, "delete", id="Plan.md")
        await call(client, "undo", change=change)
    assert not (notes / "New.md").exists()
    assert len(list((home / "index").glob("*/catalog.db"))) == 1


def test_guards_bind_a_folder_inside_that_is_spelled_otherwise(notes, lower):
    run("add", notes, "--exclude", "/Work/Private/")
    assert hits(lower / "Work", "memo secret") == ["Memo.md"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows tells the two forms apart.")
def test_another_unicode_form_is_the_same_folder(tmp_path, spell):
    stored = fill(tmp_path / unicodedata.normalize("NFD", "Café"), FILES)
    run("add", stored, "--exclude", "Private/")
    assert hits(spell(stored, "Café"), "plan") == ["Plan.md"]


def test_guards_hold_where_the_parent_cannot_be_listed(notes, lower, monkeypatch):
    if not lower.samefile(notes):
        pytest.skip("This disk's driver gives each spelling an inode of its own.")
    run("add", notes, "--exclude", "Private/")
    listdir = os.listdir

    def listdir_but_parent(path):
        if str(path) == str(notes.parent):
            raise PermissionError
        return listdir(path)

    monkeypatch.setattr(os, "listdir", listdir_but_parent)
    assert hits(lower, "plan") == ["Plan.md"]


def test_add_updates_the_stored_source_and_understands_a_completed_path(notes, lower, home):
    run("add", lower)
    run("add", notes, "--exclude", lower / "Work/Private")
    sources = tomllib.loads((home / "config.toml").read_text())["sources"]
    assert sources == {"Notes": {"url": str(notes), "exclude": ["/Work/Private"]}}


def test_a_history_that_was_stored_under_the_typed_spelling_stays_in_use(notes, lower, home):
    (home / "config.toml").write_text(f"[sources.notes]\nurl = '{lower}'")
    with KnowledgeBase.open(watch=False) as kb:
        change = kb.delete("Plan.md").change
    with closing(sqlite3.connect(home / "state/state.db")) as state, state:
        state.execute("UPDATE changes SET store = ?", [str(lower)])
    with KnowledgeBase.open(watch=False) as kb:
        kb.undo(change)
        assert kb.status().notice is None
    assert (notes / "Plan.md").read_text() == FILES["Plan.md"]


def test_two_folders_that_differ_in_case_stay_two_where_the_disk_tells_them_apart(notes):
    if (other := notes.with_name("notes")).exists():
        pytest.skip("This disk ignores case.")
    run("add", notes, "--exclude", "Private/")
    with KnowledgeBase.open(watch=False) as kb:
        change = kb.write("New", "Text.").change
    assert hits(fill(other, FILES), "secret") == ["Work/Private/Diary.md"]
    with KnowledgeBase.open(other, watch=False) as kb, pytest.raises(PkbError):
        kb.undo(change)
