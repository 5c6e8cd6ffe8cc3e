"""Outside edits are seen when file events fail, and the source says why it is polled."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest
from clients import fill, wait_until

from pkb import KnowledgeBase
from pkb.config import SourceSettings
from pkb.sources.folder import file_events
from pkb.sources.folder.source import LocalFolder

pytestmark = pytest.mark.on_disk
OUTER_NAMESPACE = "PKB_TEST_OUTER_NAMESPACE"


def user_namespace():
    return os.readlink("/proc/self/ns/user")


def run_confined(scenario, *arguments, as_root):
    """In a user namespace of its own, whose root sets its inotify limits, and where no one else ignores permissions."""
    unshare = ["unshare", "--user", *(["--map-root-user"] if as_root else [])]
    try:
        subprocess.run([*unshare, "test", "-e", "/proc/sys/user/max_inotify_watches"], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("`unshare` cannot make a user namespace here")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), OUTER_NAMESPACE: user_namespace()}
    command = [*unshare, sys.executable, __file__, scenario.__name__, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def limit_watches(count):
    assert user_namespace() != os.environ[OUTER_NAMESPACE], "this would change the machine's own limit"
    Path("/proc/sys/user/max_inotify_watches").write_text(str(count))


class UnreadableFolder:
    remedy = "Make that folder readable"

    def cause(self, vault):
        (vault / "lost+found").mkdir(mode=0)

    def mend(self, vault):
        (vault / "lost+found").chmod(0o700)


class TooFewWatches:
    remedy = "fs.inotify.max_user_watches"

    def cause(self, vault):
        limit_watches(5)
        for number in range(20):
            (vault / f"d{number}").mkdir()

    def mend(self, vault):
        limit_watches(1000)


FAULTS = {"unreadable folder": UnreadableFolder(), "too few watches": TooFewWatches()}


def folder_source(vault, **settings):
    return LocalFolder("notes", SourceSettings(url=str(vault), **settings))


def ids(kb, query):
    return sorted(item.id for item in kb.matches(query))


def edit_every_folder(vault, fault, when):
    fill(vault, {"Old.md": "apple", "a/Old.md": "apple", "z/Old.md": "apple"})
    if when == "at the start":
        fault.cause(vault)
    with KnowledgeBase.open(vault) as kb:
        fill(vault, {"First.md": "grape"})
        wait_until(lambda: ids(kb, "grape") == ["First.md"])
        if when == "later":
            fault.cause(vault)
        fill(vault, {"Second.md": "lemon"})
        wait_until(lambda: ids(kb, "lemon") == ["Second.md"])

        if when == "later":
            fault.mend(vault)  # Which gives no watch to the folders that were refused one.
        folders = [path.name for path in vault.iterdir() if path.is_dir() and os.access(path, os.W_OK)]
        notes = sorted(f"{folder}/New.md" for folder in folders)
        fill(vault, dict.fromkeys(notes, "melon"))
        wait_until(lambda: ids(kb, "melon") == notes)


def fail_and_recover(vault, fault, when):
    file_events.RETRY_EVENTS_SECONDS = 0
    source = folder_source(vault)
    with closing(source.watch(Event())) as changes:
        if when == "later":
            assert next(changes) == {""}
            assert source.watch_problem is None
        fault.cause(vault)
        wait_until(lambda: next(changes) == {""})
        assert str(vault) in source.watch_problem
        assert fault.remedy in source.watch_problem

        fault.mend(vault)
        wait_until(lambda: next(changes) and source.watch_problem is None)
        fill(vault, {"New.md": "melon"})
        assert next(changes) == {"New.md"}


@pytest.mark.parametrize("when", ["at the start", "later"])
@pytest.mark.parametrize("fault", FAULTS)
class TestWhenFileEventsFail:
    def test_outside_edits_are_still_found(self, vault, fault, when):
        run_confined(edit_every_folder, vault, fault, when, as_root=fault == "too few watches")

    def test_the_source_says_why_until_they_work_again(self, vault, fault, when):
        run_confined(fail_and_recover, vault, fault, when, as_root=fault == "too few watches")


def fetch_from_a_closed_folder(vault):
    with KnowledgeBase.open(fill(vault, {"a/Old.md": "apple", "a/Old.csv": "apple,1"}), watch=False) as kb:
        (vault / "a").chmod(0)
        kb.sync()
        assert "could not be read" in kb.search("apple").notice
        for id in ("a/Old.md", "a/Old.csv"):
            item = kb.fetch(id)
            assert "apple" in item.text and "may be stale" in item.notice
        (vault / "a").chmod(0o700)
        assert not kb.fetch("a/Old.md").notice


def test_a_file_in_a_folder_that_has_become_unreadable_is_fetched_from_the_index(vault):
    run_confined(fetch_from_a_closed_folder, vault, as_root=False)


def test_polling_that_was_asked_for_is_no_problem(vault):
    source = folder_source(vault, poll=True)
    assert next(source.watch(Event())) == {""}
    assert source.watch_problem is None


def test_a_new_folder_does_not_end_the_events(vault):
    source = folder_source(vault)
    with closing(source.watch(Event())) as changes:
        next(changes)
        (vault / "new").mkdir()
        assert next(changes) == {"new"}
        fill(vault, {"new/a.md": "apple"})
        wait_until(lambda: "new/a.md" in next(changes))
    assert source.watch_problem is None


def test_a_slow_scan_is_followed_by_a_longer_pause(vault, monkeypatch):
    now, pauses, stop = 0, [], Event()
    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr(stop, "wait", pauses.append)
    changes = folder_source(vault, poll=True).watch(stop)
    next(changes)
    for scan_seconds in (0, 3, 1000, 0):
        now += scan_seconds
        next(changes)
    assert pauses == [2, 30, 900, 2]


def test_a_folder_whose_name_only_holds_node_modules_is_indexed_and_watched(vault):
    with KnowledgeBase.open(fill(vault, {"about_node_modules/a.md": "apple", "node_modules/a.md": "apple"})) as kb:
        assert ids(kb, "apple") == ["about_node_modules/a.md"]
        fill(vault, {"about_node_modules/b.md": "melon"})
        wait_until(lambda: ids(kb, "melon") == ["about_node_modules/b.md"])
        assert kb.fetch("about_node_modules/b.md").text == "melon"


if __name__ == "__main__":
    scenario, vault, *arguments = sys.argv[1:]
    file_events.POLL_SECONDS = 0.05
    globals()[scenario](Path(vault), *(FAULTS.get(word, word) for word in arguments))
