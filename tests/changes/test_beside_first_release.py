"""A server of 0.1.0 may go on running on the same state. It logs its changes, and knows nothing of the copies."""

import json
import sqlite3
import time
import zlib
from contextlib import closing, contextmanager

import pytest
from clients import call, connect, found

from pkb.sources.folder.source import LocalFolder

NOTES = {"Jazz.md": "Miles\n", "Menu.md": "See [[Jazz]].\n", "Old.md": "stale\n"}


class OldServer:
    """Writes rows and files as 0.1.0 does. A step is (path, origin, text before, text after)."""

    def __init__(self, disk, home):
        self.disk, self.home = disk, home

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.home / "state/state.db", timeout=60)) as state, state:
            return state.execute(statement, values).fetchall()

    @contextmanager
    def pending(self, operation, *steps):
        [(number,)] = self.sql(
            "INSERT INTO changes (store, time, operation, principal, status, undone, details)"
            " VALUES (?, ?, ?, '', 'pending', 0, '{}') RETURNING number",
            str(self.disk.root.resolve()),
            time.time(),
            operation,
        )
        for position, (path, origin, *texts) in enumerate(steps):
            packed = [text and zlib.compress(text.encode()) for text in texts]
            self.sql("INSERT INTO steps VALUES (?, ?, ?, ?, 'null', ?, ?)", number, position, path, origin, *packed)
        for path, origin, _, after in steps:
            if origin:
                (self.disk.root / origin).rename(self.disk.root / path)
            elif after is None:
                (self.disk.root / path).unlink()
            else:
                self.disk.put({path: after})
        yield
        self.sql("UPDATE changes SET status = 'applied' WHERE number = ?", number)

    def change(self, operation, *steps):
        with self.pending(operation, *steps):
            pass


@pytest.fixture
def old(disk, home):
    return OldServer(disk, home)


def operations(kb):
    return [change.operation for change in kb.history(outside=True).changes]


@pytest.mark.anyio
async def test_its_changes_are_listed_once_and_can_be_undone_newest_first(vault, disk, old, era):
    disk.put(NOTES)
    before = disk.tree()
    async with connect(vault, era) as client:
        assert await found(client, "Miles") == ["Jazz.md"]
        await call(client, "history", outside=True)
        old.change("edit", ("Jazz.md", None, "Miles\n", "Miles\nMonk\n"))
        old.change("move", ("Bop.md", "Jazz.md", None, None), ("Menu.md", None, "See [[Jazz]].\n", "See [[Bop]].\n"))
        old.change("delete", ("Old.md", None, "stale\n", None))
        changes = (await call(client, "history", outside=True))["changes"]
        assert [change["operation"] for change in changes] == ["delete", "move", "edit"]
        for change in changes:
            await call(client, "undo", change=change["change"])
    assert disk.tree() == before


def test_a_write_that_comes_before_any_scan_does_not_take_its_change_for_an_outside_one(opened, old):
    kb = opened(NOTES)
    assert operations(kb) == []
    old.change("edit", ("Jazz.md", None, "Miles\n", "Monk\n"))
    kb.edit("Jazz.md", "append", "Mingus")
    assert operations(kb) == ["edit", "edit"]


def test_nor_does_a_scan_during_which_its_change_begins(opened, disk, old, monkeypatch):
    kb = opened(NOTES)
    assert operations(kb) == []
    disk.put({"Jazz.md": "Miles\n"})
    writing, read_listed = old.pending("edit", ("Jazz.md", None, "Miles\n", "Monk\n")), LocalFolder.read_listed

    def read_after_the_write(store, file):
        monkeypatch.setattr(LocalFolder, "read_listed", read_listed)
        writing.__enter__()
        return read_listed(store, file)

    monkeypatch.setattr(LocalFolder, "read_listed", read_after_the_write)
    assert operations(kb) == ["edit"]
    writing.__exit__(None, None, None)
    assert operations(kb) == ["edit"]


def test_what_other_programs_did_before_and_after_its_change_is_still_kept(opened, disk, old):
    kb = opened(NOTES)
    assert operations(kb) == []
    disk.put({"Jazz.md": "Monk\n"})
    old.change("edit", ("Jazz.md", None, "Monk\n", "Mingus\n"))
    disk.put({"Jazz.md": "x\n"})
    diffs = [kb.history(change=change.change).diff for change in kb.history(outside=True).changes]
    assert [diff.splitlines()[-2:] for diff in diffs] == [["-Mingus", "+x"], ["-Miles", "+Monk"], ["-Monk", "+Mingus"]]


def test_a_note_that_it_writes_gets_no_copy_if_it_is_excluded(opened, old):
    kb = opened(NOTES, exclude=["Secret*"])
    assert operations(kb) == []
    old.change("script", ("Secret 1.md", None, None, "pin"), ("Secret 2.md", "Old.md", None, None))
    assert operations(kb) == []
    assert old.sql("SELECT path FROM copies ORDER BY path") == [("Jazz.md",), ("Menu.md",)]


def test_the_details_of_every_change_have_only_keys_that_it_knows(opened, disk, old):
    kb = opened(NOTES)
    assert operations(kb) == []
    for text in ("Miles\nMonk\n", "Miles\nMonk\nMingus\n"):
        disk.put({"Jazz.md": text})
        kb.sync()
    kb.undo(kb.history(outside=True).changes[0].change)
    assert operations(kb) == ["undo", "outside"]
    keys = {key for (details,) in old.sql("SELECT details FROM changes") for key in json.loads(details)}
    assert keys <= {"created", "vacated", "undoes", "conflicts", "purged"}
