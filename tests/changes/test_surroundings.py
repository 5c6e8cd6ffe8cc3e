"""The machine around the notes goes wrong: a disk is away, the clock jumps, the state goes, a folder is renamed."""

import errno
import json
import os
import re
import shlex
import shutil
import subprocess
import time

import filelock
import pytest
from clients import PKB, call, connect, fill, found, pkb, refusal
from systems import IS_WINDOWS, needs_linux, needs_posix, needs_symlinks

from pkb import Conflict, KnowledgeBase, NotFound, Unavailable
from pkb.code import Scripts
from pkb.sources.folder.mounts import Mount
from pkb.state.audit import Audit

pytestmark = pytest.mark.on_disk
DAY = 86_400


def unmount(vault):
    vault.rename(vault.with_name("disk"))
    fill(vault, {".DS_Store": "", ".obsidian/app.json": "{}"})


def mount(vault):
    shutil.rmtree(vault)
    vault.with_name("disk").rename(vault)


@pytest.mark.anyio
@pytest.mark.parametrize("notes", [["a.md"], ["a.md", "b.md"]], ids=["one note", "two"])
async def test_nothing_is_written_to_a_mount_point_and_the_index_stays(vault, disk, era, notes):
    async with connect(fill(vault, dict.fromkeys(notes, "apple")), era) as client:
        assert sorted(await found(client, "apple")) == notes
        unmount(vault)
        before = disk.tree()
        assert "mounted" in await refusal(client, "write", title="New/c", body="x")
        assert "mounted" in await refusal(client, "edit", id="daily:today", action="append", text="x")
        assert "mounted" in await refusal(client, "execute_code", code="await write('c', 'x')")
        assert disk.tree() == before
        assert sorted(await found(client, "apple")) == notes
        mount(vault)
        await call(client, "write", title="c", body="x")
    assert sorted(disk.files()) == [*notes, "c.md"]


def test_a_mount_point_is_known_with_a_new_index_too_until_it_gets_a_file(vault, home):
    pkb("sync", "--folder", fill(vault, {"a.md": "apple"}))
    shutil.rmtree(home / "index")
    unmount(vault)
    with KnowledgeBase.open(vault, watch=False) as kb:
        with pytest.raises(Unavailable, match="add a file"):
            kb.write("b", "x")
        fill(vault, {"Start.md": ""})
        assert kb.write("b", "x").change


def test_a_vault_whose_notes_were_all_deleted_can_be_written(opened, vault, disk):
    kb = opened({"a.md": "", "b.md": ""})
    for note in vault.iterdir():
        note.unlink()
    kb.write("c", "x")
    assert disk.files() == {"c.md": b"x"}


