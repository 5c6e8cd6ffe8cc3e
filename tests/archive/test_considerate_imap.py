"""What pkb asks of a mail provider, counted by a server that answers as they document it."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from clients import call, connect, found, pkb, wait_until
from mail_providers import ALL_MAIL, SENT, TRASH, provider
from samples import Scan, make_message, make_pdf
from servers import require_program

from pkb import KnowledgeBase
from pkb.errors import PkbError, Unavailable
from pkb.sources import budget
from pkb.sources.imap import commands as imap_commands
from pkb.sources.imap import watching as imap_watching

pytestmark = pytest.mark.anyio
LONG_AGO = datetime(2020, 1, 1, 12, tzinfo=UTC)
THROTTLED = "BAD Request is throttled. Suggested Backoff Time: 299961 milliseconds"


def mail(name, size=0, **headers):
    return make_message(f"roof {name}\n" + "tile\n" * (size // 5), message_id=f"<{name}@x>", **headers)


def day(number):
    return LONG_AGO + timedelta(days=number)


def names(kb, query="roof"):
    return {item.id.removeprefix("mail:").replace("@x", "") for item in kb.matches(query)}


@pytest.fixture
def account(enter, use):
    def account(kind, **settings):
        server = enter(provider(kind))
        use({"url": server.url} | settings)
        return server

    return account


@pytest.fixture
def gmail(account):
    return account("gmail")


@pytest.fixture
def microsoft(account):
    return account("microsoft")


@pytest.fixture
def later(monkeypatch):
    """Moves the clock by which budgets and pauses end."""
    return lambda seconds: monkeypatch.setattr(budget, "time", SimpleNamespace(time=lambda: time.time() + seconds))


@pytest.fixture
def serving(enter, monkeypatch):
    monkeypatch.setattr(imap_watching, "_GATHER_SECONDS", 0.01)
    monkeypatch.setattr(imap_watching, "_FIRST_PAUSE_SECONDS", 0.01)
    return lambda: enter(KnowledgeBase.open(wait=False))


def test_200_messages_under_three_labels_are_200_downloads_and_a_restart_asks_for_nothing(gmail, synced):
    sent = [gmail.add(mail(f"n{n}", 2000), "INBOX", "Haus/Dächer", received=day(n)) for n in range(200)]
    size = sum(len(message.data) for message in sent)
    kb = synced()
    assert sorted(gmail.downloads, key=sent.index) == sent and size < gmail.bytes_sent < 1.2 * size
    assert gmail.count("BODY") == 1 and len(gmail.commands) < 40
    assert len(names(kb)) == len(names(kb, "tag:Haus")) == len(names(kb, 'path:"far:Haus/Dächer"')) == 200
    assert kb.status().sources[1].budget.as_json() == {"used_mb": round(size / 2**20, 2), "limit_mb": 2000}
    gmail.forget()
    assert len(names(synced())) == 200
    assert not gmail.count("FETCH|SEARCH") and gmail.bytes_sent < 2000


def test_after_a_restart_only_new_mail_is_asked_about(microsoft, synced):
    for number in range(300):
        microsoft.add(mail(f"n{number}"), "INBOX", flags=["seen"])
    synced()
    microsoft.forget()
    new = microsoft.add(mail("new"), "INBOX")
    assert names(synced(), "is:unread") == {"new"} and microsoft.downloads == [new]
    assert [command for command in microsoft.commands if "SIZE" in command] == [
        "UID FETCH 301 (RFC822.SIZE INTERNALDATE)"
    ]
    assert microsoft.bytes_sent < 1200  # To name the 300 again would take more.


def test_mail_that_goes_while_other_mail_comes_is_noticed(microsoft, synced):
    first, last = microsoft.add(mail("a"), "INBOX"), microsoft.add(mail("b"), "INBOX")
    synced()
    for gone, name, left in ((first, "cc", {"b", "cc"}), (last, "ddd", {"cc", "ddd"})):
        microsoft.take(gone, "INBOX")
        microsoft.add(mail(name), "INBOX")
        assert names(synced()) == left


def test_labels_and_flags_follow_the_account_without_a_download(gmail, synced):
    message = gmail.add(mail("a", attachments={"Quote.csv": b"slate,1"}), "INBOX", "Old")
    gmail.add(mail("mine", sender="Me <me@example.org>"), SENT)
    kb = synced()
    assert names(kb, "from:me") == names(kb, "tag:Sent") == {"mine"}
    assert sorted(kb.fetch("mail:a@x").metadata["tags"]) == ["Inbox", "Old"]
    gmail.forget()
    gmail.take(message, "INBOX")
    gmail.take(message, "Old")
    gmail.put(message, "Tax, old")
    gmail.set_flags(message, "seen")
    kb = synced()
    assert names(kb, 'tag:"Tax, old"') == {"a", "a/Quote.csv"} and not names(kb, "tag:Inbox OR tag:Old")
    assert kb.sql("SELECT tag FROM tags WHERE id = 'mail:a@x'").rows == [["Tax, old"]]
    assert names(kb, "is:unread") == {"mine"} and not gmail.downloads
    assert gmail.count("UNSEEN") == 2  # In All Mail and under the new label, but not in the sent mail.
    assert kb.download_document("mail:a@x/Quote.csv").size_bytes == 7


def test_mail_in_a_translated_trash_is_left_out(gmail, synced):
    message = gmail.add(mail("a"), "INBOX")
    assert names(synced()) == {"a"}
    for folder in ("INBOX", ALL_MAIL):
        gmail.take(message, folder)
    gmail.put(message, TRASH)
    assert not names(synced())


@pytest.mark.parametrize(
    ("root", "exclude", "expected"),
    [
        ("", ["Privé/"], {"open"}),
        ("/[Gmail]/Alle Nachrichten", ["Privé/"], {"open"}),
        ("", ["Privé/**"], {"open"}),
        ("", ["[Old](100%)/"], {"open"}),
        ("", ["[Gmail]/"], {"open", "secret"}),
        ("", ["*", "!Work/", "!Work/*"], {"open", "secret"}),
    ],
)
def test_mail_with_an_excluded_label_comes_in_through_no_other_folder(gmail, use, synced, root, exclude, expected):
    use({"url": gmail.url + root, "exclude": exclude})
    gmail.add(mail("open"), "Work")
    gmail.add(mail("secret"), "INBOX", "Work", "Privé/Médecin", "[Old](100%)")
    assert names(synced()) == expected and len(gmail.downloads) == len(expected)


def test_to_exclude_a_label_erases_its_mail_at_once_even_in_a_pause(gmail, use, synced):
    gmail.add(mail("open"), "INBOX", SENT)
    gmail.add(mail("secret"), "INBOX", "Private")
    synced()
    gmail.interject = lambda command: THROTTLED
    use({"url": gmail.url, "exclude": ["Private/", f"{SENT}/"]})
    kb = synced()
    assert names(kb) == {"open"} and not names(kb, "tag:Sent")


def test_no_folder_is_skipped_for_being_named_like_one_of_a_program(microsoft, synced):
    for number, folder in enumerate([".NET", "node_modules", "logseq/bak"]):
        microsoft.add(mail(f"n{number}"), folder)
    assert len(names(synced())) == 3


def test_two_that_sync_at_once_ask_for_each_message_once(microsoft, enter):
    for number in range(20):
        microsoft.add(mail(f"n{number}"), "INBOX")
    bases = [enter(KnowledgeBase.open(wait=False, watch=False)) for _ in range(2)]
    with ThreadPoolExecutor() as threads:
        list(threads.map(KnowledgeBase.sync, bases))
    assert len(microsoft.downloads) == 20 and microsoft.count("SIZE") == 1


@pytest.mark.parametrize(
    ("item", "answer"),
    [
        ("SIZE", "NO Some messages could not be FETCHed (Failure)"),
        ("BODY", "NO Some messages could not be FETCHed (Failure)"),
        ("BODY", "OK FETCH completed."),
        ("BODY", "BYE FETCH failed: Internal error occurred."),
    ],
)
def test_a_message_that_the_server_withholds_is_named_and_costs_no_other(microsoft, synced, item, answer):
    sent = [microsoft.add(mail(f"n{number}"), "INBOX") for number in range(12)]
    microsoft.stumble = lambda message, asked: answer if message is sent[5] and item in asked else None
    kb = synced()
    assert len(names(kb)) == 11 == len(microsoft.downloads) and "may be missing" in kb.search("roof").notice
    assert [problem.id for problem in kb.status().problems] == ["far:INBOX/14-6.eml"]
    microsoft.stumble = lambda message, asked: None
    kb = synced()
    assert len(names(kb)) == 12 == len(microsoft.downloads) and not kb.status().problems


def test_what_came_before_the_server_throttled_is_kept_and_counted(microsoft, synced, later):
    for number in range(10):
        microsoft.add(mail(f"n{number}", 100_000), "INBOX")
    microsoft.stumble = lambda message, item: THROTTLED if len(microsoft.downloads) == 6 else None
    kb = synced()
    source = kb.status().sources[1]
    assert len(names(kb)) == 6 and source.paused_until and source.budget.used_mb == 0.57
    microsoft.stumble = lambda message, item: None
    later(300)
    assert len(names(synced())) == 10 == len(microsoft.downloads)


def test_moved_mail_is_not_downloaded_again_unless_it_cannot_be_told_from_other_mail(microsoft, synced):
    moved = microsoft.add(mail("a", sender="me@example.org"), "INBOX", received=LONG_AGO)
    replaced = microsoft.add(mail("b", sender="me@example.org"), "INBOX", received=LONG_AGO)
    alike = [microsoft.add(make_message(text), "INBOX", received=day(1)) for text in ("roof tin", "roof tar")]
    synced()
    microsoft.forget()
    for message in (moved, replaced, *alike):
        microsoft.take(message, "INBOX")
    for message in (moved, *alike):
        microsoft.put(message, "Sent Items")
    other = microsoft.add(mail("d", sender="me@example.org"), "Archive", received=LONG_AGO)
    kb = synced()
    assert set(microsoft.downloads) == {other, *alike}
    assert len(names(kb, 'path:"far:Sent Items"')) == 3 and names(kb, "from:me") >= {"a", "d"} and "b" not in names(kb)


def test_a_scan_in_a_message_is_read_without_a_second_download(gmail, synced, home):
    require_program("tesseract")
    gmail.add(mail("a", attachments={"Scan.pdf": make_pdf(Scan("The gutter is blocked"))}), "INBOX")
    assert names(synced(), "gutter") == {"a/Scan.pdf"} and len(gmail.downloads) == 1
    assert not list(home.rglob("scans"))


def test_the_newest_mail_comes_first_and_the_rest_on_later_days(account, synced, later):
    gmail = account("gmail", daily_mb=0.1)
    for number in (3, 10, 1, 7, 12, 5, 9, 2, 11, 4, 8, 6):
        gmail.add(mail(f"n{number}", 18_000), f"Label {number % 2}", received=day(number))
    kb = synced()
    assert names(kb) == {"n12", "n11", "n10", "n9", "n8"} and gmail.bytes_sent < 0.1 * 2**20
    hits = kb.search("roof")
    assert "lacks 7 messages, from 2020-01-0" in hits.notice and "`sources.far.daily_mb`" in hits.notice
    assert not hits.indexing

    gmail.add(mail("new", 5000), "INBOX")
    assert len(names(synced())) == 6 == len(gmail.downloads)
    later(26 * 3600)
    kb = synced()
    assert names(kb) >= {"n7", "n3"} and "lacks 2 messages" in kb.status().notice
    later(52 * 3600)
    kb = synced()
    assert len(names(kb)) == 13 == len(gmail.downloads)
    assert not kb.status().notice and not kb.status().problems


def test_the_command_line_shows_the_budget_which_outlives_the_index_and_can_be_raised(account, use, synced, home):
    microsoft = account("microsoft", daily_mb=0.1)
    for number in range(2):
        microsoft.add(mail(f"n{number}", 60_000), "INBOX", received=day(number))
    failed = pkb("sync", check=False)
    assert failed.returncode == 1 and "still lacks 1 message," in failed.stderr
    assert "0.06 MB of a daily budget of 0.1 MB" in pkb("status").stdout
    with pytest.raises(Unavailable, match=r"no room.*sources\.far\.daily_mb"):
        synced().download_document("mail:n1@x")
    use({"url": microsoft.url + "/INBOX", "daily_mb": 0.1})
    assert not names(synced())
    use({"url": microsoft.url + "/INBOX", "daily_mb": 0})
    kb = synced()
    assert len(names(kb)) == 2 and kb.status().sources[1].budget.limit_mb is None


def test_a_message_that_no_day_has_room_for_holds_up_no_other(account, synced):
    microsoft = account("microsoft", daily_mb=0.01)
    small = microsoft.add(mail("small"), "INBOX", received=day(1))
    microsoft.add(mail("large", 20_000), "INBOX", received=day(2))
    [problem] = synced().status().problems
    assert microsoft.downloads == [small] and "`sources.far.daily_mb`" in problem.reason


@pytest.mark.parametrize(
    ("at", "answer", "seconds"),
    [
        ("BODY", THROTTLED, 300),
        ("SEARCH", THROTTLED, 300),
        ("EXAMINE", "NO [LIMIT] Too many commands", 300),
        ("BODY", "NO [OVERQUOTA] Account exceeded command or bandwidth limits", 3600),
        ("LIST", "BYE [OVERQUOTA] Account exceeded command or bandwidth limits", 3600),
        ("LOGIN", "NO [ALERT] Too many simultaneous connections. (Failure)", 300),
    ],
)
def test_throttling_pauses_the_source_for_every_process(microsoft, synced, later, at, answer, seconds):
    microsoft.add(mail("old"), "INBOX")
    synced()
    for number in range(200):
        microsoft.add(mail(f"n{number}"), "INBOX")
    microsoft.interject = lambda command: answer if at in command else None
    microsoft.forget()
    kb = synced()
    status = kb.status()
    assert microsoft.count(at) == 1 and at in microsoft.commands[-1] and names(kb) == {"old"}
    assert [problem.id for problem in status.problems] == ["far:"]
    assert answer.split(" ", 1)[1] in kb.search("roof").notice
    assert 0 < datetime.fromisoformat(status.sources[1].paused_until).timestamp() - time.time() <= seconds

    microsoft.interject = lambda command: None
    microsoft.forget()
    later(seconds - 120)
    assert not synced().status().sources[1].available and not microsoft.commands
    later(seconds)
    kb = synced()
    assert len(names(kb)) == 201 and not kb.status().problems


def test_a_listing_that_is_throttled_goes_on_where_it_stopped(microsoft, synced, later, monkeypatch):
    monkeypatch.setattr(imap_commands, "_UIDS_IN_A_FETCH", 2)
    for number in range(5):
        microsoft.add(mail(f"n{number}"), "INBOX")
    microsoft.interject = lambda command: THROTTLED if "FETCH 2,3 (RFC822" in command else None
    synced()
    microsoft.interject = lambda command: None
    later(300)
    assert len(names(synced())) == 5 and microsoft.count(r"FETCH 4,5 \(RFC822") == 1


async def test_a_server_goes_on_by_itself_after_a_pause(microsoft, era):
    microsoft.add(mail("a"), "INBOX")
    answers = iter(["NO Request is throttled. Suggested Backoff Time: 900 milliseconds"])
    microsoft.interject = lambda command: next(answers, None) if "BODY" in command else None
    async with connect(None, era) as client:
        while not await found(client, "roof"):
            assert microsoft.count("BODY") <= 2
        source = (await call(client, "status"))["sources"][1]
    assert source["available"] and source["budget"]["limit_mb"] == 2000 and microsoft.count("BODY") == 2


def test_a_server_that_wants_to_know_its_client_is_told(account, synced):
    account("netease").add(mail("a"), "INBOX")
    assert names(synced()) == {"a"}


def test_a_server_may_refuse_what_it_has_offered(gmail, synced):
    gmail.interject = lambda command: (
        "BAD Unknown" if command.startswith(("ID", "ENA")) or "MODSEQ" in command else None
    )
    message = gmail.add(mail("a"), "INBOX")
    synced()
    gmail.set_flags(message, "flagged")
    assert names(synced(), "is:flagged") == {"a"}


def test_the_inbox_is_followed_between_refreshes_and_after_a_lost_connection(microsoft, serving):
    kb = serving()
    wait_until(lambda: microsoft.idling)
    message = microsoft.add(mail("a"), "INBOX")
    wait_until(lambda: names(kb) == {"a"})
    with microsoft.lock:
        microsoft.take(message, "INBOX")
        microsoft.put(message, "Archive")
    wait_until(lambda: names(kb, "path:far:Archive") == {"a"} and not names(kb, "path:far:INBOX"))
    assert microsoft.downloads == [message] and microsoft.count("LOGIN") == 2

    wait_until(lambda: microsoft.idling)
    microsoft.hang_up()
    microsoft.add(mail("b"), "INBOX")
    wait_until(lambda: names(kb) == {"a", "b"})
    kb.close()
    wait_until(lambda: not microsoft.idling)


@pytest.mark.parametrize(
    ("at", "answer"),
    [("LOGIN", "NO LOGIN failed."), ("LIST", "BAD User is authenticated but not connected.")],
)
def test_a_login_that_stops_working_is_told_at_once_and_idle_goes_on_when_it_is_mended(microsoft, serving, at, answer):
    kb = serving()
    wait_until(lambda: microsoft.idling)
    microsoft.interject = lambda command: answer if at in command else None
    microsoft.hang_up()
    wait_until(lambda: "`pkb login far`" in (kb.status().notice or ""))
    microsoft.interject = lambda command: None
    kb.retry("far")
    wait_until(lambda: microsoft.idling and kb.status().sources[1].available)
    microsoft.add(mail("a"), "INBOX")
    wait_until(lambda: names(kb) == {"a"})


def test_a_server_that_grants_one_connection_is_read_on_the_timer(account, serving):
    microsoft = account("microsoft", refresh_seconds=0.2)
    too_many = "NO [ALERT] Too many simultaneous connections. (Failure)"
    microsoft.interject = lambda command: too_many if "LOGIN" in command and microsoft.count("LOGIN") > 1 else None
    kb = serving()
    wait_until(lambda: microsoft.count("LOGIN") == 2)
    microsoft.add(mail("a"), "INBOX")
    wait_until(lambda: names(kb) == {"a"})
    assert microsoft.count("LOGIN") == 2 and not kb.status().problems


def test_throttling_in_idle_holds_up_new_mail_only_for_the_time_asked(microsoft, serving):
    answers = iter(["NO Request is throttled. Suggested Backoff Time: 900 milliseconds"])
    microsoft.interject = lambda command: next(answers, None) if command == "IDLE" else None
    kb = serving()
    wait_until(lambda: microsoft.count("IDLE"))
    microsoft.add(mail("a"), "INBOX")
    wait_until(lambda: names(kb) == {"a"})


def test_a_message_that_is_asked_for_by_id_obeys_the_budget_and_a_server_takes_a_new_one(account, use, serving):
    microsoft = account("microsoft", daily_mb=0.1)
    for number, size in enumerate([60_000, 5000, 60_000, 60_000]):
        microsoft.add(mail(f"n{number}", size), "INBOX", received=day(number))
    kb = serving()
    wait_until(lambda: "lacks 3 messages" in (kb.status().notice or ""))
    assert "roof n1" in kb.fetch("far:INBOX/14-2.eml").text and "lacks 2 messages" in kb.status().notice
    with pytest.raises(PkbError, match="daily_mb"):
        kb.fetch("far:INBOX/14-1.eml")
    use({"url": microsoft.url, "daily_mb": 1})
    wait_until(lambda: len(names(kb)) == 4)
    assert len(microsoft.downloads) == 4 and not kb.status().notice
