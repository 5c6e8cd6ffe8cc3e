"""The model gets the first ids of a large change, a count of the rest, and the call that gives them."""

import re

import pytest
from clients import call, connect, fill

pytestmark = pytest.mark.anyio
IDS = [f"{number:02}.md" for number in range(60)]


async def test_long_lists_of_ids_are_cut_for_the_model_and_whole_in_scripts(vault, era):
    fill(vault, dict.fromkeys(IDS, "#old [[Old/Hub]]\n") | {"Old/Hub.md": "#single"})
    async with connect(vault, era) as client:
        renamed = await call(client, "rename", what="tag", old="old", new="new")
        undone = await call(client, "undo", change=renamed["change"])
        moved = await call(client, "move", id="Old/", to="New/")
        for result, field in ((renamed, "updated"), (undone, "ids"), (moved, "updated")):
            assert (result[field], result[f"more_{field}"]) == (IDS[:50], 10)
            assert f'10. `history(change="{result["change"]}")`' in result["notice"]

        shown = await call(client, "history", change=renamed["change"])
        assert (shown["changes"][0]["ids"], shown["changes"][0]["more_ids"]) == (IDS[:50], 10)
        assert re.findall(r"\+\+\+ b/(.*)", shown["diff"]) == IDS and "`diff`" in shown["notice"]
        assert "`history(change=" in (await call(client, "history"))["notice"]

        code = f"""[
            (await history(change="{renamed["change"]}"))["changes"][0]["ids"],
            (await rename("tag", "old", "new"))["updated"],
        ]"""
        assert (await call(client, "execute_code", code=code))["result"] == [IDS, IDS]
        assert set(await call(client, "rename", what="tag", old="single", new="one")) == {"change", "updated"}
