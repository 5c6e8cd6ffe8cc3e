"""Another program has a file open, as a virus scanner does. These are real handles, and Windows' own refusals."""

import pytest
from clients import fill

from pkb import KnowledgeBase, held_files
from pkb.config import SourceSettings
from pkb.errors import Conflict, Unavailable
from pkb.index.text import damage
from pkb.sources.opening import open_source

pytestmark = pytest.mark.wine

LINKING = {f"{number}.md": "[[a]]\n" for number in range(10)}


class Scanner:
    """It holds a file until pkb has paused twice for it."""

    def __init__(self):
        self.pauses, self.meanwhile = [], lambda: None

    def hold(self, path, *, sharing=1):
        import win32file

        self._handle = win32file.CreateFile(
            str(path), win32file.GENERIC_READ, sharing, None, win32file.OPEN_EXISTING, 0, None
        )

    def sleep(self, seconds):
        self.pauses.append(seconds)
        if len(self.pauses) == 2:
            self._handle.Close()
            self.meanwhile()


@pytest.fixture
def scanner(monkeypatch):
    monkeypatch.setattr(held_files, "time", scanner := Scanner())
    return scanner


@pytest.fixture
def kb(vault, enter):
    return enter(KnowledgeBase.open(fill(vault, {"a.md": "old\n", **LINKING}), watch=False))


def files(vault):
    return {path.name: path.read_bytes().decode() for path in vault.iterdir()}


def test_every_kind_of_change_waits_for_a_file_that_is_held_for_a_moment(kb, vault, scanner):
    def while_held(name, change, **how):
        scanner.pauses.clear()
        scanner.hold(vault / name, **how)
        done = change()
        assert len(scanner.pauses) == 2
        return done

    while_held("a.md", lambda: kb.edit("a.md", "replace", "new", find="old"))
    while_held("a.md", lambda: kb.edit("a.md", "replace", "newer", find="new"), sharing=0)
    while_held("a.md", lambda: kb.move("a.md", "b.md"))
    moved = while_held("7.md", lambda: kb.move("b.md", "c.md"))
    while_held("7.md", lambda: kb.undo(moved.change))
    while_held("0.md", lambda: kb.delete("0.md"))
    assert files(vault) == {"b.md": "newer\n"} | {f"{number}.md": "[[b]]\n" for number in range(1, 10)}


def test_what_the_holder_saves_meanwhile_is_not_overwritten(kb, vault, scanner):
    def saving(name, text):
        scanner.pauses.clear()
        scanner.hold(vault / name)
        scanner.meanwhile = lambda: (vault / name).write_bytes(text.encode())

    saving("a.md", "theirs\n")
    kb.edit("a.md", "append", "ours")
    assert files(vault)["a.md"].split() == ["theirs", "ours"]

    version = kb.fetch("a.md").version
    saving("a.md", "theirs again\n")
    with pytest.raises(Conflict):
        kb.edit("a.md", "append", "ours", if_version=version)

    saving("7.md", "their [[a]]\n")
    kb.move("a.md", "b.md")
    saving("0.md", "theirs\n")
    kb.undo(kb.delete("0.md").change)
    assert [files(vault)[name] for name in ("b.md", "7.md", "0.md")] == ["theirs again\n", "their [[b]]\n", "theirs\n"]


def test_a_file_that_stays_open_fails_the_whole_change_after_two_seconds(kb, vault, scanner):
    scanner.sleep = scanner.pauses.append
    with open(vault / "7.md", "rb"), pytest.raises(Unavailable, match=r"'7\.md'.*close it there.*Nothing was changed"):
        kb.move("a.md", "b.md")
    assert sum(scanner.pauses) == pytest.approx(2, abs=0.1)
    assert files(vault) == {"a.md": "old\n", **LINKING}


def test_the_text_index_goes_on_after_a_commit_that_was_refused(kb, vault, home, scanner, monkeypatch):
    monkeypatch.setattr(damage, "time", scanner)
    [meta] = home.glob("index/*/text-*/meta.json")
    fill(vault, {"a.md": "grape"})
    scanner.hold(meta)
    kb.sync()
    assert len(scanner.pauses) == 2
    assert [hit.id for hit in kb.search("grape").results] == ["a.md"]


def test_a_file_that_pkb_is_reading_can_be_moved_and_deleted(vault):
    fill(vault, {"a.md": "old\n"})
    reading = open_source("notes", SourceSettings(url=str(vault))).chunks("a.md")
    assert next(reading) == b"old\n"
    (vault / "a.md").rename(vault / "b.md")
    (vault / "b.md").unlink()
    reading.close()
    assert files(vault) == {}


@pytest.mark.parametrize("held", ["daily-notes.json", "config.toml"])
def test_settings_that_are_held_for_a_moment_are_waited_for(kb, vault, home, scanner, held):
    fill(vault, {".obsidian/daily-notes.json": '{"folder": "Daily"}'})
    fill(home, {"config.toml": ""})
    scanner.hold(home / held if held == "config.toml" else vault / ".obsidian" / held, sharing=0)
    assert kb.edit("daily:today", "append", "Rain.").id.startswith("Daily/") and len(scanner.pauses) == 2
