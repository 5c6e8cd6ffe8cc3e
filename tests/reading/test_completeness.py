"""Every file is accounted for, and every answer says what it may be missing."""

import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from threading import Event
from types import SimpleNamespace

import anyio
import pytest
import tantivy
from clients import PATIENCE_SECONDS, call, connect, fill, found, pkb, wait_until
from mcp.types import PromptReference
from samples import make_message, make_pdf
from systems import needs_linux, needs_symlinks

from pkb import KnowledgeBase, Unavailable
from pkb.formats.note.note import Note
from pkb.index.text.analysis import Analyser
from pkb.index.text.writer import TextWriter
from pkb.sources.folder.source import LocalFolder
from pkb.state.database import Sqlite

pytestmark = pytest.mark.anyio
LISTING_CALLS = {
    "search": {"query": "boiler"},
    "browse": {},
    "links": {},
    "find_documents": {},
    "recent_documents": {},
    "get_message": {"message_id": "a.eml"},
    "status": {},
    "sql": {"statement": "SELECT id FROM items"},
    "grep": {"pattern": "boiler"},
    "read_base": {"id": "a.base"},
}


def ids(kb, query):
    return sorted(item.id for item in kb.matches(query))


@needs_symlinks
def test_every_file_is_read_waiting_failed_or_of_a_kind_that_is_not_read(vault):
    read = {"a.md": "boiler", "a.pdf": make_pdf("boiler"), "cur/1": make_message()}
    fill(
        vault, read | {"cut.pdf": make_pdf("x")[:60], "empty.eml": "", "a.zip": "x", "run.log": "x", "Trash/a.eml": "x"}
    )
    (vault / "link.md").symlink_to("a.md")
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert kb.status().files.as_json() == {
            "read": 4,
            "waiting": 0,
            "failed": 3,
            "not_read": 2,
            "not_read_by_type": {".zip": 1, "junk or deleted mail": 1},
        }
        assert {problem.id for problem in kb.status().problems} == {"cut.pdf", "empty.eml", "link.md"}
    assert "4 read, 3 failed, 2 of kinds that are not read" in pkb("status", "--folder", vault).stdout


async def test_every_operation_tells_of_a_watcher_that_has_failed(vault, era, monkeypatch):
    def watch(source, stop):
        source.watch_problem = "It is polled."
        yield {""}
        stop.wait()

    monkeypatch.setattr(LocalFolder, "watch", watch)
    fill(vault, {"a.eml": make_message("boiler"), "a.base": "views: [{type: table, name: All}]"})
    async with connect(vault, era) as client:
        await found(client, "boiler")
        wait_until(lambda: "It is polled." in pkb("status", "--folder", vault).stdout)
        for tool, arguments in LISTING_CALLS.items():
            assert (await call(client, tool, **arguments))["notice"] == "It is polled.", tool
    assert "polled" not in pkb("status", "--folder", vault).stdout


SCRIPTS = ["matches('boiler')", "search('boiler')", "browse()", "links()", "find_documents()", "grep('boiler')"]


async def test_a_script_that_returns_only_a_count_says_that_a_source_is_away(vault, tmp_path, era):
    async with connect([fill(vault, {"a.md": "boiler"}), fill(tmp_path / "far", {"b.md": "boiler"})], era) as client:
        await found(client, "boiler")
        assert "notice" not in await call(client, "execute_code", code="len(await search('boilr'))")
        (tmp_path / "far").rename(tmp_path / "away")
        with anyio.fail_after(PATIENCE_SECONDS):
            while "notice" not in await call(client, "status"):
                await anyio.sleep(0.05)
        for script in SCRIPTS:
            outcome = await call(client, "execute_code", code=f"len(await {script})")
            assert "'far' is unavailable" in outcome["notice"], script


async def test_a_script_that_returns_only_a_count_says_that_the_index_is_behind(vault, era, monkeypatch):
    monkeypatch.setattr(LocalFolder, "watch", lambda source, stop: stop.wait() and ())
    monkeypatch.setattr("pkb.index.index.FIRST_SCAN_SECONDS", 0)
    monkeypatch.setattr("pkb.code.staging.INDEX_SECONDS", 0)
    async with connect(fill(vault, {"a.md": "boiler"}), era) as client:
        for script in SCRIPTS:
            outcome = await call(client, "execute_code", code=f"len(await {script})")
            assert f"`{script.partition('(')[0]}` may have missed items" in outcome["notice"]


