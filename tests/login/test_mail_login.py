"""`pkb login` to a Dovecot that asks the provider about each token."""

import itertools
import re
import subprocess
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from subprocess import PIPE

import anyio
import clients
import httpx2
import pytest
from folder_keyring import FolderKeyring
from keyring.backends import fail, null
from login_servers import CLIENT_ID, CLIENT_SECRET, dovecot_trusting
from samples import make_message
from servers import PASSWORD, PASSWORD_REFERENCE, PASSWORD_VARIABLE, Proxy, free_port

from pkb.config import Config
from pkb.errors import ConfigError, Forbidden, NotFound, Unavailable
from pkb.login import device
from pkb.sources.imap.source import Imap
from pkb.sources.opening import open_source


@pytest.fixture(scope="module")
def server(shared_provider):
    with dovecot_trusting(shared_provider) as server:
        yield server


@pytest.fixture
def mailbox(server, provider, configure):
    """The source `work`, with one message."""
    mailbox = server.new_mailbox()
    mailbox.add("INBOX", make_message("The roof leaks."))
    provider.user = mailbox.user
    configure(sources={"work": {"url": mailbox.url(), "login": provider.settings()}})
    return mailbox


@pytest.fixture
def logged_in(mailbox, pkb):
    pkb("login", "work", "--client-id", CLIENT_ID)
    return mailbox


def messages():
    """How many a new connection lists."""
    with closing(open_source("work", Config.load().sources["work"])) as source:
        return len(list(source.listing()))


def in_an_hour(monkeypatch):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3601)


def test_the_browser_logs_in_and_the_app_is_remembered(mailbox, provider, pkb, home, monkeypatch):
    with pytest.raises(ConfigError, match="Run `pkb login work`"):
        messages()
    with pytest.raises(ConfigError, match="--client-id"):
        pkb("login", "work")

    provider.needs_secret = True
    monkeypatch.setenv("APP_SECRET", CLIENT_SECRET)
    said = pkb("login", "work", "--client-id", CLIENT_ID, "--client-secret", "env://APP_SECRET")
    assert f"Logged in as {mailbox.user}" in said
    assert provider.asked["code_challenge_method"] == "S256" and "resource" not in provider.asked
    assert (provider.asked["scope"], provider.asked["login_hint"]) == ("mail", mailbox.user)
    assert "Logged in" in pkb("login", "work")
    stored = tomllib.loads((home / "config.toml").read_text())["sources"]["work"]["login"]
    assert stored == provider.settings() | {"client_id": CLIENT_ID, "client_secret": "env://APP_SECRET"}

    monkeypatch.delenv("APP_SECRET")  # An assistant starts pkb with another environment.
    in_an_hour(monkeypatch)
    assert (messages(), provider.refreshes) == (1, 1)
    assert provider.token_request["scope"] == "mail" and "resource" not in provider.token_request


