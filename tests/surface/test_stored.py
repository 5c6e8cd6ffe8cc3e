"""What each release has stored opens whole. `store.py` recorded it, with the code of that release."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from clients import fill, pkb
from servers import PASSWORD, require_program
from surface.store import NOTES
from team_servers import postgres  # noqa: F401

from pkb import KnowledgeBase
from pkb.code import ScriptError, Scripts
from pkb.config import Config

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())
FIRST_RELEASE = Path(__file__).with_name("stored") / "9a9f080"
HISTORY = ["delete", "undo", "edit", "move", "edit", "write"]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release, vault, home):
    """The release's vault and state, as if it had ended a moment ago."""
    about = json.loads((release / "vault.json").read_text())
    fill(vault, about["files"])
    (home / "state").mkdir()
    with closing(sqlite3.connect(home / "state/state.db")) as state, state:
        state.executescript((release / "state.sql").read_text())
        state.execute("UPDATE changes SET store = ?, time = ?", [str(vault.resolve()), time.time()])
        if state.execute("SELECT max(version) FROM format").fetchone()[0] >= 2:
            state.execute("UPDATE copied_stores SET location = ?, upkeep = ?", [str(vault.resolve()), time.time()])
        state.execute("UPDATE audit SET time = ?", [time.time()])
        state.execute("UPDATE records SET kind = replace(kind, 'VAULT', ?)", [str(vault.resolve())])
        state.execute("UPDATE records SET expires = ? WHERE expires NOT NULL", [time.time() + 3600])
    return about


def files_in(vault):
    return {path.relative_to(vault).as_posix(): path.read_bytes().decode() for path in vault.rglob("*.*")}


def test_a_change_in_flight_is_completed_and_the_whole_history_can_be_undone(stored, vault):
    assert "Broth" in stored["files"]["Menu.md"]
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert files_in(vault)["Menu.md"] == "See [[Stock]].\r\nBread too.\r\n"
        changes = kb.history().changes
        assert [change.operation for change in changes] == ["move", *HISTORY]
        assert [change.status for change in changes if change.status] == ["undone"]
        for change in changes:
            kb.undo(change.change)
    assert files_in(vault) == NOTES


def test_the_outside_history_begins_on_the_state_of_a_release(stored, vault):
    with KnowledgeBase.open(vault, watch=False) as kb:
        check_outside_history(kb, vault)


@pytest.mark.parametrize("release", [folder for folder in RELEASES if folder != FIRST_RELEASE], ids=lambda f: f.name)
def test_what_another_program_deleted_under_a_release_comes_back(stored, vault):
    with KnowledgeBase.open(vault, watch=False) as kb:
        [deletion] = kb.history("Lost.md", outside=True).changes
        kb.undo(deletion.change)
    assert files_in(vault)["Lost.md"] == "lost\n"


def test_the_outside_history_begins_on_a_releases_state_in_postgres(release, vault, postgres, monkeypatch):  # noqa: F811
    fill(vault, {"Menu.md": "Bread"})
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    config = Config(semantic=False, state=restored_in(postgres, release), sources={"notes": {"url": str(vault)}})
    with KnowledgeBase.open(config=config, watch=False) as kb:
        check_outside_history(kb, vault)


def check_outside_history(kb, vault):
    before = files_in(vault)
    (vault / "Menu.md").write_text("")
    change = kb.history(outside=True).changes[0]
    assert (change.operation, change.ids) == ("outside", ["Menu.md"])
    kb.undo(change.change)
    assert files_in(vault) == before


def restored_in(server, release):
    url = server.new_database()
    with psycopg.connect(url, autocommit=True) as database:
        database.execute((release / "notes-postgres.sql").read_text())
    return url


def test_a_session_keeps_its_variables_and_functions(stored, vault):
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        assert scripts.run("more()", session=stored["session"]).result == 42


def test_a_suspended_script_goes_on(stored, vault):
    require_program("git")
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        assert scripts.resume(stored["token"], dict.fromkeys(stored["calls"], "allow")).changes
    assert files_in(vault)["Log.md"] == "one\ntwo\n"
    assert [entry["event"] for entry in json.loads(pkb("audit", "--json").stdout)] == ["asked", "allow", "run", "ended"]


def test_a_suspended_script_still_knows_what_it_had_read(stored, vault):
    require_program("git")
    fill(vault, {"Log.md": "one\nmine\n"})
    with (
        KnowledgeBase.open(vault, watch=False) as kb,
        Scripts(kb) as scripts,
        pytest.raises(ScriptError, match=r"Log\.md"),
    ):
        scripts.resume(stored["token"], dict.fromkeys(stored["calls"], "allow"))
    assert files_in(vault)["Log.md"] == "one\nmine\n"


def test_a_release_finds_all_of_its_keys_in_what_is_stored_today(stored, vault, home):
    def newest_keys(kind):
        with closing(sqlite3.connect(home / "state/state.db")) as state:
            newest = "SELECT value FROM records WHERE kind LIKE ? AND revision = 1 ORDER BY rowid DESC"
            return json.loads(state.execute(newest, [f"{kind} %"]).fetchone()[0]).keys()

    released = {kind: newest_keys(kind) for kind in ("script", "session")}
    with KnowledgeBase.open(vault, watch=False) as kb, Scripts(kb) as scripts:
        scripts.run("x = 1", session="new")
        scripts.start('await cli("git", "status")', None, dry_run=False, can_ask=True)
    assert newest_keys("script") == released["script"] | {"source", "previewed", "may_turn", "remarked"}
    assert newest_keys("session") == released["session"] | {"fetched"}


def check_notes(url):
    config = Config(semantic=False, history_days=0, sources={"notes": {"url": url}})
    with KnowledgeBase.open(config=config, watch=False) as kb:
        assert [hit.id for hit in kb.search("bread").results] == ["Menu.md"]
        changes = kb.history().changes[: len(HISTORY)]
        assert [change.operation for change in changes] == HISTORY
        for change in changes:
            kb.undo(change.change)
        assert {note.id: kb.fetch(note.id).text for note in kb.matches("")} == NOTES


def test_notes_in_sqlite_open_with_their_history(release, tmp_path):
    with closing(sqlite3.connect(tmp_path / "notes.db")) as database:
        database.executescript((release / "notes-sqlite.sql").read_text())
    check_notes(f"sqlite://{(tmp_path / 'notes.db').as_posix()}")


def test_notes_in_postgres_open_with_their_history(release, postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    check_notes(restored_in(postgres, release))
