"""Long paths, and the many names by which Windows would open one file."""

import os
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
from clients import fill, pkb

from pkb import KnowledgeBase
from pkb.code.calls import ProgramCall, ToolCall
from pkb.errors import PkbError
from pkb.paths import quote_for_shell
from pkb.sources.folder.disk_paths import disk_prefix

pytestmark = pytest.mark.wine

DEEP = "/".join(["A folder with quite a long name, as a mail program makes them"] * 5)


def literal(folder):
    return Path(rf"\\?\{folder}")


def ids(kb, query):
    return sorted(hit.id for hit in kb.search(query).results)


@pytest.fixture
def too_long():
    """The paths that Windows would refuse. Wine takes them all the same."""
    refused, is_listening = [], True

    def listen(event, arguments):
        if is_listening and (event == "open" or event.startswith("os.")):
            paths = [os.fspath(path) for path in arguments[:2] if isinstance(path, str | Path)]
            refused.extend(path for path in paths if len(path) >= 248 and not path.startswith("\\\\?\\"))

    sys.addaudithook(listen)
    yield refused
    is_listening = False


def test_a_file_beyond_260_characters_is_read_changed_moved_and_brought_back(vault, too_long):
    fill(literal(vault), {f"{DEEP}/a.md": "apple\n", f"{DEEP}/list.csv": "fruit\npear\n", "b.md": "[[a]]\n"})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert (ids(kb, "apple"), ids(kb, "pear")) == ([f"{DEEP}/a.md"], [f"{DEEP}/list.csv"])
        kb.edit(f"{DEEP}/a.md", "replace", "plum", find="apple")
        kb.move(f"{DEEP}/a.md", f"{DEEP}/More/c.md")
        kb.undo(kb.delete(f"{DEEP}/More/c.md").change)
        assert ids(kb, "plum") == [f"{DEEP}/More/c.md"]
        assert kb.fetch("c").url == (vault / DEEP / "More/c.md").as_uri()
    assert (vault / "b.md").read_bytes() == b"[[c]]\n"
    assert too_long == []


def test_the_root_of_a_drive_and_a_share_get_their_own_forms():
    assert disk_prefix(Path("D:/")) == "\\\\?\\D:\\"
    assert disk_prefix(Path("//nas/home/Notes")) == "\\\\?\\UNC\\nas\\home\\Notes\\"


def test_a_suggested_command_suits_the_shells_of_windows():
    paths = [r"C:\Notes", r"C:\R&D Notes", r"C:\Ada's $5"]
    assert list(map(quote_for_shell, paths)) == [r"C:\Notes", r'"C:\R&D Notes"', r"'C:\Ada''s $5'"]


def test_a_name_that_another_system_has_made_is_a_file_like_any_other(vault):
    names = ["Etc./a.md", "Etc/a.md", "aux.md"]
    fill(literal(vault), {name: f"apple in {name}" for name in names})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert ids(kb, "apple") == names
        assert [kb.fetch(name).text for name in names] == [f"apple in {name}" for name in names]
        assert [kb.write(title, "").id for title in ("CON", "COM¹", "Why?./a:b")] == [
            "CON-.md",
            "COM¹-.md",
            "Why-/a-b.md",
        ]


def test_no_other_spelling_reaches_what_is_excluded_or_protected(vault, home):
    import win32api

    before = {"Private notes/a.md": "secret", "Work/Old/a.md": "secret", "CLAUDE.md": "rules", "Kept/a.md": "rules"}
    fill(vault, before | {"../beside.md": "secret"})
    pkb("add", vault, "--exclude", ".\\Private notes\\", "--protect", "Kept/")
    settings = (home / "config.toml").read_text("utf-8")
    (home / "config.toml").write_text(settings.replace("exclude = [", r"exclude = ['Work\Old', "), "utf-8")
    short = os.path.basename(win32api.GetShortPathName(str(vault / "Private notes")))
    hidden = [r"Private notes\a.md", "Private notes./a.md", "PRIVATE NOTES/a.md", f"{short}/a.md", "Work/Old/a.md"]
    outside = [r"..\beside.md", r"x\..\..\beside.md", str(vault.parent / "beside.md"), f"{vault.drive}../beside.md"]
    guarded = ["CLAUDE.md.", "CLAUDE.md::$DATA", "claude.md", r"Kept\a.md", "Kept./a.md"]
    with KnowledgeBase.open(watch=False) as kb:
        assert ids(kb, "secret") == []
        for id in hidden + outside:
            with pytest.raises(PkbError):
                kb.fetch(id)
        for id in hidden + outside + guarded:
            with pytest.raises(PkbError):
                kb.delete(id)
    assert {name: (vault / name).read_text() for name in before} == before


def test_guards_hold_for_folders_that_begin_with_a_sign_and_under_the_prefix_of_long_paths(vault):
    folders = ["!inbox", "#hr", "[old]"]
    fill(vault, {f"Work/{folder}/a.md": "secret" for folder in folders} | {"Work/Open/a.md": "apple"})
    pkb("add", vault, *(f"--exclude=Work\\{folder}" for folder in folders))
    with KnowledgeBase.open(literal(vault), watch=False) as kb:
        assert ids(kb, "secret") == [] and ids(kb, r"path:Work\Open") == ["Work/Open/a.md"]


def test_a_file_url_is_followed_however_its_drive_is_written(vault):
    path = quote((vault / "a.md").as_posix()[2:])
    letter = vault.drive[0]
    urls = [f"file:///{letter}:{path}", f"file:///{letter.lower()}%3A{path}"]
    fill(vault, {"a.md": "", **{f"{number}.md": f"[a]({url})" for number, url in enumerate(urls)}})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert sorted(link.id for link in kb.links("a.md").backlinks) == ["0.md", "1.md"]


def test_a_date_before_1970_is_kept(vault):
    fill(vault, {"a.md": "---\ndate: 1965-03-02\n---\napple", "b.md": "---\ndate: 1965-03-02T10:00\n---\napple"})
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert ids(kb, "apple after:1965-01-01T10:00 before:1966") == ["a.md", "b.md"]


def test_a_suggested_rule_suits_the_shells_of_windows():
    call = ProgramCall(words=["git", "two words", "--oneline"])
    assert call.remedy().endswith('pkb allow git "two words" --oneline')
    assert ToolCall(server="up", tool="a b", arguments={}).remedy().endswith('--upstream up "a b"')