def test_over_ssh_the_last_address_is_pasted_and_only_the_right_state_counts(mailbox, pkb, monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "yes")
    command = [*clients.PKB, "login", "work", "--client-id", CLIENT_ID, "--browser"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as process:
        page = next(line.strip() for line in process.stdout if line.startswith("http"))
        answer = httpx2.get(page).headers["Location"]
        print(re.sub(r"state=[^&]+", "state=forged", answer), file=process.stdin)
        assert any("not the answer" in line for line in process.stdout)
        print(answer, file=process.stdin)
        assert "Logged in as" in process.stdout.read() and process.wait() == 0
    assert messages() == 1


def test_with_no_browser_a_device_code_logs_in(mailbox, provider, pkb, monkeypatch):
    monkeypatch.setattr("pkb.cli.login.has_browser", lambda: False)
    monkeypatch.setattr(device, "SLOW_DOWN_SECONDS", 0.01)
    provider.polls = ["authorization_pending", "slow_down", "temporarily_unavailable"]
    assert "enter the code WDJB-MJHT" in pkb("login", "work", "--client-id", CLIENT_ID)
    in_an_hour(monkeypatch)
    assert (messages(), provider.polls, provider.refreshes) == (1, [], 1)


def test_a_login_that_fails_says_why_and_leaves_the_last_one(logged_in, provider, pkb, monkeypatch):
    with pytest.raises(Forbidden, match="No such app"):
        pkb("login", "work", "--device", "--client-id", "other")
    provider.polls = ["expired_token"]
    with pytest.raises(Forbidden, match="expired_token"):
        pkb("login", "work", "--device")

    provider.needs_secret = True
    monkeypatch.setenv("APP_SECRET", f"{CLIENT_SECRET}-mistyped")
    with pytest.raises(Forbidden, match=r'"Bad secret \[\.\.\.\]"'):
        pkb("login", "work", "--client-secret", "env://APP_SECRET")
    provider.consents = False
    with pytest.raises(Forbidden, match=r'access_denied.*"No\[2J way"'):
        pkb("login", "work")
    monkeypatch.setattr(provider, "issuer", "https://elsewhere.example/realm")
    provider.consents = True
    with pytest.raises(Forbidden, match="iss"):
        pkb("login", "work")
    assert messages() == 1 and Config.load().sources["work"].login.client_id == CLIENT_ID


def test_a_password_waits_until_the_login_is_erased_and_add_says_so(logged_in, provider, pkb, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    assert "`pkb logout work`" in pkb("add", logged_in.url(), "--password", PASSWORD_REFERENCE)
    provider.grant.is_revoked = True
    with pytest.raises(ConfigError, match="revoked"):
        messages()
    pkb("logout", "work")
    assert messages() == 1


def test_logging_in_as_someone_else_stores_nothing_and_leaves_the_password(mailbox, provider, pkb, home, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    pkb("add", mailbox.url(), "--password", PASSWORD_REFERENCE)
    settings = (home / "config.toml").read_text()
    provider.user = "someone@example.org"
    with pytest.raises(ConfigError, match=r"AUTHENTICATIONFAILED.*`pkb login work` as that user.*not stored"):
        pkb("login", "work", "--client-id", CLIENT_ID)
    assert (home / "config.toml").read_text() == settings and messages() == 1


def test_a_refused_login_leaves_the_last_one_even_if_that_is_renewed_meanwhile(logged_in, provider, pkb, monkeypatch):
    grant, check_login, listed = provider.grant, Imap.check_login, []

    def renew_first(*arguments):
        grant.access_token = "withdrawn"
        listed.append(messages())
        check_login(*arguments)

    monkeypatch.setattr(Imap, "check_login", renew_first)
    provider.user = "someone@example.org"
    with pytest.raises(ConfigError, match="not stored"):
        pkb("login", "work", "--device")
    in_an_hour(monkeypatch)
    assert (listed, messages(), provider.refreshes, grant.is_revoked) == ([1], 1, 2, False)


def test_a_login_is_kept_if_the_mail_server_cannot_be_reached(provider, pkb, configure):
    configure(sources={"work": {"url": f"imap://me@127.0.0.1:{free_port()}", "login": provider.settings()}})
    with pytest.raises(Unavailable, match="is stored, but could not be tried"):
        pkb("login", "work", "--client-id", CLIENT_ID)
    assert Config.load().sources["work"].login.client_id == CLIENT_ID and "has revoked" in pkb("logout", "work")


@pytest.mark.parametrize("backend", [fail.Keyring(), null.Keyring()], ids=["missing", "forgetful"])
def test_without_a_keyring_nobody_is_sent_to_the_browser(mailbox, provider, pkb, monkeypatch, backend):
    monkeypatch.setattr("keyring.core._keyring_backend", backend)
    with pytest.raises(ConfigError, match="keyring"):
        pkb("login", "work", "--client-id", CLIENT_ID)
    assert not provider.asked


def test_a_token_is_renewed_when_it_expires_or_is_refused_and_only_then(logged_in, provider, monkeypatch):
    assert (messages(), provider.refreshes) == (1, 0)
    in_an_hour(monkeypatch)
    assert (messages(), messages(), provider.refreshes) == (1, 1, 1)
    provider.grant.access_token = "withdrawn"
    assert (messages(), messages(), provider.refreshes) == (1, 1, 2)


@pytest.mark.parametrize("status", [500, 429, 200, 302, 401, 407])
def test_a_provider_that_is_down_is_an_outage_and_the_login_outlasts_it(logged_in, provider, monkeypatch, status):
    provider.outage = status
    for _ in range(2):
        in_an_hour(monkeypatch)
        with pytest.raises(Unavailable, match="is kept") as error:
            messages()
        assert "pkb login" not in str(error.value)
    provider.outage = None
    in_an_hour(monkeypatch)
    assert messages() == 1


@pytest.mark.parametrize("way", ["--browser", "--device"])
def test_a_captive_portal_during_a_login_is_an_outage_too(mailbox, provider, pkb, configure, way):
    login = provider.settings() | {"device_url": f"{provider.url}/token"}
    configure(sources={"work": {"url": mailbox.url(), "login": login}})
    provider.outage = 401
    with pytest.raises(Unavailable, match=r"HTTP 401\. Check the network"):
        pkb("login", "work", "--client-id", CLIENT_ID, way)


@pytest.mark.parametrize("code", ["invalid_grant", "interaction_required", "temporarily_unavailable"])
def test_a_failed_renewal_gives_the_providers_words_without_the_secrets(mailbox, provider, pkb, monkeypatch, code):
    monkeypatch.setenv("APP_SECRET", CLIENT_SECRET)
    pkb("login", "work", "--client-id", CLIENT_ID, "--client-secret", "env://APP_SECRET")
    provider.refusal = code
    in_an_hour(monkeypatch)
    for _ in range(2):  # The second time, the provider is not asked.
        with pytest.raises(Unavailable if "unavailable" in code else ConfigError, match="AADSTS53003") as error:
            messages()
        pkb.shown += str(error.value)


def test_two_processes_that_renew_at_once_spend_the_refresh_token_once(
    mailbox, server, provider, pkb, configure, enter
):
    """The first renewal is held up until both have tried the old token."""
    proxy = enter(Proxy(server.port))
    configure(sources={"work": {"url": mailbox.url(proxy.port), "login": provider.settings()}})
    pkb("login", "work", "--client-id", CLIENT_ID)
    provider.grant.access_token = "withdrawn"
    proxy.sent.clear()
    provider.before_refresh = lambda: clients.wait_until(lambda: proxy.sent.count(b"AUTHENTICATE") >= 2)
    with ThreadPoolExecutor() as threads:
        other = threads.submit(clients.pkb, "sync")
        assert messages() == 1
    pkb.shown += other.result().stdout + other.result().stderr
    assert "1 message" in other.result().stdout
    assert (provider.refreshes, provider.grant.is_revoked, messages()) == (1, False, 1)


def test_two_threads_that_renew_at_once_do_so_too(logged_in, provider, monkeypatch):
    in_an_hour(monkeypatch)
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda _: messages(), range(4))) == [1] * 4
    assert provider.refreshes == 1


def test_a_keyring_that_fails_during_a_renewal_loses_no_login(logged_in, provider, monkeypatch):
    store, refuses = FolderKeyring.set_password, itertools.repeat(True)

    def unreliable(*arguments):
        if next(refuses, False):
            raise OSError("locked")
        store(*arguments)

    def fail_in_the_middle():
        nonlocal refuses
        refuses = iter([False, False, False, True])

    monkeypatch.setattr(FolderKeyring, "set_password", unreliable)
    in_an_hour(monkeypatch)
    with pytest.raises(ConfigError, match="keyring"):
        messages()
    assert provider.refreshes == 0

    refuses, provider.before_refresh = iter([]), fail_in_the_middle
    assert (messages(), provider.refreshes, next(refuses, None)) == (1, 1, None)
    in_an_hour(monkeypatch)
    assert (messages(), provider.refreshes) == (1, 2)


def test_a_process_that_is_killed_while_it_renews_holds_nobody_up_for_long(logged_in, provider, monkeypatch):
    asked = threading.Event()
    provider.grant.access_token = "withdrawn"
    provider.before_refresh = lambda: (asked.set(), threading.Event().wait())
    with subprocess.Popen([*clients.PKB, "sync"]) as process:
        clients.wait_until(asked.is_set)
        process.kill()
    provider.before_refresh = lambda: None
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 76)
    assert messages() == 1


