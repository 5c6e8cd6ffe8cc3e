"""`write`, `edit`, `delete` and daily notes: their names, limits and guards."""

import json
import os
import stat
import sys
from datetime import date

import pytest

import pkb
from pkb.errors import Conflict, Forbidden, InvalidInput, NotFound

pytestmark = pytest.mark.on_disk
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and symlinks")


@pytest.mark.wine
def test_a_title_becomes_a_file_that_holds_exactly_the_body(opened, disk):
    kb = opened({"Projects/x.md": ""})
    titles = {
        "Plan": "Plan.md",
        "Twice.md.MD": "Twice.md",
        "projects/50% #2": "Projects/50% #2.md",
        'Q1: "why"?': "Q1- -why--.md",
        "New./ CON ": "New/CON-.md",
        "run.sh": "run.sh.md",
        "daily: stand-up": "daily- stand-up.md",
        "ч" * 120: "ч" * 120 + ".md",
    }
    for title, path in titles.items():
        written = kb.write(title, "a\r\nb")
        assert (written.id, disk[path]) == (path, "a\r\nb")
        assert kb.fetch(path).version == written.version


@pytest.mark.wine
def test_an_existing_title_is_refused_in_any_letter_case_unless_overwrite_is_set(opened, disk):
    kb = opened({"Plan.md": "old", "cafe\u0301.md": "old"})
    for title in ("Plan", "plan.md", "café"):
        with pytest.raises(Conflict, match="overwrite"):
            kb.write(title, "new")
    assert kb.write("PLAN", "new", overwrite=True).id == "Plan.md"
    assert kb.write("Plan", "new", overwrite=True).change is None
    assert sorted(disk.files().values()) == [b"new", b"old"]


@posix
def test_a_name_that_pkb_would_not_give_can_still_be_written_to(opened, disk):
    kb = opened({"Why?/Who?.md": "old"})
    assert kb.write("Why?/Who?", "new", overwrite=True).id == "Why?/Who?.md"
    assert kb.write("Why?/How?", "new").id == "Why?/How-.md"


@pytest.mark.wine
def test_bad_titles_and_bodies_are_refused_and_leave_nothing_behind(opened, disk):
    kb = opened({"file": "x"})
    for title, body, error in [
        ("", "x", InvalidInput),
        (".md", "x", pkb.errors.PkbError),
        ("a/", "x", pkb.errors.PkbError),
        ("x" * 121, "x", InvalidInput),
        ("図" * 84, "x", InvalidInput),
        ("x" * 5000, "x", InvalidInput),
        ("x/" * 200 + "x", "x", InvalidInput),
        ("a", "x" * 1_000_001, InvalidInput),
        ("a", "\ud800", InvalidInput),
        ("../a", "x", Forbidden),
        ("/a", "x", Forbidden),
        (".obsidian/a", "x", Forbidden),
        ("sub/claude", "x", Forbidden),
        ("file/a", "x", Conflict),
    ]:
        with pytest.raises(error):
            kb.write(title, body)
    assert disk.tree() == {"file": b"x"}
    assert kb.history().changes == []


def test_a_near_name_is_suggested_and_never_written(opened, disk):
    kb = opened({"Plan A.md": "a", "NOTE.MD": "a"})
    for name in ("Plan Z", "plan a"):
        with pytest.raises(NotFound, match="Plan A"):
            kb.edit(name, "append", "x")
    assert kb.edit("NOTE", "append", "x").id == "NOTE.MD"
    assert disk.files() == {"Plan A.md": b"a", "NOTE.MD": b"a\nx"}


def test_an_old_version_is_refused(opened, disk):
    kb = opened({"a.md": "one"})
    version = kb.fetch("a").version
    disk.put({"a.md": "two"})
    with pytest.raises(Conflict, match="if_version"):
        kb.edit("a", "append", "x", if_version=version)
    with pytest.raises(Conflict, match="if_version"):
        kb.write("a", "x", overwrite=True, if_version=version)
    kb.edit("a", "append", "x", if_version=kb.fetch("a").version)
    assert disk["a.md"] == "two\nx"


