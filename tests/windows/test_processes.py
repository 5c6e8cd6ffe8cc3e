"""Several servers on one folder, and their watcher. The tests for all systems do this at sizes that Wine is slow at."""

import anyio
import pytest
from clients import call, connect, fill, found, stdio_server, wait_until
from mcp import Client

from pkb import KnowledgeBase
from pkb.sources.held_files import patiently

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


def test_the_watcher_follows_a_save_a_renamed_folder_and_a_burst(vault):
    def ids(query):
        return sorted(item.id for item in kb.matches(query))

    with KnowledgeBase.open(fill(vault, {"a/Zoë.md": "apple"})) as kb:
        fill(vault, {"a/.save.tmp": "grape"})
        # pkb may be reading just then, as any other program may.
        patiently(lambda: (vault / "a/.save.tmp").replace(vault / "a/Zoë.md"))
        wait_until(lambda: ids("grape") == ["a/Zoë.md"])
        patiently(lambda: (vault / "a").rename(vault / "b"))
        wait_until(lambda: ids("grape") == ["b/Zoë.md"])
        fill(vault, {f"b/{number}.md": "melon" for number in range(60)})
        wait_until(lambda: len(ids("melon")) == 60)
        assert not kb.status().notice
