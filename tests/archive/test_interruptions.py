"""A file is not blamed, or missed in silence, for what happened to a worker or a server."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil
import pytest
from clients import fill, pkb, wait_until
from samples import make_message
from servers import PASSWORD_REFERENCE

from pkb import KnowledgeBase
from pkb.index.search.search import Search
from pkb.sources.imap.source import Imap

pytestmark = pytest.mark.own_workers
FILES = {"a.csv": "boiler,STALL", "a.eml": make_message("roof", attachments={"a.csv": b"boiler,STALL"})}
LEAD = """
import sys, pkb
with pkb.KnowledgeBase.open(sys.argv[1]) as kb:
    print(kb.search("boiler"), flush=True)
    input()
"""


def workers():
    """One that has just been killed has no command line."""
    children = psutil.Process().children()
    return [child for child in children if "pkb.index.ingest.worker" in command_of(child)]


def command_of(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


@pytest.fixture
def stalling(extractions):
    """While this file is there, a worker that meets the word STALL sleeps."""
    (flag := extractions.folder / "stalling").touch()
    return flag


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_file_whose_worker_is_ended_is_named_and_read_by_the_next_sync(vault, extractions, stalling, name, ending):
    fill(vault, {name: FILES[name]})
    with KnowledgeBase.open(vault, wait=False, watch=False) as kb, ThreadPoolExecutor() as thread:
        syncing = thread.submit(kb.sync)
        wait_until(lambda: extractions("documents"))
        [worker] = workers()
        getattr(worker, ending)()
        syncing.result()
        [problem] = kb.status().problems
        assert (problem.id, kb.status().files.failed) == (name, 1) and "tried again" in problem.reason
        assert "1 file could not be read" in kb.search("boiler").notice
    stalling.unlink()
    with KnowledgeBase.open(vault, watch=False) as kb:
        hits = kb.search("boiler")
        assert len(hits.results) == 1 and not hits.notice and not kb.status().problems


def test_a_server_tries_again_by_itself_where_a_worker_got_no_turn(vault, configure, stalling):
    configure(limits={"extract_seconds": 1.5})
    with KnowledgeBase.open(fill(vault, {"a.csv": "boiler,STALL"})) as kb:
        wait_until(lambda: any("too busy" in problem.reason for problem in kb.status().problems))
        stalling.unlink()
        wait_until(lambda: kb.matches("boiler") and not kb.status().problems)


def test_a_file_that_always_stalls_does_not_hold_up_every_command(vault, configure, extractions, stalling, monkeypatch):
    monkeypatch.setattr("pkb.index.catalog.recorder.FIRST_PAUSE_SECONDS", 600)
    configure(limits={"extract_seconds": 1})
    fill(vault, {"a.csv": "boiler,STALL"})
    for _ in range(3):
        KnowledgeBase.open(vault, watch=False).close()
    stalling.unlink()
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert kb.status().problems and not kb.matches("boiler")
        kb.sync()
        assert kb.matches("boiler")


@pytest.mark.parametrize(("lack", "cause"), [("NO_WORKER", "No worker could be started"), ("NO_LIBRARY", "library")])
def test_a_broken_installation_is_named_and_no_file_is_blamed(vault, extractions, monkeypatch, lack, cause):
    monkeypatch.setenv(lack, "1")
    with KnowledgeBase.open(fill(vault, {"a.csv": "boiler,1"}), wait=False) as kb:
        wait_until(lambda: kb.search("boiler").notice and cause in str(kb.status().as_json()))
        monkeypatch.delenv(lack)
        wait_until(lambda: kb.matches("boiler") and not kb.search("boiler").notice)


def test_a_server_that_does_not_lead_ends_its_idle_worker(vault):
    with KnowledgeBase.open(vault) as leader:
        leader.search("boiler")
        with KnowledgeBase.open(vault) as follower:
            follower.write("Log", "The boiler ran all day.\n\n" * 20_000)
            assert follower.matches("boiler")
            wait_until(lambda: not workers())


def test_a_server_takes_over_from_a_lead_that_is_suspended(vault, monkeypatch):
    monkeypatch.setattr("pkb.index.locks.PATIENCE_SECONDS", 2)
    with subprocess.Popen([sys.executable, "-c", LEAD, vault], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as lead:
        lead.stdout.readline()
        try:
            with KnowledgeBase.open(vault) as kb:
                kb.search("boiler")
                psutil.Process(lead.pid).suspend()
                fill(vault, {"a.md": "boiler"})
                wait_until(lambda: kb.matches("boiler"))
        finally:
            lead.kill()


def test_a_restarted_server_says_that_it_has_not_yet_listed_a_remote_source(dovecot, configure, monkeypatch):
    (mailbox := dovecot.new_mailbox()).add("INBOX", make_message("boiler"))
    configure(sources={"work": {"url": mailbox.url(dovecot.port), "password": PASSWORD_REFERENCE}})
    pkb("sync")
    mailbox.add("INBOX", make_message("boiler again", message_id="<2@x>"))
    answering, listing = Event(), Imap.listing
    monkeypatch.setattr(Imap, "listing", lambda *arguments: answering.wait(60) and listing(*arguments))
    with KnowledgeBase.open() as kb:
        hits = kb.search("boiler")
        answering.set()
        assert len(hits.results) == 1 and hits.indexing
        wait_until(lambda: not kb.search("boiler").indexing)
        assert len(kb.matches("boiler")) == 2


def test_a_search_that_began_before_the_first_listing_ended_says_so(dovecot, configure, monkeypatch):
    (mailbox := dovecot.new_mailbox()).add("INBOX", make_message("boiler"))
    configure(sources={"work": {"url": mailbox.url(dovecot.port), "password": PASSWORD_REFERENCE}})
    pkb("sync")
    mailbox.add("INBOX", make_message("boiler again", message_id="<2@x>"))
    answering, listing, results_for = Event(), Imap.listing, Search.results_for
    monkeypatch.setattr(Imap, "listing", lambda *arguments: answering.wait(60) and listing(*arguments))

    def overtaken(*arguments):
        answering.set()
        with ThreadPoolExecutor() as other:
            other.submit(wait_until, lambda: len(kb.matches("boiler")) == 2).result()
        return results_for(*arguments)

    monkeypatch.setattr(Search, "results_for", overtaken)
    with KnowledgeBase.open() as kb:
        hits = kb.search("boiler")
    assert len(hits.results) == 1 and hits.indexing
