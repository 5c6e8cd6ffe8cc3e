"""A change of settings reads nothing that is known, and erases what is no longer covered."""

import re
from functools import partial

import pytest
from clients import call, connect, fill, pkb, wait_until
from samples import make_mbox, make_message
from servers import PASSWORD_REFERENCE, Proxy
from systems import needs_posix

from pkb import KnowledgeBase
from pkb.config import Config


def opened(*folders):
    return KnowledgeBase.open(*folders, watch=False)


def ids(kb, query):
    return sorted(item.id for item in kb.matches(query))


def traces(home, word):
    """A short text is stored uncompressed, so a search of the bytes finds it."""
    return [path for path in (home / "index").rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


def index_folders(home):
    return [path for path in (home / "index").iterdir() if path.is_dir()]


@pytest.fixture
def papers(tmp_path):
    return fill(tmp_path / "papers", {"Tax.csv": "boiler,2", "Private/Salary.csv": "boiler,xanthoma"})


def test_adding_a_source_reads_only_that_source(vault, papers, home, extractions):
    pkb("add", fill(vault, {"a.csv": "boiler,1", "Inbox": make_mbox(make_message("boiler")), "a.md": "boiler"}))
    pkb("sync")
    assert (extractions("documents"), extractions("messages"), extractions("notes")) == (1, 1, 0)
    with opened() as kb:
        text_index, changes = kb.revision
    pkb("add", papers)
    with KnowledgeBase.open(wait=False, watch=False) as kb:
        hits = kb.search("boiler")
        assert len(hits.results) == 3 and hits.indexing
        kb.sync()
        assert len(ids(kb, "boiler")) == 5 and kb.revision == (text_index, changes + 2)
    assert (extractions("documents"), extractions("messages")) == (2, 0)
    assert len(index_folders(home)) == 1


def test_a_folder_that_was_served_by_its_path_is_not_read_again_among_others(vault, papers, extractions):
    opened(fill(vault, {"a.csv": "boiler,1"})).close()
    extractions("documents")
    with opened(vault, papers) as kb:
        assert len(ids(kb, "boiler")) == 3 and extractions("documents") == 2
    with opened(vault) as kb:
        assert ids(kb, "boiler") == ["a.csv"] and not extractions("documents")


def test_no_mail_is_downloaded_again_whatever_else_changes(dovecot, vault, papers, configure):
    (mailbox := dovecot.new_mailbox()).add("INBOX", make_message("boiler"))
    mailbox.add("Junk", make_message("boiler offer", message_id="<junk@x>"))
    with Proxy(dovecot.port) as proxy:
        mail = {"url": mailbox.url(proxy.port), "password": PASSWORD_REFERENCE}
        notes = {"url": str(vault)}
        for sources, settings, downloads, found in (
            ({"notes": notes, "work": mail}, {}, 1, 1),
            ({"notes": notes, "work": mail, "papers": {"url": str(papers)}}, {}, 0, 3),
            ({"notes": notes | {"exclude": ["Private/"]}, "renamed": mail}, {}, 0, 1),
            ({"notes": notes, "renamed": mail}, {"languages": ["de"], "limits": {"text_mb": 1}}, 0, 1),
            ({"notes": notes, "renamed": mail | {"junk": True}}, {}, 1, 2),
            ({"renamed": mail}, {}, 0, 1),
        ):
            configure(sources=sources, **settings)
            proxy.sent.clear()
            with opened() as kb:
                kb.sync()
                assert len(ids(kb, "boiler")) == found and not kb.status().problems
            assert len(re.findall(rb"BODY\.PEEK", proxy.sent)) == downloads, sources


def test_sources_that_swap_their_places_and_names_get_the_ids_of_a_new_index(vault, papers, configure, extractions):
    fill(vault, {"Tax.csv": "boiler,1", "Plan.md": "[[Tax.csv]] #roof"})
    configure(sources={"one": {"url": str(vault)}, "two": {"url": str(papers)}})
    opened().close()
    extractions("documents")
    configure(sources={"one": {"url": str(papers)}, "two": {"url": str(vault)}})
    with opened() as kb:
        assert ids(kb, "boiler") == ["Private/Salary.csv", "Tax.csv", "two:Tax.csv"]
        assert ids(kb, "source:two") == ["two:Plan.md", "two:Tax.csv"]
        assert "| 2 |" in kb.fetch("Tax.csv").text
        assert [link.id for link in kb.links("two:Tax.csv").backlinks] == ["two:Plan.md"]
    assert not extractions("documents")


@pytest.mark.parametrize("command", [("add", "{papers}", "--exclude", "Private/"), ("remove", "papers")])
def test_what_a_command_takes_out_of_the_settings_is_erased_at_once(vault, papers, home, extractions, command):
    pkb("add", fill(vault, {"a.csv": "boiler,1"}))
    pkb("add", papers)
    pkb("sync")
    assert traces(home, "xanthoma") and traces(home, "Salary") and extractions("documents")
    pkb(*(word.format(papers=papers) for word in command))
    assert not traces(home, "xanthoma") and not traces(home, "Salary")
    with opened() as kb:
        assert "a.csv" in ids(kb, "boiler") and not ids(kb, "xanthoma") and not extractions("documents")


def test_removing_the_last_source_erases_the_index(papers, home):
    pkb("add", papers)
    pkb("sync")
    pkb("remove", "papers")
    assert not index_folders(home)


@pytest.mark.wine
@pytest.mark.anyio
async def test_a_running_server_says_that_it_lacks_a_source_that_was_added_since(vault, papers, era):
    pkb("add", fill(vault, {"a.md": "boiler"}))
    async with connect(None, era) as client:
        assert "notice" not in await call(client, "search", query="boiler")
        pkb("add", papers)
        for tool, arguments in {"search": {"query": "boiler"}, "grep": {"pattern": "boiler"}, "status": {}}.items():
            assert "'papers' was added" in (await call(client, tool, **arguments))["notice"]
        pkb("remove", "papers")
        assert "notice" not in await call(client, "search", query="boiler")


def test_a_server_lacks_nothing_if_it_was_given_its_folders_or_a_source_is_renamed(vault, papers, configure):
    configure(sources={"notes": {"url": str(fill(vault, {"a.md": "boiler"}))}})
    with opened() as configured, opened(vault) as given:
        configure(sources={"renamed": {"url": str(vault)}})
        assert not configured.search("boiler").notice
        pkb("add", papers)
        assert not given.search("boiler").notice


def test_a_running_server_erases_what_is_newly_excluded_without_being_called(papers, home, configure):
    configure(sources={"papers": {"url": str(papers)}})
    with KnowledgeBase.open() as kb:
        [before] = index_folders(home)
        configure(sources={"papers": {"url": str(papers), "exclude": ["Private/"]}})
        wait_until(lambda: not before.exists())
        assert ids(kb, "boiler") == ["Tax.csv"] and not traces(home, "xanthoma")
        configure(sources={"papers": {"url": str(papers)}})
        wait_until(lambda: ids(kb, "xanthoma"))


def test_a_server_that_started_before_a_source_was_added_keeps_its_index_until_it_ends(vault, papers, home):
    pkb("add", fill(vault, {"a.md": "boiler"}))
    with KnowledgeBase.open() as server:
        pkb("add", papers)
        pkb("sync")
        fill(vault, {"b.md": "boiler"})
        wait_until(lambda: ids(server, "boiler") == ["a.md", "b.md"])
        assert len(index_folders(home)) == 2
    assert len(index_folders(home)) == 1


def test_an_exclusion_reaches_the_index_of_a_folder_inside_the_source(papers, home, configure):
    fill(papers, {"Private/Old/Note.md": "zebrafish"})
    opened(papers / "Private").close()
    configure(sources={"papers": {"url": str(papers), "exclude": ["Old/"]}})
    opened().close()
    assert not traces(home, "zebrafish") and len(index_folders(home)) == 2


@pytest.mark.parametrize("excluded", [False, True])
def test_a_purge_reaches_every_index_that_held_the_note(vault, papers, home, configure, excluded):
    with opened(vault) as kb:
        kb.write("Inner/Secret", "zebrafish")
    opened(vault / "Inner").close()
    with opened(vault, papers) as idle, opened(vault) as kb:
        assert ids(idle, "zebrafish")
        if excluded:
            configure(sources={"vault": {"url": str(vault), "exclude": ["Secret.md"]}})
        else:
            kb.delete("Inner/Secret")
        kb.purge("Inner/Secret.md")
        assert not traces(home, "zebrafish")
        assert not ids(idle, "zebrafish") and ids(idle, "xanthoma")


def test_junk_is_erased_and_read_as_its_setting_says(vault, home, configure, extractions):
    labelled = make_message("zebrafish", message_id="<2@x>", x_gmail_labels="Spam")
    binned = make_message("xanthoma", message_id="<3@x>")
    fill(vault, {"All.mbox": make_mbox(make_message("boiler"), labelled), "Trash/a.eml": binned})
    for junk, messages in ((False, 1), (True, 3), (False, 1), (True, 3)):
        configure(sources={"mail-store": {"url": str(vault), "junk": junk}})
        with opened() as kb:
            assert len(ids(kb, "kind:message")) == messages and not kb.status().problems
        assert bool(traces(home, "zebrafish")) == bool(traces(home, "xanthoma")) == junk


def test_the_index_folders_of_earlier_formats_are_erased_and_those_of_later_ones_stay(vault, home):
    fill(home / "index", {f"{name}/build-1-aa/catalog.db": "zebrafish" for name in ("1-0a", "2-0b", "99-0c")})
    opened(vault).close()
    assert [path.parts[-3] for path in traces(home, "zebrafish")] == ["99-0c"]


def test_settings_that_cannot_be_read_erase_nothing(vault, papers, home):
    pkb("add", papers)
    pkb("sync")
    with opened(vault):
        (home / "config.toml").write_text("[sources")
    assert traces(home, "xanthoma")


def test_a_damaged_index_is_not_inherited(vault, papers, home):
    opened(fill(vault, {"a.md": "boiler"})).close()
    [catalog] = (home / "index").rglob("catalog.db")
    catalog.write_bytes(b"damage" * 2000)
    with opened(vault, papers) as kb:
        assert len(ids(kb, "boiler")) == 3


@needs_posix("a limit on the size of files")
def test_a_copy_of_the_index_that_finds_no_room_names_the_cause_and_leaves_nothing(
    papers, home, configure, monkeypatch
):
    import resource

    configure(sources={"papers": {"url": str(papers)}})
    opened().close()
    before = index_folders(home)
    configure(sources={"papers": {"url": str(papers), "exclude": ["Private/"]}})
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep a file that the limit has cut.
    little_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (40_000, 40_000))
    assert "may be full" in pkb("search", "boiler", check=False, preexec_fn=little_room).stderr
    assert index_folders(home) == before
    with opened() as kb:
        assert ids(kb, "boiler") == ["Tax.csv"] and not traces(home, "xanthoma")


