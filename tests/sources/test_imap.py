import base64
import logging
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import servers
from mail_providers import provider
from servers import PASSWORD, PASSWORD_REFERENCE, PASSWORD_VARIABLE

from pkb.errors import ConfigError, Unavailable
from pkb.sources import remote
from pkb.sources.base import File, Skipped
from pkb.sources.imap import commands as imap_commands
from pkb.sources.imap.source import Imap


def mail(words):
    return f"Subject: test\r\n\r\n{words}\r\n".encode()


def paths(source):
    return [file.path for file in source.listing()]


def folders(source):
    return {path.rpartition("/")[0] for path in paths(source)}


@pytest.fixture
def mailbox(dovecot):
    mailbox = dovecot.new_mailbox()
    mailbox.add("INBOX", mail("first"), mail("second"), mail("third"))
    return mailbox


@pytest.fixture
def proxy(dovecot, enter):
    return enter(servers.Proxy(dovecot.port))


@pytest.fixture
def source(connect, mailbox, proxy):
    return connect(Imap, mailbox.url(proxy.port))


@pytest.fixture(scope="module")
def basic_server():
    """Without CONDSTORE or STARTTLS, and with `/` between folders."""
    settings = "imap_capability = IMAP4rev1\nssl = no\nmail_location = maildir:~/Maildir:LAYOUT=fs\n"
    with servers.dovecot(settings) as server:
        yield server


def test_unread_mail_stays_unread(mailbox, source, proxy):
    assert list(source.read_many(paths(source)).values()) == [mail("first"), mail("second"), mail("third")]
    assert source.read(paths(source)[0]) == mail("first")
    with mailbox.client() as client:
        assert client.folder_status("INBOX")[b"UNSEEN"] == 3
    commands = set(re.findall(rb"(?m)^\w+ (?:UID )?(\w+)", bytes(proxy.sent)))
    assert commands == {b"CAPABILITY", b"LOGIN", b"ID", b"ENABLE", b"LIST", b"EXAMINE", b"SEARCH", b"FETCH"}


def test_a_batch_is_one_fetch(source, proxy):
    assert len(source.read_many(paths(source))) == 3
    assert proxy.sent.count(b"BODY.PEEK") == 1


def test_a_refresh_asks_only_about_what_is_new(mailbox, source, proxy):
    before = list(source.listing())
    proxy.sent.clear()
    assert list(source.listing()) == before
    assert not re.search(rb"FETCH|SEARCH", proxy.sent)
    mailbox.add("INBOX", mail("fourth"))
    assert len(paths(source)) == 4
    assert re.findall(rb"FETCH .*\)", bytes(proxy.sent)) == [b"FETCH 4 (RFC822.SIZE INTERNALDATE)"]


def test_a_folder_larger_than_one_command_is_complete(source, monkeypatch):
    monkeypatch.setattr(imap_commands, "_UIDS_IN_A_SEARCH", 2)
    monkeypatch.setattr(imap_commands, "_UIDS_IN_A_FETCH", 2)
    assert len(source.read_many(paths(source))) == 3


def test_no_command_covers_more_messages_than_the_server_allows(connect, enter):
    server = enter(servers.dovecot("imap_capability = +MESSAGELIMIT=2\n"))
    mailbox, proxy = server.new_mailbox(), enter(servers.Proxy(server.port))
    mailbox.add("INBOX", mail("first"), mail("second"), mail("third"))
    assert len(paths(connect(Imap, mailbox.url(proxy.port)))) == 3
    assert re.findall(rb"(?:SEARCH|FETCH) (\S+)", bytes(proxy.sent)) == [b"2:3", b"1:1"] * 5 + [b"1,2", b"3"]


def test_a_message_that_ends_with_a_chunk_is_complete(source, monkeypatch):
    monkeypatch.setattr("pkb.sources.imap.source._CHUNK_BYTES", len(mail("first")))
    assert source.read(paths(source)[0]) == mail("first")


def test_a_changed_uidvalidity_gives_new_paths_and_the_old_ones_read_nothing(mailbox, source):
    mailbox.add("Reçus", mail("old"))
    [old] = source.listing("Reçus")
    with mailbox.client() as client:
        client.rename_folder("Reçus", "Elsewhere")
    mailbox.add("Reçus", mail("new"))
    [new] = source.listing("Reçus")
    assert re.fullmatch(r"Reçus/\d+-1\.eml", new.path) and new.path != old.path
    assert source.read_many([old.path, new.path]) == {new.path: mail("new")}


def test_mail_in_a_folder_that_has_gone_is_left_out(mailbox, source):
    mailbox.add("Old", mail("old"))
    listed = paths(source)
    with mailbox.client() as client:
        client.rename_folder("Old", "New")
    assert len(source.read_many(listed)) == 3


