"""`exclude` and `protect`: what they match, and from when on."""

import random
import subprocess
import time
from contextlib import suppress

import pytest
import tomlkit
from clients import call, connect, fill, found, pkb, refusal
from servers import require_program

from pkb import Forbidden, KnowledgeBase
from pkb.config import Config

NAMES = ["a", "b", "Ab", "a b", "x1", "#a", "!a", "[a]"]
GLOBS = [*NAMES, "*", "**", "?", "a*", "*.md", "A.md", "b.*", "[ab]", "[!a]*", "x[[:digit:]]*", "\\#a*", "\\[a]*"]


def any_pattern(rng):
    middle = "/".join(rng.choice(GLOBS) for _ in range(rng.choice([1, 1, 1, 2, 3])))
    return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + middle + rng.choice(["", "", "/", " "])


def ignored_by_git(vault, patterns, paths):
    (vault / ".git/info/exclude").write_text("\n".join(patterns) + "\n")
    command = ["git", "-c", "core.ignorecase=true", "-c", "core.excludesFile=", "check-ignore", "-z", "--stdin"]
    done = subprocess.run(command, cwd=vault, input="\0".join(paths), text=True, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return set(done.stdout.split("\0")) - {""}


def refused(attempt, paths):
    allowed = set()
    for path in paths:
        with suppress(Forbidden):
            attempt(path)
            allowed.add(path)
    return set(paths) - allowed


@pytest.mark.parametrize("seed", range(4))
def test_patterns_mean_what_they_do_to_git_for_the_walk_and_for_ids(vault, seed):
    rng = random.Random(seed)
    paths = sorted({"/".join(rng.choices(NAMES, k=rng.randint(1, 4))) + ".md" for _ in range(40)})
    subprocess.run([require_program("git"), "init", "-q", fill(vault, dict.fromkeys(paths, "text"))], check=True)
    lists = [["a/", "!b.md"], ["*", "!*/", "!a.md"], ["*.md", "!a"], ["a/**", "!a/b/"], ["a/*", "!a/b"]]
    lists += [[any_pattern(rng) for _ in range(rng.randint(1, 5))] for _ in range(25)]
    for exclude, protect in zip(lists, reversed(lists), strict=True):
        excluded, protected = ignored_by_git(vault, exclude, paths), ignored_by_git(vault, protect, paths)
        config = Config(semantic=False, sources={"notes": {"url": str(vault), "exclude": exclude, "protect": protect}})
        with KnowledgeBase.open(config=config, watch=False) as kb:
            staged = kb.staged(kb.new_draft())
            assert {item.id for item in kb.matches("")} == set(paths) - excluded, exclude
            assert refused(lambda path: kb.fetch(f"notes:{path}"), paths) == excluded, exclude
            assert refused(staged.delete, paths) == excluded | protected, (exclude, protect)


def configure(home, **sources):
    (home / "config.toml").write_text(tomlkit.dumps({"sources": sources}))


@pytest.mark.parametrize(
    ("pattern", "folder"),
    [("strasse", "Straße"), ("Straße/", "STRASSE"), ("stra?e", "Straße"), ("iş", "İş"), ("Café", "Cafe\u0301")],
)
def test_a_pattern_hides_its_name_in_any_case_and_form(vault, home, pattern, folder):
    configure(home, notes={"url": str(vault), "exclude": [pattern]})
    with KnowledgeBase.open(fill(vault, {f"{folder}/a.md": "x", "b.md": "x"}), watch=False) as kb:
        assert [item.id for item in kb.matches("")] == ["b.md"]


def test_a_list_of_what_is_wanted_leaves_its_folders_movable(vault, home):
    configure(home, notes={"url": str(vault), "exclude": ["*", "!*/", "!*.md"]})
    with KnowledgeBase.open(fill(vault, {"Work/a.md": "x", "Work/key.txt": "x"}), watch=False) as kb:
        assert kb.move("Work", "Job").id == "Job"
    assert {path.relative_to(vault).as_posix() for path in vault.rglob("*.*")} == {"Job/a.md", "Work/key.txt"}


@pytest.mark.parametrize("name", ["CLAUDE.md", "CLAUDE.local.md", "Sub/gemini.md", "AGENTS.override.md", "QWEN.md"])
def test_no_pattern_lets_an_assistant_change_what_assistants_obey(vault, home, name):
    configure(home, notes={"url": str(vault), "protect": ["*", "!*/", "!*.md"]})
    with KnowledgeBase.open(fill(vault, {name: "rules", "a.md": "x"}), watch=False) as kb:
        for attempt in (lambda: kb.edit(name, "append", "x"), lambda: kb.move("a", f"New/{name}")):
            with pytest.raises(Forbidden, match="assistants obey"):
                attempt()


@pytest.mark.anyio
@pytest.mark.parametrize("by_folder", [False, True], ids=["stored sources", "a folder"])
async def test_a_change_of_the_guards_holds_from_the_next_call(vault, home, era, by_folder):
    fill(vault, {"Private/a.md": "apple #secret", "b.md": "apple [[a]]"})
    configure(home, notes={"url": str(vault)})
    async with connect(vault if by_folder else None, era) as client:
        assert len(await found(client, "apple")) == 2
        await call(client, "edit", id="Private/a", action="append", text="more")

        pkb("add", vault, "--exclude", "Private/", "--protect", "b.md")
        assert [hit["id"] for hit in (await call(client, "search", query="apple"))["results"]] in (["b.md"], [])
        assert await found(client, "apple") == ["b.md"]
        assert (await call(client, "browse"))["tags"] == (await call(client, "history"))["changes"] == []
        assert "exclude" in await refusal(client, "fetch", id="Private/a.md")
        assert "protect" in await refusal(client, "execute_code", code="await delete('b')")

        (home / "config.toml").write_text("exclude = [")
        assert "config.toml" in await refusal(client, "fetch", id="Private/a.md")

        fill(vault, {"Private/c.md": "apple"})
        configure(home, notes={"url": str(vault)})
        await call(client, "delete", id="b")
        assert sorted(await found(client, "apple")) == ["Private/a.md", "Private/c.md"]


def test_a_folder_inside_or_around_a_stored_source_keeps_its_guards(vault, home):
    fill(vault, {"Notes/Work/Pay/a.md": "x", "Notes/Work/b.md": "x", "Notes/Apart/c.md": "x", "Pay/d.md": "x"})
    guards = {"exclude": ["/Work/Pay/", "Apart/**"], "protect": ["b.md"]}
    configure(home, notes={"url": str(vault / "Notes"), **guards})
    visible = {"Notes/Work": ["b.md"], "": ["Notes/Work/b.md", "Pay/d.md"], "Notes/Apart": ["c.md"]}
    for folder, ids in visible.items():
        with KnowledgeBase.open(vault / folder, watch=False) as kb:
            assert sorted(item.id for item in kb.matches("")) == ids
            assert refused(kb.staged(kb.new_draft()).delete, ids) == {id for id in ids if id.endswith("b.md")}


def test_a_stored_source_around_another_shows_nothing_that_it_excludes(vault):
    fill(vault, {"Notes/Private/a.md": "x", "Notes/[old]/b.md": "x", "Notes/Keys/c.md": "x", "Private/d.md": "x"})
    pkb("add", vault / "Notes", "--exclude", "./Private/", "--exclude", vault / "Notes/[old]")
    pkb("add", vault, "--exclude", "Keys/")
    with KnowledgeBase.open(watch=False) as kb:
        assert [item.id for item in kb.matches("")] == ["vault:Private/d.md"]


def test_settings_that_an_editor_is_saving_lift_no_guard(vault, home, monkeypatch):
    def finish_saving(seconds=0):
        configure(home, notes={"url": str(vault), "exclude": ["Private/"]})

    finish_saving()
    with KnowledgeBase.open(fill(vault, {"Private/a.md": "x"}), watch=False) as kb:
        (home / "config.toml").write_text("")
        monkeypatch.setattr(time, "sleep", finish_saving)
        with pytest.raises(Forbidden):
            kb.fetch("Private/a.md")
