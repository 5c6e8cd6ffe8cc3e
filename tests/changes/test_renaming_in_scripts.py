"""Tags, properties and bases, as a script and an assistant meet them."""

import pytest
from clients import call, connect, refusal

from pkb.code import Scripts


@pytest.mark.wine
def test_a_rename_reaches_what_the_script_has_written_or_moved(opened, disk, enter):
    kb = opened({"A.md": "#a\nx:: 1", "Gone.md": "#a", "Old.base": 'filters: x && file.hasTag("a")'})
    before = disk.tree()
    outcome = enter(Scripts(kb)).run(
        "await write('New', '#a/sub [x:: 2]\\n```base\\nfilters: link(\"A\") && x\\n```')\n"
        "await move('A', 'B')\nawait move('Old.base', 'Moved.base')\nawait delete('Gone')\n"
        "await rename('tag', 'a', 'b')\nawait rename('tag', 'b', 'c')\nawait rename('property', 'x', 'y')"
    )
    assert disk.files() == {
        "B.md": b"#c\ny:: 1",
        "New.md": b'#c/sub [y:: 2]\n```base\nfilters: link("B") && y\n```',
        "Moved.base": b'filters: y && file.hasTag("c")',
    }
    [change] = outcome.changes
    kb.undo(change)
    assert disk.tree() == before


def test_a_base_that_is_saved_while_a_script_runs_follows_its_moves(opened, disk, enter):
    base = 'filters: [link("{}"), link("{}"), file.inFolder("{}")]'
    kb = opened({"a.md": "", "c.md": "", "d/e/f.md": "", "Early.base": base.format("a", "c", "d/e")})

    @kb.register
    def save() -> None:
        disk.put({"Late.base": base.format("a", "c", "d/e")})

    enter(Scripts(kb)).run("await move('a', 'b')\nawait move('c', 'a')\nawait move('d', 'x/y')\nawait save()")
    assert disk["Early.base"] == disk["Late.base"] == base.format("b", "a", "x/y/e")


@pytest.mark.anyio
async def test_an_assistant_reshapes_a_vault_and_its_base_keeps_its_rows(vault, disk, era):
    base = 'filters: up == link("Books") && file.hasTag("read") && rating > 5\nviews:\n  - order: [rating]\n'
    disk.put({"Books.md": "", "Dune.md": '---\nup: "[[Books]]"\nrating: 7\n---\n#read', "Good.base": base})
    before = disk.tree()
    async with connect(vault, era) as client:
        changes = [
            await call(client, "rename", what="tag", old="#read", new="#done"),
            await call(client, "rename", what="property", old="rating", new="my score"),
            await call(client, "move", id="Books", to="Reading"),
        ]
        assert [change["updated"] for change in changes] == [["Dune.md", "Good.base"]] * 3
        table = await call(client, "read_base", id="Good.base")
        assert (table["columns"], table["rows"]) == (["my score"], [[7]])
        assert "Dune.md, line 2" in await refusal(client, "rename", what="property", old="my score", new="up")
        for change in reversed(changes):
            await call(client, "undo", change=change["change"])
    assert disk.tree() == before
