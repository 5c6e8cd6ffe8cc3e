"""`move` and `links`."""

import pytest

from pkb.errors import Conflict, Forbidden, InvalidInput

LINKS = """---
up: "[[Soup]]"
also: ['[[d/Soup|it]]']
---
[[soup]] ![[Soup#^block]] [[Soup.md]] [[./../d/Soup]]

| a |
|---|
| [[Soup#Stock\\|it]] |

[x](/d/Soup.md) [y](../d/Soup.md#stock "title") [z](<../d/Soup.md>) [r] [w](https://example.com/Soup.md)

[r]: ../d/Soup
`[[Soup]]`
```
[[Soup]]
```
"""
MOVED_LINKS = """---
up: "[[Bob's soup]]"
also: ['[[e/f/Bob''s soup|it]]']
---
[[Bob's soup]] ![[Bob's soup#^block]] [[Bob's soup.md]] [[../e/f/Bob's soup]]

| a |
|---|
| [[Bob's soup#Stock\\|it]] |

[x](/e/f/Bob's%20soup.md) [y](../e/f/Bob's%20soup.md#stock "title") [z](<../e/f/Bob's soup.md>) [r] \
[w](https://example.com/Soup.md)

[r]: ../e/f/Bob's%20soup
`[[Soup]]`
```
[[Soup]]
```
"""


def test_every_link_keeps_its_style_and_still_resolves(opened, disk):
    kb = opened({"d/Soup.md": "", "n/Menu.md": LINKS})
    before = disk.tree()
    moved = kb.move("d/Soup", "e/f/Bob's soup")
    assert (moved.id, moved.updated) == ("e/f/Bob's soup.md", ["n/Menu.md"])
    assert disk["n/Menu.md"] == MOVED_LINKS
    links = kb.links("n/Menu.md")
    assert ([link.id for link in links.outgoing], links.unresolved) == ([moved.id], [])
    kb.undo(moved.change)
    assert disk.tree() == before


def test_a_moved_notes_own_relative_links_follow(opened, disk):
    text = "[b](b.md) [[b]] ![p](./p.png) [me](a.md) [out](../../x.md) ![h](.assets/h.png) [gone](gone.md)"
    kb = opened({"d/a.md": text, "d/b.md": "", "d/p.png": b"\x89", "d/.assets/h.png": b"\x89"})
    kb.move("d/a.md", "e/f/")
    assert disk["e/f/a.md"] == (
        "[b](../../d/b.md) [[b]] ![p](../../d/p.png) [me](a.md) [out](../../../x.md) "
        "![h](../../d/.assets/h.png) [gone](gone.md)"
    )


def test_a_move_does_not_capture_the_links_to_another_note(opened, disk):
    kb = opened({"far/Soup.md": "", "x.md": "", "n.md": "[[Soup]] [[x]]", "far/m.md": "[s](Soup.md)"})
    assert kb.move("x", "Soup").updated == ["n.md"]
    assert disk["n.md"] == "[[far/Soup]] [[Soup]]"


def test_a_moved_note_keeps_reaching_the_namesake_that_was_nearest(opened, disk):
    kb = opened({"a/i.md": "", "b/i.md": "", "a/n.md": "[[i]]"})
    kb.move("a/n", "b")
    assert disk["b/n.md"] == "[[a/i]]"


def test_a_folder_moves_with_its_attachments_and_comes_back(opened, disk):
    files = {"d/a.md": "[b](s/b.md) [t](../t.md)", "d/s/b.md": "![](../p.png)", "d/p.png": b"\x89\0"}
    kb = opened({**files, "t.md": "![[d/p.png]] [[a]]", "Old/x.md": ""})
    before = disk.tree()
    moved = kb.move("d", "Old/")
    assert (moved.id, moved.updated) == ("Old/d", ["Old/d/a.md", "t.md"])
    assert (disk["Old/d/a.md"], disk["t.md"]) == ("[b](s/b.md) [t](../../t.md)", "![[Old/d/p.png]] [[a]]")
    assert "d" not in disk.tree()
    kb.undo(moved.change)
    assert disk.tree() == before


def test_a_final_slash_means_into_a_folder(opened):
    kb = opened({"a/n.md": ""})
    assert [kb.move(*move).id for move in [("a", "b/"), ("b/", "c/"), ("c/a", "/"), ("a/n", "/")]] == [
        "b/a",
        "c",
        "a",
        "n.md",
    ]


