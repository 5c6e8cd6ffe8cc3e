"""`history`, `undo`, and drafts of many operations."""

import json
import os
import re
import time

import pytest
from clients import call, connect, pkb, refusal
from systems import IS_WINDOWS

from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound
from pkb.principal import Principal, current_principal


def test_history_lists_changes_with_diffs_and_follows_a_note_through_its_names(opened):
    kb = opened()
    first = kb.write("a", "one\n").change
    kb.write("other", "x")
    token = current_principal.set(Principal("ann"))
    second = kb.edit("a", "replace", "two", find="one").change
    current_principal.reset(token)
    third = kb.move("a", "b").change
    kb.write("a", "a namesake")
    assert [(c.change, c.operation, c.ids, c.by) for c in kb.history("b").changes] == [
        (third, "move", ["b.md", "a.md"], None),
        (second, "edit", ["a.md"], "ann"),
        (first, "write", ["a.md"], None),
    ]
    assert len(kb.history("a").changes) == 1
    assert kb.history(change=second).diff == "--- a/a.md\n+++ b/a.md\n@@ -1 +1 @@\n-one\n+two\n"
    for unknown in ("99", "x", "9" * 30):
        with pytest.raises(NotFound):
            kb.undo(unknown)


def test_a_diff_counts_lines_from_the_top_of_the_note(opened):
    kb = opened({"a.md": "".join(f"{number}\n" for number in range(1, 21))})
    diff = kb.history(change=kb.edit("a", "replace", "ten", find="10").change).diff
    assert diff.splitlines()[2:] == ["@@ -7,7 +7,7 @@", " 7", " 8", " 9", "-10", "+ten", " 11", " 12", " 13"]


def test_long_histories_and_diffs_come_in_pages(opened):
    kb = opened(top="limits.page_chars = 500")
    changes = [kb.write(f"n{number}", "line\n" * 120).change for number in range(22)]
    first = kb.history()
    assert [c.change for c in first.changes + kb.history(cursor=first.next_cursor).changes] == changes[::-1]
    start = kb.history(change=changes[0])
    assert (start.diff + kb.history(change=changes[0], cursor=start.next_cursor).diff).count("+line\n") == 120


@pytest.mark.parametrize("id", [None, "a"], ids=["of everything", "of one note"])
def test_new_changes_do_not_shift_the_next_page_of_history(opened, id):
    kb = opened({"a.md": ""})
    changes = [kb.edit("a", "append", f"line {number}").change for number in range(22)]
    first = kb.history(id)
    kb.edit("a", "append", "meanwhile")
    second = kb.history(id, cursor=first.next_cursor)
    assert [change.change for change in first.changes + second.changes] == changes[::-1]


def test_a_cursor_of_one_diff_is_refused_elsewhere(opened):
    kb = opened(top="limits.page_chars = 500")
    one, other = (kb.write(title, "line\n" * 120).change for title in "ab")
    cursor = kb.history(change=one).next_cursor
    for change in (other, None):
        with pytest.raises(InvalidInput, match="belongs to other arguments"):
            kb.history(change=change, cursor=cursor)


@pytest.mark.wine
def test_an_undo_keeps_later_edits_and_follows_later_moves(opened, disk):
    kb = opened({"a.md": "one\ntwo\n"})
    change = kb.edit("a", "append", "mistake").change
    kb.edit("a", "append", "kept")
    kb.undo(kb.delete("a").change)
    kb.move("a", "b")
    kb.write("a", "one\ntwo\nmistake\n")
    disk.put({"b.md": disk["b.md"].replace("one", "ONE")})
    assert kb.undo(change).ids == ["b.md"]
    assert disk.files() == {"b.md": b"ONE\ntwo\nkept\n", "a.md": b"one\ntwo\nmistake\n"}


@pytest.mark.parametrize(
    ("change", "later"),
    [
        (lambda kb: kb.move("a", "z"), {"n.md": "[[z]] on the same line"}),
        (lambda kb: kb.move("a", "z"), {"a.md": "took the name"}),
        (lambda kb: kb.delete("a"), {"a.md": "took the name"}),
        (lambda kb: kb.write("new", "x\n"), {"new.md": "x\nmine\n"}),
        (lambda kb: kb.edit("a", "delete_property", key="k"), {"a.md": "---\nl: 2\nk: 3\n---\n"}),
    ],
)
def test_an_undo_that_conflicts_changes_nothing(opened, disk, change, later):
    kb = opened({"a.md": "---\nk: 1\nl: 2\n---\n", "m.md": "[[a]]", "n.md": "[[a]]"})
    made = change(kb).change
    disk.put(later)
    before = disk.tree()
    with pytest.raises(Conflict, match=next(iter(later))):
        kb.undo(made)
    assert disk.tree() == before