def test_guarded_files_and_other_kinds_are_not_changed(opened, disk):
    files = {"Journal/a.md": "a", "Private/b.md": "b", "AGENTS.md": "c", ".git/d.md": "d", "e.txt": "e", "f.md": "f"}
    kb = opened(files, protect=["Journal/"], exclude=["Private/"])
    before = disk.tree()
    for id in ("Journal/a.md", "Private/b.md", "AGENTS.md", ".git/d.md"):
        for attempt in (
            lambda id: kb.edit(id, "append", "x"),
            lambda id: kb.write(id, "x", overwrite=True),
            lambda id: kb.move(id, "out"),
            lambda id: kb.move("f", id.replace(".md", "/new.md") if "/" in id else "sub/" + id),
            kb.delete,
        ):
            with pytest.raises(Forbidden):
                attempt(id)
    for id in ("e.txt", "mail:a@example.com"):
        with pytest.raises(Forbidden):
            kb.edit(id, "append", "x")
    with pytest.raises(InvalidInput, match="folder"):
        kb.delete("Journal")
    assert disk.tree() == before


def test_a_read_only_base_refuses_every_write(vault, disk):
    disk.put({"a.md": "a"})
    with pkb.KnowledgeBase.open(vault, read_only=True, watch=False) as kb:
        for attempt in (lambda: kb.write("b", ""), lambda: kb.delete("a"), lambda: kb.move("a", "b")):
            with pytest.raises(Forbidden):
                attempt()
    assert disk.files() == {"a.md": b"a"}


@posix
def test_no_write_goes_through_a_symlink_out_of_the_source(opened, vault, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "a.md").write_text("a")
    (vault / "out").symlink_to(outside)
    (vault / "link.md").symlink_to(outside / "a.md")
    kb = opened({"in.md": ""})
    for attempt in (
        lambda: kb.write("out/b", "x"),
        lambda: kb.edit("link", "append", "x"),
        lambda: kb.move("in", "out/in"),
        lambda: kb.delete("out/a"),
    ):
        with pytest.raises(Forbidden):
            attempt()
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("a.md", "a")]


@posix
def test_the_mode_survives_an_edit_a_move_and_an_undone_deletion(opened, vault):
    kb = opened({"a.md": "a"})
    os.chmod(vault / "a.md", 0o600)
    kb.edit("a", "append", "x")
    kb.move("a", "b")
    kb.undo(kb.delete("b").change)
    assert stat.S_IMODE((vault / "b.md").stat().st_mode) == 0o600


def test_an_append_creates_the_daily_note(opened, disk):
    kb = opened()
    with pytest.raises(NotFound, match="append"):
        kb.edit("daily:today", "replace", "x", find="y")
    written = kb.edit("daily:today", "append", "- tea")
    assert abs(date.fromisoformat(written.id[:-3]) - date.today()).days <= 1
    assert disk[written.id] == "- tea\n"
    with pytest.raises(InvalidInput, match="daily:today"):
        kb.edit("daily:2026-02-30", "append", "x")


@pytest.mark.parametrize(
    ("others", "named"),
    [
        (["Daily/2026-03-01.md"], "'Daily'"),
        (["Daily/2026-03-01.md", "Journal/2026-03-01.md"], "'Daily', 'Journal'"),
        (["Daily/2026-03-01.md", "2026-02-01.md"], None),
        (["Private/Daily/2026-03-01.md"], None),
    ],
)
def test_without_settings_a_daily_note_is_at_the_top_and_other_folders_of_dated_notes_are_named(opened, others, named):
    kb = opened(dict.fromkeys(others, ""), exclude=["Private/"])
    written = kb.edit("daily:2026-03-02", "append", "- tea")
    assert written.id == "2026-03-02.md"
    assert named in written.notice if named else written.notice is None
    assert kb.edit("daily:2026-03-03", "append", "- tea").notice is None