async def test_completions_say_that_there_are_more_while_the_index_is_behind(vault, era, monkeypatch):
    prompt = PromptReference(type="ref/prompt", name="summarize_item")
    with monkeypatch.context() as behind:
        behind.setattr(LocalFolder, "watch", lambda source, stop: stop.wait() and ())
        behind.setattr("pkb.index.index.FIRST_SCAN_SECONDS", 0)
        async with connect(fill(vault, {"a.md": "boiler"}), era) as client:
            assert (await client.complete(prompt, {"name": "id", "value": "a"})).completion.has_more
    async with connect(vault, era) as client:
        await found(client, "boiler")
        assert not (await client.complete(prompt, {"name": "id", "value": "a"})).completion.has_more


async def test_links_count_the_notes_that_could_not_be_read(vault, home, era):
    (home / "config.toml").write_text("[limits]\ntext_mb = 1", "utf-8")
    files = {"Soup.md": "boiler", "Big.md": "[[Soup]] " + "word " * 250_000, "cut.pdf": make_pdf("x")[:60]}
    async with connect(fill(vault, files), era) as client:
        await found(client, "boiler")
        for arguments in ({}, {"id": "Soup.md"}):
            assert "may hold further links: 1." in (await call(client, "links", **arguments))["notice"]
        await call(client, "delete", id="Big.md")
        assert "notice" not in await call(client, "links")


def test_a_move_says_that_another_process_holds_the_index(vault, home, monkeypatch):
    monkeypatch.setattr("pkb.state.database.LOCK_SECONDS", 0.1)
    with KnowledgeBase.open(fill(vault, {"a.md": "boiler"}), watch=False) as kb:
        [catalog] = home.glob("index/*/catalog.db")
        with closing(sqlite3.connect(catalog)) as suspended:
            suspended.execute("BEGIN IMMEDIATE")
            with pytest.raises(Unavailable, match="If that one is suspended, resume or end it"):
                kb.move("a", "b")
        assert kb.move("a", "b").id == "b.md"


def test_what_is_fetched_or_summarized_while_its_folder_is_away_says_that_it_may_be_stale(vault, tmp_path):
    files = {"a.md": "The boiler is new.", "a.pdf": make_pdf("The boiler is old.")}
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        away = vault.rename(tmp_path / "away")
        for id in files:
            assert "may be stale" in kb.fetch(id).notice and "may be stale" in kb.summarize(id).notice
        away.rename(vault)
        assert not kb.fetch("a.pdf").notice


def test_a_watcher_that_crashes_is_named_until_it_works_again(vault, monkeypatch):
    mended, watch = Event(), LocalFolder.watch
    monkeypatch.setattr(LocalFolder, "watch", lambda source, stop: watch(source, stop) if mended.is_set() else 1 / 0)
    with KnowledgeBase.open(fill(vault, {"a.md": "boiler"})) as kb:
        fill(vault, {"b.md": "boiler"})
        wait_until(lambda: "cannot be updated" in (kb.search("boiler").notice or ""))
        mended.set()
        wait_until(lambda: not kb.search("boiler").notice and ids(kb, "boiler") == ["a.md", "b.md"])


def test_progress_is_zero_while_the_text_index_awaits_its_first_commit(vault, monkeypatch):
    begun, may_commit, commit = Event(), Event(), TextWriter.commit

    def held_back(batches):
        begun.set()
        may_commit.wait(30)
        yield from batches

    monkeypatch.setattr(TextWriter, "commit", lambda writer, into, batches: commit(writer, into, held_back(batches)))
    monkeypatch.setattr("pkb.index.text.text_index._MOST_OVERLAID", 0)
    with KnowledgeBase.open(fill(vault, {"a.md": "boiler"}), wait=False) as kb:
        assert begun.wait(30)
        progress = kb.search("boiler").indexing
        may_commit.set()
        assert progress.done == 0 < progress.total


FULL_DISK = """
import os, sys
from contextlib import suppress
from pathlib import Path
from clients import fill, wait_until
from pkb import KnowledgeBase

vault, filler = Path(sys.argv[1]), Path(os.environ["PKB_HOME"], "filler")
with KnowledgeBase.open(vault) as leader:
    leader.search("boiler")
    with KnowledgeBase.open(vault) as follower:
        follower.search("boiler")
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        fill(vault, {f"{n}.md": "thatch " + os.urandom(20_000).hex() for n in range(50)})
        for kb in (leader, follower):
            wait_until(lambda: "cannot be updated" in (kb.search("thatch").notice or ""))
            assert "full" in kb.status().notice and kb.matches("boiler")
        filler.unlink()
        for kb in (leader, follower):
            wait_until(lambda: len(kb.matches("thatch")) == 50 and not kb.search("thatch").notice)
"""