def test_an_undo_is_a_change_that_can_be_undone(opened, disk):
    kb = opened()
    written = kb.write("d/e/a", "x").change
    undone = kb.undo(written).change
    assert disk.tree() == {}
    assert [change.status for change in kb.history().changes] == [None, "undone"]
    with pytest.raises(Conflict, match="already"):
        kb.undo(written)
    kb.undo(undone)
    assert disk["d/e/a.md"] == "x"
    kb.undo(written)
    assert disk.tree() == {}


def test_an_undo_names_the_later_links_that_it_breaks(opened):
    kb = opened({"a.md": "", "old.md": "[[a]]"})
    moved = kb.move("a", "b").change
    kb.write("later", "[[b]]")
    assert kb.undo(moved).notice == "Links in 'later.md' now lead nowhere."


@pytest.mark.parametrize("link", ["[[S/deep/one]]", "[x](../../top.md)"])
def test_an_undo_names_the_broken_links_in_a_note_that_it_moves_back(opened, link):
    kb = opened({"R/one.md": "", "R/i.md": "", "R/fine.md": "[[one]] [x](one.md) [[missing]]", "top.md": ""})
    moved = kb.move("R", "S/deep").change
    kb.edit("S/deep/i", "append", link)
    assert kb.undo(moved).notice == "Links in 'R/i.md' now lead nowhere."


def test_changes_expire(opened, monkeypatch):
    kb = opened(top="history_days = 2")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time(): now - 3 * 86_400)  # noqa: B008
        old = kb.write("a", "x").change
    new = kb.write("b", "x").change
    assert [change.change for change in kb.history().changes] == [new]
    assert kb.state.run("SELECT path FROM steps") == [("b.md",)]
    with pytest.raises(NotFound, match="history_days"):
        kb.undo(old)


def test_what_is_excluded_later_leaves_the_history(opened):
    kb = opened({"n.md": "[[a]]"})
    written = kb.write("a", "secret").change
    moved = kb.move("a", "Private/b").change
    kb = opened(exclude=["Private/"])
    assert [(change.change, change.ids) for change in kb.history().changes] == [(moved, ["n.md"])]
    with pytest.raises(NotFound):
        kb.history(change=written)
    with pytest.raises(Forbidden):
        kb.undo(moved)


def test_a_draft_is_one_change_that_only_its_own_reads_see(opened, disk):
    kb = opened({"a.md": "A", "b.md": "B", "n.md": "[[a]] [[b]]"})
    before, draft = disk.tree(), kb.new_draft()
    staged = kb.staged(draft)
    for id, to in (("a", "t"), ("b", "a"), ("t", "b")):
        staged.move(id, to)
    assert staged.write("New/c", "[[a]]").change is None
    with pytest.raises(Conflict):
        staged.write("new/C", "")
    assert [link.id for link in staged.links("a").backlinks] == ["New/c.md", "n.md"]
    assert "+[[b]] [[a]]" in draft.diff()
    assert disk.tree() == before

    change = kb.commit(kb.new_draft(draft.dump()), "script")
    assert disk.files() == {"a.md": b"B", "b.md": b"A", "n.md": b"[[b]] [[a]]", "New/c.md": b"[[a]]"}
    kb.undo(change)
    assert disk.tree() == before


def test_a_failed_operation_leaves_a_draft_as_it_was(opened):
    kb = opened({"d/a.md": "", "d/z.md": ""}, protect=["z.md"])
    draft = kb.new_draft()
    with pytest.raises(Forbidden):
        kb.staged(draft).move("d", "e")
    assert not draft


def test_a_refused_move_does_not_decide_the_spelling_of_later_notes(opened):
    kb = opened({"a.md": "", "locked.md": "[[a]]"}, protect=["locked.md"])
    staged = kb.staged(kb.new_draft())
    staged.write("Kept/one", "")
    with pytest.raises(Forbidden):
        staged.move("a", "ARCHIVE/Plan")
    assert staged.write("archive/plan", "").id == "archive/plan.md"
    assert staged.write("kept/two", "").id == "Kept/two.md"


