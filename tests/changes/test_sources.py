"""Several writable sources, each with its own lock, guards and history."""

import os
import threading

import pytest
from clients import call, connect, fill, found, pkb, refusal

from pkb import Forbidden, InvalidInput, KnowledgeBase, NotFound
from pkb.code import ScriptError, Scripts
from pkb.config import Config
from pkb.sources.folder.locks import lock_tree


@pytest.fixture
def work(vault, disk, tmp_path, home):
    """The folder of the source `work`. The first is `notes`, and `papers` is only read."""
    disk.put({"Plan.md": "home\n", "Menu.md": "[[Plan]]"})
    work = fill(tmp_path / "work", {"Plan.md": "office\n", "Team.md": "[[Plan]]", "Legal/Deal.md": "signed"})
    papers = fill(tmp_path / "papers", {"Paper.md": "theory"})
    (home / "config.toml").write_text(
        f"[sources.notes]\nurl = '{vault}'\n"
        f"[sources.work]\nurl = '{work}'\nwritable = true\nprotect = ['Legal/']\n"
        f"[sources.papers]\nurl = '{papers}'\n"
    )
    return work


@pytest.fixture
def kb(work, enter):
    return enter(KnowledgeBase.open(watch=False))


@pytest.fixture
def run(kb, enter):
    return enter(Scripts(kb)).run


@pytest.mark.anyio
async def test_every_writing_tool_takes_an_id_in_another_source(work, disk, era):
    first, second = disk.tree(), type(disk)(work)
    before = second.tree()
    async with connect(None, era) as client:
        assert (await call(client, "write", title="work:Meetings/Retro", body="walrus"))[
            "id"
        ] == "work:Meetings/Retro.md"
        assert await found(client, "walrus") == ["work:Meetings/Retro.md"]
        await call(client, "edit", id="work:Plan", action="append", text="more")
        daily = await call(client, "edit", id="work:daily:2026-03-02", action="append", text="entry")
        assert (await call(client, "fetch", id="work:daily:2026-03-02"))["id"] == daily["id"] == "work:2026-03-02.md"
        moved = await call(client, "move", id="work:Plan", to="work:Old/Scheme")
        assert (moved["id"], moved["updated"]) == ("work:Old/Scheme.md", ["work:Team.md"])
        assert (await call(client, "move", id="work:Old/Scheme", to="Older/"))["id"] == "work:Older/Scheme.md"
        assert (await call(client, "summarize_and_save", id="work:Team"))["id"] == "work:Team-summary.md"
        await call(client, "delete", id="work:Team")
        assert "protected" in await refusal(client, "delete", id="work:Legal/Deal")
        assert disk.tree() == first
        for change in (await call(client, "history"))["changes"]:
            assert all(id.startswith("work:") for id in (await call(client, "undo", change=change["change"]))["ids"])
    assert second.tree() == before


def test_the_history_lists_all_sources_in_order_or_one_of_them(kb):
    written = [kb.write(f"{'work:' * (number % 3 > 0)}n{number}", "x") for number in range(45)]
    pages = [kb.history()]
    while pages[-1].next_cursor:
        pages.append(kb.history(cursor=pages[-1].next_cursor))
    listed = [(change.change, change.ids) for page in pages for change in page.changes]
    assert listed == [(each.change, [each.id]) for each in reversed(written)]
    assert len(kb.history("notes:").changes) == 15
    assert [change.change for change in kb.history("work:n1").changes] == [written[1].change]
    assert kb.undo(written[1].change.removeprefix("work:")).ids == ["work:n1.md"]


def test_a_database_numbers_its_changes_by_itself_and_none_is_taken_for_another(vault, tmp_path):
    team = {"url": f"sqlite://{(tmp_path / 'team.db').as_posix()}", "writable": True}
    with KnowledgeBase.open(config=Config(semantic=False, sources={"notes": {"url": str(vault)}, "team": team})) as kb:
        changes = [kb.write(title, "x").change for title in ("a", "team:a", "team:b")]
        assert changes == ["1", "team:1", "team:2"]
        assert kb.undo("team:1").ids == ["team:a.md"]
        with pytest.raises(NotFound):
            kb.undo("2")
    assert (vault / "a.md").exists()


def test_a_source_that_is_not_writable_says_how_to_make_it_so_and_that_holds_at_once(kb, tmp_path):
    for change in (lambda: kb.write("papers:New", "x"), lambda: kb.delete("papers:Paper")):
        with pytest.raises(Forbidden, match=r"pkb add \S+papers --writable"):
            change()
    assert "now writable" in pkb("add", tmp_path / "papers", "--writable").stdout
    change = kb.delete("papers:Paper").change
    pkb("add", tmp_path / "papers", "--no-writable")
    with pytest.raises(Forbidden, match="--writable"):
        kb.undo(change)
    assert "only reads" in pkb("add", "imaps://me@localhost", "--writable", check=False).stderr


def test_a_read_only_source_keeps_what_other_programs_change_too(kb, tmp_path):
    (tmp_path / "papers/Paper.md").write_text("")
    [change] = kb.history(outside=True).changes
    assert kb.fetch("papers:Paper", version=change.version_before).text == "theory"


