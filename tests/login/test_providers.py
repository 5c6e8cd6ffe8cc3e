"""What pkb knows of the providers. None of them is contacted."""

import tomllib
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest
from clients import fill
from servers import free_port

from pkb.config import Config
from pkb.errors import ConfigError, InvalidInput, NotFound, Unavailable
from pkb.login.stored import StoredLogin
from pkb.sources.opening import open_source

MICROSOFT = "https://login.microsoftonline.com"


def stored(home):
    return tomllib.loads((home / "config.toml").read_text())["sources"]


@pytest.mark.parametrize(
    ("address", "name", "host", "next_step"),
    [
        ("me@gmail.com", "gmail", "imap.gmail.com", "Run `pkb login gmail`. Or, for an app password"),
        ("me@hotmail.co.uk", "outlook", "outlook.office365.com", "Run `pkb login outlook`. Then"),
        ("me@live.de", "outlook", "outlook.office365.com", "Run `pkb login outlook`. Then"),
        ("me@firm.onmicrosoft.com", "microsoft365", "outlook.office365.com", "Run `pkb login microsoft365`. Then"),
        ("me@me.com", "icloud", "imap.mail.me.com", "app password: run `pkb secret set icloud`"),
        ("me@yahoo.fr", "yahoo", "imap.mail.yahoo.com", "app password"),
        ("me@gmx.de", "gmx", "imap.gmx.net", "IMAP is turned on"),
        ("me@gmx.com", "gmx", "imap.gmx.com", "IMAP is turned on"),
        ("me@163.com", "163", "imap.163.com", "authorization code"),
    ],
)
def test_an_address_is_enough(pkb, home, address, name, host, next_step):
    assert next_step in pkb("add", f"imaps://{address}")
    assert stored(home) == {name: {"url": f"imaps://{host}", "user": address}}


def test_the_next_step_for_a_password_works_as_it_is_printed(pkb, home):
    *_, command, _, _, _ = pkb("add", "imaps://me@fastmail.com").split("`")
    pkb(*command.split()[1:])
    assert stored(home)["fastmail"]["password"] == "keyring://fastmail"


def test_the_suggested_commands_are_quoted_for_the_shells_of_windows(pkb, monkeypatch):
    monkeypatch.setattr("pkb.paths.sys", SimpleNamespace(platform="win32"))
    said = pkb("add", "imaps://me@gmial.com/Old Mail", "--name", "work")
    assert '`pkb add "imaps://me@gmail.com/Old Mail"`' in said
    assert '`pkb add "imaps://me@gmial.com/Old Mail" --password keyring://work`' in said


def test_each_spelling_of_an_account_is_one_source(pkb, home):
    pkb("add", "imaps://me%40gmail.com@imap.gmail.com")
    assert "Updated imap.gmail.com" in pkb("add", "imap://me@GMail.com", "--exclude", "Old/")
    assert "Added gmail" in pkb("add", "imaps://you@gmail.com/[Gmail]/All Mail")
    assert "Added gmail-2" in pkb("add", "imaps://me@firm.example", "--provider", "gmail")
    assert stored(home) == {
        "imap.gmail.com": {"url": "imaps://me%40gmail.com@imap.gmail.com", "exclude": ["Old/"]},
        "gmail": {"url": "imaps://imap.gmail.com/[Gmail]/All Mail", "user": "you@gmail.com"},
        "gmail-2": {"url": "imaps://imap.gmail.com", "user": "me@firm.example"},
    }


def test_a_stored_source_and_a_server_that_is_named_keep_their_meaning(pkb, home, configure):
    configure(sources={"old": {"url": "imaps://me@fastmail.com"}})
    assert "Updated old" in pkb("add", "imaps://me@fastmail.com", "--exclude", "Old/")
    assert open_source("old", Config.load().sources["old"]).location == "imaps://me@fastmail.com/"
    for url in ("imaps://me@gmx.de:1993", "imaps://me@live.example.org", "imaps://me@yahoo.co.jp"):
        pkb("add", url)
        assert list(stored(home).values())[-1] == {"url": url}


@pytest.mark.parametrize(
    ("address", "suggestion"),
    [
        ("me@gmial.com", "imaps://me@gmail.com"),
        ("me@hotmail.co/INBOX", "imaps://me@hotmail.com/INBOX"),
        ("me@gmail.com:993", "imaps://me@gmail.com"),
        ("me@yahoo.ca", "imaps://me@yahoo.ca --provider yahoo"),
        ("me@hotmail.ch", "imaps://me@hotmail.ch --provider outlook"),
        ("me@yahoo.co.jp", "imaps://SERVER --user me@yahoo.co.jp"),
        ("me@acme.com", "imaps://SERVER --user me@acme.com"),
    ],
)
def test_a_domain_that_is_taken_as_the_server_is_questioned(pkb, home, address, suggestion):
    said = pkb("add", f"imaps://{address}", "--name", "work", "--password", "keyring://work")
    assert "taken as the mail server itself" in said and f"`pkb remove work` and `pkb add {suggestion}`" in said
    assert stored(home)["work"]["url"] == f"imaps://{address}"


def test_what_plainly_names_a_server_is_not_questioned(pkb):
    for address in (
        "me@mail.example.org",
        "me@imap.gmail.com",
        "me@a.example@b.example",
        "me@a.example:1993",
        "me@nas",
    ):
        assert "taken as" not in pkb("add", f"imaps://{address}")