def test_a_draft_fails_whole_if_a_note_has_changed_since_it_was_read(opened, disk):
    kb = opened({"a.md": "a", "b.md": "b"})
    staged = kb.staged(draft := kb.new_draft())
    text = staged.fetch("b").text
    disk.put({"b.md": "theirs"})
    staged.edit("a", "append", "x")
    staged.write("b", text.upper(), overwrite=True)
    with pytest.raises(Conflict, match=r"b\.md"):
        kb.commit(draft, "script")
    assert disk.files() == {"a.md": b"a", "b.md": b"theirs"}


def test_the_command_line_shows_undoes_and_purges(opened, disk, home):
    def run(*arguments, **environment):
        return pkb(*arguments, env=os.environ | environment).stdout

    kb = opened({"keep.md": "k\n"})
    kb.write("first-name", "secret \x1b[2J\n")
    kb.move("first-name", "second-name")
    kept = kb.edit("keep", "append", "[bold]x").change
    kb.delete("second-name")

    shown = run("history", "second-name", FORCE_COLOR="1", TERM="xterm", NO_COLOR="")
    green = "" if IS_WINDOWS else "\x1b[32m"  # There, only a console gets colours.
    assert f"{green}+secret \ufffd[2J" in shown
    assert "rename from first-name.md" in shown
    assert "-[bold]x" in run("undo", kept)
    assert disk["keep.md"] == "k\n"
    assert "takes no title or alias" in run("history", "Second name", "--purge")
    assert "3 change" in run("history", "second-name", "--purge")
    assert [line.split()[3] for line in run("history").splitlines()] == ["undo", "edit"]
    state = b"".join(path.read_bytes() for path in (home / "state").iterdir())
    assert b"keep.md" in state
    assert b"-name" not in state


def test_undoing_newest_first_follows_a_note_that_was_moved_deleted_and_brought_back(opened, disk):
    kb = opened({"a.md": "one\n"})
    changes = [kb.edit("a", "append", "two").change, kb.move("a", "b").change, kb.delete("b").change]
    changes.append(kb.undo(changes[-1]).change)
    for change in reversed(changes):
        kb.undo(change)
    assert disk.tree() == {"a.md": b"one\n"}


@pytest.mark.parametrize("change", [lambda kb: kb.move("a", "b"), lambda kb: kb.edit("a", "replace", "", find="x\n")])
def test_an_undo_leaves_a_later_namesake_alone(opened, disk, change):
    kb = opened({"a.md": "# Notes\nx\n"})
    made = change(kb)
    kb.delete(made.id)
    kb.write(made.id, "# Notes\n\nof something else\n")
    before = disk.tree()
    with pytest.raises(Conflict, match="another file has that name"):
        kb.undo(made.change)
    assert disk.tree() == before


def test_an_undo_gives_no_value_to_another_property(opened):
    kb = opened({"a.md": "---\naliases:\n  - Al\n---\n"})
    first = kb.edit("a", "set_property", "- x", key="tags").change
    kb.edit("a", "set_property", "- x\n- y", key="tags")
    with pytest.raises(Conflict, match="properties"):
        kb.undo(first)


def test_an_undo_that_finds_nothing_to_do_says_so(opened, disk):
    kb = opened({"a.md": "one\n"})
    change = kb.edit("a", "append", "two").change
    disk.put({"a.md": "one\n"})
    undone = kb.undo(change)
    assert undone.change is None and "Nothing had to change" in undone.notice


def suggested_call(refused):
    tool, arguments = re.search(r"call `(\w+)` with (\{.*\})", refused).groups()
    return tool, json.loads(arguments)


