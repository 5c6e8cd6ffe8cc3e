"""What other programs change or delete can be listed, read and undone."""

import os
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest
from clients import call, connect, found, pkb, refusal, wait_until
from servers import PASSWORD
from systems import needs_posix
from team_servers import postgres, s3  # noqa: F401

from pkb import Conflict, Forbidden, KnowledgeBase, NotFound
from pkb.code import Scripts
from pkb.config import Config
from pkb.sources.opening import open_source
from pkb.state.copies import zstd

pytestmark = pytest.mark.on_disk
GOOD = "# Plan\r\n\r\nMend the roof before the winter comes.\r\n"
MINUTE, DAY = 60, 86_400


def outside(kb, id=None):
    return [change for change in kb.history(id, outside=True).changes if change.operation == "outside"]


def kept_bytes(home):
    with closing(sqlite3.connect(home / "state/state.db")) as state:
        copies = [zstd.decompress(data) for (data,) in state.execute("SELECT data FROM copies")]
        steps = [
            zlib.decompress(data) for row in state.execute("SELECT before, after FROM steps") for data in row if data
        ]
    return b"".join(copies + steps)


@pytest.mark.anyio
async def test_an_assistant_brings_back_a_note_that_an_editor_wrecked(vault, disk, era):
    disk.put({"Plan.md": GOOD})
    async with connect(vault, era) as client:
        assert await found(client, "roof") == ["Plan.md"]
        version = (await call(client, "fetch", id="Plan"))["version"]
        disk.put({"Plan.md": "oops"})
        [change] = (await call(client, "history", outside=True))["changes"]
        assert (change["operation"], change["ids"], change["version_before"]) == ("outside", ["Plan.md"], version)
        assert (await call(client, "history"))["changes"] == []
        assert "-Mend the roof" in (await call(client, "history", change=change["change"]))["diff"]
        old = await call(client, "fetch", id="Plan", version=version)
        assert (old["text"], old["version"]) == (GOOD, version)
        assert f"before change {change['change']}" in old["notice"]
        assert version in await refusal(client, "fetch", id="Plan", version="0123")
        await call(client, "undo", change=change["change"])
        assert [change["operation"] for change in (await call(client, "history"))["changes"]] == ["undo"]
        assert "notice" not in await call(client, "fetch", id="Plan", version=version)
    assert disk["Plan.md"] == GOOD


def test_it_is_noticed_across_a_time_when_pkb_was_not_running_and_without_the_index(vault, disk, home):
    disk.put({"a.md": GOOD.encode("utf-16"), "b/c.md": "Grüße".encode("cp1252"), "d.canvas": "{}", "e.base": "a: 1"})
    (vault / "a.md").chmod(0o600)
    before = disk.tree()
    pkb("sync", "--folder", vault)
    shutil.rmtree(home / "index")
    shutil.rmtree(vault / "b")
    (vault / "a.md").unlink()
    disk.put({"d.canvas": "", "e.base": b"\0\0\0"})
    assert "No changes" in pkb("history", "--folder", vault).stdout
    [line] = pkb("history", "--outside", "--folder", vault).stdout.splitlines()
    pkb("undo", line.split()[0], "--folder", vault)
    assert disk.tree() == before
    assert os.name == "nt" or (vault / "a.md").stat().st_mode & 0o777 == 0o600


def test_a_burst_of_autosaves_is_one_change_and_a_pause_begins_the_next(opened, disk, later):
    kb = opened({"Plan.md": GOOD, "Other.md": "x"})
    for words in range(1, 20):
        disk.put({"Plan.md": GOOD + "more " * words})
        kb.sync()
        later(2)
    disk.put({"Other.md": "x y"})
    kb.sync()
    later(2 * MINUTE)
    disk.put({"Plan.md": GOOD + "more " * 19 + "\nand this"})
    last, other, burst = outside(kb)
    assert [change.ids for change in (last, other, burst)] == [["Plan.md"], ["Other.md"], ["Plan.md"]]
    kb.undo(last.change)
    kb.undo(burst.change)
    assert (disk["Plan.md"], disk["Other.md"]) == (GOOD, "x y")