@pytest.mark.anyio
async def test_a_revoked_login_leaves_the_mail_and_a_server_takes_the_next(logged_in, provider, pkb, era):
    pkb("sync")
    provider.grant.is_revoked = True
    logged_in.add("INBOX", make_message("The boiler is mended.", message_id="<2@x>"))
    with pytest.raises(Unavailable, match=r"revoked.*Run `pkb login work`"):
        pkb("sync")
    assert "Run `pkb login work`" in pkb("status")

    async with clients.connect(None, era) as client:
        hits = await clients.call(client, "search", query="roof")
        status = await clients.call(client, "status")
        assert len(hits["results"]) == 1 and "pkb login work" in str(status)
        assert provider.refreshes == 1
        pkb.shown += str([hits, status])

        await anyio.to_thread.run_sync(pkb, "login", "work")
        assert "pkb login" not in str(await clients.call(client, "status"))
        assert len(await clients.found(client, "boiler")) == 1


def test_the_doctor_names_the_login(logged_in, provider, pkb, monkeypatch):
    monkeypatch.setattr("pkb.cli.doctor.shell_checks.check_protocol", lambda *arguments: None)  # It takes seconds.
    provider.grant.is_revoked = True
    with pytest.raises(SystemExit):
        pkb("doctor")
    assert re.search(r"FAIL +Source work.*`pkb login work`", pkb.shown)