@pytest.mark.anyio
async def test_a_refusal_names_every_file_and_change_in_the_way_and_a_call_that_works(vault, disk, era):
    disk.put({f"{name}.md": "---\nrating: 1\n---\n" for name in "abc"})
    async with connect(vault, era) as client:
        renamed = await call(client, "rename", what="property", old="rating", new="score")
        await call(client, "undo", change=(await call(client, "delete", id="b"))["change"])
        deleted = await call(client, "delete", id="a")
        edited = await call(client, "edit", id="b", action="set_property", key="score", text="2")
        refused = await refusal(client, "undo", change=renamed["change"])
        assert f"'a.md' has been deleted or moved since. Later changes to it: {deleted['change']} (delete)." in refused
        assert f"'b.md' have been edited since. Later changes to it: {edited['change']} (edit)." in refused
        tool, arguments = suggested_call(refused)
        await call(client, tool, **arguments)
    assert disk.files() == {"b.md": b"---\nrating: 2\n---\n", "c.md": b"---\nrating: 1\n---\n"}


@pytest.mark.parametrize(
    "change",
    [
        lambda kb: kb.move("d/e/a", "x/b"),
        lambda kb: kb.move("d", "x/y"),
        lambda kb: kb.rename("heading", "Old", "New", "d/e/a"),
        lambda kb: kb.rename("tag", "task", "to/do"),
        lambda kb: kb.rename("tag", "task", "todo", "n"),
    ],
)
def test_the_call_that_a_refusal_suggests_reverses_a_move_or_rename(opened, disk, change):
    kb = opened({"d/e/a.md": "# Old\n#task/home\n", "n.md": "# See [[d/e/a#Old]] #task"})
    before = disk.files()
    made = change(kb).change
    disk.put({"n.md": disk["n.md"] + " later"})
    with pytest.raises(Conflict) as refused:
        kb.undo(made)
    tool, arguments = suggested_call(str(refused.value))
    getattr(kb, tool)(**arguments)
    assert disk.files() == before | {"n.md": before["n.md"] + b" later"}


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("first", "second", "after"),
    [
        (("R", "S"), ("S/a", "S/two"), {"R/two.md": b"x", "R/i.md": b"[[two]]"}),
        (("R", "S"), ("S/a", "T/two"), {"T/two.md": b"x", "R/i.md": b"[[two]]"}),
    ],
    ids=["within the folder", "out of it"],
)
async def test_a_folders_move_is_not_undone_over_a_later_move_of_its_file(vault, disk, era, first, second, after):
    disk.put({"R/a.md": "x", "R/i.md": "[[a]]"})
    async with connect(vault, era) as client:
        moved, again = [await call(client, "move", id=id, to=to) for id, to in (first, second)]
        before = disk.tree()
        refused = await refusal(client, "undo", change=moved["change"])
        assert f"moved again since, to {again['id']!r}. Later changes to it: {again['change']} (move)." in refused
        assert disk.tree() == before
        tool, arguments = suggested_call(refused)
        await call(client, tool, **arguments)
    assert disk.files() == after


def test_the_undo_of_one_files_move_follows_it_and_names_the_links_that_it_breaks(opened, disk):
    kb = opened({"R/a.md": "x", "R/i.md": "[[a]]"})
    moved = kb.move("R/a", "S/a").change
    kb.move("S/a", "S/two")
    assert kb.undo(moved).notice == "Links in 'R/i.md' now lead nowhere."
    assert disk.files() == {"R/a.md": b"x", "R/i.md": b"[[two]]"}


def test_a_redo_of_one_files_move_follows_it_too(opened, disk):
    kb = opened({"a.md": "x"})
    undone = kb.undo(kb.move("a", "b").change).change
    kb.move("a", "c")
    kb.undo(undone)
    assert disk.files() == {"b.md": b"x"}


def test_a_refusal_counts_the_files_that_it_does_not_name(opened, disk):
    notes = [f"{number}.md" for number in range(12)]
    kb = opened(dict.fromkeys(notes, "#a"))
    renamed = kb.rename("tag", "a", "b").change
    disk.put(dict.fromkeys(notes, "#b later"))
    with pytest.raises(Conflict, match="12 in all") as refused:
        kb.undo(renamed)
    assert str(refused.value).count("edited since") == 10