@needs_linux("`unshare`")
def test_a_full_disk_is_named_by_every_process_and_what_was_missed_is_read_afterwards(vault, home):
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=40m none "$PKB_HOME" && exec "$@"', "sh"]
    if subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("`unshare` cannot mount a small disk here")
    command = [*mount, sys.executable, "-c", FULL_DISK, fill(vault, {"a.md": "boiler"})]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_write_that_the_index_cannot_take_in_is_kept_and_answers_say_so(vault, monkeypatch):
    def full(*arguments):
        raise sqlite3.OperationalError("database or disk is full")

    with KnowledgeBase.open(fill(vault, {"a.md": "boiler"}), watch=False) as kb:
        with monkeypatch.context() as disk:
            disk.setattr(Sqlite, "insert", full)
            disk.setattr(Sqlite, "is_corruption", lambda database, error: False)
            kb.write("b", "boiler")
            hits = kb.search("boiler")
            assert [hit.id for hit in hits.results] == ["a.md"] and "disk is full" in hits.notice
            assert kb.fetch("b").text == "boiler"
        kb.sync()
        assert ids(kb, "boiler") == ["a.md", "b.md"] and not kb.search("boiler").notice


@pytest.fixture
def longest_parsed(monkeypatch):
    """The lengths of the texts that this process, and no worker, has parsed or analysed."""
    lengths, make_note, analyse = [0], Note.__init__, Analyser.analyse
    monkeypatch.setattr(
        Note, "__init__", lambda note, path, text: lengths.append(len(text)) or make_note(note, path, text)
    )
    monkeypatch.setattr(
        Analyser, "analyse", lambda own, text, tongue: lengths.append(len(text)) or analyse(own, text, tongue)
    )
    return lambda: max(lengths)


def test_a_long_note_is_left_to_workers_and_no_search_misses_it_in_silence(vault, longest_parsed):
    long = "# Log\n\n" + "The boiler ran all day, see [[a]].\n\n" * 80_000 + "## End\n\nzebrafish"
    with KnowledgeBase.open(fill(vault, {"a.md": "apple"})) as kb:
        fill(vault, {".Log.md": long})
        (vault / ".Log.md").rename(vault / "Log.md")
        fill(vault, {"b.md": "pear"})
        wait_until(lambda: ids(kb, "pear"))
        while not (hits := kb.search("zebrafish")).results:
            assert hits.indexing
        assert kb.fetch("Log", section="End").text == "## End\n\nzebrafish"
        assert [link.id for link in kb.links("Log").outgoing] == ["a.md"]
    assert longest_parsed() < 1000


def test_a_long_note_is_fetched_as_it_is_now_by_way_of_a_worker(vault, longest_parsed):
    with KnowledgeBase.open(fill(vault, {"Log.md": "old"}), watch=False) as kb:
        fill(vault, {"Log.md": "# Boiler log\n\n" + "It ran all day.\n\n" * 50_000})
        assert kb.fetch("Log").title == "Boiler log"
    assert longest_parsed() < 1000


@pytest.mark.parametrize("written", ["#{}", "---\ntags: {}\n---\n"])
def test_a_tag_over_the_limit_is_only_text_and_the_note_says_so(vault, written):
    with KnowledgeBase.open(fill(vault, {"a.md": written.format("a/" * 30_000) + " #roof/slate"}), watch=False) as kb:
        assert ids(kb, "tag:roof") == ["a.md"] and not ids(kb, "tag:a")
        note = kb.fetch("a")
        assert note.metadata["tags"] == ["roof/slate"] and "up to 200 characters" in note.notice
        assert kb.status().problems[0].reason == note.notice


@pytest.fixture
def evicted(monkeypatch):
    """The names of the files that macOS marks as being only in the cloud."""
    names, lstat = set(), os.lstat

    def marked(path, **options):
        status = lstat(path, **options)
        if os.path.basename(path) not in names:
            return status
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields, st_flags=0x40000000)

    monkeypatch.setattr(os, "lstat", marked)
    return names


def test_a_placeholder_is_counted_and_not_opened_until_it_is_asked_for_or_downloaded(vault, evicted):
    files = {"a.md": "boiler", "a.pdf": make_pdf("boiler"), "message": make_message("boiler"), "a.mp4": "x"}
    evicted.update(files)
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        hits = kb.search("boiler")
        assert not hits.results and not hits.indexing and "3 files in a cloud drive" in hits.notice
        counts = kb.status().files
        assert (counts.read, counts.waiting, counts.failed, counts.not_read, counts.in_cloud) == (0, 0, 3, 1, 4)
        assert ids(kb, "message") == ["message"]
        assert "only in the cloud" in kb.status("a.pdf").problems[0].reason
        assert [document.id for document in kb.find_documents().documents] == ["a.pdf"]
        assert kb.fetch("a.pdf").text == "boiler"
        evicted.clear()
        kb.sync()
        assert len(ids(kb, "boiler")) == 3 and not kb.search("boiler").notice and not kb.status().files.in_cloud