@pytest.mark.parametrize(
    ("folder", "left"), [("", ["Stray.md"]), ("Archive/", [])], ids=["with a stray file", "inside"]
)
@needs_linux("`unshare`")
def test_a_real_disk_is_missed_where_it_was_mounted(vault, folder, left):
    if subprocess.run(["sh", "-c", f"unshare -rm mount -t tmpfs none {vault}"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a disk of their own")
    point = fill(vault, {"Stray.md": "", f"{folder}.keep": ""}) / folder
    steps = f"""
        write() {{ echo "await write('$1', 'apple')" | {shlex.join(PKB)} run - --folder {vault}; }}
        mount -t tmpfs none {point} && touch {point}/Old.md && write {folder}one
        umount {point} && touch {point}/.DS_Store && write {folder}New/two
    """
    done = subprocess.run(["unshare", "-rm", "sh", "-c", steps], capture_output=True, text=True)
    assert "one.md" in done.stdout and "not to be mounted" in done.stderr
    assert [name for name in os.listdir(point) if name[0] != "."] == left
    assert f"{folder}one.md" in pkb("search", "apple", "--folder", vault).stdout
    assert "mounted" in pkb("status", "--folder", vault).stdout


def test_the_notes_on_an_absent_inner_disk_are_not_taken_for_deleted(opened, disk, vault, monkeypatch):
    kb = opened({"Plan.md": "#todo", "Free.md": "", "Archive/Old.md": "[[Plan]] #todo"})
    monkeypatch.setattr(os.path, "ismount", lambda folder: bool(os.listdir(folder)))
    Mount(vault / "Archive").remember()
    written = kb.write("Archive/New", "x")
    (vault / "Archive").rename(vault.with_name("disk"))
    (vault / "Archive").mkdir()
    before = disk.tree()
    for change in (
        lambda: kb.edit("Archive/Old", "append", text="x"),
        lambda: kb.undo(written.change),
        lambda: kb.move("Plan", "Scheme"),
        lambda: kb.rename("tag", "todo", "task"),
    ):
        with pytest.raises(Unavailable, match="not to be mounted"):
            change()
    assert disk.tree() == before
    assert "'Archive' could not be read" in kb.move("Free", "Loose").notice


@pytest.fixture
def clock(monkeypatch):
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() + days * DAY)


def start_and_write(vault, title):
    """Gives the notes in the history, and the events in the audit record."""
    with KnowledgeBase.open(vault, watch=False) as kb:
        kb.write(title, "x")
        Audit(kb.state, 0).record(title, "")
        stored = [path.removesuffix(".md") for (path,) in kb.state.run("SELECT path FROM steps ORDER BY change")]
        assert [change.ids[0].removesuffix(".md") for change in reversed(kb.history().changes)] == stored
        assert [entry.event for entry in Audit(kb.state, 0).latest(100)] == stored
        return stored


@pytest.mark.parametrize("days", [400, -400, -10_000])
def test_a_jump_of_the_clock_erases_nothing(vault, clock, days):
    start_and_write(vault, "before")
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        session = scripts.run("x = 1", session="new").session
    for times, title in enumerate(("during", "again"), start=1):
        clock(days * times)
        start_and_write(vault, title)
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        scripts.run("y = 2", session="new")
        clock(0)
        assert scripts.run("x", session=session).result == 1
    assert start_and_write(vault, "after") == ["before", "during", "again", "after"]


def test_a_long_absence_is_believed_after_a_week_and_history_and_audit_then_expire(vault, clock):
    start_and_write(vault, "old")
    for days, title in ((400, "back"), (403, "soon")):
        clock(days)
        assert "old" in start_and_write(vault, title)
    clock(408)
    assert start_and_write(vault, "later") == ["back", "soon", "later"]


def test_the_audit_record_is_kept_for_audit_days(vault, home, clock):
    (home / "config.toml").write_text("audit_days = 2")
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        for days, program in ((-3, "old"), (0, "new")):
            clock(days)
            scripts.run(f"try:\n  await cli({program!r})\nexcept PermissionError:\n  pass")
        assert kb.state.run("SELECT details FROM audit") == [("new",)]
    assert [entry["details"] for entry in json.loads(pkb("audit", "--json").stdout)] == ["new"]


def replace_with_a_copy(path):
    shutil.copy(path, path.with_name("copy")).replace(path)


@pytest.mark.parametrize(
    ("name", "damage"),
    [("state.db", os.unlink), ("state.db-wal", os.unlink), ("state.db", replace_with_a_copy), ("", shutil.rmtree)],
)
@needs_posix("way to delete a database that is open")
def test_a_state_that_has_gone_is_noticed_before_a_write(opened, disk, home, vault, name, damage):
    with KnowledgeBase.open(fill(vault, {"a.md": "a"}), watch=False) as kb:
        kb.write("b", "b")
        damage(home / "state" / name)
        with pytest.raises(Unavailable, match="Restart pkb"):
            kb.delete("a")
        assert "Restart pkb" in kb.status().notice
        assert kb.fetch("a").text == "a"
    change = opened().delete("a").change
    pkb("undo", change)
    assert disk.files() == {"a.md": b"a", "b.md": b"b"}


@needs_posix("way to delete a database that is open")
def test_a_new_state_can_be_used_beside_a_server_that_has_lost_its_own(opened, disk, home):
    opened({"a.md": "a"}).write("b", "b")
    (home / "state/state.db").unlink()
    pkb("run", "-", input="await delete('a')")
    pkb("undo", "1")
    assert disk.files() == {"a.md": b"a", "b.md": b"b"}


@pytest.mark.anyio
async def test_a_home_that_cannot_be_written_is_named_as_the_cause(vault, disk, monkeypatch):
    def read_only(lock, *arguments, **options):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), lock.lock_file)

    pkb("sync", "--folder", fill(vault, {"a.md": "apple"}))
    # Permissions do not bind root, and every use of the home begins with a lock.
    monkeypatch.setattr(filelock.FileLock, "acquire", read_only)
    calls = {"search": {"query": "a"}, "write": {"title": "b", "body": ""}, "move": {"id": "a", "to": "b"}}
    async with connect(vault) as client:
        for tool, arguments in (calls | {"status": {}, "history": {}}).items():
            assert re.search("Read-only file system.*PKB_HOME", await refusal(client, tool, **arguments))
    assert disk.files() == {"a.md": b"apple"}


