"""`rename` of a heading."""

import json
import random

import pytest
from clients import call, connect, refusal

from pkb.code import Scripts
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound

SOUP = "# Soup\n\n## Cold stock\n\n### Bones\n\nSee [[#Cold stock]] and [it](#cold-stock).\n"
MENU = """---
base: '[[Soup#Cold stock|it]]'
---
[[soup#cold  stock]] ![[d/Soup#Soup#Cold stock#Bones]] [[Soup#Bones]] [[Other#Cold stock]] [[Soup#Gone]]

| a |
|---|
| [[Soup#Cold stock\\|Cold stock]] |

[a](d/Soup.md#Cold%20stock "t") [b](<d/Soup.md#Cold stock>) [c](d/Soup.md#cold-stock) [r]
<a href="d/Soup.md#cold-stock">Cold stock</a> `[[Soup#Cold stock]]` [[#Cold stock]]

[r]: d/Soup.md#%53oup#Cold%20stock
"""
RENAMED_MENU = """---
base: '[[Soup#Bob''s broth|it]]'
---
[[soup#Bob's broth]] ![[d/Soup#Soup#Bob's broth#Bones]] [[Soup#Bones]] [[Other#Cold stock]] [[Soup#Gone]]

| a |
|---|
| [[Soup#Bob's broth\\|Cold stock]] |

[a](d/Soup.md#Bob's%20broth "t") [b](<d/Soup.md#Bob's broth>) [c](d/Soup.md#bobs-broth) [r]
<a href="d/Soup.md#bobs-broth">Cold stock</a> `[[Soup#Cold stock]]` [[#Cold stock]]

[r]: d/Soup.md#%53oup#Bob's%20broth
"""
BOARD = """{"nodes": [
  {"type": "file", "subpath": "#Cold stock", "file": "d/Soup.md"},
  {"type": "file", "file": "Other.md", "subpath": "#Cold stock" },
  {"type": "text", "text": "\\u00e9\\n![[Soup#Cold stock]]"}
]}"""


def test_every_link_follows_in_its_own_style_and_undo_restores_every_byte(opened, disk):
    kb = opened({"d/Soup.md": SOUP, "Menu.md": MENU, "Other.md": "# Cold stock", "Plain.md": "[[Soup]]"})
    before = disk.tree()
    renamed = kb.rename("heading", "Cold stock", "Bob's broth", "d/Soup")
    assert (renamed.updated, renamed.notice) == (["Menu.md", "d/Soup.md"], None)
    assert disk["d/Soup.md"] == SOUP.replace("Cold stock", "Bob's broth").replace("cold-stock", "bobs-broth")
    assert disk["Menu.md"] == RENAMED_MENU
    kb.undo(renamed.change)
    assert disk.tree() == before


def test_a_canvas_follows_and_a_protected_one_is_named(opened, disk):
    files = {"d/Soup.md": SOUP, "Other.md": "# Cold stock", "a.canvas": BOARD, "locked.canvas": BOARD}
    renamed = opened(files, protect=["locked.canvas"]).rename("heading", "Cold stock", 'A "broth"', "d/Soup")
    expected = BOARD.replace('#Cold stock", "file', '#A \\"broth\\"", "file').replace("Cold stock]]", 'A \\"broth\\"]]')
    assert (disk["a.canvas"], disk["locked.canvas"]) == (expected, BOARD)
    assert "'locked.canvas'" in renamed.notice