@pytest.mark.parametrize(
    "wreck", ["", "ÿ" * 200, "Other words that take as much room as those of the plan did. " * 2, None]
)
def test_a_wreck_in_the_middle_of_a_burst_does_not_lose_what_was_typed(opened, disk, vault, wreck):
    kb = opened({"Plan.md": GOOD, "Other.md": ""})
    disk.put({"Plan.md": GOOD + "An hour of thought."})
    kb.sync()
    (vault / "Plan.md").unlink() if wreck is None else disk.put({"Plan.md": wreck})
    kb.undo(outside(kb)[0].change)
    assert disk["Plan.md"] == GOOD + "An hour of thought."


def test_a_save_by_deleting_and_creating_is_an_edit_and_a_new_note_is_no_change(opened, disk, vault):
    kb = opened({"Plan.md": GOOD, "Same.md": "same", "Other.md": ""})
    for path, text in (("Same.md", "same"), ("Plan.md", GOOD + "new")):
        (vault / path).unlink()
        kb.sync()
        disk.put({path: text, "New.md": "fresh"})
        kb.sync()
    [change] = outside(kb)
    assert change.ids == ["Plan.md"]
    kb.undo(change.change)
    assert (disk["Plan.md"], disk["New.md"]) == (GOOD, "fresh")


def test_a_sync_accident_that_a_server_watches_is_one_change(vault, disk):
    disk.put({f"d{number % 7}/{number}.md": f"note {number}\n" for number in range(2000)})
    before = disk.tree()
    with KnowledgeBase.open(vault) as kb:
        for number, path in enumerate(disk.files()):
            (vault / path).unlink()
            if number % 700 == 0:
                wait_until(lambda path=path: not kb.sql(f"SELECT id FROM items WHERE id = '{path}'").rows)
        [change] = outside(kb)
        assert len(change.ids) + change.more_ids == 2000
        assert len(kb.undo(change.change).ids) == 2000
        assert [change.status for change in outside(kb)] == ["undone"]
    assert disk.tree() == before


def test_the_notes_of_a_real_vault_come_back_with_one_undo(opened, disk, vault, data):
    shutil.copytree(data / "obsidian/kepano", vault, dirs_exist_ok=True)
    kb, before = opened(), disk.tree()
    for note in vault.rglob("*.md"):
        note.unlink()
    [change] = outside(kb)
    kb.undo(change.change)
    assert disk.tree() == before


@pytest.mark.wine
def test_a_file_in_the_way_is_named_and_does_not_keep_the_others_from_coming_back(opened, disk, vault):
    kb = opened({"a.md": "one", "b.md": "two", "CLAUDE.md": "rules", "x.png": b"\x89"})
    for note in vault.glob("*.md"):
        note.unlink()
    [change] = outside(kb)
    disk.put({"b.md": "another"})
    kb.sync()
    undone = kb.undo(change.change)
    assert undone.ids == ["a.md"]
    assert "'CLAUDE.md', 'b.md'" in undone.notice
    assert kb.fetch("CLAUDE.md", version=outside(kb, "CLAUDE.md")[0].version_before).text == "rules"
    kb.move("b.md", "c.md")
    kb.edit("a.md", "append", "more")
    assert "'a.md'" not in kb.undo(change.change).notice
    assert (disk["a.md"], disk["b.md"], disk["c.md"]) == ("one\nmore", "two", "another")


@pytest.mark.skipif(os.name == "nt", reason="it needs symlinks")
@pytest.mark.parametrize("stand_in", ["file", "link inside", "link outside"])
def test_nor_does_what_has_taken_the_place_of_a_folder(opened, disk, vault, stand_in):
    kb = opened({"P/a.md": "one", "Q/b.md": "two", "z.md": "three"})
    (vault / "z.md").unlink()
    (vault / "P").rename(vault.with_name("elsewhere"))
    if stand_in == "file":
        disk.put({"P": ""})
    else:
        (vault / "P").symlink_to(vault / "Q" if stand_in == "link inside" else vault.with_name("elsewhere"))
    undone = kb.undo(outside(kb)[0].change)
    assert (undone.ids, os.listdir(vault / "Q")) == (["z.md"], ["b.md"])
    assert "'P/a.md'" in undone.notice