def test_a_login_goes_to_no_other_host_user_or_endpoint(logged_in, server, provider, configure, enter, monkeypatch):
    proxy, other = enter(Proxy(server.port)), server.new_mailbox()
    for place in ({"url": logged_in.url(proxy.port)}, {"url": other.url()}, {"url": logged_in.url(), "user": "x"}):
        configure(sources={"work": place | {"login": provider.settings()}})
        with pytest.raises(ConfigError, match=r"not logged in.*`pkb login work`"):
            messages()
    assert b"AUTHENTICATE" not in proxy.sent

    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    configure(sources={"work": {"url": other.url(), "password": PASSWORD_REFERENCE}})
    assert messages() == 0

    proxy.sent.clear()
    moved = {"token_url": f"http://127.0.0.1:{proxy.port}/token"}
    configure(sources={"work": {"url": f"{logged_in.url()}/INBOX", "login": moved}})
    in_an_hour(monkeypatch)
    assert (messages(), provider.refreshes, proxy.sent) == (1, 1, b"")


@pytest.mark.parametrize("command", ["logout", "remove"])
def test_logging_out_and_removing_leave_no_token(logged_in, provider, pkb, keyring, configure, command):
    configure(sources={"work": {"url": "imap://other@127.0.0.1:1"}})
    assert "has revoked" in pkb(command, "work")
    assert provider.grant.is_revoked and not list(keyring.iterdir())
    with pytest.raises(NotFound):
        pkb("logout", "work")


@pytest.mark.parametrize("command", ["logout", "remove"])
def test_of_two_logins_to_an_account_only_the_last_is_revoked(mailbox, provider, pkb, keyring, configure, command):
    login = provider.settings() | {"client_id": CLIENT_ID}
    configure(sources={name: {"url": f"{mailbox.url()}/{name}", "login": login} for name in ("INBOX", "Sent")})
    pkb("login", "INBOX")
    pkb("login", "Sent")
    assert "not revoked, since that could end the login of INBOX" in pkb(command, "Sent")
    assert not provider.grant.is_revoked
    assert "has revoked" in pkb(command, "INBOX") and not list(keyring.iterdir())


def test_a_login_whose_source_was_renamed_is_named_until_it_is_erased(logged_in, pkb, keyring, configure, monkeypatch):
    monkeypatch.setattr("pkb.cli.doctor.shell_checks.check_protocol", lambda *arguments: None)
    configure(sources={"job": {"url": logged_in.url()}})
    with pytest.raises(SystemExit):
        pkb("doctor")
    assert re.search(r"note +Logins.*`pkb logout work`", pkb.shown)
    with pytest.raises(NotFound, match="Logins: work"):
        pkb("logout", "job")
    assert "`pkb logout work`" in pkb("remove", "job")
    pkb("logout", "work")
    assert not list(keyring.iterdir())


def test_a_login_that_a_locked_keyring_kept_is_named_and_can_be_erased_later(logged_in, pkb, keyring, monkeypatch):
    with monkeypatch.context() as locked, pytest.raises(ConfigError, match=r"still stored.*`pkb logout work`"):
        locked.setattr("keyring.core._keyring_backend", fail.Keyring())
        pkb("remove", "work")
    pkb("logout", "work")
    assert not list(keyring.iterdir())
