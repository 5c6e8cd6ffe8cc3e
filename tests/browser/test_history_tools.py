"""What the page learns of changes, through an MCP client."""

import pytest
from clients import call, connect, fill, found, refusal

from pkb import KnowledgeBase

pytestmark = pytest.mark.anyio


def tallies(change):
    return [(tally["kind"], tally["count"], tally.get("origin"), tally["id"]) for tally in change["tallies"]]


async def latest(client, **arguments):
    return (await call(client, "browser_history", **arguments))["changes"][0]


async def test_a_moved_file_counts_once_also_if_its_own_links_were_rewritten(vault, era):
    files = {"Old/a.md": "[c](../c.md)", "Old/Deep/b.md": "", "c.md": "[a](Old/a.md)", "d.md": "[b](Old/Deep/b.md)"}
    async with connect(fill(vault, files), era) as client:
        moved = await call(client, "move", id="Old", to="Far/New")
        assert (vault / "Far/New/a.md").read_text() == "[c](../../c.md)"
        assert tallies(await latest(client)) == [("moved", 2, "Old/", "Far/New/"), ("edited", 2, None, "c.md")]
        await call(client, "undo", change=moved["change"])
        undo, move = (await call(client, "browser_history"))["changes"]
    assert tallies(undo)[0] == ("moved", 2, "Far/New/", "Old/")
    assert undo["undoes"] == [{"change": moved["change"], "operation": "move", "tallies": move["tallies"]}]
    assert (undo["can_undo"], move["can_undo"]) == (True, False)


async def test_a_reader_is_offered_no_undo(vault):
    async with connect(vault) as client:
        await call(client, "write", title="a", body="x")
    async with connect(vault, read_only=True) as client:
        assert not (await latest(client))["can_undo"]


async def test_every_file_in_the_way_of_an_undo_is_named_and_none_is_touched(vault):
    names = [f"n{number:03}.md" for number in range(120)]
    async with connect(fill(vault, dict.fromkeys(names, "#old\n"))) as client:
        change = (await call(client, "rename", what="tag", old="old", new="new"))["change"]
        await call(client, "move", id=names[1], to="Moved")
        in_the_way = ["Moved.md", *names[2:]]
        fill(vault, dict.fromkeys(in_the_way, "#new and more\n"))
        await refusal(client, "undo", change=change)
        first = await call(client, "browser_obstacles", change=change)
        rest = await call(client, "browser_obstacles", change=change, cursor=first["next_cursor"])
    assert [file["id"] for file in first["files"] + rest["files"]] == in_the_way
    assert first["total"] == 119 and "edited since" in rest["files"][-1]["reason"]
    assert (vault / names[0]).read_text() == "#new\n"


async def test_an_outside_change_that_is_undone_in_part_says_so(vault):
    async with connect(fill(vault, {"a.md": "one\n", "b.md": "two\n"})) as client:
        await found(client, "")
    fill(vault, {"a.md": "ONE!\n", "b.md": "TWO!\n"})
    async with connect(vault) as client:
        outside = await latest(client)
        assert (outside["operation"], tallies(outside)) == ("outside", [("edited", 2, None, "a.md")])
        await call(client, "write", title="b", body="three\n", overwrite=True)
        await call(client, "undo", change=outside["change"])
        undo = await latest(client)
        left = await call(client, "browser_obstacles", change=outside["change"])
    assert [deed["change"] for deed in undo["undoes_in_part"]] == [outside["change"]]
    assert [file["id"] for file in left["files"]] == ["b.md"]


async def test_the_history_of_a_name_is_never_that_of_a_namesake(vault):
    async with connect(vault) as client:
        await call(client, "write", title="AA/Todo", body="x")
        assert (await call(client, "browser_history", id="Todo.md"))["changes"] == []
        await call(client, "write", title="Todo", body="y")
        await call(client, "delete", id="Todo.md")
        assert tallies(await latest(client, id="Todo.md")) == [("deleted", 1, None, "Todo.md")]


def test_a_file_is_followed_through_its_moves_and_not_confused_with_one_that_took_its_name(vault):
    with KnowledgeBase.open(fill(vault, {"a.md": "first"}), watch=False) as kb:
        assert kb.histories.moved_to("a.md") is kb.histories.moved_to("mail:x@example.org") is None
        kb.move("a.md", "b")
        second = kb.move("b.md", "Box/c")
        assert kb.histories.moved_to("a.md") == "Box/c.md"
        kb.undo(second.change)
        assert kb.histories.moved_to("a.md") == kb.histories.moved_to("Box/c.md") == "b.md"
        kb.move("b.md", "d")
        kb.write("b", "another")
        assert kb.histories.moved_to("a.md") == "d.md"
        deletion = kb.delete("d.md")
        assert kb.histories.moved_to("a.md") is None
        kb.undo(deletion.change)
        assert kb.histories.moved_to("a.md") == "d.md"
        kb.delete("d.md")
        kb.write("d", "a stranger")
        assert kb.histories.moved_to("a.md") is None


def test_a_rename_by_another_program_is_followed_once_the_history_has_it(vault):
    with KnowledgeBase.open(fill(vault, {"a.md": "first"}), watch=False) as kb:
        (vault / "a.md").rename(vault / "b.md")
        kb.sync()
        assert kb.histories.moved_to("a.md") == "b.md"