def test_a_rename_by_another_program_is_no_deletion(opened, disk, vault):
    kb = opened({"Old/a.md": "one\n", "Old/b.md": "two\n"})
    edit = kb.edit("Old/a", "append", "more")
    (vault / "Old").rename(vault / "New")
    [change] = outside(kb)
    assert "rename from Old/a.md\nrename to New/a.md" in kb.history(change=change.change).diff
    assert "Only notes, canvases and bases come back to 'Old/'" in kb.undo(change.change).notice
    kb.edit("Old/a", "prepend", "first")
    kb.undo(edit.change)
    assert disk.files() == {"Old/a.md": b"first\none\n", "Old/b.md": b"two\n"}


def test_but_it_is_a_guess_that_no_other_undo_or_plain_history_follows(opened, disk, vault):
    kb = opened({"a.md": "one\n"})
    edit = kb.edit("a", "append", "secret")
    (vault / "a.md").rename(vault / "a.bak.md")
    kb.sync()
    shutil.copy(vault / "a.bak.md", vault / "a.md")
    assert kb.history("a.bak.md").changes == []
    undone = kb.undo(edit.change)
    assert disk.files() == {"a.md": b"one\n", "a.bak.md": b"one\nsecret\n"}
    assert [change.change for change in kb.history("a.md").changes] == [undone.change, edit.change]
    assert kb.purge("a.md") == 3


@pytest.mark.parametrize("typed", ["屋顶需要在冬天到来之前修好否则雨水会漏进卧室里面", "a few words"])
def test_a_stale_editor_that_saves_over_fresh_text_does_not_erase_it(opened, disk, typed):
    kb = opened({"Plan.md": GOOD * 10})
    disk.put({"Plan.md": GOOD * 10 + typed})
    kb.sync()
    disk.put({"Plan.md": GOOD * 10 + ("" if typed.isascii() else "旧")})
    kb.undo(outside(kb)[0].change)
    assert disk["Plan.md"].endswith(typed)


@pytest.mark.parametrize("was_opened", [False, True])
def test_a_vault_that_was_damaged_in_a_move_is_compared_with_its_adopted_copies(vault, disk, was_opened):
    disk.put({"a.md": GOOD, "b.md": "two", "c.md": "three"})
    before = disk.files()
    KnowledgeBase.open(vault, watch=False).close()
    moved = type(disk)(vault.rename(vault.with_name("moved")))
    (moved.root / "a.md").unlink()
    moved.put({"b.md": ""})
    with KnowledgeBase.open(moved.root, watch=False, wait=was_opened) as kb:
        kb.adopt_history(vault)
        kb.undo(outside(kb)[0].change)
    assert moved.files() == before


def test_what_pkb_does_itself_is_never_an_outside_change(vault, disk):
    disk.put({f"d/{number}.md": "[[Hub]] #a" for number in range(150)} | {"Hub.md": "hub"})
    with KnowledgeBase.open(vault) as kb, KnowledgeBase.open(vault) as second:
        for number in range(10):
            kb.write(f"n{number}", "text")
            second.edit(f"n{number}", "append", "more")
            kb.move(f"n{number}", f"m{number}")
            kb.undo(second.delete(f"m{number}").change)
            assert outside(second) == []
        kb.undo(kb.move("Hub", "Centre").change)
        second.move("d", "e")
        kb.delete(kb.move("Hub", "logseq/bak/").id)
        assert outside(kb) == outside(second) == []


