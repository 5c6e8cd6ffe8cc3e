"""`pkb login` to an upstream MCP server."""

import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from clients import call, connect, refusal
from keyring.backends import fail
from login_servers import CLIENT_ID, CLIENT_SECRET, mcp_server_trusting

from pkb.code.upstream import UpstreamServer
from pkb.config import Config
from pkb.errors import ConfigError, Forbidden, NotFound, Unavailable

GREETING = "Hello ada, with Bearer [...]"


@pytest.fixture(scope="module")
def url(shared_provider):
    with mcp_server_trusting(shared_provider) as url:
        yield url


@pytest.fixture(autouse=True)
def wiki(url, provider, configure):
    configure(upstream={"wiki": {"url": url, "allow": ["*"]}})


def greeting():
    """As another pkb would get it, with a client of its own."""

    async def greet():
        server = UpstreamServer("wiki", Config.load().upstream["wiki"])
        try:
            return await server.call("greet", {})
        finally:
            await server.close()

    return anyio.run(greet)


@pytest.mark.anyio
async def test_a_server_never_opens_a_browser_and_takes_a_new_login(vault, era, provider, pkb):
    async def run(expect):
        outcome = await expect(client, "execute_code", code="await wiki_greet()")
        pkb.shown += str(outcome)
        return outcome

    async with connect(vault, era) as client:
        assert "pkb login wiki" in await run(refusal) and not provider.asked
        await anyio.to_thread.run_sync(pkb, "login", "wiki")
        assert (await run(call))["result"] == GREETING

        provider.grant.access_token = "withdrawn"
        assert ((await run(call))["result"], provider.refreshes) == (GREETING, 1)

        provider.grant.is_revoked, provider.asked = True, {}
        assert "pkb login wiki" in await run(refusal) and not provider.asked
        await anyio.to_thread.run_sync(pkb, "login", "wiki", "--device")
        assert (await run(call))["result"] == GREETING


def test_clients_that_renew_at_once_spend_the_refresh_token_once_and_outlast_an_outage(provider, pkb, monkeypatch):
    pkb("login", "wiki")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3601)
    provider.outage = 503
    with pytest.raises(Unavailable, match="is kept"):
        greeting()
    monkeypatch.setattr(time, "time", lambda: now() + 3700)
    provider.outage = None
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda _: greeting(), range(3))) == [GREETING] * 3
    assert provider.refreshes == 1


def test_a_provider_that_registers_no_clients_takes_the_users_own(provider, pkb, monkeypatch):
    provider.registers, provider.needs_secret = False, True
    with pytest.raises(ConfigError, match="--client-id"):
        pkb("login", "wiki")
    monkeypatch.setenv("APP_SECRET", CLIENT_SECRET)
    pkb("login", "wiki", "--client-id", CLIENT_ID, "--client-secret", "env://APP_SECRET")
    assert provider.asked["redirect_uri"].endswith("/callback")
    assert Config.load().upstream["wiki"].login.issuer == provider.issuer
    provider.grant.access_token = "withdrawn"
    assert greeting() == GREETING


def test_a_login_that_the_server_refuses_leaves_the_last_one(provider, pkb):
    pkb("login", "wiki")
    provider.user = "bob"
    with pytest.raises(Forbidden, match=r"wiki refused the login.*not stored"):
        pkb("login", "wiki", "--client-id", CLIENT_ID)
    assert greeting() == GREETING and not Config.load().upstream["wiki"].login


def test_entra_id_is_trusted_to_have_pkce_and_gets_localhost_and_no_prompt(url, provider, pkb, configure, monkeypatch):
    monkeypatch.setattr("pkb.login.upstream._MICROSOFT_HOSTS", ["127.0.0.1:*"])
    configure(upstream={"wiki": {"url": url, "login": {"scopes": ["read", "offline_access"]}}})
    provider.registers, provider.pkce_methods = False, []
    with pytest.raises(ConfigError, match="http://localhost/callback"):
        pkb("login", "wiki")
    pkb("login", "wiki", "--client-id", CLIENT_ID)
    assert provider.asked["redirect_uri"].startswith("http://localhost:") and "prompt" not in provider.asked
    assert provider.asked["code_challenge_method"] == "S256" and greeting() == GREETING


def test_another_provider_that_is_silent_on_pkce_needs_the_setting_that_is_named(url, provider, pkb, configure):
    provider.pkce_methods = []
    with pytest.raises(Forbidden, match=r"`assume_pkce = true` in \[upstream.wiki.login\]") as error:
        pkb("login", "wiki")
    assert "ServerSettings" not in str(error.value)
    configure(upstream={"wiki": {"url": url, "login": {"assume_pkce": True}}})
    pkb("login", "wiki")
    assert greeting() == GREETING


def test_a_login_goes_to_no_other_address_and_ends_with_its_server(url, provider, pkb, configure, keyring):
    pkb("login", "wiki")
    configure(upstream={"wiki": {"url": f"{url}?other"}})
    with pytest.raises(ConfigError, match=r"needs a login.*pkb login wiki"):
        greeting()
    pkb("upstream", "remove", "wiki")
    assert provider.grant.is_revoked and not list(keyring.iterdir())


def test_a_server_with_no_login_needs_no_keyring(monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", fail.Keyring())
    with pytest.raises(ConfigError, match="needs a login"):
        greeting()


def test_a_source_of_the_same_name_and_a_header_of_ones_own_are_told_apart(url, pkb, configure):
    configure(upstream={"wiki": {"url": url}}, sources={"wiki": {"url": "imap://me@127.0.0.1:1"}})
    with pytest.raises(ConfigError, match=r"sources\.wiki\.login"):
        pkb("login", "wiki")
    pkb("login", "wiki", "--upstream")
    assert greeting() == GREETING
    with pytest.raises(NotFound, match="Those are: wiki"):
        pkb("login", "wikki")
    configure(upstream={"wiki": {"url": url, "headers": {"authorization": "Bearer mine"}}})
    with pytest.raises(ConfigError, match="Authorization header"):
        pkb("login", "wiki")
