"""The model gets the first ids of a large change, a count of the rest, and the call that gives them."""

import re

import pytest
from clients import call, connect, fill

pytestmark = pytest.mark.anyio
IDS = [f"{number:02}.md" for number in range(60)]


async def test_a_long_list_of_renamed_notes_is_cut_for_the_model_and_whole_in_scripts(vault, era):
    fill(vault, dict.fromkeys(IDS, "#old") | {"Hub.md": "#single"})
    async with connect(vault, era) as client:
        renamed = await call(client, "rename", what="tag", old="old", new="new")
        assert (renamed["updated"], renamed["more_updated"]) == (IDS[:50], 10)
        assert f'10. `history(change="{renamed["change"]}")`' in renamed["notice"]

        shown = await call(client, "history", change=renamed["change"])
        assert shown["changes"][0]["ids"] == re.findall(r"\+\+\+ b/(.*)", shown["diff"]) == IDS
        assert "`more_ids`" in (await call(client, "history"))["notice"]

        code = "(await rename('tag', 'new', 'old'))['updated']"
        assert (await call(client, "execute_code", code=code))["result"] == IDS
        assert set(await call(client, "rename", what="tag", old="single", new="one")) == {"change", "updated"}


async def test_move_and_undo_list_every_file_as_they_were_released(vault, era):
    fill(vault, dict.fromkeys(IDS, "[[Hub]]") | {"Hub.md": ""})
    async with connect(vault, era) as client:
        moved = await call(client, "move", id="Hub", to="Centre")
        undone = await call(client, "undo", change=moved["change"])
    assert moved["updated"] == IDS
    assert sorted(undone["ids"]) == [*IDS, "Hub.md"]


async def test_the_ids_of_a_very_large_change_are_cut_in_its_history(vault):
    fill(vault, {f"Old/{number}.md": "" for number in range(600)})
    async with connect(vault) as client:
        moved = await call(client, "move", id="Old/", to="New")
        shown = await call(client, "history", change=moved["change"])
    [change] = shown["changes"]
    assert (len(change["ids"]), change["more_ids"]) == (1_000, 200)
    assert "`diff`" in shown["notice"]
