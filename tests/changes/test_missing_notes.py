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


def calls_about(id):
    yield from ((tool, {"id": id}) for tool in ("fetch", "links", "delete", "summarize", "read_base", "view_image"))
    yield from ((tool, {"document": id}) for tool in ("attach", "download_document"))
    yield "edit", {"id": id, "action": "append", "text": "More"}
    yield "move", {"id": id, "to": "Elsewhere"}
    yield "rename", {"id": id, "what": "heading", "old": "A", "new": "B"}
    yield "search", {"query": f"related:{id}"}


@pytest.mark.anyio
async def test_every_error_for_an_unknown_id_says_where_its_note_went(vault, disk, era):
    disk.put({"Music/Jazz.md": "Bebop"})
    async with connect(vault, era) as client:
        await call(client, "move", id="Music/Jazz", to="Music/Swing")
        await call(client, "move", id="Music/Swing", to="Blues")
        for tool, arguments in calls_about("Music/Jazz.md"):
            assert (await refusal(client, tool, **arguments)).endswith(" Moved to: 'Blues.md'."), tool
        assert len((await call(client, "history", id="Jazz"))["changes"]) == 2

        deleted = await call(client, "delete", id="Blues")
        for tool, arguments in (*calls_about("Blues"), *calls_about("Jazz")):
            assert (await refusal(client, tool, **arguments)).count("Deleted: 'Blues.md'. `history`") == 1, tool
        history = await call(client, "history", id="Blues")
        assert (history["changes"][0]["change"], history.get("notice")) == (deleted["change"], None)

        await call(client, "write", title="Blues", body="Another note")
        assert "Blues" not in await refusal(client, "fetch", id="Jazz")


def test_a_move_into_or_out_of_an_excluded_folder_is_not_named(opened):
    kb = opened({"Jazz.md": "Bebop", "Private/Soul.md": "Motown"})
    kb.move("Jazz", "Private/Swing")
    kb.move("Private/Soul", "Funk")
    kb = opened(exclude=["Private/"])
    for name in ("Jazz", "Soul"):
        with pytest.raises(NotFound) as error:
            kb.delete(name)
        assert "Moved" not in str(error.value)


def test_a_deleted_daily_note_is_named(opened):
    kb = opened({"2025-06-18.md": "Rain"})
    kb.delete("daily:2025-06-18")
    for operation in (kb.fetch, kb.delete):
        with pytest.raises(NotFound, match="Deleted: '2025-06-18"):
            operation("daily:2025-06-18")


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
    written = kb.write("daily:2025-06-18", "Fog")
    assert "'Journal/2025-06-18.md'" in written.notice
    kb.undo(written.change)
    assert kb.write("daily:2025-06-20", "Fog").notice is None
    assert "'Journal/2025-06-18.md'" in kb.edit("daily:2025-06-18", "append", text="Sun").notice
    assert kb.edit("daily:2025-06-19", "append", text="Sun").notice is None


def test_attaching_a_damaged_document_says_so(with_papers):
    kb = with_papers({}, {"cut.pdf": b"%PDF-1.4 cut off"})
    assert kb.status("papers:cut.pdf").problems[0].reason in kb.attach("papers:cut.pdf").notice
