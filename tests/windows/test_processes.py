"""Several servers on one folder, and their watcher. The tests for all systems do this at sizes that Wine is slow at."""

import re
import threading
from contextlib import closing

import anyio
import pytest
from clients import call, connect, fill, found, stdio_server, wait_until
from mcp import Client

from pkb import KnowledgeBase
from pkb.held_files import retry_while_held
from pkb.index.catalog import FailureCode, WorkerFailed
from pkb.index.ingest.worker_pool import WorkerPool

pytestmark = pytest.mark.wine


@pytest.mark.anyio
async def test_servers_that_write_at_once_lose_nothing_and_find_each_others_words(vault):
    async def append(client, name):
        for number in range(8):
            await call(client, "edit", id="Log.md", action="append", text=f"{name}{number}")
        await call(client, "write", title=name, body=f"by{name}")

    fill(vault, {"Log.md": "start\r\n"})
    async with connect(vault) as here, Client(stdio_server(vault)) as there:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(append, here, "here")
            tasks.start_soon(append, there, "there")
        assert (await found(here, "bythere"), await found(there, "byhere")) == (["there.md"], ["here.md"])
    lines = (vault / "Log.md").read_bytes().decode().split("\r\n")
    appended = [f"{name}{number}" for name in ("here", "there") for number in range(8)]
    assert sorted(filter(None, lines)) == sorted(["start", *appended])


def test_the_watcher_follows_a_save_a_burst_and_a_renamed_folder(vault):
    def ids(query):
        return sorted(item.id for item in kb.matches(query))

    # All at the top, since Wine misses some events inside folders.
    with KnowledgeBase.open(fill(vault, {"Zoë.md": "apple", "a/Pear.md": "pear"})) as kb:
        fill(vault, {".save.tmp": "grape"})
        # pkb may be reading just then, as any other program may.
        retry_while_held(lambda: (vault / ".save.tmp").replace(vault / "Zoë.md"))
        wait_until(lambda: ids("grape") == ["Zoë.md"])
        fill(vault, {f"{number}.md": "melon" for number in range(60)})
        wait_until(lambda: len(ids("melon")) == 60)
        retry_while_held(lambda: (vault / "a").rename(vault / "b"))
        wait_until(lambda: ids("pear") == ["b/Pear.md"])
        assert not kb.status().notice


def test_a_worker_in_native_code_is_ended_by_its_own_processor_time(monkeypatch):
    # On a busy machine, the limit by the clock would come first.
    monkeypatch.setattr(threading, "Timer", lambda seconds, function, real=threading.Timer: real(200, function))
    with closing(WorkerPool(None)) as workers, pytest.raises(WorkerFailed) as failed:
        workers.call(re.findall, "(a+)+$", "a" * 60 + "!", seconds=0.3)
    assert failed.value.failure.code is FailureCode.TOO_SLOW
