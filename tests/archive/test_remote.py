import re
from typing import NamedTuple

import anyio
import pytest
from clients import call, connect, fill, found, pkb, wait_until
from samples import Scan, make_mbox, make_message, make_pdf
from servers import PASSWORD, PASSWORD_VARIABLE, Proxy, require_program, scripted_http

from pkb.errors import NotFound, Unavailable
from pkb.index.ingest.scheduler import Scheduler
from pkb.sources import remote

pytestmark = pytest.mark.anyio


class Remote(NamedTuple):
    proxy: Proxy
    add: object
    """Stores one item for each text."""
    settings: dict

    def downloads(self):
        """How many requests for content were made since the last call."""
        count = len(re.findall(rb"BODY\.PEEK|GET /", self.proxy.sent))
        self.proxy.sent.clear()
        return count


def message(text):
    return make_message(text, message_id=f"<{text.split()[-1]}@x>")


@pytest.fixture
def imap(dovecot, use):
    with Proxy(dovecot.port) as proxy:
        mailbox = dovecot.new_mailbox()
        use(settings := {"url": mailbox.url(proxy.port)})
        yield Remote(proxy, lambda *texts: mailbox.add("INBOX", *map(message, texts)), settings), mailbox


@pytest.fixture
def webdav(rclone, use, tmp_path):
    root, port = rclone
    (folder := root / tmp_path.name).mkdir()
    with Proxy(port) as proxy:
        use(settings := {"url": f"http://me@127.0.0.1:{proxy.port}/{folder.name}"})
        add = lambda *texts: fill(folder, {f"{text.split()[-1]}.csv": text for text in texts})  # noqa: E731
        yield Remote(proxy, add, settings), folder


@pytest.fixture(params=["imap", "webdav"])
def far(request):
    return request.getfixturevalue(request.param)[0]


async def eventually(client, query, count):
    with anyio.fail_after(60):
        while len(await found(client, query)) != count:
            await anyio.sleep(0.05)


def test_a_refresh_downloads_only_what_is_new(far, synced):
    far.add("roof a", "roof b")
    assert len(synced().matches("roof")) == 2 and far.downloads()
    assert len(synced().matches("roof")) == 2 and not far.downloads()
    far.add("roof c")
    assert len(synced().matches("roof")) == 3 and far.downloads() == 1


def test_text_stays_searchable_and_readable_offline(far, synced):
    far.add("roof a")
    synced()
    far.proxy.drop()
    kb = synced()
    hits = kb.search("roof")
    item = kb.fetch(hits.results[0].id)
    assert "'far' is unavailable" in hits.notice and "roof a" in item.text and "may be stale" in item.notice
    assert not kb.status().sources[1].available and "unavailable" in kb.find_documents().notice
    with pytest.raises(Unavailable, match="Cannot reach"):
        kb.download_document(hits.results[0].id)
    far.proxy.heal()
    assert synced().search("roof").notice is None


def test_what_is_not_found_offline_is_not_said_to_be_missing_for_sure(far, synced):
    far.proxy.drop()
    kb = synced()
    for look_up, name in ((kb.fetch, "Roof"), (kb.get_message, "a@x"), (kb.browse, "far:INBOX")):
        with pytest.raises(NotFound, match="'far' is unavailable"):
            look_up(name)


@pytest.mark.parametrize("fault", ["drop", "stall"])
def test_a_download_that_breaks_off_costs_only_its_file_until_the_next_sync(far, synced, monkeypatch, fault):
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 1.0 if fault == "stall" else 25.0)
    far.add("roof a", "roof POISON b", "roof c")
    getattr(far.proxy, fault)(b"POISON")
    kb = synced()
    assert len(kb.matches("roof")) == 2 and len(kb.status().problems) == 1
    assert "may be missing" in kb.find_documents().notice
    far.proxy.heal()
    far.downloads()
    kb = synced()
    assert len(kb.matches("roof")) == 3 and far.downloads() == 1 and not kb.status().problems


