"""The index follows the folder, is shared between processes, and mends itself."""

import os
import shutil
import subprocess
from contextlib import AsyncExitStack

import psutil
import pytest
from clients import PATIENCE_SECONDS, PKB, call, fill, found, pkb, stdio_server, wait_until
from mcp import Client
from systems import needs_posix

from pkb import KnowledgeBase
from pkb.index import index

pytestmark = [pytest.mark.on_disk, pytest.mark.own_workers]


def ids(kb, query):
    return sorted(item.id for item in kb.matches(query))


def many_notes(count):
    return {f"d{n % 50}/n{n}.md": f"# Note {n}\n\ncommon word{n} " + "filler " * 200 for n in range(count)}


@pytest.mark.parametrize("poll", ["false", "true"], ids=["events", "polling"])
def test_the_index_follows_outside_edits(vault, home, poll):
    (home / "config.toml").write_text(f"[sources.notes]\nurl = {str(vault)!r}\npoll = {poll}")
    with KnowledgeBase.open(fill(vault, {"a/Note.md": "apple", "Stay.md": "stay"})) as kb:
        fill(vault, {"a/.Note.tmp": "grape"})
        (vault / "a/.Note.tmp").replace(vault / "a/Note.md")
        wait_until(lambda: ids(kb, "grape") == ["a/Note.md"] and not ids(kb, "apple"))

        before = (vault / "a/Note.md").stat()
        fill(vault, {"a/Note.md": "melon"})
        os.utime(vault / "a/Note.md", ns=(before.st_atime_ns, before.st_mtime_ns))
        (vault / "a").rename(vault / "b")
        wait_until(lambda: ids(kb, "melon") == ["b/Note.md"])

        fill(vault, many_notes(2000))
        shutil.rmtree(vault / "b")
        wait_until(lambda: len(ids(kb, "common")) == 2000 and not ids(kb, "melon") and not kb.progress)


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unmounted_source_keeps_its_entries(vault, mount_point_stays):
    with KnowledgeBase.open(fill(vault, {"a.md": "apple", "b.md": "apple"})) as kb:
        vault.rename(vault.with_name("away"))
        if mount_point_stays:
            vault.mkdir()
        wait_until(lambda: kb.search("apple").notice)
        assert ids(kb, "apple") == ["a.md", "b.md"]
        assert not kb.status().sources[0].available
        assert kb.fetch("a").text == "apple"

        fill(vault.with_name("away"), {"c.md": "apple"}).replace(vault)
        wait_until(lambda: not kb.search("apple").notice and len(ids(kb, "apple")) == 3)


def test_changes_made_while_no_server_ran_are_found_by_the_first_search(vault, monkeypatch):
    monkeypatch.setattr(index, "FIRST_SCAN_SECONDS", PATIENCE_SECONDS)
    pkb("sync", "--folder", fill(vault, {"a.md": "apple", "b.md": "apple"}))
    (vault / "a.md").rename(vault / "c.md")
    with KnowledgeBase.open(vault, wait=False) as kb:
        hits = kb.search("apple")
    assert (hits.indexing, sorted(hit.id for hit in hits.results)) == (None, ["b.md", "c.md"])


def take_away(folder):
    folder.rename(folder.with_name("elsewhere"))


def overwrite(path):
    """In place: `write_bytes` first truncates, and to read a mapped file in that moment is a bus error."""
    with path.open("r+b") as file:
        file.write(b"\xff" * path.stat().st_size)


@pytest.mark.parametrize("running", [False, True], ids=["at rest", "while serving"])
@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("catalog.db*", overwrite),
        ("catalog.db*", os.unlink),
        ("meta.json", overwrite),
        ("*.idx", os.unlink),
        ("*.term", overwrite),
        ("text-*", take_away),
        ("coverage.json", overwrite),
        ("[0-9]*-*", take_away),
    ],
)
def test_a_damaged_index_is_built_again(vault, home, pattern, damage, running):
    def break_it():
        victims = [path for path in (home / "index").rglob(pattern) if not path.name.endswith("-shm")]
        assert victims
        for path in victims:
            damage(path)

    fill(vault, {"a.md": "apple", "b.md": "pear"})
    with KnowledgeBase.open(vault, watch=running) as kb:
        if running:
            break_it()
            fill(vault, {"c.md": "apple"})
            wait_until(lambda: ids(kb, "apple") == ["a.md", "c.md"])
            return
    break_it()
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert ids(kb, "apple") == ["a.md"]


def test_an_indexer_that_is_killed_midway_is_carried_on(vault):
    fill(vault, many_notes(3000))
    with KnowledgeBase.open(vault, wait=False, watch=False) as kb:
        with subprocess.Popen([*PKB, "sync", "--folder", vault]) as indexer:
            wait_until(lambda: kb.status().counts["note"] > 0)
            indexer.kill()
        kb.sync()
        assert len(ids(kb, "common")) == 3000
        assert not kb.progress


@pytest.mark.anyio
async def test_servers_that_start_together_answer_at_once_and_see_each_others_writes(vault):
    fill(vault, many_notes(6000))
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(Client(stdio_server(vault))) for _ in range(3)]
        for number, client in enumerate(clients):
            await call(client, "write", title=f"New {number}", body=f"fresh{number}")
            for other in clients:
                hits = await call(other, "search", query=f"fresh{number}")
                assert hits["results"][0]["id"] == f"New {number}.md"
        for client in clients:
            assert await found(client, "word5999") == ["d49/n5999.md"]
        assert (await call(clients[1], "status"))["counts"]["note"] == 6003


@pytest.mark.wine
def test_a_follower_takes_over_when_the_leader_ends(vault):
    leader = KnowledgeBase.open(fill(vault, {"a.md": "apple"}))
    leader.search("apple")
    with KnowledgeBase.open(vault) as follower:
        leader.close()
        fill(vault, {"b.md": "apple"})
        wait_until(lambda: ids(follower, "apple") == ["a.md", "b.md"])


def test_reads_leave_an_idle_index_alone_and_closing_leaves_nothing_running(vault):
    children = set(psutil.Process().children())
    with KnowledgeBase.open(fill(vault, many_notes(150))) as kb:
        text_index, changes = kb.revision
        for number in range(50):
            kb.fetch(f"n{number}")
        # Events come in order, so the watcher has then seen all that the reads have caused.
        fill(vault, {".last": "sentinel"}).joinpath(".last").rename(vault / "last.md")
        wait_until(lambda: ids(kb, "sentinel"))
        assert kb.revision == (text_index, changes + 1)
    assert set(psutil.Process().children()) <= children


@needs_posix("modes")
def test_own_folders_are_private(vault, home):
    pkb("sync", "--folder", vault)
    assert {path.stat().st_mode & 0o777 for path in home.iterdir() if path.is_dir()} == {0o700}
