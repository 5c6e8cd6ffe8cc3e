"""What `pkb add` knows about mail: the server behind an address, and when two spellings are one account."""

import os
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from pkb.cli.output import command_hint
from pkb.config import SourceSettings
from pkb.errors import ConfigError, InvalidInput, NotFound
from pkb.sources.imap.providers import (
    PROVIDERS,
    Provider,
    provider_by_domain,
    provider_by_host,
    provider_by_national_domain,
    similar_domain,
)
from pkb.sources.remote import Account

_NAMES_A_SERVER = re.compile(r"(imap|mail|mx)[\w-]*\..+\..+|[^.]+|[\d.]+")


class Mailbox(NamedTuple):
    account: str
    folder: str


def trim_address(settings: SourceSettings) -> SourceSettings:
    """Strips the white space around a pasted mail address. A folder's name keeps any at its end."""
    if not SourceSettings(url=settings.url.strip()).is_mail_account:
        return settings
    scheme, _, rest = settings.url.lstrip().partition("://")
    server, slash, folder = rest.partition("/")
    url = f"{scheme}://{server.strip()}{slash}{folder if folder.strip() else ''}"
    return settings.model_copy(update={"url": url, "user": settings.user and settings.user.strip()})


def refuse_mail_address(folder: str) -> None:
    """Raises `NotFound`, with the right command, if a mail address was given in place of a folder."""
    if re.fullmatch(r"[^\s/\\@]+@[\w-]+(\.[\w-]+)+", folder.strip()) and not os.path.exists(folder):
        command = command_hint("pkb", "add", f"imaps://{folder.strip()}")
        raise NotFound(f"There is no folder {folder}. For the mail of that address, run {command}.")


def resolve_provider(settings: SourceSettings, provider_name: str | None) -> tuple[SourceSettings, Provider | None]:
    """Turns an address such as `imaps://me@gmail.com` into its provider's server and a login name.

    That result is what gets stored, so that stored settings never depend on the table of providers.
    """
    if not settings.is_mail_account:
        if provider_name:
            raise InvalidInput("--provider is for a mail address, such as imaps://me@example.org.")
        return settings, None
    account = Account("NAME", settings)
    provider = _provider_named(provider_name, account.host) if provider_name else provider_by_domain(account.host)
    if not provider or (account.port and not provider_name):
        return settings, None
    if not account.user:
        raise InvalidInput(f"Give your whole address, as in imaps://me@{account.host}.")
    if "@" not in account.user and provider_by_host(account.host):
        raise InvalidInput(f"{account.host} is a server. Give your own address, as in imaps://me@example.org.")
    user = account.user if "@" in account.user else f"{account.user}@{account.host}"
    _, slash, folder = settings.url.partition("://")[2].partition("/")
    return settings.model_copy(update={"url": f"imaps://{provider.host}{slash}{folder}", "user": user}), provider


def _provider_named(name: str, domain: str) -> Provider:
    named = [provider for provider in PROVIDERS if provider.name == name.lower()]
    if not named:
        known = ", ".join(dict.fromkeys(provider.name for provider in PROVIDERS))
        raise InvalidInput(f"No provider is called {name!r}. Give the server in the address, or one of: {known}.")
    return next((provider for provider in named if provider.serves(domain)), named[0])


def next_step_for(account: Account) -> str:
    """Returns what the user must do next for a new account, or "" if it is ready to be synced."""
    from pkb.sources.imap.login import next_step

    if has_useless_password(account):
        return f"It takes no passwords. {next_step(account)} Then `pkb sync`."
    step = "" if account.has_secret else f"{next_step(account)} Then `pkb sync`."
    if doubt := _doubt_about_server(account):
        return f"{doubt}\nGo on only if it is the server. {step or 'Run `pkb sync`.'}"
    return step


def has_useless_password(account: Account) -> bool:
    """Whether the account has a password, although its provider accepts only OAuth."""
    provider = provider_by_host(account.host, account.user)
    return bool(provider and not provider.password and account.has_secret and account.secret_setting == "password")


def _doubt_about_server(account: Account) -> str | None:
    """Returns a warning if the host may be only a mail domain: `imaps://me@example.org` names a server."""
    host, user = account.host, account.user
    if not user or "@" in user or provider_by_host(host) or _NAMES_A_SERVER.fullmatch(host):
        return None
    folder = urlsplit(account.settings.url).path
    if provider := provider_by_national_domain(host):
        case = f"your mail is at {provider.name}"
        arguments = [f"imaps://{user}@{host}{folder}", "--provider", provider.name]
    elif domain := similar_domain(host):
        case = f"you meant the address {user}@{domain}"
        arguments = [f"imaps://{user}@{domain}{folder}"]
    elif not account.port:
        case = "it is only the domain of your address"
        arguments = [f"imaps://SERVER{folder}", "--user", f"{user}@{host}"]
    else:
        return None
    remove, add = command_hint("pkb", "remove", account.name), command_hint("pkb", "add", *arguments)
    warning = f"{host} is taken as the mail server itself, and would get your password."
    return f"{warning}\nIf {case}, run {remove} and {add}."


def mailbox_of(settings: SourceSettings) -> Mailbox | None:
    """Returns the mailbox of a mail source, whether its user is named in the address or in `user`."""
    if settings.is_mail_account:
        with suppress(ConfigError):
            account = Account("NAME", settings)
            return Mailbox(account.identity, account.folder)
    return None
