"""Notes that are not in the database, whose write lock is."""

from contextlib import closing

import pytest
from clients import fill
from servers import PASSWORD

from pkb import KnowledgeBase, PkbError, Unavailable
from pkb.config import Config
from pkb.sources.folder.source import LocalFolder
from pkb.sources.opening import open_source
from pkb.sources.s3.source import S3

BEFORE = {"a.md": b"x", "b.md": b"[[a]]", "c.md": b"[[a]]", "d.md": b"[[a]]"}
AFTER = {"z.md": b"x", "b.md": b"[[z]]", "c.md": b"[[z]]", "d.md": b"[[z]]"}


@pytest.fixture
def replicas(postgres, s3, monkeypatch, enter):
    """Two on one bucket, and a function that gives what the bucket holds."""
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    config = Config(semantic=False, state=postgres.new_database(), sources={"notes": s3.new_prefix()})
    store = enter(closing(open_source("notes", config.sources["notes"])))
    for path, data in BEFORE.items():
        store.write(path, data, None)
    one, two = (enter(KnowledgeBase.open(config=config, watch=False)) for _ in range(2))
    return one, two, lambda: store.read_many([file.path for file in store.listing()])


def take_lock_away(postgres):
    postgres.admin("SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'")


def test_a_change_whose_lock_is_lost_midway_comes_out_whole(postgres, replicas, monkeypatch):
    one, two, notes = replicas
    write = S3.write

    def interrupted(bucket, path, *arguments):
        if path == "c.md":
            monkeypatch.setattr(S3, "write", write)
            take_lock_away(postgres)
            two.write("other", "")
        write(bucket, path, *arguments)

    monkeypatch.setattr(S3, "write", interrupted)
    with pytest.raises(PkbError, match="Do not repeat it"):
        one.move("a", "z")
    assert notes() == AFTER | {"other.md": b""}


@pytest.mark.parametrize("next_writer", ["meanwhile", "afterwards"])
@pytest.mark.parametrize("lost_at", ["c.md", "b.md", "a.md"])
def test_a_rollback_whose_lock_is_lost_is_finished_by_the_next_writer(
    postgres, replicas, monkeypatch, lost_at, next_writer
):
    one, two, notes = replicas
    write = S3.write

    def failing(bucket, path, data, *arguments):
        if path == "d.md":
            raise Unavailable("The bucket answered 503.")
        if path == lost_at and data == BEFORE[path]:
            monkeypatch.setattr(S3, "write", write)
            take_lock_away(postgres)
            if next_writer == "meanwhile":
                two.write("other", "")
        write(bucket, path, data, *arguments)

    monkeypatch.setattr(S3, "write", failing)
    with pytest.raises(Unavailable, match="taken back whole"):
        one.move("a", "z")
    two.write("other", "", overwrite=True)
    assert notes() == BEFORE | {"other.md": b""}
    assert [change.operation for change in two.history().changes] == ["write"]


def test_a_folder_keeps_its_writer_when_the_databases_lock_is_lost(postgres, vault, home, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    (home / "config.toml").write_text(f'state = "{postgres.new_database()}"')
    with KnowledgeBase.open(fill(vault, BEFORE), watch=False) as kb:
        write = LocalFolder.write
        monkeypatch.setattr(LocalFolder, "write", lambda *arguments: (take_lock_away(postgres), write(*arguments)))
        change = kb.move("a", "z").change
        monkeypatch.setattr(LocalFolder, "write", write)
        assert {path.name: path.read_bytes() for path in vault.iterdir()} == AFTER
        kb.undo(change)
    assert {path.name: path.read_bytes() for path in vault.iterdir()} == BEFORE
