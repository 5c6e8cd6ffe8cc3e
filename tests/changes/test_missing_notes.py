"""An answer about a deleted, misplaced or damaged file says what pkb knows of it."""

import pytest
from clients import call, connect, found, refusal

from pkb import NotFound


@pytest.mark.anyio
async def test_every_answer_about_a_deleted_note_leads_to_its_history(vault, disk, era):
    disk.put({"References/Jazz.md": "Bebop", "Other.md": "Swing"})
    async with connect(vault, era) as client:
        await found(client, "bebop")
        await call(client, "history", outside=True)
        (vault / "References/Jazz.md").unlink()
        [change] = (await call(client, "history", outside=True))["changes"]
        hint = "Deleted: 'References/Jazz.md'. `history`"
        for id in ("Jazz", "Jazz.md", "References/Jazz.md"):
            assert (await call(client, "history", id=id, outside=True))["changes"] == [change]
            assert hint in (await call(client, "history", id=id))["notice"]
            assert hint in (await call(client, "status", id=id))["problems"][0]["reason"]
            assert hint in await refusal(client, "fetch", id=id)
        assert (await call(client, "fetch", id="Jazz", version=change["version_before"]))["text"] == "Bebop"


def test_a_deleted_note_that_is_excluded_is_not_named(opened):
    opened({"Private/Jazz.md": "Bebop"}).delete("Private/Jazz")
    kb = opened(exclude=["Private/"])
    assert kb.history("Jazz").changes == []
    with pytest.raises(NotFound) as error:
        kb.fetch("Jazz")
    assert "Private" not in str(error.value)


def test_daily_notes_whose_folder_has_moved_are_named(opened):
    kb = opened({".obsidian/daily-notes.json": '{"folder": "Days"}', "Days/2025-06-18.md": "Rain"})
    assert "still look in 'Days'" in kb.move("Days", "Journal").notice
    with pytest.raises(NotFound, match="Journal/2025-06-18"):
        kb.fetch("daily:2025-06-18")
    assert "'Journal/2025-06-18.md'" in kb.edit("daily:2025-06-18", "append", text="Sun").notice
    assert kb.edit("daily:2025-06-19", "append", text="Sun").notice is None


def test_attaching_a_damaged_document_says_so(with_papers):
    kb = with_papers({}, {"cut.pdf": b"%PDF-1.4 cut off"})
    assert kb.status("papers:cut.pdf").problems[0].reason in kb.attach("papers:cut.pdf").notice
