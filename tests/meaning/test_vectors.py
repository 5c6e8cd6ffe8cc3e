"""When vectors are computed, and what search does while they are missing."""

import os
import random
import shutil
import subprocess
import sys
from contextlib import closing, suppress

import anyio
import psutil
import pytest
from clients import PKB, call, connect, fill, pkb, wait_until
from team_servers import PASSWORD, postgres  # noqa: F401

from pkb import KnowledgeBase
from pkb.config import config_path
from pkb.state.opening import open_database

NOTES = {"Boiler.md": "The boiler is serviced in May.", "Car.md": "The car needs new tyres."}


def ids(kb, query, **arguments):
    return [hit.id for hit in kb.search(query, **arguments).results]


def synced(vault):
    kb = KnowledgeBase.open(vault, watch=False)
    kb.sync()
    return kb


def embedders_of(pid):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            found += [child] * ("pkb.index.ingest.worker" in child.cmdline())
    return found


@pytest.mark.anyio
@pytest.mark.own_workers
async def test_a_server_finds_notes_by_meaning_soon_after_they_are_written(endpoint, vault, era):
    async with connect(fill(vault, NOTES), era) as client:
        await call(client, "write", title="Health", body="Ring the doctor.")
        with anyio.fail_after(120):
            while "vectors" in (status := await call(client, "status")) or "indexing" in status:
                await anyio.sleep(0.2)
        assert status["meaning"] == "On, with toy."
        hits = await call(client, "search", query="physician")
        assert [hit["id"] for hit in hits["results"]] == ["Health.md"]
        assert "only near them in meaning" in hits["notice"]
    wait_until(lambda: not embedders_of(os.getpid()))


def test_a_restart_a_move_and_a_rebuilt_index_compute_nothing_and_an_edit_little(endpoint, vault, home):
    words = random.Random(1)
    lines = [
        " ".join(words.choices(["the", "of", "and", "a", "to", "rain", "stone", "hill"], k=14)) + "."
        for _ in range(200)
    ]
    with synced(fill(vault, {"Long.md": "\n".join(lines), **NOTES})):
        passages = [text for text in endpoint.taken() if text.startswith("Long.")]
    assert len(passages) > 10
    assert max(map(len, passages)) <= 1024

    shutil.rmtree(home / "index")
    with synced(vault) as kb:
        kb.move("Long.md", "Archive/")
        kb.sync()
        assert endpoint.taken() == []
        kb.edit("Archive/Long.md", "replace", f"{lines[3]}\nThe loaf is in the oven.", find=lines[3])
        kb.sync()
        assert 1 <= len(endpoint.taken()) <= 2
        assert ids(kb, "bread") == ["Archive/Long.md"]


def test_a_source_whose_folder_has_moved_computes_nothing_and_loses_its_other_vectors(endpoint, vault, tmp_path):
    pkb("add", fill(vault, NOTES), "--name", "notes")
    pkb("sync")
    assert endpoint.taken()
    (vault / "Car.md").unlink()
    moved = vault.rename(tmp_path / "moved")
    config_path().write_text(config_path().read_text().replace(str(vault), str(moved)))
    pkb("sync")
    assert endpoint.taken() == []
    fill(moved, NOTES)
    pkb("sync")
    assert len(endpoint.taken()) == 1


def test_an_edited_or_deleted_note_is_not_found_by_what_it_meant_before(endpoint, vault):
    with synced(fill(vault, {"A.md": "The boiler leaks.", "B.md": "The radiator is cold."})) as kb:
        assert sorted(ids(kb, "furnace")) == ["A.md", "B.md"]
        kb.write("A", "The dough has risen.", overwrite=True)
        kb.delete("B.md")
        assert ids(kb, "furnace") == []
        kb.sync()
        assert (ids(kb, "furnace"), ids(kb, "bread")) == ([], ["A.md"])


def test_the_newest_come_first_and_half_computed_vectors_push_nothing_down(endpoint, vault):
    notes = {f"2026-01-01 new {n}.md": f"Heating and the furnace, with a valve, part {n}." for n in range(40)}
    fill(vault, notes | {"2001-01-01 old.md": "The boiler valve sticks. Tap the boiler valve."})
    endpoint.stalls_at = "sticks"
    with KnowledgeBase.open(vault) as kb:
        assert endpoint.stalled.wait(120)
        status, hits = kb.status(), kb.search("boiler valve")
        assert 0 < status.vectors.done < status.vectors.total == 41
        assert f"{status.vectors.done} of 41" in status.meaning
        assert (hits.results[0].id, hits.indexing, status.indexing) == ("2001-01-01 old.md", None, None)
        assert len(ids(kb, "radiator")) == 10


def test_the_embedding_process_ends_when_its_parent_is_killed(endpoint, vault):
    endpoint.stalls_at = "serviced"
    with subprocess.Popen([*PKB, "sync", "--folder", fill(vault, NOTES)]) as parent:
        assert endpoint.stalled.wait(120)
        [child] = embedders_of(parent.pid)
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE)