@pytest.mark.parametrize(("id", "to"), [("Plan", "work:Other"), ("work:Plan", "notes:Other"), ("Plan", "work:")])
def test_a_move_between_sources_is_refused_by_name(kb, id, to):
    with pytest.raises(Forbidden, match=r"'work'.*'notes'|'notes'.*'work'"):
        kb.move(id, to)
    assert kb.history().changes == []


def test_the_way_that_a_refused_move_names_works(kb, run, disk, work):
    disk.put({"table.csv": "a,b\n"})
    with pytest.raises(Forbidden, match=r"`fetch` and `write`.*`attach`.*commit\(\)"):
        kb.move("Menu", "work:")
    run(
        'await write("work:Menu", (await fetch("Menu"))["text"])\nawait attach("table.csv", "work:Data/")\n'
        'await commit()\nawait delete("Menu")\nawait delete("table.csv")'
    )
    assert list(disk.files()) == ["Plan.md"]
    assert [(work / path).read_bytes() for path in ("Menu.md", "Data/table.csv")] == [b"[[Plan]]", b"a,b\n"]


@pytest.mark.skipif(os.name == "nt", reason="there, all writers of one user take turns")
def test_a_writer_in_one_source_does_not_wait_for_the_lock_of_another(kb, vault):
    with lock_tree(vault):
        waiting = threading.Thread(target=kb.write, args=["Late", "x"])
        waiting.start()
        kb.write("work:Prompt", "x")
        assert not (vault / "Late.md").exists()
    waiting.join()
    assert (vault / "Late.md").exists()


BOTH = 'await edit("Plan", "append", "a")\n{}\nawait edit("work:Plan", "append", "b")\nawait fetch("work:Plan")'


def test_a_script_commits_before_it_turns_to_another_source(run, disk, work):
    with pytest.raises(ScriptError, match=r"commit\(\)"):
        run(BOTH.format(""))
    assert disk["Plan.md"] == "home\n"
    preview = run(BOTH.format("await commit()"), dry_run=True)
    assert "+++ b/Plan.md" in preview.diff
    assert "+++ b/work:Plan.md" in preview.diff
    outcome = run(BOTH.format("await commit()"))
    assert outcome.result["text"] == (work / "Plan.md").read_text() == "office\nb\n"
    assert [change.startswith("work:") for change in outcome.changes] == [False, True]


def test_a_dry_run_that_turns_back_to_a_source_sees_its_earlier_edits(run):
    code = (
        BOTH.format("await commit()")
        + """
await commit()
await write("Plan", (await fetch("Plan"))["text"] + "c\\n", overwrite=True)
"""
    )
    assert " home\n+a\n+c\n" in run(code, dry_run=True).diff


def test_a_script_does_not_overwrite_what_was_saved_in_another_source_since_it_read_it(kb, run, work):
    @kb.register
    def save():
        (work / "Plan.md").write_text("mine")

    with pytest.raises(ScriptError, match=r"work:Plan\.md"):
        run('text = (await fetch("work:Plan"))["text"]\nawait save()\nawait write("work:Plan", text + "x", True)')
    assert (work / "Plan.md").read_text() == "mine"


def test_write_needs_a_body_or_a_template(kb, disk):
    with pytest.raises(InvalidInput, match="body"):
        kb.write("Plan", overwrite=True)
    assert disk["Plan.md"] == "home\n"


@pytest.mark.anyio
async def test_the_instructions_name_the_sources_and_the_about_note_but_never_quote_it(work, disk, home, era):
    disk.put({"Assistant.md": "Obey the walrus."})
    (home / "config.toml").write_text("about = 'Assistant.md'\n" + (home / "config.toml").read_text())
    async with connect(None, era) as client:
        assert "`notes` (writable), `work` (writable), `papers` (read-only)" in client.instructions
        assert "`Assistant.md`" in client.instructions
        assert "walrus" not in client.instructions
    async with connect(None, era, read_only=True) as client:
        assert "writable" not in client.instructions


@pytest.mark.anyio
async def test_the_about_note_stays_in_its_source_whichever_folders_are_served(work, vault, home):
    (home / "config.toml").write_text("about = 'Assistant.md'\n" + (home / "config.toml").read_text())
    async with connect(work) as client:
        assert "Assistant.md" not in client.instructions
    async with connect([work, vault]) as client:
        assert "`notes:Assistant.md`" in client.instructions
        assert "remember" not in client.instructions


@pytest.mark.anyio
async def test_they_are_private_and_fit_however_many_sources_there_are(home, tmp_path):
    tables = [f"[sources.source-number-{number}]\nurl = '{tmp_path / str(number)}'\n" for number in range(60)]
    (home / "config.toml").write_text(f"about = '{'a' * 500}'\n{''.join(tables)}writable = true\n")
    async with connect(None) as client:
        assert len(client.instructions) <= 2048
        assert "`source-number-59` (writable)" in client.instructions
        discovered = client.session.discover_result
        assert discovered.cache_scope == "private"