def test_a_file_keeps_its_kind_and_can_change_its_letter_case(opened, disk):
    kb = opened({"p.png": b"\x89", "n.md": "![[p.png]]", "soup.md": ""})
    assert kb.move("p.png", "Pictures/cat").id == "Pictures/cat.png"
    assert kb.move("n.md", "run.sh").id == "run.sh.md"
    assert kb.move("soup", "Soup").id == "Soup.md"
    assert kb.move("Soup", "Soup.md").change is None
    assert disk.files() == {"Pictures/cat.png": b"\x89", "run.sh.md": b"![[cat.png]]", "Soup.md": b""}


def test_a_link_that_an_editor_has_only_just_saved_is_rewritten(opened, disk):
    kb = opened({"a.md": ""})
    disk.put({"new.md": "[[a]]\r\n".encode("utf-16")})
    kb.move("a", "b")
    assert disk.files()["new.md"] == "[[b]]\r\n".encode("utf-16")


def test_a_move_that_would_harm_something_says_why_and_changes_nothing(opened, disk):
    files = {"a.md": "", "b.md": "", "c.md": "", "d/x.md": "[[b]]", "d.md": "", "Journal/j.md": "[[a]]"}
    kb = opened(
        {**files, "Makefile": "", "e/d/x.md": "", "latin.md": "café [[c]]".encode("latin-1")}, protect=["Journal/"]
    )
    before = disk.tree()
    for id, to, error, message in [
        ("b", "C", Conflict, "'c.md' exists"),
        ("a", "z", Forbidden, "Journal/j.md.*protect"),
        ("b", "No #1", InvalidInput, "d/x.md.*cannot hold"),
        ("c", "Чай", InvalidInput, "latin.md.*cannot hold"),
        ("d", "z", InvalidInput, "both a note and a folder"),
        ("d/", "d/inner", InvalidInput, "into itself"),
        ("d/", "e", Conflict, "say 'e/'"),
        ("d/", "e/", Conflict, "e/d/x.md"),
        ("d/", "c.md", Conflict, "c.md"),
        ("Makefile", "make.md", InvalidInput, "not a Markdown note"),
        ("b", "", InvalidInput, "empty"),
        ("b", "../b", Forbidden, "outside"),
    ]:
        with pytest.raises(error, match=message):
            kb.move(id, to)
    assert disk.tree() == before
    assert kb.move("a", "e").updated == []


def test_links_resolve_as_in_obsidian(opened):
    names = ["i.md", "a/i.md", "a/j.md", "a/deep/k.md", "b/j.md", "b/k.md", "long/l.md", "c/l.md", "c/sub/m.md"]
    text = "[[I]] [x](i.md) [[j]] [[k]] [[l]] [[sub/m]] [[ub/m]] [[./l]] [[Other]]"
    kb = opened({**dict.fromkeys(names, "---\naliases: [Other]\n---\n"), "a/n.md": text})
    links = kb.links("a/n.md")
    assert [link.id for link in links.outgoing] == ["i.md", "a/i.md", "a/j.md", "a/deep/k.md", "c/l.md", "c/sub/m.md"]
    assert links.unresolved == ["ub/m", "./l", "Other"]


def test_links_are_right_after_every_write(opened):
    kb = opened({"a.md": "one\nsee [[b]] here\nthree", "Private/p.md": "[[b]]"}, exclude=["Private/"])
    assert [(link.id, link.target) for link in kb.links().broken] == [("a.md", "b")]
    kb.write("b", "")
    assert [(link.id, link.line, link.context) for link in kb.links("b").backlinks] == [("a.md", 2, "see [[b]] here")]
    assert (kb.links().broken, kb.links().orphans) == ([], ["a.md"])
    kb.delete("a")
    assert (kb.links("b").backlinks, kb.links().orphans) == ([], ["b.md"])


def test_many_backlinks_come_in_pages(opened):
    kb = opened({"hub.md": "", **{f"{number}.md": "[[hub]]" for number in range(130)}})
    first = kb.links("hub")
    second = kb.links("hub", cursor=first.next_cursor)
    assert len({link.id for link in first.backlinks + second.backlinks}) == 130
    assert second.next_cursor is None
