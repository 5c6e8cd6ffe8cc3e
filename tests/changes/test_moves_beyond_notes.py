"""A move and what points at it from outside Markdown: canvases, HTML, queries and settings."""

import json
import random

import pytest

from pkb.code import Scripts

PICTURE = b"\x89PNG"
BOARD = """{
\t"nodes":[
\t\t{"id":"1","type":"file","subpath":"#Stock","file":"Food/Soup.md","x":1.50,"y":0,"width":9,"height":9},
\t\t{"id":"2","type":"text","text":"# Caf\\u00e9 \\ud83c\\udf35\\n[[Soup|it]] [x](..\\/Food/Soup.md) `[[Soup]]`"},
\t\t{"id":"3","type":"group","label":"Food/Soup.md","background":"Food/leek.png"},
\t\t{"id":"4","type":"link","url":"https://example.org/Food/Soup.md"}
\t],
\t"edges":[ {"fromNode":"1","toNode":"2","label":"[[Soup]]"} ]
}"""
KITCHEN = {"Food/Soup.md": "", "Food/leek.png": PICTURE, "Plans/Board.canvas": BOARD}


def canvas(*nodes):
    """A string that names a file is a file card, and any other a text card."""
    kinds = ["file" if node.endswith((".md", ".png")) else "text" for node in nodes]
    return json.dumps({"nodes": [{"type": kind, kind: node} for kind, node in zip(kinds, nodes, strict=True)]})


def test_a_canvas_follows_a_note_in_those_bytes_alone(opened, disk):
    kb = opened(KITCHEN)
    before = disk.tree()
    moved = kb.move("Food/Soup", "Old/Hot soup")
    expected = BOARD.replace('"file":"Food/Soup.md"', '"file":"Old/Hot soup.md"').replace("[[Soup|", "[[Hot soup|")
    assert disk["Plans/Board.canvas"] == expected.replace("..\\/Food/Soup.md", "../Old/Hot%20soup.md")
    assert (moved.updated, moved.notice) == (["Plans/Board.canvas"], None)
    kb.undo(moved.change)
    assert disk.tree() == before


def test_a_groups_background_is_a_link_and_follows_its_folder(opened, disk):
    kb = opened(KITCHEN)
    assert [link.id for link in kb.links("Food/leek.png").backlinks] == ["Plans/Board.canvas"]
    kb.move("Food", "Meals")
    file, _, group, _ = json.loads(disk["Plans/Board.canvas"])["nodes"]
    assert (file["file"], group["background"]) == ("Meals/Soup.md", "Meals/leek.png")


def test_a_file_card_keeps_a_full_path_whatever_the_name_holds(opened, disk):
    kb = opened({"Soup.md": "", "b.canvas": canvas("Soup.md")})
    kb.move("Soup", "d/")
    assert disk["b.canvas"] == canvas("d/Soup.md")
    kb.move("d/Soup", "d/No #1 [hot]")
    assert disk["b.canvas"] == canvas("d/No #1 [hot].md")


def test_the_paths_of_a_vault_inside_the_source_still_start_at_that_vault(opened, disk):
    kb = opened({"Vault/Food/Soup.md": "", "Vault/b.canvas": canvas("Food/Soup.md")})
    kb.move("Vault/Food", "Vault/Meals")
    kb.move("Vault", "Home")
    assert disk["Home/b.canvas"] == canvas("Meals/Soup.md")


def test_a_moved_canvas_keeps_its_relative_links_and_those_to_it_follow(opened, disk):
    kb = opened({"d/a.md": "![[b.canvas]]", "d/b.canvas": canvas("d/a.md", "[x](a.md) [[./a]]")})
    assert kb.move("d/b.canvas", "e/c").updated == ["d/a.md", "e/c.canvas"]
    assert (disk["d/a.md"], disk["e/c.canvas"]) == ("![[c.canvas]]", canvas("d/a.md", "[x](../d/a.md) [[../d/a]]"))


