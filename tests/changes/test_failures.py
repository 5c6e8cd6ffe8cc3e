"""Crashes, failing disks and other writers."""

import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from systems import IS_WINDOWS, needs_posix

import pkb
from pkb.errors import Conflict, Forbidden, Unavailable
from pkb.sources.folder import durable
from pkb.sources.folder.source import LocalFolder

pytestmark = pytest.mark.on_disk
BEFORE = {"d/a.md": b"[n](../n.md)", "d/p.png": b"\x89", "n.md": b"[[d/a]]"}
AFTER = {"e/f/a.md": b"[n](../../n.md)", "e/f/p.png": b"\x89", "n.md": b"[[e/f/a]]"}
FOLDERS_AFTER = {"e": None, "e/f": None}


def dies(vault, at, operation=("move", "d", "e/f")):
    command = [sys.executable, Path(__file__).with_name("dying_writer.py"), vault.resolve(), str(at), *operation]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode in (0, 9, -9), ended.stderr
    return ended.returncode != 0


def test_a_change_that_is_killed_at_any_step_is_completed_at_the_next_start(vault, disk):
    disk.put(BEFORE)
    before, halfway = disk.tree(), set()
    for step in count(1):
        if not dies(vault, step):
            break
        halfway.add(frozenset(disk.tree().items()))
        with pkb.KnowledgeBase.open(vault, watch=False) as kb:
            assert disk.tree() == AFTER | FOLDERS_AFTER
            assert [link.id for link in kb.links("n.md").outgoing] == ["e/f/a.md"]
            kb.undo(kb.history().changes[0].change)
        assert disk.tree() == before
    assert len(halfway) >= (9 if IS_WINDOWS else 10)  # There, a rename is one step and not two.


RENAMED = {"a.md": b"---\nk: 1\n---\n# h\n#t", "b.md": b"---\nk: 2\n---\n[[a#h]] #t/u", "p.png": b"\x89"}


@pytest.mark.parametrize(
    ("operation", "changed"),
    [
        (("rename", "heading", "h", "i", "a"), [(b"# h", b"# i"), (b"#h]]", b"#i]]")]),
        (("rename", "tag", "t", "v"), [(b"#t", b"#v")]),
        (("rename", "property", "k", "l"), [(b"k:", b"l:")]),
        (("attach", "p.png", "e/f/"), []),
    ],
    ids=["heading", "tag", "property", "attach"],
)
def test_so_is_a_rename_or_an_attachment(vault, disk, operation, changed):
    disk.put(RENAMED)
    before, after = disk.tree(), dict(RENAMED)
    for old, new in changed:
        after = {path: data.replace(old, new) for path, data in after.items()}
    after |= {} if changed else FOLDERS_AFTER | {"e/f/p.png": b"\x89"}
    for step in count(1):
        if not dies(vault, step, operation):
            break
        with pkb.KnowledgeBase.open(vault, watch=False) as kb:
            assert disk.tree() == after
            changes = kb.history(outside=True).changes
            assert (len(changes), changes[0].operation) == (2 * step - 1, operation[0])
            kb.undo(changes[0].change)
        assert disk.tree() == before
    assert step > 3


@pytest.mark.wine
def test_a_note_edited_between_crash_and_recovery_is_left_alone(vault, disk, opened):
    kb = opened(BEFORE)
    assert dies(vault, 4)
    disk.put({"n.md": "mine"})
    kb.write("next", "")
    assert disk.files() == AFTER | {"n.md": b"mine", "next.md": b""}
    change = kb.history().changes[1]
    assert (change.status, change.conflicts) == ("conflicted", ["n.md"])
    assert "+[[e/f/a]]" in kb.history(change=change.change).diff
    kb.undo(change.change)
    assert disk.files() == BEFORE | {"n.md": b"mine", "next.md": b""}


def fail_flushes(monkeypatch, numbers):
    calls, flush = count(1), durable._flush

    def flush_or_fail(descriptor):
        if next(calls) in numbers:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        flush(descriptor)

    monkeypatch.setattr(durable, "_flush", flush_or_fail)


@pytest.mark.parametrize("failing", [1, 2])
def test_a_full_disk_leaves_every_note_as_it_was_and_says_so(opened, disk, monkeypatch, failing):
    kb = opened(BEFORE)
    before = disk.tree()
    fail_flushes(monkeypatch, {failing})
    with pytest.raises(Unavailable, match=r"No space.*Nothing was changed"):
        kb.move("d", "e/f")
    assert (disk.tree(), kb.history().changes) == (before, [])