@pytest.mark.parametrize(
    ("rename", "use"),
    [
        (("property", "rating", "score"), "---\nscore: 2\n---\n"),
        (("property", "rating", "score"), "```base\nfilters: score > 1\n```\n"),
        (("property", "rating", "score"), "```dataview\nTABLE score\n```\n"),
        (("tag", "task", "todo"), "#todo/home"),
        (("heading", "Old", "New", "a"), "[[a#New]]"),
    ],
)
def test_an_undone_rename_names_what_still_uses_the_new_name(opened, disk, rename, use):
    kb = opened({"a.md": "---\nrating: 1\n---\n# Old\n#task\n", "b.md": "[[a#Old]] [[a#Missing]]"})
    assert kb.undo(kb.rename(*rename).change).notice is None
    renamed = kb.rename(*rename).change
    kb.write("later", use)
    notice = kb.undo(renamed).notice
    assert re.findall(r"'(\w+)\.md'", notice) == ["later"] and repr(rename[2]) in notice
    assert disk["later.md"] == use


def as_script(kb, *operations):
    """Commits the operations as one change. The draft is dumped and loaded after each, as when a script suspends."""
    draft = kb.new_draft()
    for name, *arguments in operations:
        getattr(kb.staged(draft), name)(*arguments)
        draft = kb.new_draft(draft.dump())
    return kb.commit(draft, "script")


def test_an_undone_script_names_what_still_uses_each_name_that_it_gave(opened):
    kb = opened({"a.md": "---\nrating: 1\n---\n# Old\n#task #to-read\n"})
    change = as_script(
        kb,
        ("rename", "tag", "task", "todo"),
        ("rename", "property", "rating", "score"),
        ("rename", "heading", "Old", "New", "a"),
        ("edit", "a", "replace", "#read", "#to-read"),
        ("move", "a", "d/a"),
    )
    for name, text in {"tag": "#todo", "property": "score:: 2", "heading": "[[a#New]]", "edit": "#read"}.items():
        kb.write(name, text)
    notice = kb.undo(change).notice
    assert "'tag.md' with the tag 'todo'" in notice and "'property.md' with the property 'score'" in notice
    assert "'heading.md' still name the heading 'New'" in notice and "edit.md" not in notice


def test_the_undo_of_an_undone_rename_names_what_uses_the_old_name(opened):
    kb = opened({"a.md": "# Old\n"})
    undone = kb.undo(kb.rename("heading", "Old", "New", "a").change).change
    kb.write("later", "[[a#Old]]")
    assert "'later.md' still name the heading 'Old'" in kb.undo(undone).notice


@pytest.mark.parametrize(
    "renames",
    [[("task/home", "task")], [("task", "Task")], [("task", "t"), ("idea", "task"), ("t", "idea")]],
    ids=["to its parent", "in letter case", "in a swap"],
)
def test_a_tag_that_an_undo_brings_back_is_no_leftover(opened, renames):
    kb = opened({"a.md": "#task/home", "b.md": "#idea"})
    assert kb.undo(as_script(kb, *(("rename", "tag", *names) for names in renames))).notice is None


def test_a_refusal_suggests_the_tag_that_was_renamed_and_not_one_nested_in_it(opened, disk):
    kb = opened({"a.md": "#task/home"})
    renamed = kb.rename("tag", "task", "todo").change
    disk.put({"a.md": "#todo/home #todo/work"})
    with pytest.raises(Conflict) as refused:
        kb.undo(renamed)
    kb.rename(**suggested_call(str(refused.value))[1])
    assert disk["a.md"] == "#task/home #task/work"


def test_a_purge_erases_what_was_renamed_in_the_note(opened):
    kb = opened({"Secret.md": "# Secret 1\n#secret\n", "n.md": "[[Secret#Secret 1]]\n", "other.md": ""})
    kb.undo(kb.rename("heading", "Secret 1", "Secret 2", "Secret").change)
    as_script(kb, ("rename", "tag", "secret", "secrets"), ("edit", "other", "append", "x"))
    as_script(
        kb,
        ("write", "Secret draft", "# Secret 3"),
        ("rename", "heading", "Secret 3", "Secret 4", "Secret draft"),
        ("delete", "Secret draft"),
        ("edit", "other", "append", "y"),
    )
    kb.purge("Secret.md")
    changes = kb.state.run("SELECT * FROM changes")
    assert len(changes) == 4 and "secret" not in repr(changes).lower()


def test_a_draft_that_the_first_release_dumped_can_be_continued(opened, disk):
    kb = opened()
    draft = kb.new_draft(b'[{"a.md": [null, "I3Rhc2s=", null]}, {"a.md": null}, [], []]')
    kb.staged(draft).rename("tag", "task", "todo")
    kb.commit(draft, "script")
    assert disk.files() == {"a.md": b"#todo"}
