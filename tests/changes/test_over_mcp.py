"""The same operations as an assistant meets them."""

import asyncio

import anyio
import pytest
from clients import call, connect, found, refusal, stdio_server
from mcp import Client

pytestmark = pytest.mark.anyio


@pytest.mark.wine
async def test_an_assistant_writes_edits_moves_and_undoes(vault, disk, era):
    disk.put({"Menu.md": "Today: [[Soup]]\r\n"})
    before = disk.tree()
    async with connect(vault, era) as client:
        written = await call(client, "write", title="Food/Soup", body="leeks\n")
        edit = {"id": "Food/Soup", "action": "set_property", "key": "hot", "text": "true"}
        edited = await call(client, "edit", **edit, if_version=written["version"])
        assert "if_version" in await refusal(client, "edit", **edit, if_version=written["version"])
        moved = await call(client, "move", id="Food/Soup", to="Broth")
        assert (moved["updated"], disk["Menu.md"]) == (["Menu.md"], "Today: [[Broth]]\r\n")
        assert await found(client, "leeks") == ["Broth.md"]
        backlinks = (await call(client, "links", id="Broth"))["backlinks"]
        assert backlinks == [{"id": "Menu.md", "line": 1, "context": "Today: [[Broth]]"}]
        assert "+hot: true" in (await call(client, "history", change=edited["change"]))["diff"]
        await call(client, "delete", id="Broth")
        for change in (await call(client, "history"))["changes"]:
            await call(client, "undo", change=change["change"])
    assert disk.tree() == before


async def test_four_servers_append_a_hundred_times_each_and_all_are_on_disk(vault, disk):
    async def append(writer):
        async with Client(stdio_server(vault)) as client:
            await all_started.wait()
            for number in range(100):
                await call(client, "edit", id="Log", action="append", text=f"{writer} {number}")

    all_started = asyncio.Barrier(4)
    disk.put({"Log.md": ""})
    async with anyio.create_task_group() as writers:
        for writer in range(4):
            writers.start_soon(append, writer)
    assert sorted(disk["Log.md"].splitlines()) == sorted(f"{w} {number}" for w in range(4) for number in range(100))
    assert list(disk.tree()) == ["Log.md"]


async def test_a_note_that_links_to_another_several_times_says_how_often(vault, disk):
    disk.put({"Menu.md": "[[Soup]] [[Tea]]\n\n[[Soup]] and [hot](Soup.md)\n", "Soup.md": "leeks", "Tea.md": ""})
    async with connect(vault) as client:
        await found(client, "leeks")
        [backlink] = (await call(client, "links", id="Soup"))["backlinks"]
        outgoing = (await call(client, "links", id="Menu"))["outgoing"]
    assert (backlink["line"], backlink["count"]) == (1, 3)
    assert outgoing == [{"id": "Soup.md", "line": 1, "count": 3}, {"id": "Tea.md", "line": 1}]