def test_a_new_name_does_not_capture_the_link_in_a_card(opened, disk):
    kb = opened({"far/Soup.md": "", "x.md": "", "b.canvas": canvas("[[Soup]]", "far/Soup.md")})
    kb.move("x", "Soup")
    assert disk["b.canvas"] == canvas("[[far/Soup]]", "far/Soup.md")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_canvas_that_has_only_just_been_saved_follows_in_its_encoding(opened, disk, encoding):
    kb = opened({"a.md": ""})
    disk.put({"b.canvas": canvas("a.md").encode(encoding)})
    kb.move("a", "c")
    assert disk.files()["b.canvas"] == canvas("c.md").encode(encoding)


def test_a_canvas_that_cannot_follow_is_named_and_stops_no_move(opened, disk):
    left = {
        "locked.canvas": canvas("Süß.md"),
        "torn.canvas": canvas("Süß.md")[:-3],
        "unfit.canvas": canvas("[[Süß]]"),
    }
    others = {"empty.canvas": "", "other.canvas": canvas("b.md")[:-3]}
    kb = opened({"Süß.md": "", **left, **others}, protect=["locked.canvas"])
    moved = kb.move("Süß", "No #1")
    assert moved.updated == []
    assert [name for name in left | others if name in moved.notice] == list(left)
    assert {name: disk[name] for name in left} == left


def test_a_script_carries_a_canvas_through_several_moves_and_catches_a_late_one(opened, disk, enter):
    kb = opened({"a.md": "", "b.canvas": canvas("a.md", "[[a]]"), "locked.canvas": canvas("a.md")}, protect=["locked*"])

    @kb.register
    def save() -> None:
        disk.put({"late.canvas": canvas("a.md")})

    code = "await move('a', 'c')\nawait move('b.canvas', 'd/')\nawait move('c', 'e/f')\nawait save()"
    enter(Scripts(kb)).run(code)
    assert (disk["d/b.canvas"], disk["late.canvas"]) == (canvas("e/f.md", "[[f]]"), canvas("e/f.md"))
    assert disk["locked.canvas"] == canvas("a.md")


HTML = """<img src="../img/old%20cat.png?raw=1" alt="old cat.png"> <a href='/img/old cat.png#top'>it</a>

<picture>
  <source srcset="../img/old%20cat.png 2x, https://example.org/img/old%20cat.png 3x">
  <video poster=../img/old&#32;cat.png></video>
</picture>

`<img src="../img/old cat.png">` <!-- <img src="../img/old cat.png"> -->
"""
MOVED_HTML = """<img src="../pets/R&amp;D%27s%20cat.png?raw=1" alt="old cat.png"> \
<a href='/pets/R&amp;D%27s%20cat.png#top'>it</a>

<picture>
  <source srcset="../pets/R&amp;D%27s%20cat.png 2x, https://example.org/img/old%20cat.png 3x">
  <video poster=../pets/R&amp;D%27s%20cat.png></video>
</picture>

`<img src="../img/old cat.png">` <!-- <img src="../img/old cat.png"> -->
"""


def test_html_in_a_note_is_a_link_and_follows_a_move(opened, disk):
    kb = opened({"img/old cat.png": PICTURE, "d/n.md": HTML})
    before = disk.tree()
    moved = kb.move("img/old cat.png", "pets/R&D's cat")
    assert disk["d/n.md"] == MOVED_HTML
    assert [link.id for link in kb.links(moved.id).backlinks] == ["d/n.md"]
    kb.undo(moved.change)
    assert disk.tree() == before


def test_a_moved_notes_own_html_follows(opened, disk):
    kb = opened({"d/p.png": PICTURE, "d/n.md": '<img src="p.png"> <a href="#top"> <a href="./n.md">'})
    kb.move("d/n", "e/m")
    assert disk["e/m.md"] == '<img src="../d/p.png"> <a href="#top"> <a href="./m.md">'