def test_a_server_that_breaks_off_every_download_is_not_asked_for_every_file(far, synced):
    far.add(*(f"roof n{number}" for number in range(40)))
    far.proxy.drop(b"roof n")
    assert "unavailable" in synced().search("roof").notice and far.downloads() < 40
    far.proxy.heal()
    assert len(synced().matches("roof")) == 40


@pytest.mark.parametrize("at", [b"", b"roof a"], ids=["offline", "in a download"])
async def test_a_failed_first_sync_is_tried_again_long_before_the_next_refresh(far, at):
    far.add("roof a")
    far.proxy.drop(at)
    async with connect(None) as client:
        with anyio.fail_after(60):
            while not (status := await call(client, "status"))["problems"]:
                assert status["indexing"]  # It is being tried, for the first time or again.
        assert await found(client, "roof") == []
        far.proxy.heal()
        await eventually(client, "roof", 1)
        assert not (await call(client, "status"))["problems"]


async def test_new_items_arrive_on_the_timer(far, use):
    use(far.settings | {"refresh_seconds": 0.2})
    async with connect(None) as client:
        assert await found(client, "roof") == []
        far.add("roof a")
        await eventually(client, "roof", 1)


async def test_new_mail_and_flags_in_the_inbox_arrive_long_before_the_next_refresh(imap, era):
    far, mailbox = imap
    async with connect(None, era) as client:
        await anyio.to_thread.run_sync(wait_until, lambda: b" IDLE" in far.proxy.sent)
        far.add("roof a")
        await eventually(client, "roof is:unread", 1)
        with mailbox.client() as program:
            program.select_folder("INBOX")
            program.set_flags([1], [b"\\Seen"])
        await eventually(client, "roof is:unread", 0)
        assert await found(client, "roof") == ["mail:a@x"] and far.downloads() == 1


async def test_a_half_synced_archive_is_never_presented_as_complete(webdav, era):
    far, _ = webdav
    far.add("roof a")
    far.proxy.stall(b"roof a")
    async with connect(None, era) as client:
        assert (await call(client, "recent_documents"))["indexing"]
        assert await anyio.to_thread.run_sync(far.proxy.struck.wait, 60)
        listed = await call(client, "find_documents", folder="far:")
        assert listed["indexing"] and "may be missing" in listed["notice"]
        assert [document["id"] for document in listed["documents"]] == ["far:a.csv"]


def test_a_refused_login_names_its_setting_and_no_secret_is_shown_or_stored(far, home, monkeypatch):
    far.add("roof a")
    pkb("sync")
    monkeypatch.setenv(PASSWORD_VARIABLE, wrong := "wrong-horse-9Zk")
    failed = pkb("sync", check=False)
    assert failed.returncode == 1 and "`sources.far.password`" in failed.stderr and wrong not in failed.stderr
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"roof a" in stored and PASSWORD.encode() not in stored and wrong.encode() not in stored


async def test_a_refused_login_is_not_tried_again_soon(imap, monkeypatch):
    far, _ = imap
    monkeypatch.setenv(PASSWORD_VARIABLE, "wrong")
    chances, tick = [], Scheduler.tick
    monkeypatch.setattr(Scheduler, "tick", lambda scheduler: chances.append(1) or tick(scheduler))
    async with connect(None) as client:
        await found(client, "")
        await anyio.to_thread.run_sync(wait_until, lambda: len(chances) > 6)
    assert far.proxy.sent.count(b" LOGIN ") == 1


def test_what_is_over_the_limit_is_named_and_never_downloaded(far, use, synced):
    use(far.settings, limits={"document_mb": 0.001})
    far.add("word " * 400 + "a")
    [problem] = synced().status().problems
    assert "`limits.document_mb`" in problem.reason and not far.downloads()


def test_mail_stays_unread_under_its_folders_name_and_survives_a_new_uidvalidity(imap, synced):
    far, mailbox = imap
    mailbox.add("Reçus", *map(message, ["roof a", *(f"roof n{number}" for number in range(6))]))
    mailbox.add("Junk", message("roof junk"))
    assert [folder.path for folder in synced().browse("far:").folders] == ["far:Reçus"]
    with mailbox.client() as client:
        client.select_folder("Reçus", readonly=True)
        assert len(client.search("UNSEEN")) == 7
        client.unselect_folder()
        client.delete_folder("Reçus")
    mailbox.add("Reçus", *map(message, [*(f"roof n{number}" for number in range(6)), "roof b"]))
    far.proxy.drop(b"\nroof ")
    assert {item.id for item in synced().matches("roof")} >= {f"mail:n{number}@x" for number in range(6)}
    far.proxy.heal()
    ids = {item.id for item in synced().matches("roof")}
    assert len(ids) == 7 and "mail:b@x" in ids and "mail:a@x" not in ids


