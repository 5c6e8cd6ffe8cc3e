"""`links` gives the broken links and orphans of one folder or source."""

import pytest
from clients import call, connect, fill, found, refusal

from pkb import InvalidInput, KnowledgeBase

HOME = {
    "House.md": "[[House/Roof]] [[Lost]]",
    "House/Roof.md": "[[Tiles]]",
    "House/Cellar/Pump.md": "",
    "Household/List.md": "[[Soap]]",
}


@pytest.mark.anyio
async def test_broken_links_and_orphans_can_be_limited_to_a_folder_or_source(vault, tmp_path, era):
    work = fill(tmp_path / "work", {"House/Plan.md": "[[Budget]]"})
    async with connect([fill(vault, HOME), work], era) as client:
        await found(client, "roof")

        async def report(id):
            links = await call(client, "links", id=id)
            return [link["target"] for link in links["broken"]], links["orphans"]

        for id in ("work:", "work", "work:House", "work:house/"):
            assert await report(id) == (["Budget"], ["work:House/Plan.md"])
        assert await report("House/") == (["Tiles"], ["House/Cellar/Pump.md"])
        assert await report("House/Cellar") == ([], ["House/Cellar/Pump.md"])
        assert (await report(f"{vault.name}:"))[0] == ["Lost", "Tiles", "Soap"]
        assert (await call(client, "links", id="House"))["id"] == "House.md"
        assert "Nothing is called" in await refusal(client, "links", id="Garden/")

        code = "await move('Household/', 'Chores/')\n(await links('Chores/'))['broken']"
        assert (await call(client, "execute_code", code=code))["result"] == [{"id": "Chores/List.md", "target": "Soap"}]


def test_the_pages_of_a_folder_hold_only_its_links(vault):
    links = " ".join(f"[[missing {number}]]" for number in range(120))
    with KnowledgeBase.open(fill(vault, {"A/a.md": links, "B/b.md": links}), watch=False) as kb:
        cursor = kb.links("B/").next_cursor
        last = kb.links("B/", cursor)
        assert ([link.id for link in last.broken], last.next_cursor) == (["B/b.md"] * 20, None)
        with pytest.raises(InvalidInput, match="cursor"):
            kb.links("A/", cursor)