@pytest.mark.parametrize(
    "change",
    [lambda kb: kb.edit("Plan", "append", "x"), lambda kb: kb.delete("Plan"), lambda kb: kb.move("Plan", "Moved")],
    ids=["edit", "delete", "move"],
)
def test_a_change_of_pkbs_does_not_hide_an_outside_one_that_it_has_not_noticed(opened, disk, change):
    kb = opened({"Plan.md": GOOD, "Other.md": ""})
    disk.put({"Plan.md": "wreck"})
    own = change(kb)
    [wreck] = outside(kb)
    kb.undo(own.change)
    kb.undo(wreck.change)
    assert disk["Plan.md"] == GOOD


@pytest.mark.parametrize("take", [lambda kb: kb.write("Plan", "new"), lambda kb: kb.move("Other", "Plan")])
def test_nor_does_one_that_takes_the_name_of_a_deleted_note(opened, vault, take):
    kb = opened({"Plan.md": GOOD, "Other.md": ""})
    version = kb.fetch("Plan").version
    (vault / "Plan.md").unlink()
    take(kb)
    assert kb.fetch("Plan", version=version).text == GOOD


def test_later_edits_to_other_lines_stay_and_those_to_the_same_refuse(opened, disk, later):
    kb = opened({"Plan.md": "one\ntwo\nthree\n"})
    disk.put({"Plan.md": "one\n2\nthree\n"})
    [change] = outside(kb)
    own = kb.edit("Plan", "replace", "II", find="2")
    with pytest.raises(Conflict, match="same lines"):
        kb.undo(change.change)
    kb.undo(own.change)
    disk.put({"Plan.md": "one\n2\nthree\nfour\n"})
    kb.undo(change.change)
    assert disk["Plan.md"] == "one\ntwo\nthree\nfour\n"


def test_a_script_reads_a_long_version_whole_and_can_write_it_back(opened, disk):
    long = "A line of the plan.\n" * 5000
    kb = opened({"Plan.md": long})
    kb.write("Plan", "short", overwrite=True)
    code = """
version = (await history("Plan"))["changes"][0]["version_before"]
await write("Plan", (await fetch("Plan", version=version))["text"], overwrite=True)
"""
    version = kb.history("Plan").changes[0].version_before
    page = kb.fetch("Plan", version=version)
    assert long.startswith(page.text + kb.fetch("Plan", version=version, cursor=page.next_cursor).text)
    with Scripts(kb) as scripts:
        scripts.run(code)
    assert disk["Plan.md"] == long


def test_an_unmounted_disk_or_a_cloud_placeholder_is_no_deletion(opened, disk, vault):
    kb = opened({"a.md": "one", "b.md": "two"})
    (vault / "a.md").rename(vault / ".a.md.icloud")
    assert outside(kb) == []
    assert "'a.md'" in kb.history(outside=True).notice
    vault.rename(vault.with_name("away"))
    vault.mkdir()
    assert outside(kb) == []
    assert "not to be mounted" in kb.history(outside=True).notice


def test_it_is_bounded_by_age(opened, disk, home, later):
    kb = opened({"Plan.md": GOOD}, top="outside_history_days = 3")
    own = kb.write("Own", "text")
    disk.put({"Plan.md": "wreck"})
    [change] = outside(kb)
    later(4 * DAY)
    assert [change.change for change in kb.history(outside=True).changes] == [own.change]
    with pytest.raises(NotFound, match="outside_history_days"):
        kb.undo(change.change)
    assert b"roof" not in kept_bytes(home)


def test_it_is_bounded_by_size_and_drops_the_oldest(opened, disk, later):
    kb = opened({f"{number}.md": os.urandom(40_000).hex() for number in range(5)}, top="outside_history_mb = 0.1")
    for number in range(5):
        disk.put({f"{number}.md": ""})
        kb.sync()
        later(MINUTE)
    assert [change.ids for change in outside(kb)] == [["4.md"], ["3.md"]]