def test_a_disk_too_full_to_go_back_gets_the_whole_change_later_and_says_so(opened, disk, monkeypatch):
    kb = opened(BEFORE)
    fail_flushes(monkeypatch, {2, 3, 4})
    with pytest.raises(Unavailable, match="will be completed"):
        kb.move("d", "e/f")
    assert kb.history().changes[0].status == "pending"
    with pytest.raises(Unavailable, match="must be completed first"):
        kb.write("next", "")
    kb.write("next", "")
    assert disk.tree() == AFTER | FOLDERS_AFTER | {"next.md": b""}


def test_a_read_only_file_stops_the_whole_change(opened, disk, vault):
    kb = opened(BEFORE)
    os.chmod(vault / "n.md", 0o444)
    with pytest.raises(Forbidden, match=r"n\.md.*read-only"):
        kb.move("d", "e/f")
    assert disk.files() == BEFORE


def save_during_next_write(monkeypatch, disk, files):
    flush, calls = durable._flush, count()
    monkeypatch.setattr(durable, "_flush", lambda descriptor: (next(calls) or disk.put(files), flush(descriptor)))


def test_a_save_that_lands_during_an_edit_is_kept(opened, disk, monkeypatch):
    kb = opened({"a.md": "old\n"})
    save_during_next_write(monkeypatch, disk, {"a.md": "theirs\n"})
    version = kb.edit("a", "append", "ours").version
    assert disk.files() == {"a.md": b"theirs\nours\n"}

    save_during_next_write(monkeypatch, disk, {"a.md": "again\n"})
    with pytest.raises(Conflict, match="if_version"):
        kb.edit("a", "append", "ours", if_version=version)
    assert disk.files() == {"a.md": b"again\n"}
    assert len(kb.history().changes) == 1


def test_threads_that_append_at_once_all_succeed(opened, disk):
    kb = opened({"log.md": ""})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: kb.edit("log", "append", str(number)), range(40)))
    assert sorted(map(int, disk["log.md"].split())) == list(range(40))


@pytest.mark.parametrize("fault", ["full disk", "outside save"])
def test_a_large_change_that_fails_leaves_no_note_changed_and_no_scratch_file(opened, disk, monkeypatch, fault):
    kb = opened({"a.md": "", **{f"n{number:02}.md": "[[a]]" for number in range(40)}})
    before, draft = disk.tree(), kb.new_draft()
    kb.staged(draft).move("a", "b")
    if fault == "full disk":
        fail_flushes(monkeypatch, {30, 60})
    else:
        save_during_next_write(monkeypatch, disk, {"n30.md": "mine"})
        before["n30.md"] = b"mine"
    with pytest.raises((Unavailable, Conflict), match="Nothing was changed"):
        kb.commit(draft, "script")
    assert (disk.tree(), kb.history().changes) == (before, [])


@needs_posix("call to flush a folder")
def test_a_folder_that_cannot_be_flushed_is_no_acknowledged_write(opened, disk, monkeypatch):
    kb, fsync, failures = opened({"a.md": "old"}), os.fsync, [OSError(errno.EIO, os.strerror(errno.EIO))]

    def failing_once(descriptor):
        if failures and stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise failures.pop()
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", failing_once)
    with pytest.raises(Unavailable, match=r"Input/output error.*Nothing was changed"):
        kb.write("a", "new", overwrite=True)
    assert (disk.tree(), kb.history().changes) == ({"a.md": b"old"}, [])


def test_a_move_is_refused_while_the_notes_cannot_be_listed(opened, disk, monkeypatch):
    kb, listing = opened({"a.md": ""}), LocalFolder.listing
    disk.put({"late.md": "[[a]]"})

    def failing(folder, under=""):
        if not under:
            raise Unavailable("The disk does not answer.")
        return listing(folder, under)

    monkeypatch.setattr(LocalFolder, "listing", failing)
    with pytest.raises(Unavailable, match="Nothing was moved"):
        kb.move("a", "b")
    assert sorted(disk.files()) == ["a.md", "late.md"]


def test_a_large_change_needs_no_room_for_all_of_its_copies_at_once(opened, disk, monkeypatch):
    kb = opened({"a.md": "", **{f"n{number}.md": "[[a]]" for number in range(40)}})
    fail_flushes(monkeypatch, {30})
    kb.move("a", "b")
    assert disk.tree() == {"b.md": b"", **{f"n{number}.md": b"[[b]]" for number in range(40)}}


def test_a_program_can_write_as_it_exits(vault, disk):
    disk.put({"a.md": "", **{f"d{number}/n.md": "[[a]]" for number in range(20)}})
    program = (
        "import atexit, pkb, sys; atexit.register(pkb.KnowledgeBase.open(sys.argv[1], watch=False).move, 'a', 'b')"
    )
    assert subprocess.run([sys.executable, "-c", program, vault], capture_output=True, text=True).stderr == ""
    assert disk.files() == {"b.md": b"", **{f"d{number}/n.md": b"[[b]]" for number in range(20)}}