@pytest.fixture
def renamed(vault, home):
    """A vault with a history and a guard, under a new name."""
    pkb("add", fill(vault, {"a.md": "one\n", "Private/p.md": "p"}), "--name", "notes", "--exclude", "Private/")
    pkb("run", "-", input="await edit('a', 'append', 'two')")
    return vault.rename(vault.with_name("My notes"))


@pytest.mark.parametrize("command", ["status", "doctor", "history"])
def test_a_renamed_vault_is_told_how_to_take_over_its_history(vault, renamed, command):
    told = pkb(command, "--folder", renamed, check=False).stdout
    assert f"The history of {vault} (1 change)" in told
    _, *advice = shlex.split(re.search(r"`(pkb history --adopt [^`]+)`", told)[1], posix=not IS_WINDOWS)
    assert "Took over 1" in pkb(*advice).stdout

    pkb("undo", "1")
    assert (renamed / "a.md").read_text() == "one\n"
    with KnowledgeBase.open(renamed, watch=False) as kb:
        assert (kb.status().notice, [item.id for item in kb.matches("")]) == (None, ["a.md"])


def test_a_renamed_vault_that_was_added_again_gets_its_place_and_its_guards_back(vault, renamed):
    pkb("add", renamed, "--protect", "a.md")
    pkb("history", "--adopt", vault, "--folder", renamed)
    with KnowledgeBase.open(watch=False) as kb:
        assert ([item.id for item in kb.matches("")], len(kb.history().changes)) == (["a.md"], 1)
        assert [(name, source.protect) for name, source in kb.config.sources.items()] == [("notes", ["a.md"])]


@needs_symlinks
def test_a_link_at_the_old_place_does_not_hide_the_lost_history(vault, renamed):
    vault.symlink_to(renamed)
    with KnowledgeBase.open(watch=False) as kb:
        assert str(vault) in kb.status().notice
        assert kb.adopt_history(vault) == len(kb.history().changes) == 1


def test_a_lost_history_can_be_erased_and_a_living_one_is_left_alone(vault, renamed, home):
    (renamed / "a.md").unlink()
    with KnowledgeBase.open(renamed, watch=False) as kb:
        kb.write("b", "x")
        for attempt in (kb.adopt_history, kb.forget_history):
            with pytest.raises(Conflict, match="still there"):
                attempt(renamed)
            with pytest.raises(NotFound, match="No history"):
                attempt("elsewhere")
    assert "Erased the 1" in pkb("history", "--forget", vault, "--folder", renamed).stdout
    assert "history" not in pkb("status", "--folder", renamed).stdout.replace(str(renamed), "")
    assert b"a.md" not in b"".join(path.read_bytes() for path in (home / "state").iterdir())
