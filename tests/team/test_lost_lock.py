"""Notes that are not in the database, whose write lock is."""

import pytest
from clients import fill
from servers import PASSWORD

from pkb import KnowledgeBase, PkbError
from pkb.sources.folder import Folder


def test_a_change_whose_lock_is_lost_midway_comes_out_whole(postgres, vault, home, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    (home / "config.toml").write_text(f'state = "{postgres.new_database()}"')
    fill(vault, {"a.md": "x", "b.md": "[[a]]", "c.md": "[[a]]"})
    with KnowledgeBase.open(vault, watch=False) as one, KnowledgeBase.open(vault, watch=False) as two:
        write = Folder.write

        def interrupted(folder, path, *arguments):
            if path == "c.md":
                monkeypatch.setattr(Folder, "write", write)
                postgres.admin("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
                two.write("other", "")
            write(folder, path, *arguments)

        monkeypatch.setattr(Folder, "write", interrupted)
        with pytest.raises(PkbError, match="Do not repeat it"):
            one.move("a", "z")
    notes = {path.name: path.read_text() for path in vault.iterdir()}
    assert notes == {"z.md": "x", "b.md": "[[z]]", "c.md": "[[z]]", "other.md": ""}
