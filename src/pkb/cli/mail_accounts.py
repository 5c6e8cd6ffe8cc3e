"""What `pkb add` knows about mail: the server behind an address, and when two spellings are one account."""

from contextlib import suppress

from pkb.config import SourceSettings
from pkb.errors import ConfigError, InvalidInput
from pkb.sources.providers import PROVIDERS, Provider, provider_of
from pkb.sources.remote import Account


def at_provider(settings: SourceSettings, provider_name: str | None) -> tuple[SourceSettings, Provider | None]:
    """From `imaps://me@gmail.com` to its server and login name. Stored settings never depend on the providers."""
    if not settings.is_mail_account:
        if provider_name:
            raise InvalidInput("--provider is for a mail address, such as imaps://me@example.org.")
        return settings, None
    account = Account("NAME", settings)
    provider = _named(provider_name, account.host) if provider_name else provider_of(account.host)
    if not provider or (account.port and not provider_name):
        return settings, None
    if not account.user:
        raise InvalidInput(f"Give your whole address, as in imaps://me@{account.host}.")
    user = account.user if "@" in account.user else f"{account.user}@{account.host}"
    _, slash, folder = settings.url.partition("://")[2].partition("/")
    return settings.model_copy(update={"url": f"imaps://{provider.host}{slash}{folder}", "user": user}), provider


def _named(name: str, domain: str) -> Provider:
    named = [provider for provider in PROVIDERS if provider.name == name.lower()]
    if not named:
        known = ", ".join(dict.fromkeys(provider.name for provider in PROVIDERS))
        raise InvalidInput(f"No provider is called {name!r}. Give the server in the address, or one of: {known}.")
    return next((provider for provider in named if provider.serves(domain)), named[0])


def mailbox_of(settings: SourceSettings) -> tuple[str, str] | None:
    """The account and the folder, whether the user is named in the address or beside it."""
    if settings.is_mail_account:
        with suppress(ConfigError):
            account = Account("NAME", settings)
            return account.identity, account.folder
    return None