def test_any_moves_keep_every_kind_of_link_and_are_undone_byte_for_byte(opened, disk):
    def places():
        return [[link.id for link in kb.links(paths[holder]).outgoing] for holder in ("canvas", "html")]

    paths = {"a": "d/a.md", "b": "b.md", "p": "d/p.png", "canvas": "d/c.canvas", "html": "h.md"}
    html = "<a href=d/a.md>a</a> <a href='./b.md#x'>b</a> <img src=\"/d/p.png\">"
    kb = opened(
        dict(zip(paths.values(), ["", "", PICTURE, canvas("d/a.md", "[b](../b.md) ![[p.png]]"), html], strict=True))
    )
    before, changes, rng = disk.tree(), [], random.Random(5)
    for number in range(25):
        key = rng.choice(list(paths))
        name = rng.choice(["", "d/", "e f/", "é/g/"]) + f"n{number}" + rng.choice(["", " x", "'s", "&amp;", "%20", ","])
        moved = kb.move(paths[key], name)
        paths[key] = moved.id
        changes.append(moved.change)
        if number % 8 == 0:  # In between, the catalog has not read the canvas.
            kb.sync()
            assert places() == [[paths["a"], paths["b"], paths["p"]]] * 2
    for change in reversed(changes):
        kb.undo(change)
    assert disk.tree() == before


@pytest.mark.parametrize(
    ("query", "id", "to", "is_named"),
    [
        ('```dataview\nLIST FROM "Food"\n```', "Food", "Meals", True),
        ("```tasks\npath includes Food/Soup\n```", "Food/Soup", "/", True),
        ("```query\npath:Food tag:hot\n```", "Food", "Old/", True),
        ("```dataview\nLIST FROM [[Soup]]\n```", "Food/Soup", "Food/Broth", True),
        ("`$= dv.page('Food/Soup').size`", "Food/Soup", "Broth", True),
        ("```dataview\nLIST FROM [[Soup]]\n```", "Food/Soup", "Old/", False),
        ('```dataview\nLIST food FROM "Food trucks"\n```', "Food", "Meals", False),
        ('```python\nopen("Food")\n```', "Food", "Meals", False),
    ],
)
def test_a_query_that_names_what_has_moved_is_named_and_left_alone(opened, disk, query, id, to, is_named):
    notice = opened({"Food/Soup.md": "", "q.md": query}).move(id, to).notice
    assert ("'q.md'" in (notice or ""), disk["q.md"]) == (is_named, query)


def test_a_web_page_whose_links_break_is_named(opened):
    pages = {
        "a.html": '<img src="img/my%20cat.png">',
        "b.html": "<p>my cat.png</p>",
        "img/c.html": '<img src="my cat.png">',
    }
    kb = opened({"img/my cat.png": PICTURE, **pages})
    moved = kb.move("img", "pets")
    assert "links in 'a.html' no longer" in moved.notice
    assert "links in 'c.html' no longer" in kb.move("pets/c.html", "/").notice


def test_web_pages_that_are_too_many_to_search_are_named(opened, monkeypatch):
    monkeypatch.setattr("pkb.changes.references.stale_mentions._MOST_PAGES", 1)
    kb = opened({"near/p.png": PICTURE, "far/a.html": "<p>a</p>", "near/b.html": "<p>b</p>"})
    assert "too many web pages to search, so links in 'far/a.html' may" in kb.move("near/p.png", "near/q").notice


def test_obsidians_settings_that_name_what_has_moved_are_named(opened):
    settings = {
        ".obsidian/daily-notes.json": '{"folder": "Log/Days/", "template": "Forms/Day"}',
        ".obsidian/bookmarks.json": '{"items": [{"type": "group", "items": [{"path": "Forms/Day.md"}]}]}',
        ".obsidian/app.json": "{",
    }
    kb = opened({"Log/Days/a.md": "", "Forms/Day.md": "", **settings})
    assert kb.move("Log/Days/a", "Log/Days/b").notice is None
    assert "still in '.obsidian/daily-notes.json'." in kb.move("Log", "Diary").notice
    assert "'.obsidian/bookmarks.json', '.obsidian/daily-notes.json'" in kb.move("Forms/Day", "Forms/Today").notice


def test_a_note_that_links_to_what_has_moved_by_its_url_is_named(opened, vault):
    kb = opened({"p.txt": "", "n.md": f"[it]({(vault / 'p.txt').as_uri()})"})
    assert "those in 'n.md' point at the old place" in kb.move("p.txt", "q").notice


def test_a_canvas_that_is_too_large_is_named_once(opened):
    kb = opened({"Soup.md": "", "Big.canvas": canvas("word " * 250_000)}, top="[limits]\ntext_mb = 1")
    assert kb.move("Soup", "Broth").notice.count("Big.canvas") == 1
