"""A file is not blamed for what happened to its worker."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from clients import fill, wait_until
from samples import make_message

from pkb import KnowledgeBase

FILES = {"a.csv": "boiler,STALL", "a.eml": make_message("roof", attachments={"a.csv": b"boiler,STALL"})}


def workers():
    return [child for child in psutil.Process().children() if "pkb.index.ingest.worker" in child.cmdline()]


@pytest.fixture
def stalling(extractions):
    """While this file is there, a worker that meets the word STALL sleeps."""
    (flag := extractions.folder / "stalling").touch()
    return flag


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_file_whose_worker_is_ended_is_named_and_read_by_the_next_sync(vault, extractions, stalling, name, ending):
    fill(vault, {name: FILES[name]})
    with KnowledgeBase.open(vault, wait=False, watch=False) as kb, ThreadPoolExecutor() as thread:
        syncing = thread.submit(kb.sync)
        wait_until(lambda: extractions("documents"))
        [worker] = workers()
        worker.send_signal(ending)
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
