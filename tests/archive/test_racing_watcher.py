"""What another machine has written is found by the next search, however far the watcher has got with it."""

import os
import subprocess
import sys
from threading import Event, current_thread

import pytest
from clients import wait_until

from pkb import KnowledgeBase
from pkb.index.ingest.file_reader import FileReader
from pkb.index.ingest.scanning import Scan

WRITE = "import pkb\nwith pkb.KnowledgeBase.open(watch=False) as kb: kb.write('Outage', 'wombat')"


def before(monkeypatch, owner, name, *, in_background, step):
    original = getattr(owner, name)

    def method(*arguments, **options):
        if (current_thread().name == "pkb-index") == in_background:
            step()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, method)


@pytest.mark.parametrize("watcher_has_queued_it", [True, False])
def test_a_write_is_found_while_the_watcher_is_busy_with_it(
    configure, home, tmp_path, monkeypatch, watcher_has_queued_it
):
    configure(sources={"notes": {"url": f"sqlite://{(tmp_path / 'notes.db').as_posix()}"}})
    (other := tmp_path / "other").mkdir()
    (other / "config.toml").write_bytes((home / "config.toml").read_bytes())
    compared, may_queue, queued, may_read = Event(), Event(), Event(), Event()
    with KnowledgeBase.open() as kb:
        wait_until(lambda: not kb.search("wombat").indexing)
        before(monkeypatch, Scan, "_record", in_background=True, step=lambda: (compared.set(), may_queue.wait(60)))
        for reading in ("read", "read_few_notes"):
            before(monkeypatch, FileReader, reading, in_background=True, step=lambda: (queued.set(), may_read.wait(60)))
        subprocess.run([sys.executable, "-c", WRITE], env=os.environ | {"PKB_HOME": str(other)}, check=True)
        assert compared.wait(60)

        def let_watcher_queue():
            may_queue.set()
            assert queued.wait(60)

        if watcher_has_queued_it:
            let_watcher_queue()
        else:
            before(monkeypatch, FileReader, "read_few_notes", in_background=False, step=let_watcher_queue)
        hits = kb.search("wombat")
        may_read.set()
    assert [hit.id for hit in hits.results] == ["Outage.md"]