def test_junk_trash_and_deleted_mail_are_skipped_unless_wanted(connect, mailbox, source):
    for folder in ("Spam", "Papierkorb", "Papierkorb.Old", "Junkyard"):
        mailbox.add(folder, mail(folder))
    mailbox.add("Work", mail("deleted"), flags=[b"\\Deleted"])
    assert folders(source) == {"INBOX", "Junkyard"}
    everything = {"INBOX", "Junkyard", "Spam", "Papierkorb", "Papierkorb/Old", "Work"}
    assert folders(connect(Imap, mailbox.url(), junk=True)) == everything


@pytest.mark.parametrize("server", ["dovecot", "basic_server"])
def test_a_message_marked_deleted_later_leaves_the_listing(connect, request, server):
    mailbox = request.getfixturevalue(server).new_mailbox()
    mailbox.add("INBOX", mail("first"), mail("second"))
    source = connect(Imap, mailbox.url())
    _, second = paths(source)
    with mailbox.client() as client:
        client.select_folder("INBOX")
        client.delete_messages([1])
    assert paths(source) == [second]


@pytest.mark.parametrize("server", ["dovecot", "basic_server"])
def test_flags_stay_current_with_no_fetch_and_no_new_version(connect, enter, request, server):
    server = request.getfixturevalue(server)
    mailbox, proxy = server.new_mailbox(), enter(servers.Proxy(server.port))
    mailbox.add("INBOX", mail("first"))
    mailbox.add("INBOX", mail("second"), flags=[b"\\Seen", b"\\Answered", b"\\Draft"])
    source = connect(Imap, mailbox.url(proxy.port))
    before = list(source.listing())
    assert [file.flags for file in before] == [(), ("seen", "answered", "draft")]
    with mailbox.client() as client:
        client.select_folder("INBOX")
        client.set_flags([1], [b"\\Seen", b"\\Flagged"])
        client.set_flags([2], [])
    proxy.sent.clear()
    after = list(source.listing())
    assert [file.flags for file in after] == [("seen", "flagged"), ()]
    assert [file.version for file in after] == [file.version for file in before]
    assert b"FETCH" not in proxy.sent


def test_levels_are_joined_by_slashes_whatever_the_delimiter(connect, dovecot, basic_server):
    for server, name in ((dovecot, "Parent.Child"), (basic_server, "Parent/Child")):
        mailbox = server.new_mailbox()
        mailbox.add(name, mail("deep"))
        assert folders(connect(Imap, mailbox.url())) == {"Parent/Child"}


def test_the_url_can_name_one_folder(connect, mailbox):
    for folder in ("Reçus", "Reçus.2024", "Reçus bis"):
        mailbox.add(folder, mail("x"))
    assert folders(connect(Imap, f"{mailbox.url()}/Re%C3%A7us")) == {"Reçus", "Reçus/2024"}
    assert folders(connect(Imap, f"{mailbox.url()}/inbox")) == {"INBOX"}
    with pytest.raises(ConfigError, match=r"'Typo' does not exist.*sources\.far\.url"):
        paths(connect(Imap, f"{mailbox.url()}/Typo"))


def test_an_unreadable_folder_costs_only_itself(dovecot, mailbox, source):
    mailbox.add("Closed", mail("x"))
    (dovecot.home / "mail" / mailbox.user / "Maildir/.Closed/cur").chmod(0)
    *rest, skipped = source.listing()
    assert isinstance(skipped, Skipped) and skipped.temporary and skipped.path == "Closed"
    assert [type(file) for file in rest] == [File] * 3


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_tls_hides_the_login_and_trusts_only_a_known_authority(connect, enter, dovecot, mailbox, scheme):
    proxy = enter(servers.Proxy(dovecot.tls_port if scheme == "imaps" else dovecot.port))
    url = mailbox.url(proxy.port, scheme)
    assert len(paths(connect(Imap, url, ca_file=dovecot.ca_file))) == 3
    assert PASSWORD.encode() not in proxy.sent
    with pytest.raises(ConfigError, match="not trusted"):
        paths(connect(Imap, url.replace("127.0.0.1", "localhost"), ca_file=dovecot.ca_file))


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_beyond_loopback_an_unknown_certificate_is_refused(connect, dovecot, mailbox, scheme, monkeypatch):
    monkeypatch.setattr(remote, "is_loopback", lambda host: False)
    with pytest.raises(ConfigError, match=r"sources\.far\.ca_file"):
        paths(connect(Imap, mailbox.url(dovecot.tls_port if scheme == "imaps" else None, scheme)))


