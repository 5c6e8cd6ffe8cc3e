"""`pkb login`: logs in with OAuth to a mail account or an upstream server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

import anyio
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError, Tokens
from pydantic import ValidationError

from pkb import secrets
from pkb.cli.config_editing import editing_config
from pkb.cli.options import open_base
from pkb.cli.output import strip_controls
from pkb.config import Config, MailOAuthClient, OAuthClient, SourceSettings, Upstream, UpstreamOAuthClient, describe
from pkb.errors import ConfigError, Forbidden, InvalidInput, NotFound, PkbError, Unavailable
from pkb.login.browser import has_browser, log_in_with_browser
from pkb.login.device import log_in_with_device_code
from pkb.login.failures import is_outage, user_message
from pkb.login.login import Login
from pkb.login.mail import mail_login
from pkb.login.upstream import check_token, discover_issuer, has_own_credentials, redirect_host, upstream_login
from pkb.sources.imap.providers import OAuthDefaults, provider_by_host
from pkb.sources.imap.source import Imap
from pkb.sources.remote import Account, is_secure

ClientSettings = TypeVar("ClientSettings", bound=OAuthClient)
_ENDPOINTS = ("authorization_url", "token_url", "device_url", "revocation_url")
_NOTHING_CHANGED = "The new login and its options are not stored, and what was there before stays."


def login(
    name: str,
    /,
    *,
    client_id: str | None = None,
    client_secret: str | None = None,
    tenant: str | None = None,
    device: bool = False,
    browser: bool = False,
    upstream: bool = False,
) -> None:
    """Log in with OAuth: `pkb login outlook --client-id ID`. The login is kept in the keyring, and renews itself.

    Mail needs the id of an app that you register with the provider, as docs/accounts.md says. pkb saves the id.

    Args:
        name: A mail source, or an upstream server.
        client_id: The id of the app that you have registered.
        client_secret: That app's secret, which Google needs, as keyring://NAME or env://NAME.
        tenant: Microsoft's directory id or domain, for an app of one organization.
        device: Log in by typing a code on any device. The default for Microsoft if this machine has no browser.
        browser: Log in with a browser, even one on another machine.
        upstream: Take NAME as an upstream server, if a source has the same name.
    """
    if device and browser:
        raise InvalidInput("Give either --device or --browser.")
    if client_secret and not secrets.is_reference(client_secret):
        raise InvalidInput("Secrets stay out of files. Run `pkb secret set NAME`, and give keyring://NAME here.")
    options = {"client_id": client_id, "client_secret": client_secret, "tenant": tenant}
    given = {key: value for key, value in options.items() if value}
    config = Config.load()
    accounts = {name: source for name, source in config.sources.items() if source.is_mail_account}
    servers = {name: server for name, server in config.upstream.items() if server.url}
    if name in accounts and not upstream:
        _log_in_to_mail(name, accounts[name], given, device=device, browser=browser)
    elif name in servers:
        _log_in_upstream(name, servers[name], given, device=device)
    else:
        known = ", ".join([*accounts, *servers]) or "none; see `pkb add --help`"
        raise NotFound(f"{name!r} is no IMAP source, and no upstream server with an address. Those are: {known}.")


def _log_in_to_mail(name: str, settings: SourceSettings, given: dict[str, str], *, device: bool, browser: bool) -> None:
    account = Account(name, settings)
    if not account.user:
        raise account.setting_error("user", f"{account.server} needs a login name")
    account.tls()  # This raises for a faulty `ca_file`, before the user has to log in.
    client, defaults = _mail_client(account, _with_options(settings.login or MailOAuthClient(), given))
    login = mail_login(
        name,
        account.identity,
        ca_file=settings.ca_file,
        client=client,
        redirect_host=defaults.redirect_host,
        parameters={**defaults.parameters, "login_hint": account.user},
    )
    prefers_device = bool(client.device_url) and not browser and not (client.authorization_url and has_browser())
    with login.store.storing_on_success():
        tokens = _authorize(login, device=device or prefers_device)
        outage = _try_at_mail_server(name, settings, tokens.access_token)
    _save_options("sources", name, given)
    if outage:
        raise Unavailable(f"The login is stored, but could not be tried. {outage}")
    with suppress(PkbError), open_base([], wait=False) as kb:  # If this fails, a server retries within minutes.
        kb.retry(name)
    print(f"Logged in as {account.user}. `pkb sync` indexes the mail now, and so does a running server.")


def _try_at_mail_server(name: str, settings: SourceSettings, token: str) -> Unavailable | None:
    """Tries the new token at the mail server. Raises if it is refused, and returns the error of an outage."""
    try:
        with closing(Imap(name, settings)) as source:
            source.check_login(token)
    except Unavailable as outage:
        return outage
    except ConfigError as refusal:
        raise ConfigError(f"{refusal} {_NOTHING_CHANGED}") from None
    return None


def _mail_client(account: Account, own: MailOAuthClient) -> tuple[MailOAuthClient, OAuthDefaults]:
    """Completes the user's OAuth settings with the provider's defaults, unless the user has set `token_url`."""
    provider = provider_by_host(account.host, account.user)
    defaults = provider.oauth if provider and provider.oauth and not own.token_url else OAuthDefaults({})
    values: dict[str, Any] = {**defaults.settings, **own.model_dump(exclude_none=True)}
    if not values.get("token_url") or not (values.get("authorization_url") or values.get("device_url")):
        raise ConfigError(
            f"pkb knows no OAuth provider for {account.server}. Use a password, or set `authorization_url`, "
            f"`token_url` and `scopes` in [sources.{account.name}.login]."
        )
    default_tenant = provider.tenant if provider else "common"
    for key in values.keys() & _ENDPOINTS:
        values[key] = values[key].replace("{tenant}", own.tenant or default_tenant)
        if not is_secure(values[key]):
            raise account.setting_error(f"login.{key}", "It must be an https:// address, or http:// on loopback")
    if not own.client_id or (defaults.needs_client_secret and not own.client_secret):
        secret = " --client-secret keyring://NAME" if defaults.needs_client_secret else ""
        raise ConfigError(
            "pkb logs in as an app of your own. Register one as docs/accounts.md says, and run "
            f"`pkb login {account.name} --client-id ID{secret}`."
        )
    return MailOAuthClient.model_validate(values), defaults


def _log_in_upstream(name: str, settings: Upstream, given: dict[str, str], *, device: bool) -> None:
    url = secrets.reveal_in(settings.url or "", f"upstream.{name}.url")
    if has_own_credentials(settings, url):
        raise ConfigError(f"[upstream.{name}] has an Authorization header or a user in its address. Take that out.")
    client = _with_options(settings.login or UpstreamOAuthClient(), given)
    headers = {
        key: secrets.reveal_in(value, f"upstream.{name}.headers.{key}") for key, value in settings.headers.items()
    }
    login = upstream_login(name, url, client)
    with _explaining_errors(login):
        issuer = anyio.run(discover_issuer, login)
    login = upstream_login(name, url, client, issuer=issuer, device=device)
    with login.store.storing_on_success():
        tokens = _authorize(login, device=device)
        if refusal := anyio.run(check_token, login, url, tokens.access_token, headers):
            remedy = f"Check which account you chose, and [{login.stored.settings_table}]."
            raise Forbidden(f"{name} refused the login: {refusal}. {remedy} {_NOTHING_CHANGED}")
    # The server names its issuer, and must not be able to have this client's secret sent to another one later.
    pinned = {"issuer": tokens.authorization_server.issuer} if client.client_id else {}
    _save_options("upstream", name, given | pinned)
    print(f"Logged in to {name}. A running server uses the login from its next call.")


def _with_options(client: ClientSettings, given: dict[str, str]) -> ClientSettings:
    try:
        return client.model_validate(client.model_dump() | given)
    except ValidationError as error:
        raise InvalidInput(f"Check these options: {describe(error)}.") from None


def _authorize(login: Login, *, device: bool) -> Tokens:
    login.stored.check_keyring()
    with _explaining_errors(login):
        anyio.run(log_in_with_device_code if device else log_in_with_browser, login, _show)
        tokens = anyio.run(login.auth.get_tokens)
    if not tokens:
        raise Unavailable(f"The provider gave no login. Run {login.stored.command()} again.")
    if tokens.expires_at and not tokens.refresh_token:
        _show(f"No refresh token was given, so this login will expire. Check `{login.stored.settings_table}.scopes`.")
    return tokens


@contextmanager
def _explaining_errors(login: Login) -> Iterator[None]:
    """Turns the SDK's OAuth errors into errors that tell the user what to do."""
    client_secret = login.steps.client_secret() or ""
    try:
        yield
    except PreRegistrationRequiredError as error:
        raise ConfigError(
            f"{strip_controls(error.issuer)} does not register clients by itself. Register an app there with the "
            f"redirect address http://{redirect_host(error.issuer)}/callback, "
            f"and run {login.stored.command()} with --client-id."
        ) from None
    except OAuthError as error:
        if isinstance(error.__cause__, PkbError):
            raise error.__cause__ from None
        words = f' "{secrets.redacted(error.description, client_secret)}"' if error.description else ""
        failure = f"Not logged in. {user_message(error)}.{words}"
        if is_outage(error):
            raise Unavailable(f"{failure} Check the network, and try again.") from None
        table = login.stored.settings_table
        remedies = {
            "pkce_not_advertised": f"If it lists no method but has that one, set `assume_pkce = true` in [{table}]",
            "resource_mismatch": "Give the server the address that it names as its `resource`",
        }
        remedy = remedies.get(error.reason, f"Check the app and [{table}]")
        raise Forbidden(f"{failure} {remedy}, and try again.") from None


def _save_options(table: str, name: str, values: dict[str, str]) -> None:
    """Saves the options of a login in the settings, so that they need not be given again."""
    if values:
        with editing_config() as document:
            stored: Any = document[table]
            stored[name].setdefault("login", {})
            stored[name]["login"].update(values)


def _show(text: str) -> None:
    print(strip_controls(text), flush=True)