def test_turning_it_off_erases_it_and_keeps_pkbs_own(opened, disk, home):
    kb = opened({"Plan.md": GOOD})
    kb.write("Own", "text")
    disk.put({"Plan.md": "wreck"})
    assert outside(kb)
    kb.close()
    kb = opened(top="outside_history_days = 0")
    disk.put({"Plan.md": "again"})
    history = kb.history(outside=True)
    assert [change.operation for change in history.changes] == ["write"]
    assert "outside_history_days" in history.notice
    assert kept_bytes(home) == b"text"


def test_exclude_erases_a_note_from_it_and_the_rest_of_the_change_can_be_undone(vault, disk, home):
    disk.put({"Private/a.md": "secret one", "Private/b.md": "secret two", "c.md": "public", "d.md": ""})
    pkb("add", vault)
    with KnowledgeBase.open(watch=False) as kb:
        version = kb.fetch("Private/a").version
        (vault / "Private/a.md").unlink()
        (vault / "c.md").unlink()
        assert outside(kb)[0].ids == ["Private/a.md", "c.md"]
        pkb("add", vault, "--exclude", "Private/")
        assert b"secret" not in kept_bytes(home)
        [change] = outside(kb)
        assert kb.undo(change.change).ids == ["c.md"]
        with pytest.raises(Forbidden, match="exclude"):
            kb.fetch("Private/a.md", version=version)
    assert b"secret" not in kept_bytes(home)


@pytest.mark.parametrize("now", ["harmless", None], ids=["edited", "deleted"])
def test_purge_reaches_what_pkb_had_not_yet_seen_change(vault, disk, home, now):
    disk.put({"Keys.md": "secret", "Other.md": "other"})
    pkb("sync", "--folder", vault)
    disk.put({"Keys.md": now}) if now else (vault / "Keys.md").unlink()
    pkb("history", "Keys", "--purge", "--folder", vault)
    assert b"secret" not in kept_bytes(home)
    assert not [path for path in home.rglob("*") if path.is_file() and b"secret" in path.read_bytes()]
    assert "No changes" in pkb("history", "--outside", "--folder", vault).stdout


def test_purge_and_exclude_reach_the_copies_under_another_root(vault, disk, home):
    disk.put({"Work/a.md": "secret one", "Work/b.md": "secret two", "Work/c.md": ""})
    for root in (vault, vault / "Work"):
        KnowledgeBase.open(root, watch=False).close()
    disk.put({"Work/a.md": "harmless"})
    pkb("history", "a.md", "--purge", "--folder", vault / "Work")
    pkb("add", vault, "--exclude", "b.md")
    assert b"secret" not in kept_bytes(home)


def test_a_slip_in_the_settings_erases_nothing(vault, disk, home):
    disk.put({"Plan.md": GOOD})
    pkb("add", vault)
    with KnowledgeBase.open(watch=False) as kb:
        (home / "config.toml").write_text("[sources.vault]\nurl = '~/Nots'")
        kb.sync()
    assert kept_bytes(home) == GOOD.encode()


def test_a_running_pkb_copies_no_source_again_that_has_been_removed(vault, disk, home, tmp_path):
    disk.put({"Plan.md": GOOD})
    (tmp_path / "first").mkdir()
    pkb("add", tmp_path / "first")
    pkb("add", vault)
    with KnowledgeBase.open(watch=False) as kb:
        pkb("remove", "vault")
        kb.sync()
    assert kept_bytes(home) == b""


@pytest.mark.parametrize("way", ["remove", "forget", "turn off", "abandon"])
def test_the_copies_of_a_source_that_is_given_up_are_erased(vault, disk, home, tmp_path, later, way):
    disk.put({"Plan.md": GOOD})
    pkb("add", vault)
    pkb("sync")
    (other := tmp_path / "other").mkdir()
    if way == "remove":
        pkb("remove", "vault")
    elif way == "forget":
        shutil.rmtree(vault)
        pkb("history", "--forget", vault, "--folder", other)
    elif way == "turn off":
        pkb("sync", "--folder", other, env={**os.environ, "PKB_OUTSIDE_HISTORY_DAYS": "0"})
        assert kept_bytes(home)
        (home / "config.toml").write_text("outside_history_days = 0")
        pkb("sync", "--folder", other)
    else:
        for _ in range(16):
            later(6 * DAY)
            KnowledgeBase.open(other, watch=False).close()
    assert kept_bytes(home) == b""