def test_daily_notes_follow_the_vaults_settings(opened, disk):
    settings = {"folder": "/Days/", "format": "YYYY/MM-MMM/ddd Do [week] ww", "template": "Templates/Day"}
    template = "# {{title}}\r\n{{date:dddd, D MMMM}} [[{{yesterday}}]] {{date+1w:GGGG-[W]WW}} {{other}}\r\n## Log\r\n"
    kb = opened({".obsidian/daily-notes.json": json.dumps(settings), "Templates/Day.md": template})
    written = kb.edit("daily:2026-03-02", "append", "- tea", section="Log")
    assert written.id == "Days/2026/03-Mar/Mon 2nd week 10.md"
    assert disk[written.id] == (
        "# Mon 2nd week 10\r\nMonday, 2 March [[Sun 1st week 10]] 2026-W11 {{other}}\r\n## Log\r\n- tea\r\n"
    )
    assert kb.fetch("daily:2026-03-02").id == written.id


def test_daily_settings_do_not_get_round_the_guards(opened, disk):
    kb = opened({".obsidian/daily-notes.json": '{"template": "Private/t"}', "Private/t.md": "s"}, exclude=["Private/"])
    assert disk[kb.edit("daily:2026-03-02", "append", "x").id] == "x\n"
    disk.put({".obsidian/daily-notes.json": '{"folder": "../up"}'})
    with pytest.raises(Forbidden):
        kb.edit("daily:today", "append", "x")


@pytest.mark.parametrize("title", ["work:Meetings/x", "Work:x", " WORK: Meetings/x"])
def test_a_name_in_another_source_is_never_written_in_this_one(vault, disk, tmp_path, title):
    (tmp_path / "work").mkdir()
    disk.put({"a.md": ""})
    with pkb.KnowledgeBase.open(vault, tmp_path / "work", watch=False) as kb:
        for attempt in (lambda: kb.write(title, "x"), lambda: kb.move("a", title)):
            with pytest.raises(Forbidden, match="source 'work'"):
                attempt()
        assert kb.write("vault:Plans/x", "x").as_json().keys() == {"id", "version", "change"}
        kb.write("Work: what is next", "x")
    assert sorted(disk.files()) == ["Plans/x.md", "Work- what is next.md", "a.md"]
    assert not list((tmp_path / "work").iterdir())


@pytest.mark.parametrize(
    ("title", "told"),
    [
        ("C# notes", "wikilink"),
        ("Plan [old]", "wikilink"),
        ("x^2", "wikilink"),
        ("Films.base", "not a .base file"),
        ("Boards/Plan.canvas", "not a .canvas file"),
        ("data.CSV", "not a .csv file"),
        ("old\\Plan", "only `/` makes a folder"),
        ("wrok:Meetings/x", "only `/` makes a folder"),
        *((title, None) for title in ("C#/Basics", "Plan v1.2", "Dr. Who", "Why?", "Films.base.md", "At 10:30")),
    ],
)
def test_a_name_that_will_not_work_as_expected_gets_a_notice(opened, title, told):
    kb = opened({"a.md": ""})
    notices = [kb.write(title, "x").notice]
    assert kb.write(title, "y", overwrite=True).notice is None
    if "\\" not in title:
        notices.append(kb.move("a", f"Moved/{title}" if ":" not in title else f"{title} 2").notice)
    assert all(told in notice for notice in notices) if told else not any(notices)


def test_a_backslash_in_a_move_is_refused(opened, disk):
    kb = opened({"Plan.md": "", "old/a.md": ""})
    for id, to in (("Plan", "old\\Plan.md"), ("Plan", "old\\"), ("Plan", "a\\b/"), ("old", "new\\old")):
        with pytest.raises(InvalidInput, match="backslash"):
            kb.move(id, to)
    assert sorted(disk.files()) == ["Plan.md", "old/a.md"]