@pytest.mark.parametrize(
    "heading",
    [
        "  ##\t{}  ##  \r\ntext\r\n",
        "{}\r===\rtext",
        "## {} {{#old}}\n",
        "## {} ^old\n",
        "## {} %% Old %% ##\n",
        '## <a name="Old"></a>{}\n',
        "---\ntitle: Old\n---\n```\n# Old\n```\n# {}",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_only_the_headings_title_changes(opened, disk, heading, encoding):
    kb = opened({"a.md": f"{heading.format('Old')}\n\né".encode(encoding), "b.md": "[[a#Old]]"})
    kb.rename("heading", "Old", "Crème", "a")
    assert disk.files()["a.md"] == f"{heading.format('Crème')}\n\né".encode(encoding)
    assert disk["b.md"] == "[[a#Crème]]"


def test_a_link_to_an_id_that_stays_stays(opened, disk):
    kb = opened({"a.md": "## Setup {#setup}\n[x](#setup) [[#Setup]]"})
    assert kb.rename("heading", "Setup {#setup}", "Setup {#setup}", "a").change is None
    kb.rename("heading", "Setup {#setup}", "Start {#setup}", "a")
    assert disk["a.md"] == "## Start {#setup}\n[x](#setup) [[#Start]]"


@pytest.mark.parametrize(
    ("new", "linked"),
    [
        ("Step 1: C# | F#", "Step 1 C F"),
        ("See [[Other]] ^ 2", "See Other 2"),
        ("The `x` flag?", "The `x` flag?"),
        ("From 0 to 1]", "From 0 to 1"),
        ("OLD", "OLD"),
    ],
)
def test_a_new_text_is_linked_as_obsidian_does(opened, disk, new, linked):
    kb = opened({"a.md": "# Old\n", "b.md": "[[a#Old|it]]"})
    kb.rename("heading", "Old", new, "a")
    assert (disk["a.md"], disk["b.md"]) == (f"# {new}\n", f"[[a#{linked}|it]]")


def test_one_of_two_namesakes_is_named_by_its_parent_and_the_others_links_stay_right(opened, disk):
    links = "[[a#Todo]] [[a#Tue#Todo]] [x](a.md#todo) [y](a.md#todo-1)"
    kb = opened({"a.md": "# Mon\n## Todo\n# Tue\n## Todo\n", "b.md": links})
    kb.rename("heading", "Mon#Todo", "Mon#Done", "a")
    assert disk["a.md"] == "# Mon\n## Done\n# Tue\n## Todo\n"
    assert disk["b.md"] == "[[a#Done]] [[a#Tue#Todo]] [x](a.md#done) [y](a.md#todo)"


@pytest.mark.parametrize(("settings", "link"), [({}, "how-to"), ({".obsidian/app.json": "{}"}, "How%20to")])
def test_a_link_that_fits_both_styles_takes_obsidians_in_its_vault(opened, disk, settings, link):
    opened({"a.md": "# usage\n[x](#usage)", **settings}).rename("heading", "usage", "How to", "a")
    assert disk["a.md"] == f"# How to\n[x](#{link})"


def test_a_rename_that_would_harm_something_says_why_and_changes_nothing(opened, disk):
    text = "# Twice\n# One\n# Twice\n# Two, too\n\nLined\n---\n# Kept\n<a id='taken'></a>[x](#taken)\n##\n"
    kb = opened({"a.md": text, "locked.md": "[[a#Kept]]", "latin.md": "é [[a#One]]".encode("latin-1")}, protect=["lo*"])
    before = disk.tree()
    for old, new, error, message in [
        ("Twice", "New", InvalidInput, "lines 1 and 3"),
        ("", "New", InvalidInput, "no text"),
        ("Gone", "New", NotFound, "The headings are"),
        ("One", "two too", Conflict, "line 4"),
        ("One", "Taken", InvalidInput, "#taken"),
        ("One", " ", InvalidInput, "empty"),
        ("One", "a\nb", InvalidInput, "line break"),
        ("One", "a\0b", InvalidInput, "control"),
        ("One", "### Deeper", InvalidInput, "level"),
        ("One", "New #", InvalidInput, "would not read"),
        ("Lined", "- item", InvalidInput, "would not read"),
        ("One", "Чай", InvalidInput, "latin.md.*cannot hold"),
        ("Kept", "New", Forbidden, "locked.md.*protect"),
    ]:
        with pytest.raises(error, match=message):
            kb.rename("heading", old, new, "a")
    assert kb.rename("heading", "one", "# One", "a").change is None
    assert disk.tree() == before


def test_a_query_and_a_bookmark_that_name_the_heading_are_named(opened):
    bookmarks = json.dumps({"items": [{"type": "file", "path": "a.md", "subpath": "#Old"}]})
    kb = opened({"a.md": "# Old", "q.md": "```tasks\nheading includes Old\n```", ".obsidian/bookmarks.json": bookmarks})
    notice = kb.rename("heading", "Old", "New", "a").notice
    assert "'q.md'" in notice and "bookmarks.json" in notice


def test_a_script_renames_in_what_it_has_written_and_moved(opened, disk, enter):
    kb = opened({"a.md": "# Old", "b.canvas": '{"nodes": [{"type": "file", "file": "a.md", "subpath": "#Old"}]}'})
    code = "await write('n', '[[a#Old]]')\nawait move('a', 'c')\nawait rename('heading', 'Old', 'New', 'c')"
    assert len(enter(Scripts(kb)).run(code).changes) == 1
    assert (disk["c.md"], disk["n.md"]) == ("# New", "[[c#New]]")
    assert json.loads(disk["b.canvas"])["nodes"] == [{"type": "file", "file": "c.md", "subpath": "#New"}]


def test_any_new_text_is_refused_or_keeps_every_link_through_the_next_rename(opened, disk):
    links = '---\nup: "[[a#{0}]]"\n---\n[[a#Top#{0}|it]] $ ` [x](a.md#{0}) [y](<a.md#{0}>)\n'
    files = {"a.md": "# Top\n## Old\n", "b.md": links.format("Old")}
    kb = opened(files)
    rng, pieces, renamed = random.Random(6), [*" #|^:[]()<>`$%&*_\\\"'é🌵", "%%", "word"], 0
    for _ in range(60):
        new = "A" + "".join(rng.choices(pieces, k=rng.randrange(1, 6))) + "z"
        try:
            kb.rename("heading", "Old", new, "a")
        except InvalidInput:
            pass
        else:
            kb.rename("heading", new, "Old", "a")
            renamed += 1
        assert {path: disk[path] for path in files} == files, new
    assert renamed > 50


@pytest.mark.anyio
async def test_an_assistant_renames_a_heading_and_moves_its_note(vault, disk, era):
    disk.put({"d/Soup.md": SOUP, "Other.md": "# A\n# A\n", "a.canvas": BOARD})
    before = disk.tree()
    async with connect(vault, era) as client:
        assert "lines 1 and 2" in await refusal(client, "rename", what="heading", old="A", new="B", id="Other")
        renamed = await call(client, "rename", what="heading", old="Cold stock", new="Broth", id="d/Soup")
        moved = await call(client, "move", id="d/Soup", to="Stew")
        assert (renamed["updated"], moved["updated"]) == (["a.canvas", "d/Soup.md"], ["a.canvas"])
        assert '"subpath": "#Broth", "file": "Stew.md"' in disk["a.canvas"]
        for change in (moved, renamed):
            await call(client, "undo", change=change["change"])
    assert disk.tree() == before