def test_beyond_loopback_no_login_is_sent_without_starttls(connect, enter, basic_server, monkeypatch):
    monkeypatch.setattr(remote, "is_loopback", lambda host: False)
    proxy = enter(servers.Proxy(basic_server.port))
    with pytest.raises(ConfigError, match="no STARTTLS"):
        paths(connect(Imap, basic_server.new_mailbox().url(proxy.port)))
    assert b"LOGIN" not in proxy.sent


@pytest.mark.parametrize("password", ['a "b" \\ {3}', "pässwörd"])
def test_any_password_logs_in(connect, dovecot, monkeypatch, password):
    monkeypatch.setenv(PASSWORD_VARIABLE, password)
    assert paths(connect(Imap, dovecot.new_mailbox(password).url())) == []


@pytest.mark.parametrize("key", ["password", "token"])
def test_a_refused_login_names_the_setting_and_is_tried_once(connect, mailbox, proxy, caplog, monkeypatch, key):
    monkeypatch.setenv(PASSWORD_VARIABLE, "wrong-one")
    with caplog.at_level(logging.DEBUG), pytest.raises(ConfigError, match=rf"sources\.far\.{key}") as error:
        paths(connect(Imap, mailbox.url(proxy.port), **{key: PASSWORD_REFERENCE}))
    assert len(re.findall(rb"LOGIN|AUTHENTICATE", proxy.sent)) == 1
    assert "wrong-one" not in caplog.text + str(error.value)


def test_a_token_is_looked_up_anew_at_each_login(connect, mailbox, proxy, monkeypatch):
    source = connect(Imap, mailbox.url(proxy.port), token=PASSWORD_REFERENCE)
    assert len(paths(source)) == 3
    monkeypatch.setenv(PASSWORD_VARIABLE, "rotated")
    proxy.drop(times=1)
    with pytest.raises(ConfigError, match="may have expired"):
        paths(source)
    assert base64.b64encode(f"user={mailbox.user}\1auth=Bearer rotated\1\1".encode()) in proxy.sent


@pytest.mark.parametrize("at", [b"* OK", b"Logged in", b"* LIST", b"* SEARCH", b"* 2 FETCH", b"second"])
def test_a_dropped_connection_is_reopened(source, proxy, at):
    proxy.drop(at, times=2)
    assert list(source.read_many(paths(source)).values()) == [mail("first"), mail("second"), mail("third")]
    assert proxy.struck.is_set()


def test_mail_that_came_before_the_connection_dropped_is_kept_and_counted(source, proxy):
    """This needs the private attribute of imapclient that `imaplib_access` reads."""
    listed = paths(source)
    proxy.drop(b"cond\r\n")
    assert source.read_many(listed) == {listed[0]: mail("first")}
    assert source.budget.used() > len(mail("first"))


@pytest.mark.parametrize("fault", ["drop", "stall"])
def test_a_listing_raises_rather_than_stop_short(source, proxy, monkeypatch, fault):
    with monkeypatch.context() as patch:
        patch.setattr(remote, "TIMEOUT_SECONDS", 0.5)
        getattr(proxy, fault)(b"* 2 FETCH")
        with pytest.raises(Unavailable, match="Cannot reach"):
            paths(source)
    proxy.heal()
    assert len(paths(source)) == 3


def test_closing_wakes_a_thread_that_waits_for_the_server(source, proxy):
    proxy.stall(b"* LIST")
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(paths, source)
        assert proxy.struck.wait(20)
        source.close()
        assert isinstance(listing.exception(timeout=10), Unavailable)


@pytest.mark.parametrize("kind", ["gmail", "microsoft"])
def test_whatever_happens_a_listing_that_builds_on_another_equals_a_new_one(connect, enter, kind):
    """The files and the checkpoint that it resumes from may be of different moments, as with two processes."""
    server, chance = enter(provider(kind)), random.Random(18)
    messages = [server.add(mail(number), "INBOX", "Private") for number in range(3)]
    source, fresh, resumed = (connect(Imap, server.url, exclude=["Private/"]) for _ in range(3))
    listings, checkpoints = [[]], [None]
    for _ in range(60):
        for _ in range(chance.randrange(3)):
            message, folder = chance.choice(messages), chance.choice(["INBOX", "Private"])
            step = chance.randrange(3)
            if step == 0:
                messages.append(server.add(mail(len(messages)), "INBOX"))
            elif step == 1:
                server.set_flags(message, chance.choice(["seen", "flagged", "draft", "deleted"]))
            else:
                is_there = message in server.folders[folder].messages.values()
                (server.take if is_there else server.put)(message, folder)
        fresh.resume([], None)
        resumed.resume(chance.choice(listings[-2:]), chance.choice(checkpoints[-2:]))
        listings.append(list(source.listing()))
        checkpoints.append(source.checkpoint())
        assert listings[-1] == list(fresh.listing()) == list(resumed.listing())
    assert listings[-1]