def test_an_attachment_is_sized_without_a_download_and_saved_from_a_copy_within_reach(imap, vault, synced):
    far, mailbox = imap
    mailbox.add("INBOX", sent := make_message(attachments={"Quote.pdf": (pdf := make_pdf("slate"))}))
    kb, id = synced(), "mail:one@example.org/Quote.pdf"
    far.downloads()
    assert kb.describe_document(id).size_bytes == len(pdf) and not far.downloads()
    assert kb.download_document(id).size_bytes == len(pdf)
    fill(vault, {"copy.eml": sent})
    far.proxy.drop()
    assert synced().download_document(id).size_bytes == len(pdf)


def test_webdav_files_of_every_kind_and_name_are_found_and_saved(webdav, synced, home):
    far, folder = webdav
    mail = make_mbox(message("roof a"), make_message("roof", attachments={"a.csv": b"roof,1"}))
    fill(folder, {"Ça/50% #2.pdf": (pdf := make_pdf("roof")), "Plan.md": "roof", "Old.mbox": mail})
    kb = synced()
    urls = {hit.id: hit.url for hit in kb.search("roof").results}
    assert len(urls) == 5 and urls["far:Ça/50% #2.pdf"].endswith("/%C3%87a/50%25%20%232.pdf")
    fill(folder, {"Ça/50% #2.pdf": pdf + b"\n"})
    far.downloads()
    assert kb.describe_document("far:Ça/50% #2.pdf").size_bytes == len(pdf) + 1 and not far.downloads()
    kb.download_document("far:Ça/50% #2.pdf")
    kb.download_document("mail:one@example.org/a.csv")
    saved = {path.name: path.read_bytes() for path in (home / "saved").iterdir()}
    assert saved == {"50% #2.pdf": pdf + b"\n", "a.csv": b"roof,1"}


def test_a_download_that_breaks_off_leaves_no_file(webdav, synced, home):
    far, _ = webdav
    far.add("word " * 50_000 + "END a")
    kb = synced()
    far.proxy.drop(b"END")
    with pytest.raises(Unavailable):
        kb.download_document("far:a.csv")
    assert not any((home / "saved").iterdir())


@pytest.mark.parametrize("status", [403, 423, 500])
def test_a_file_that_the_server_will_not_give_costs_only_itself(use, synced, status):
    def answer(request):
        if request.command == "GET":
            return (status, {}, b"") if request.path == "/a.csv" else (200, {}, b"roof,1")
        found = "<propstat><prop><getetag>1</getetag></prop><status>HTTP/1.1 200 OK</status></propstat>"
        paths = [path for path in ("/a.csv", "/b.csv") if path.startswith(request.path)]
        entries = "".join(f"<response><href>{path}</href>{found}</response>" for path in paths)
        return 207, {}, f'<multistatus xmlns="DAV:">{entries}</multistatus>'.encode()

    with scripted_http(answer) as url:
        use({"url": url, "user": "me"})
        kb = synced()
    [problem] = kb.status().problems
    assert [item.id for item in kb.matches("roof")] == ["far:b.csv"]
    assert problem.id == "far:a.csv" and str(status) in problem.reason


def test_a_scan_on_a_server_that_is_away_waits_for_it(webdav, synced, without_tesseract):
    far, folder = webdav
    fill(folder, {"Scan.pdf": make_pdf(Scan("The gutter is blocked"))})
    synced()
    without_tesseract()
    require_program("tesseract")
    far.proxy.drop()
    assert not synced().progress
    far.proxy.heal()
    assert [item.id for item in synced().matches("gutter")] == ["far:Scan.pdf"]