def test_a_pasted_address_is_trimmed_and_one_with_no_scheme_gets_a_hint(pkb, home):
    with pytest.raises(NotFound, match=r"`pkb add imaps://me@gmail\.com`"):
        pkb("add", "me@gmail.com")
    pkb("add", " imaps://me@gmail.com \n")
    assert stored(home) == {"gmail": {"url": "imaps://imap.gmail.com", "user": "me@gmail.com"}}


def test_a_password_for_outlook_leads_to_the_login(pkb):
    for secret in ("keyring://first", "keyring://second"):
        said = pkb("add", "imaps://me@outlook.com", "--password", secret)
        assert "takes no passwords" in said and "`pkb login outlook`" in said


def test_zoho_has_another_server_for_a_domain_of_ones_own(pkb, home):
    for address in ("me@zoho.com", "me@firm.example"):
        pkb("add", f"imaps://{address}", "--provider", "zoho")
    assert [source["url"] for source in stored(home).values()] == ["imaps://imap.zoho.com", "imaps://imappro.zoho.com"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["imaps://gmail.com"],
        ["imaps://me@a.example", "--provider", "post"],
        ["imaps://me@imap.gmail.com", "--provider", "gmail"],
        [".", "--provider", "gmail"],
    ],
)
def test_a_mistaken_address_stores_nothing(pkb, home, arguments):
    with pytest.raises(InvalidInput):
        pkb("add", *arguments)
    assert not (home / "config.toml").exists()


@pytest.fixture
def page_for(pkb, monkeypatch):
    """The address and the parameters of the page that a browser would be sent to. The login ends there."""

    class Page(Exception):
        pass

    async def note_page(login, show):
        back = (await login.auth.get_settings()).redirect_uri.replace(":0", ":1")
        raise Page((await login.auth.start_authorization(session_id="test", redirect_uri=back)).url)

    def page_for(address, *options):
        pkb("add", f"imaps://{address}", "--name", "work")
        with pytest.raises(Page) as page:
            pkb("login", "work", "--browser", "--client-id", "id", *options)
        pkb("remove", "work")
        url, _, query = str(page.value).partition("?")
        return url, dict(parse_qsl(query))

    monkeypatch.setattr("pkb.cli.login.log_in_with_browser", note_page)
    return page_for


def test_google_is_asked_for_a_lasting_login_and_needs_the_apps_secret(page_for, pkb, monkeypatch):
    monkeypatch.setenv("APP_SECRET", "s")
    url, asked = page_for("me@gmail.com", "--client-secret", "env://APP_SECRET")
    assert url == "https://accounts.google.com/o/oauth2/v2/auth"
    assert (asked["scope"], asked["access_type"], asked["prompt"]) == ("https://mail.google.com/", "offline", "consent")
    assert asked["redirect_uri"].startswith("http://127.0.0.1:")
    with pytest.raises(ConfigError, match="--client-secret"):
        page_for("me@gmail.com")
    with pytest.raises(InvalidInput, match="pkb secret set"):
        pkb("login", "work", "--client-secret", "plain")


@pytest.mark.parametrize(
    ("address", "options", "tenant"),
    [
        ("me@outlook.com", [], "consumers"),
        ("me@firm.example@outlook.office365.com", [], "common"),
        ("me@firm.onmicrosoft.com", ["--tenant", "firm.example"], "firm.example"),
    ],
)
def test_microsoft_is_asked_in_the_accounts_tenant_without_forcing_consent(page_for, address, options, tenant):
    url, asked = page_for(address, *options)
    assert url == f"{MICROSOFT}/{tenant}/oauth2/v2.0/authorize"
    assert asked["scope"] == "https://outlook.office.com/IMAP.AccessAsUser.All offline_access"
    assert asked["redirect_uri"].startswith("http://localhost:") and not {"prompt", "resource"} & asked.keys()


@pytest.mark.parametrize(
    ("login", "options", "cause"),
    [
        ({}, [], "knows no OAuth provider"),
        ({"token_url": "http://a.example/t", "authorization_url": "https://a.example"}, [], r"login\.token_url"),
        (
            {"token_url": "https://a.example/t", "authorization_url": "https://a.example"},
            ["--device"],
            "no device code",
        ),
    ],
)
def test_endpoints_that_cannot_serve_are_refused_beforehand(pkb, configure, login, options, cause):
    configure(sources={"work": {"url": "imap://me@127.0.0.1:1", "login": login}})
    with pytest.raises(ConfigError, match=cause):
        pkb("login", "work", "--client-id", "id", *options)


def test_with_the_state_away_add_and_remove_say_what_is_done_and_what_is_not(pkb, home, configure, vault):
    pytest.importorskip("psycopg")
    configure(state=f"postgresql://me@127.0.0.1:{free_port()}/pkb")
    with pytest.raises(Unavailable, match=r"settings are saved.*copies.*Cannot reach.*run this command again"):
        pkb("add", fill(vault, {"Private/a.md": ""}), "--exclude", "Private/")
    assert stored(home)["vault"]["exclude"] == ["Private/"]
    with pytest.raises(Unavailable, match=r"settings are saved.*copies.*Cannot reach.*add and remove vault again"):
        pkb("remove", "vault")
    assert not Config.load().sources


def test_a_name_in_a_suggested_command_is_quoted_for_the_shell():
    assert StoredLogin("upstream", "a$b").command() == "`pkb login 'a$b' --upstream`"