def test_it_works_with_the_state_in_postgres(vault, disk, postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    disk.put({f"{folder}/{number}.md": f"{folder} {number}" for folder in ("a", "a b", "A-c") for number in range(50)})
    before = disk.tree()
    config = Config(semantic=False, state=postgres.new_database(), sources={"notes": {"url": str(vault)}})
    with KnowledgeBase.open(config=config) as kb:
        kb.undo(kb.move("a b/1", "moved").change)
        shutil.rmtree(vault / "a")
        disk.put({"A-c/1.md": ""})
        [change] = outside(kb)
        kb.undo(change.change)
        assert disk.tree() == before
        assert kb.purge("a/1.md") == 2


def test_it_works_in_a_bucket(s3):  # noqa: F811
    config = Config(semantic=False, sources={"notes": s3.new_prefix()})
    with closing(open_source("notes", config.sources["notes"])) as store:
        store.write("Plan.md", GOOD.encode(), None)
        with KnowledgeBase.open(config=config, watch=False) as kb:
            kb.sync()
            store.delete("Plan.md", kb.fetch("Plan").version)
            kb.undo(outside(kb)[0].change)
        assert store.read("Plan.md") == GOOD.encode()


@pytest.mark.anyio
async def test_no_answer_hides_that_a_deleted_picture_is_not_kept(vault, disk, era):
    disk.put({"Plan.md": GOOD, "Pictures/roof.jpg": b"\xff\xd8"})
    async with connect(vault, era) as client:
        assert "notice" not in await call(client, "history", outside=True, id="Plan")
        (vault / "Pictures/roof.jpg").unlink()
        for scope in ({}, {"id": "Pictures/roof.jpg"}):
            assert "copies only of notes" in (await call(client, "history", outside=True, **scope))["notice"]
        (vault / "Plan.md").unlink()
        [change] = (await call(client, "history", outside=True))["changes"]
        assert "copies only of notes" in (await call(client, "undo", change=change["change"]))["notice"]


@pytest.mark.parametrize(
    ("edited", "deleted", "has_notice"), [("a", "", False), ("ab", "", True), ("", "a", True)], ids=str
)
def test_an_undo_mentions_pictures_only_if_a_file_was_deleted_or_several_changed(
    opened, disk, vault, edited, deleted, has_notice
):
    kb = opened({"a.md": "one", "b.md": "two"})
    disk.put({f"{name}.md": "oops" for name in edited})
    for name in deleted:
        (vault / f"{name}.md").unlink()
    notice = kb.undo(outside(kb)[0].change).notice
    assert "pictures or PDFs" in notice if has_notice else notice is None


def test_a_purge_erases_the_name_of_a_note_that_an_undo_left_alone(opened, disk, vault):
    kb = opened({"a.md": "one", "Secret.md": "two"}, protect=["Secret.md"])
    disk.put({"a.md": "oops", "Secret.md": "oops"})
    change = outside(kb)[0].change
    assert "only in part" in kb.undo(change).notice
    kb.purge("Secret.md")
    assert "Secret" not in repr(kb.state.run("SELECT * FROM changes"))
    disk.put({"a.md": "oops"})
    assert kb.undo(change).ids == []


@needs_posix("permissions")
def test_a_deleted_note_comes_back_with_the_permissions_that_it_had_last(opened, vault):
    kb = opened({"Diary.md": GOOD})
    outside(kb)
    (vault / "Diary.md").chmod(0o600)
    outside(kb)
    (vault / "Diary.md").unlink()
    kb.undo(outside(kb)[0].change)
    assert (vault / "Diary.md").stat().st_mode & 0o777 == 0o600
