"""The folders that macOS keeps from a program. Its refusals are simulated: see macos/sitecustomize.py."""

import errno
import os
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from clients import PATIENCE_SECONDS, call, fill, found, refusal, stdio_server
from mcp import Client

from pkb import KnowledgeBase, PkbError, macos
from pkb.cli.app import app

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The scratch HOME is laid out as on macOS.")
REMEDY = "Privacy & Security > Files and Folders"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setattr(macos, "is_macos", lambda: True)
    return tmp_path / "user"


def refuse(monkeypatch, folder, *functions):
    def refusing(function):
        def call(path, *arguments, **options):
            if str(path).startswith(str(folder)):
                raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), str(path))
            return function(path, *arguments, **options)

        return call

    for name in functions:
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


def run(*arguments):
    app(list(map(str, arguments)), exit_on_error=False, result_action="return_value")


@pytest.mark.anyio
async def test_a_refused_folder_stays_searchable_and_every_answer_gives_the_remedy(user, tmp_path):
    notes = fill(user / "Documents/Notes", {"Boiler.md": "Service in April.", "Roof.md": "It leaks.", "a.txt": "Hi."})
    with KnowledgeBase.open(notes, watch=False) as kb:
        kb.edit("Roof.md", "append", "Badly.")
    (refusals := tmp_path / "refusals").write_text(str(user / "Documents"))
    path = os.pathsep.join([str(Path(__file__).with_name("macos")), os.environ.get("PYTHONPATH", "")])
    async with Client(stdio_server(notes, env={"PYTHONPATH": path, "PKB_TEST_REFUSALS": str(refusals)})) as client:
        with anyio.fail_after(PATIENCE_SECONDS):
            while (status := await call(client, "status"))["sources"][0]["available"]:
                await anyio.sleep(0.05)
        assert await found(client, "April") == ["Boiler.md"]
        messages = [
            status["problems"][0]["reason"],
            (await call(client, "search", query="April"))["notice"],
            await refusal(client, "write", title="New", body="Text."),
            await refusal(client, "edit", id="Boiler.md", action="append", text="More."),
            await refusal(client, "move", id="Boiler.md", to="Heating.md"),
            await refusal(client, "delete", id="Boiler.md"),
            await refusal(client, "undo", change="1"),
        ]
        assert [message for message in messages if "out of Documents" not in message or REMEDY not in message] == []
        assert len((await call(client, "history", outside=True))["changes"]) == 1
        refusals.write_text(str(user / "Downloads"))
        await call(client, "write", title="New", body="Text.")
        assert "out of Downloads" in await refusal(client, "download_document", document="a.txt")
    assert sorted(file.name for file in notes.iterdir()) == ["Boiler.md", "New.md", "Roof.md", "a.txt"]


def test_a_refused_folder_inside_a_source_keeps_its_notes_in_the_index(user, monkeypatch):
    fill(user, {"Desktop/Plan.md": "A bike shed.", "Other.md": "Text."})
    with KnowledgeBase.open(user, watch=False) as kb:
        refuse(monkeypatch, user / "Desktop", "listdir", "scandir", "stat", "lstat")
        kb.sync()
        [problem] = kb.status().problems
        assert [hit.id for hit in kb.search("shed").results] == ["Desktop/Plan.md"]
        with pytest.raises(PkbError, match="out of Desktop"):
            kb.edit("Desktop/Plan.md", "append", "More.")
    assert "out of Desktop" in problem.reason and REMEDY in problem.reason


def test_a_refused_folders_history_is_neither_called_lost_nor_erased(user, vault, monkeypatch):
    with KnowledgeBase.open(notes := fill(user / "Documents", {"a.md": "Text."}), watch=False) as kb:
        kb.write("b", "Text.")
    refuse(monkeypatch, notes, "listdir", "scandir")
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert kb.status().notice is None
        with pytest.raises(PkbError, match="still there"):
            kb.forget_history(notes)


def test_add_stores_a_folder_that_only_this_terminal_may_be_kept_out_of(user, home, monkeypatch, capsys):
    notes = fill(user / "Library/Mobile Documents/iCloud~md~obsidian/Documents", {"a.md": "Text."})
    refuse(monkeypatch, notes, "listdir", "scandir")
    run("add", notes)
    assert "out of iCloud Drive" in capsys.readouterr().out and str(notes) in (home / "config.toml").read_text()


@pytest.mark.parametrize("command", [["add"], ["connect", "cursor", "--folder"], ["sync", "--folder"]])
def test_a_folder_that_cannot_even_be_seen_is_not_called_missing(user, monkeypatch, command):
    mail = fill(user / "Library/Mail/V10", {"1.emlx": ""})
    refuse(monkeypatch, mail, "listdir", "scandir", "stat", "lstat")
    with pytest.raises(PkbError, match=r"Apple Mail's folder.* > Full Disk Access"):
        run(*command, mail)


def test_only_a_refusal_by_macos_gets_its_remedy(monkeypatch):
    refused = PermissionError(errno.EPERM, "Operation not permitted", "/Volumes/Stick/a.md")
    assert "removable and network volumes" in macos.describe_os_error(refused)
    assert (
        macos.describe_os_error(PermissionError(errno.EACCES, "Permission denied", refused.filename))
        == "Permission denied."
    )
    with monkeypatch.context() as locked:
        locked.setattr(os, "lstat", lambda path: SimpleNamespace(st_flags=stat.UF_IMMUTABLE))
        cause = macos.describe_os_error(refused)
    assert "clear Locked" in cause
    monkeypatch.setattr(macos, "is_macos", lambda: False)
    assert macos.describe_os_error(refused) == "Operation not permitted."