def test_an_exclusion_erases_the_traces_of_files_that_had_gone_before(papers, home, configure):
    configure(sources={"papers": {"url": str(papers)}})
    opened().close()
    (papers / "Private/Salary.csv").unlink()
    opened().close()
    configure(sources={"papers": {"url": str(papers), "exclude": ["Private/"]}})
    opened().close()
    assert not traces(home, "xanthoma") and not traces(home, "Salary")


def test_a_purge_does_not_make_an_earlier_server_read_its_sources_again(vault, papers, extractions):
    pkb("add", fill(vault, {"a.md": "boiler"}))
    pkb("add", papers)
    with KnowledgeBase.open() as server:
        pkb("remove", "papers")
        assert extractions("documents")
        with opened() as kb:
            kb.delete("a")
            kb.purge("a.md")
        server.sync()
        assert len(ids(server, "boiler")) == 2 and not extractions("documents")


@pytest.mark.parametrize("follows_the_file", [True, False])
def test_a_running_server_obeys_a_raised_limit(vault, configure, follows_the_file):
    configure(limits={"document_mb": 0.001})
    fill(vault, {"a.csv": "boiler,1\n" * 1000})
    with KnowledgeBase.open(vault, config=None if follows_the_file else Config.load([vault])) as server:
        assert "Raise" in server.status().problems[0].reason
        configure(limits={"document_mb": 1})
        if not follows_the_file:
            with KnowledgeBase.open(vault, wait=False, watch=False) as later:
                later.status()
        wait_until(lambda: ids(server, "boiler") == ["a.csv"])
        assert not server.status().problems


def test_a_folder_that_a_given_config_leaves_out_is_named_in_a_warning(vault, tmp_path, caplog):
    fill(vault, {"a.md": "boiler"})
    other = tmp_path / "elsewhere"
    with KnowledgeBase.open(vault, other, config=Config.load([vault]), watch=False) as kb:
        assert ids(kb, "boiler") == ["a.md"]
    [warning] = [record for record in caplog.records if record.name == "pkb.knowledge_base"]
    assert warning.levelname == "WARNING" and f"{other} is not opened, because `config`" in warning.getMessage()


def test_a_file_that_is_being_read_while_its_limit_is_raised_gets_the_new_one(vault, configure, extractions):
    configure(limits={"text_mb": 0.001})
    (stalling := extractions.folder / "stalling").touch()
    with KnowledgeBase.open(fill(vault, {"a.csv": "STALL,1\n" * 1000 + "boiler,2"}), wait=False) as server:
        wait_until(lambda: extractions("documents"))
        configure(limits={"text_mb": 1})
        with KnowledgeBase.open(vault, wait=False, watch=False) as later:
            later.status()
        stalling.unlink()
        wait_until(lambda: ids(server, "boiler") == ["a.csv"])