def test_opening_and_sync_without_vectors_ask_no_model(endpoint, vault):
    pkb("sync", "--no-vectors", "--folder", fill(vault, NOTES))
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert ids(kb, "boiler") == ["Boiler.md"]
        assert "`pkb sync`" in kb.status().meaning
    assert endpoint.requests == []


def test_with_semantic_off_no_numerical_library_is_loaded(vault):
    script = (
        "import sys, pkb\n"
        "with pkb.KnowledgeBase.open(sys.argv[1]) as kb:\n"
        "    kb.sync(), kb.search('boiler'), kb.search('related:Boiler'), print(kb.status().meaning)\n"
        "print({'numpy', 'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, fill(vault, NOTES)], text=True)
    assert printed.splitlines() == ["Off, since `semantic` is false.", "set()"]


def test_damaged_vectors_are_computed_again(endpoint, vault, home):
    synced(fill(vault, NOTES)).close()
    for file in (home / "vectors").iterdir():
        file.write_bytes(b"damage" * 1000)
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert ids(kb, "boiler") == ["Boiler.md"]
    with synced(vault) as kb:
        assert ids(kb, "furnace") == ["Boiler.md"]


def test_no_text_is_stored_and_a_purge_forgets_the_vectors(endpoint, vault, home):
    with synced(fill(vault, NOTES)) as kb:
        kb.write("Secret", "The physician found xanthoma.")
        kb.sync()
        assert not any(b"xanthoma" in file.read_bytes() for file in (home / "vectors").iterdir())
        kb.delete("Secret.md")
        kb.purge("Secret.md")
        endpoint.taken()
        kb.write("Secret", "The physician found xanthoma.")
        kb.sync()
        assert endpoint.taken() == ["Secret. The physician found xanthoma."]


def test_replicas_compute_each_vector_once(endpoint, vault, home, tmp_path, postgres):  # noqa: F811
    fill(vault, {f"Note {n}.md": f"The boiler, visit {n}." for n in range(100)})
    state, replicas = postgres.new_database(), []
    for name in ("one", "two"):
        shutil.copytree(home, tmp_path / name)
        replicas.append(os.environ | {"PKB_HOME": str(tmp_path / name), "PKB_STATE": state, "PGPASSWORD": PASSWORD})
    running = [subprocess.Popen([*PKB, "sync", "--folder", vault], env=replica) for replica in replicas]
    assert [process.wait() for process in running] == [0, 0]
    assert len([text for text in endpoint.taken() if "visit" in text]) == 100
    for replica in replicas:
        assert "visit" in pkb("search", "furnace", "--folder", vault, env=replica).stdout


@pytest.fixture
def state(postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PKB_STATE", address := postgres.new_database())
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    return address


def test_a_removed_sources_vectors_leave_the_teams_database(endpoint, vault, tmp_path, state):
    pkb("add", fill(vault, NOTES))
    pkb("add", fill(tmp_path / "more", {"Health.md": "Ring the doctor."}))
    pkb("sync")
    with closing(open_database(state)) as database:
        assert database.run("SELECT count(*) FROM vectors") == [(3,)]
        pkb("remove", "more")
        assert database.run("SELECT count(*) FROM vectors") == [(2,)]


def test_a_failing_endpoint_is_asked_once_and_the_teams_database_is_not_blamed(endpoint, vault, state):
    pkb("sync", "--folder", fill(vault, NOTES))
    endpoint.refusal, endpoint.requests = (401, {}, b""), []
    said = pkb("sync", "--folder", fill(vault, {"Health.md": "Ring the doctor."})).stderr
    assert "401" in said and "not shared" not in said and len(endpoint.requests) == 1


def test_vectors_are_kept_when_the_teams_database_goes_away_while_they_are_computed(endpoint, vault, state, postgres):  # noqa: F811
    endpoint.stalls_at = "serviced"
    with subprocess.Popen([*PKB, "sync", "--folder", fill(vault, NOTES)], stderr=subprocess.PIPE, text=True) as sync:
        assert endpoint.stalled.wait(120)
        with postgres.away():
            endpoint.released.set()
            assert "not shared with other replicas" in sync.communicate()[1]
    assert len([text for text in endpoint.taken() if "serviced" in text]) == 1
    assert "Boiler.md" in pkb("search", "furnace", "--folder", vault).stdout


def test_a_change_of_settings_keeps_the_vectors_of_what_stays_and_drops_the_others(endpoint, vault, home, tmp_path):
    pkb("add", fill(vault, NOTES))
    pkb("sync")
    endpoint.taken()
    pkb("add", fill(tmp_path / "more", {"Health.md": "Ring the doctor."}))
    with KnowledgeBase.open(watch=False) as kb:
        assert kb.status().vectors.done == 2 and ids(kb, "furnace") == ["Boiler.md"]
        kb.sync()
    assert endpoint.taken() == ["furnace", "Health. Ring the doctor."]
    pkb("remove", "more")
    pkb("add", tmp_path / "more")
    pkb("sync")
    assert endpoint.taken() == ["Health. Ring the doctor."]
