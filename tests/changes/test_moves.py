"""`move` and `links`."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from systems import not_under_wine

from pkb import KnowledgeBase
from pkb.code import ScriptError, Scripts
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


@pytest.mark.wine
def test_every_link_keeps_its_style_and_still_resolves(opened, disk):
    kb = opened({"d/Soup.md": "", "n/Menu.md": LINKS})
    before = disk.tree()
    moved = kb.move("d/Soup", "e/f/Bob's soup")
    assert (moved.id, moved.updated) == ("e/f/Bob's soup.md", ["n/Menu.md"])
    assert disk["n/Menu.md"] == MOVED_LINKS
    links = kb.links("n/Menu.md")
    assert [link.id for link in links.outgoing] == [moved.id]
    assert all("#" in target for target in links.unresolved), "only the headings are missing"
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


@pytest.mark.wine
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


@not_under_wine("ignores a rename that changes only letter case")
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


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("Soup", "|a|b|\n|-|-|\n|$5|[[Soup]]|\n|$7|x|\n", "|a|b|\n|-|-|\n|$5|[[New]]|\n|$7|x|\n"),
        ("Soup", "|a|b|\n|-|-|\n|5$|[x](Soup.md)|\n|7$|x|\n", "|a|b|\n|-|-|\n|5$|[x](New.md)|\n|7$|x|\n"),
        ("Soup", "|a|b|\n|-|-|\n|`|[[Soup]]|\n|`|x|\n", "|a|b|\n|-|-|\n|`|[[New]]|\n|`|x|\n"),
        ("Soup", "US$5 for [[Soup]] or US$7, $x [[Soup]]$", "US$5 for [[New]] or US$7, $x [[Soup]]$"),
        ("R&D", "[x](R&amp;D.md) [y](<R&#38;D.md#top>) [z](R\\&D)", "[x](New.md) [y](<New.md#top>) [z](New)"),
        ("a(b(c))", '[y](a(b(c)).md "t")\n\n[r]: a(b(c)).md', '[y](New.md "t")\n\n[r]: New.md'),
        ("a&region;\xa0b", "[y](a&region;\xa0b.md)", "[y](New.md)"),
    ],
)
def test_a_link_is_found_however_commonmark_lets_it_be_written(opened, disk, name, before, after):
    kb = opened({f"{name}.md": "", "n.md": before})
    kb.move(name, "New")
    assert disk["n.md"] == after


def test_a_new_name_that_looks_like_an_entity_stays_that_name(opened):
    kb = opened({"a.md": "", "n.md": "[x](a.md)"})
    kb.move("a", "R&amp;D")
    assert [link.id for link in kb.links("n").outgoing] == ["R&amp;D.md"]


def test_a_link_that_is_written_while_a_move_waits_for_the_lock_is_rewritten(opened, disk, monkeypatch):
    kb = opened({"a.md": ""})
    lock = kb.state.lock

    def after_another_writer(name):
        disk.put({"late.md": "[[a]]"})
        return lock(name)

    monkeypatch.setattr(kb.state, "lock", after_another_writer)
    assert kb.move("a", "b").updated == ["late.md"]


def test_no_link_that_a_second_server_writes_before_a_move_is_left_behind(opened, disk, vault):
    kb = opened({"a.md": ""})
    with KnowledgeBase.open(vault, watch=False) as other, ThreadPoolExecutor(1) as thread:
        writes = [thread.submit(other.write, f"n{number}", "[[a]]") for number in range(30)]
        writes[5].result()
        moved = int(kb.move("a", "b").change)
    expected = {write.result().id: "[[b]]" if int(write.result().change) < moved else "[[a]]" for write in writes}
    assert {id: disk[id] for id in expected} == expected


@pytest.fixture
def run_with_save(opened, disk, enter):
    """Runs a script, in which `await save()` has another program write `saved`."""

    def run(files, code, saved, **settings):
        kb = opened(files, **settings)

        @kb.register
        def save() -> None:
            disk.put(saved)

        return kb, enter(Scripts(kb)).run(code)

    return run


def test_a_link_that_is_written_while_a_script_runs_is_rewritten_at_its_commit(run_with_save, disk):
    files = {"a.md": "", "d/c.md": "", "far/away/x.md": "", "old.md": "text"}
    saved = {"late.md": "[[a]] [c](d/c.md) [[x]] [[gone]]", "old.md": "[[a#top|it]]"}
    code = "await move('a', 'b')\nawait move('b', 'x')\nawait move('d', 'e')\nawait save()"
    kb, outcome = run_with_save(files, code, saved)
    assert (disk["late.md"], disk["old.md"]) == ("[[x]] [c](e/c.md) [[far/away/x]] [[gone]]", "[[x#top|it]]")
    kb.undo(outcome.changes[0])
    assert disk.files() == {path: text.encode() for path, text in (files | saved).items()}


@pytest.mark.parametrize(
    ("then", "note"), [("edit('late', 'append', '')", "late.md"), ("move('late', 'd/z')", "d/z.md")]
)
def test_a_late_link_is_rewritten_in_a_note_that_the_script_then_changes(run_with_save, disk, then, note):
    code = f"await move('a', 'b')\nawait save()\nawait {then}\nawait edit({note!r}, 'append', 'more')"
    run_with_save({"a.md": ""}, code, {"late.md": "[[a]]\n"})
    assert disk[note] == "[[b]]\nmore\n"


def test_a_late_link_in_a_protected_note_fails_the_script_whole(run_with_save, disk):
    with pytest.raises(ScriptError, match=r"late\.md.*protected"):
        run_with_save({"a.md": ""}, "await move('a', 'b')\nawait save()", {"late.md": "[[a]]"}, protect=["late.md"])
    assert sorted(disk.files()) == ["a.md", "late.md"]


def test_an_undo_in_a_script_rewrites_no_link_that_the_move_did_not(opened, disk):
    kb = opened({"a.md": "", "n.md": "[[b]]"})
    with Scripts(kb) as scripts:
        scripts.run(f"await undo({kb.move('a', 'b').change!r})")
    assert disk.files() == {"a.md": b"", "n.md": b"[[b]]"}


@pytest.mark.parametrize("watch", [False, True])
def test_the_very_next_call_of_any_process_knows_of_a_move_with_many_backlinks(vault, disk, watch):
    disk.put({"hub.md": "", **{f"d{number % 5}/n{number}.md": f"[[hub]] {number}" for number in range(150)}})
    before = disk.tree()
    with KnowledgeBase.open(vault, watch=watch) as kb, KnowledgeBase.open(vault, watch=False) as other:
        change = kb.move("hub", "centre").change
        hits = other.search("centre", 200)
        assert (len(hits.results), hits.indexing, other.links().broken) == (151, None, [])
        kb.undo(kb.move("centre", "middle").change)
        kb.undo(change)
        assert (len(kb.matches("hub")), kb.matches("centre"), kb.progress) == (151, [], None)
    assert disk.tree() == before
