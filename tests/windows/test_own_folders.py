"""Where settings and state lie. No packaged app runs here: its private folders are laid out as Microsoft documents."""

import shutil

import pytest
from clients import fill

from pkb import KnowledgeBase
from pkb.own_folders import config_path, is_in_package, state_folder, unused_copies

pytestmark = pytest.mark.wine

PRIVATE = "Packages/Claude_pzs8sxrjxfjjc/LocalCache"


@pytest.fixture
def profile(tmp_path, monkeypatch):
    profile = tmp_path / "Zoë"
    monkeypatch.delenv("PKB_HOME")
    monkeypatch.setenv("USERPROFILE", str(profile))
    for name, folder in (("APPDATA", "Roaming"), ("LOCAL_APPDATA", "Local")):
        (profile / "AppData" / folder).mkdir(parents=True)
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(profile / "AppData" / folder))
    return profile


def test_a_new_user_gets_nothing_in_the_folder_that_packaged_apps_redirect(profile, vault):
    with KnowledgeBase.open(vault, watch=False) as kb:
        kb.write("a", "text")
    assert config_path() == profile / ".pkb/config.toml"
    assert all((profile / ".pkb" / name).exists() for name in ("state/state.db", "Cache/index"))
    assert list((profile / "AppData/Local").iterdir()) == []


@pytest.mark.parametrize("earlier", ["pkb", f"{PRIVATE}/Local/pkb"], ids=["from a terminal", "in a package"])
def test_what_an_earlier_version_has_stored_stays_in_use(profile, vault, monkeypatch, earlier):
    local = profile / "AppData/Local"
    with monkeypatch.context() as patch:
        patch.setenv("PKB_HOME", str(local / earlier))
        with KnowledgeBase.open(vault, watch=False) as kb:
            change = kb.write("a", "text").change
    fill(local / "pkb", {"config.toml": f"sources.notes.url = '{vault}'"})

    with KnowledgeBase.open(watch=False) as kb:
        assert kb.undo(change).ids == ["a.md"]
    assert (unused_copies(), is_in_package(state_folder())) == ([], earlier != "pkb")


def test_of_two_states_every_process_takes_the_one_that_the_packaged_app_sees(profile):
    local = fill(profile / "AppData/Local", {"pkb/state/state.db": "", f"{PRIVATE}/Local/pkb/state/state.db": ""})
    assert state_folder() == local / PRIVATE / "Local/pkb/state"
    assert unused_copies() == [local / "pkb/state/state.db"]

    shutil.move(state_folder(), fill(profile / ".pkb", {"config.toml": ""}))
    assert state_folder() == profile / ".pkb/state"
