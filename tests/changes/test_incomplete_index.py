"""What a change says, and what it leaves alone, when the index lacks some notes."""

import errno
import os

import pytest
from clients import connect

import pkb

ONE_MB = "[limits]\ntext_mb = 1"
PADDING = "\n" + "word " * 250_000


@pytest.fixture
def lock(vault, monkeypatch):
    """Closes a folder of the vault, as `chmod 0` does for everyone but root."""

    def lock_folder(name):
        folder = str(vault / name)

        def refuse(function, is_closed):
            real = getattr(os, function)

            def refusing(path=".", *arguments, **named):
                if is_closed(str(path).rstrip(os.sep)):
                    raise PermissionError(errno.EACCES, "Permission denied")
                return real(path, *arguments, **named)

            monkeypatch.setattr(os, function, refusing)

        for function in ("scandir", "listdir"):
            refuse(function, lambda path: path == folder)
        for function in ("stat", "lstat"):
            refuse(function, lambda path: path.startswith(folder + os.sep))

    return lock_folder


@pytest.fixture
def unindexed(enter):
    """Opens a knowledge base whose first index has not begun."""
    return lambda *folders: enter(pkb.KnowledgeBase.open(*folders, wait=False, watch=False))


def test_a_change_names_the_notes_and_folders_whose_links_it_could_not_check(opened, disk, lock):
    disk.put({"Closed/Menu.md": "[[Soup#Stock]]"})
    lock("Closed")
    kb = opened({"Soup.md": "# Stock\n", "Big.md": "[[Soup#Stock]] [[Stew]]" + PADDING}, top=ONE_MB)
    notice = "'Big.md', 'Closed' could not be read, so links there could not be checked."
    assert kb.write("Soup", "# Salt\n", overwrite=True).notice == notice
    deleted = kb.delete("Soup")
    assert deleted.notice == notice
    assert kb.undo(deleted.change).notice is None
    assert kb.undo(kb.write("Stew", "").change).notice == notice
    assert "Big" not in kb.delete("Big").notice


def test_an_undo_that_removes_a_note_says_that_the_index_is_incomplete(vault, disk, unindexed):
    disk.put({"Menu.md": "[[Soup]]"})
    kb = unindexed(vault)
    assert "not indexed yet" in kb.undo(kb.write("Soup", "").change).notice


def test_a_copy_does_not_silently_take_over_links_that_the_index_lacks(with_papers):
    files = {"Old/Rent.csv": "a,b", "Big.md": "![[Rent.csv]]" + PADDING}
    kb = with_papers(files, {"Rent.csv": "c,d", "Tax.csv": "e,f"}, ONE_MB)
    numbered = kb.attach("papers:Rent.csv")
    assert (numbered.id, numbered.notice) == ("Rent 1.csv", None)
    assert "may now lead to the copy. 'Big.md' could not" in kb.attach("papers:Rent.csv", "Rent.csv").notice
    assert kb.attach("papers:Tax.csv").notice is None


@pytest.mark.parametrize("what", ["tag", "property"])
def test_a_rename_leaves_and_names_a_note_that_is_too_large(opened, disk, what):
    big = "---\nold: 1\nrare: 1\n---\n#old #rare" + PADDING
    kb = opened({"Small.md": "---\nold: 1\n---\n#old", "Big.md": big}, top=ONE_MB)
    renamed = kb.rename(what, "old", "new")
    assert renamed.updated == ["Small.md"] and "'Big.md' could not be read" in renamed.notice
    with pytest.raises(pkb.NotFound, match=r"No note has .*'Big\.md' could not be read"):
        kb.rename(what, "rare", "new")
    assert disk["Big.md"] == big


def test_what_lies_in_a_closed_folder_is_not_called_missing(opened, disk, lock):
    disk.put({"Closed/Menu.md": "", "Soup.md": ""})
    lock("Closed")
    kb = opened()
    for operation in (
        lambda: kb.edit("Closed/Menu", "append", text="x"),
        lambda: kb.delete("Closed/Menu"),
        lambda: kb.move("Closed", "Open"),
        lambda: kb.browse("Closed"),
    ):
        with pytest.raises(pkb.Unavailable, match=r"'Closed' could not be read.*Permission denied"):
            operation()


def test_a_name_says_that_it_may_fit_a_note_that_is_not_indexed(vault, disk, unindexed):
    boss = "---\naliases: [Boss]\n---\nThe boss is away."
    disk.put({"Zed.md": boss})
    kb = unindexed(vault)
    kb.write("Ann", boss)
    assert "another one may be called 'Boss'" in kb.fetch("Boss").notice
    assert "another one may be called 'Boss'" in kb.summarize("Boss").notice
    assert kb.fetch("Ann").notice is None and kb.fetch("[[Ann]]").notice is None
    kb.delete("Zed")
    kb.sync(vectors=False)
    assert kb.fetch("Boss").notice is None


def test_an_empty_history_says_that_the_name_may_be_of_a_note_that_is_not_indexed(vault, disk, unindexed):
    disk.put({"Zed.md": "---\naliases: [Boss]\n---\n"})
    kb = unindexed(vault)
    assert "one may be called 'Boss'" in kb.history("Boss").notice
    assert kb.history("Zed").notice is None


@pytest.mark.anyio
async def test_a_prompt_and_a_resource_say_that_a_document_was_read_in_part(vault, disk, home, era):
    (home / "config.toml").write_text("[limits]\nother_text_mb = 1", "utf-8")
    disk.put({"server.log": "a line\n" * 200_000})
    async with connect(vault, era) as client:
        prompt = await client.get_prompt("summarize_item", {"id": "server.log"})
        resource = await client.read_resource("pkb://documents/server.log")
    assert "Only its first 1 MB" in prompt.messages[0].content.text
    assert resource.contents[0].text.startswith("[Notice: Only its first 1 MB")