@pytest.mark.parametrize("way", ["flag", "stub"])
def test_an_evicted_file_keeps_its_text(vault, evicted, way):
    files = {"a.md": "boiler", "a.pdf": make_pdf("boiler")}
    with KnowledgeBase.open(fill(vault, files), watch=False) as kb:
        for name in files:
            evicted.add(name) if way == "flag" else (vault / name).rename(vault / f".{name}.icloud")
        kb.sync()
        hits = kb.search("boiler")
        assert len(hits.results) == 2 and not hits.notice and kb.status().files.in_cloud == 2
        assert kb.fetch("a.pdf").text == kb.fetch("a.md").text == "boiler"


def test_a_move_says_when_some_notes_could_not_be_searched_for_links(vault, evicted):
    evicted.add("b.md")
    with KnowledgeBase.open(fill(vault, {"a.md": "", "b.md": "[[a]]"}), watch=False) as kb:
        assert "'b.md'" in kb.move("a", "c").notice


@pytest.mark.parametrize("code", [5, 32, 33, 112, 1224])
@pytest.mark.parametrize("step", ["open", "write"])
def test_a_text_index_that_cannot_be_used_for_a_moment_is_tried_again_and_kept(vault, monkeypatch, code, step):
    failures, real = [ValueError(f"An IO error occurred: 'Nein. (os error {code})'")] * 2, tantivy.Index

    def unless_held(use, name):
        def using(*arguments):
            if name == step and failures:
                raise failures.pop()
            return use(*arguments)

        return using

    with KnowledgeBase.open(fill(vault, {"a.md": "boiler"}), watch=False) as kb:
        text_index, _ = kb.revision
    monkeypatch.setattr(tantivy, "Index", unless_held(real, "write"))
    tantivy.Index.open = unless_held(real.open, "open")
    with KnowledgeBase.open(fill(vault, {"b.md": "boiler"}), watch=False) as kb:
        assert ids(kb, "boiler") == ["a.md", "b.md"] and not failures
        assert kb.revision[0] == text_index


def test_the_links_of_the_whole_base_agree_with_each_notes_own_as_files_come_and_go(vault):
    chance = random.Random(13)
    paths = [
        f"{folder}{name}" for folder in ("", "a/", "a/b/", "C/") for name in ("One.md", "one.md", "Two.md", "x.png")
    ]
    targets = ["One", "two", "a/One", "b/Two.md", "../One.md", "./Two", "/C/one", "x.png", "Three"]
    with KnowledgeBase.open(fill(vault, {"Stay.md": ""}), watch=False) as kb:
        for number in range(12):
            for path in chance.sample(paths, 5):
                if (vault / path).exists() and chance.random() < 0.7:
                    (vault / path).unlink()
                else:
                    links = [chance.choice(("[[{}]]", "[x]({})")).format(to) for to in chance.sample(targets, 3)]
                    fill(vault, {path: " ".join(links)})
            kb.sync()
            notes = [item.id for item in kb.matches("kind:note")]
            each = {note: kb.links(note) for note in notes}
            survey = kb.links()
            assert [(link.id, link.target) for link in survey.broken] == [
                (note, target) for note in sorted(notes) for target in each[note].unresolved
            ], number
            assert survey.orphans == sorted(note for note in notes if not each[note].backlinks), number


@needs_symlinks
def test_a_link_is_broken_while_its_target_is_a_symbolic_link(vault):
    with KnowledgeBase.open(fill(vault, {"a.md": "[[b]]", "b.md": "", "c.md": ""}), watch=False) as kb:
        (vault / "b.md").unlink()
        (vault / "b.md").symlink_to("c.md")
        kb.sync()
        assert [link.target for link in kb.links().broken] == kb.links("a.md").unresolved == ["b"]
        (vault / "b.md").unlink()
        fill(vault, {"b.md": ""})
        kb.sync()
        assert not kb.links().broken and not kb.status().problems


def test_an_attachment_that_arrives_does_not_download_its_message_from_the_cloud(vault, evicted):
    message = make_message("boiler")
    evicted.add("7.partial.emlx")
    fill(vault, {"Messages/7.partial.emlx": b"%d\n%b" % (len(message), message)})
    with KnowledgeBase.open(vault, watch=False) as kb:
        fill(vault, {"Attachments/7/2/a.txt": "x"})
        kb.sync()
        assert ids(kb, "boiler") == [] and kb.status().files.in_cloud == 1
